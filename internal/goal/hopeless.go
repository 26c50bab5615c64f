package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// shortcutsFrom is the number of nodes from which a search does not look at every one for every
// workload. The moves are the same, but a reason may name no node.
const shortcutsFrom = 64

func (s *State) takesShortcuts() bool { return len(s.Ledger.Nodes) >= s.shortcutsFrom }

// vacancy is the most that any node has free of each resource, at one version of the ledger.
type vacancy struct {
	version int
	most    []int64
}

// tooBig refuses a workload that requests more than any node has free.
func (s *State) tooBig(w *cluster.Workload) move.Refusal {
	if s.vacancy.most == nil || s.vacancy.version != s.Ledger.Version() {
		s.vacancy = vacancy{s.Ledger.Version(), make([]int64, len(s.Ledger.Resources))}
		for _, n := range s.Ledger.Nodes {
			for r := range cluster.Resource(len(s.vacancy.most)) {
				if s.Fit.InScope(n) {
					s.vacancy.most[r] = max(s.vacancy.most[r], n.Allocatable(r)-s.Ledger.On(n).Requested(r))
				}
			}
		}
	}
	for _, amount := range w.Requests {
		if most := s.vacancy.most[amount.Resource]; amount.Quantity > most {
			return move.Refuse(move.InsufficientResources, "it requests %v, and no node has more than %v free",
				s.Ledger.Quantity(amount.Resource, amount.Quantity), s.Ledger.Quantity(amount.Resource, most))
		}
	}
	return move.Refusal{}
}

// hopeless refuses a workload for which a look at every node would find nothing.
func (h *search) hopeless(w *cluster.Workload) (refusal move.Refusal) {
	if !h.takesShortcuts() {
		return refusal
	}
	if h.worthless != nil {
		refusal = h.worthless(w)
	}
	if !refusal.Refused() {
		refusal = h.tooBig(w)
	}
	return refusal
}

// tooSmall holds because no move gains more than the workload's share.
func (r *relief) tooSmall(w *cluster.Workload) move.Refusal {
	if least := r.leastGain + r.doubt + r.cost(w); r.share(w) < least-rounding {
		return move.Refuse(move.GainTooSmall, "a move would gain at most %.1f points, and has to earn %.1f", 100*r.share(w), 100*least)
	}
	return move.Refusal{}
}

// Weighed counts the pairs of a workload and a node that searches have looked at.
func (s *State) Weighed() int { return s.weighed }
