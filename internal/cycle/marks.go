package cycle

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// mark is compaction's taint. Unlike the load taints it needs no readings, and nobody else manages it.
const mark = string(softtaint.Compacting)

// onlyMarks drops the changes to the load taints.
func onlyMarks(changes []plan.TaintChange) []plan.TaintChange {
	keep := func(keys []string) []string {
		return slices.DeleteFunc(append([]string{}, keys...), func(key string) bool { return key != mark })
	}
	kept := []plan.TaintChange{}
	for _, change := range changes {
		if change.Add, change.Remove = keep(change.Add), keep(change.Remove); len(change.Add)+len(change.Remove) > 0 {
			kept = append(kept, change)
		}
	}
	return kept
}

// noteMarks notes the nodes that carry the mark. A cache may lag our own writes, so it forgets none.
func (c *Cycle) noteMarks(nodes []*corev1.Node) {
	for _, n := range nodes {
		if slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == mark }) {
			c.marked[n.Name] = true
		}
	}
}

// LiftMarks takes compaction's taint off the nodes that are known to carry it, and leaves the load taints.
func (c *Cycle) LiftMarks(ctx context.Context) error {
	for _, node := range slices.Sorted(maps.Keys(c.marked)) {
		if err := c.Tainter.Apply(ctx, plan.TaintChange{Node: node, Remove: []string{mark}}); err != nil {
			return err
		}
		delete(c.marked, node)
	}
	return nil
}
