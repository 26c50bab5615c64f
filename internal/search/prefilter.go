package search

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// mostFree is the most that any node has free of each resource, at one version of the ledger.
type mostFree struct {
	version int
	amounts []int64
}

// tooBig refuses a workload that requests more than any node has free.
func (s *Simulation) tooBig(w *cluster.Workload) move.Refusal {
	l := s.Ledger
	if s.mostFree.amounts == nil || s.mostFree.version != l.Version() {
		s.mostFree = mostFree{l.Version(), make([]int64, len(l.Resources))}
		for _, n := range l.Nodes {
			if !s.Fit.InScope(n) {
				continue
			}
			for r := range cluster.Resource(len(l.Resources)) {
				s.mostFree.amounts[r] = max(s.mostFree.amounts[r], n.Allocatable(r)-l.On(n).Requested(r))
			}
		}
	}
	for _, amount := range w.Requests {
		if most := s.mostFree.amounts[amount.Resource]; amount.Quantity > most {
			return move.Refuse(move.InsufficientResources, "it requests %v, and no node has more than %v free",
				l.Quantity(amount.Resource, amount.Quantity), l.Quantity(amount.Resource, most))
		}
	}
	return move.Refusal{}
}

// PreFilter refuses, in a large cluster, a workload for which a look at every node would find nothing.
func (s *Search) PreFilter(w *cluster.Workload) (refusal move.Refusal) {
	if !s.Sim.takesShortcuts() {
		return refusal
	}
	if s.TooSmall != nil {
		refusal = s.TooSmall(w)
	}
	if !refusal.Refused() {
		refusal = s.Sim.tooBig(w)
	}
	return refusal
}
