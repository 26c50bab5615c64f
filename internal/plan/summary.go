package plan

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func nodesBefore(s *search.Simulation) []Node {
	nodes := []Node{}
	for _, n := range s.Ledger.Nodes {
		if !s.Fit.InScope(n) {
			continue
		}
		now := s.Utilization.Classify(n)
		node := Node{Name: n.Name, Group: s.Utilization.Group(n).Name, WhyCooler: s.Utilization.WhyCooler(n), Class: now.Class, LoadBefore: now.Load}
		short := s.Utilization.Shortage(n)
		node.Saturated, node.ShortOfMemory = short.CPU, short.Memory
		if now.Class != threshold.Unknown {
			node.Thresholds = &now.Band
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func addNodesAfter(s *search.Simulation, nodes []Node) {
	for i := range nodes {
		now := s.Utilization.Classify(s.Ledger.Node(nodes[i].Name))
		nodes[i].ClassAfter, nodes[i].LoadAfter = now.Class, now.Load
	}
}

func taintChanges(s *search.Simulation) []TaintChange {
	changes, current := []TaintChange{}, utilization.CurrentTaints(s.Ledger.Nodes)
	for i, n := range s.Ledger.Nodes {
		has, wants := current[i], s.Taints[i]
		if n.HasSoftTaint(wellknown.Compacting) {
			has = append(has, wellknown.Compacting)
		}
		if s.Fit.Emptying(n) == fit.Compacted {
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

// emptied names the nodes that are chosen to be emptied, and the drained ones on which the plan leaves nothing.
func emptied(s *search.Simulation) (names []string) {
	stays := func(w *cluster.Workload) bool { return s.Ledger.MustLeave(w) && !s.Eligibility.Planned(w) }
	for _, n := range s.Ledger.Nodes {
		if emptying := s.Fit.Emptying(n); emptying == fit.Compacted || (emptying == fit.Drained && !slices.ContainsFunc(s.Ledger.On(n).Assumed(), stays)) {
			names = append(names, n.Name)
		}
	}
	return names
}
