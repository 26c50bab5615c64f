package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func nodesBefore(state *goal.State) []Node {
	nodes := []Node{}
	for _, n := range state.Ledger.Nodes {
		if !state.Fit.InScope(n) {
			continue
		}
		standing := state.Standing(n)
		node := Node{Name: n.Name, Group: standing.Group, Class: standing.Class, LoadBefore: standing.Load}
		if standing.Class != threshold.Unknown {
			node.Thresholds = &standing.Band
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func addNodesAfter(state *goal.State, nodes []Node) {
	for i := range nodes {
		standing := state.Standing(state.Ledger.Node(nodes[i].Name))
		nodes[i].ClassAfter, nodes[i].LoadAfter = standing.Class, standing.Load
	}
}

func taintChanges(state *goal.State) []TaintChange {
	changes := []TaintChange{}
	for i, n := range state.Ledger.Nodes {
		has, wants := goal.CurrentTaints(n), state.Taints[i]
		if n.HasTaint(string(wellknown.Compacting), corev1.TaintEffectPreferNoSchedule) {
			has = append(has, wellknown.Compacting)
		}
		if state.Fit.Emptying(n) == fit.Compacted {
			wants = append(slices.Clip(wants), wellknown.Compacting)
		}
		if change := (TaintChange{Node: n.Name, Add: lacking(wants, has), Remove: lacking(has, wants)}); len(change.Add)+len(change.Remove) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

// lacking returns the keys that are not among the others.
func lacking(keys, others []wellknown.SoftTaint) []string {
	names := []string{}
	for _, key := range keys {
		if !slices.Contains(others, key) {
			names = append(names, string(key))
		}
	}
	return names
}

func pools(l *ledger.Ledger) []Pool {
	all, index := []Pool{}, map[*cluster.OwnerGroup]int{}
	for _, w := range l.Workloads {
		if w.VM == nil || w.VM.Pool == "" || w.Terminating || w.MarkedForDeletion {
			continue
		}
		i, known := index[w.OwnerGroup]
		if !known {
			i, index[w.OwnerGroup] = len(all), len(all)
			all = append(all, Pool{Namespace: w.Namespace.Name, Name: w.VM.Pool, Before: map[string]int{}, After: map[string]int{}})
		}
		all[i].Before[w.Node.Name]++
		all[i].After[l.AssumedNode(w).Name]++
	}
	return all
}
