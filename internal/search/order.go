package search

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// FalseFirst orders false before true.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// LowerFirst orders two loads, and takes them as equal if only rounding tells them apart.
func LowerFirst(a, b float64) int {
	if a-b < utilization.Rounding && b-a < utilization.Rounding {
		return 0
	}
	return cmp.Compare(a, b)
}

// FullestFirst orders nodes so that large gaps stay whole, and empty nodes empty.
func (s *Simulation) FullestFirst(a, b *cluster.Node) int {
	return LowerFirst(s.Ledger.On(b).ScarcerShare(), s.Ledger.On(a).ScarcerShare())
}

// SortHardestFirst sorts workloads for packing. Those that cannot be pinned come after those that
// can, and those that must be near others come after the others.
func (s *Simulation) SortHardestFirst(queue []*cluster.Workload) {
	s.HardestFirst()(queue)
}

// HardestFirst returns SortHardestFirst for many queues. It counts the nodes that are open to each kind of workload only once.
func (s *Simulation) HardestFirst() func(queue []*cluster.Workload) {
	counted := map[fit.Needs]int{}
	choices := func(needs fit.Needs) int {
		if _, known := counted[needs]; !known {
			counted[needs] = len(s.OpenNodes(needs))
		}
		return counted[needs]
	}
	return func(queue []*cluster.Workload) {
		sortHardestFirst(queue, func(w *cluster.Workload) int { return choices(s.Fit.Needs(w)) })
	}
}

func sortHardestFirst(queue []*cluster.Workload, choices func(*cluster.Workload) int) {
	follows := func(w *cluster.Workload) bool {
		return slices.ContainsFunc(w.Terms, func(t cluster.TermRef) bool { return t.Declares && t.Term.Required && t.Term.Kind == cluster.Affinity })
	}
	// Cluster API deletes a marked VM as soon as it has drained the guest.
	marked := func(w *cluster.Workload) bool { return w.VM != nil && w.VM.MarkedForEvacuation }
	slices.SortStableFunc(queue, func(a, b *cluster.Workload) int {
		return cmp.Or(
			FalseFirst(follows(a), follows(b)),
			FalseFirst(b.Requirements.Pinned, a.Requirements.Pinned),
			FalseFirst(marked(b), marked(a)),
			cmp.Compare(choices(a), choices(b)),
			cluster.LargestFirst(a, b),
		)
	})
}
