package cycle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// mark is compaction's taint. Unlike the load taints it needs no readings, and nobody else manages it.
const mark = string(wellknown.Compacting)

func (c *Cycle) taint(ctx context.Context, change plan.TaintChange) error {
	// Were the request cut off, the taint could arrive after all had been cleared.
	ctx, cancel := detached(ctx, writeTimeout)
	defer cancel()
	if slices.Contains(change.Add, mark) {
		c.marked[change.Node] = true
	}
	return c.Tainter.Apply(ctx, change)
}

// noteMarks notes the nodes that carry the mark. A cache may lag a write, so it forgets none.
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

// ClearTaints takes virt-rebalancer's soft taints off, even if ctx is done.
func (c *Cycle) ClearTaints(ctx context.Context) error {
	lift := c.Tainter.Clear
	if c.TaintsTaken != "" {
		lift = c.LiftMarks
	}
	ctx, cancel := detached(ctx, clearTimeout)
	defer cancel()
	if err := lift(ctx); err != nil {
		return fmt.Errorf("take the soft taints off (the next run tries again): %w", err)
	}
	return nil
}
