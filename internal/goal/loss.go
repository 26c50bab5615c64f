package goal

import (
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const lossPatience = 2000

// Rehoused names the VMs of the lost nodes that could not be restarted on the others, by
// the scheduler's rules alone. It leaves the state as it was.
func (s *State) Rehoused(lost []*cluster.Node) (stranded []move.Blocked) {
	var queue []*cluster.Workload
	for _, n := range lost {
		defer s.Fit.SetEmptying(n, s.Fit.Emptying(n))
		s.Fit.SetEmptying(n, fit.Drained)
		queue = append(queue, slices.DeleteFunc(s.tenants(n), func(w *cluster.Workload) bool { return w.VM == nil })...)
	}
	slices.SortStableFunc(queue, largestFirst)
	p := packer{State: s, destinations: s.restartable}
	if _, ok := p.rehearse(queue, 0, lossPatience); ok {
		return nil
	}
	s.Ledger.Attempt(func() bool {
		for _, r := range p.settle(queue, 0, 0, s.whyNotRestartable) {
			stranded = append(stranded, s.blocked(r.workload, move.Drain, r.workload.Node.Name+" is lost", r.why))
		}
		return false
	})
	return stranded
}

func (s *State) survives(n *cluster.Node) bool { return n.Ready && s.Fit.Emptying(n) != fit.Drained }

func (s *State) restartable(w *cluster.Workload) iter.Seq[*cluster.Node] {
	return func(yield func(*cluster.Node) bool) {
		restart := s.Fit.Restart(w)
		for _, n := range s.Ledger.Nodes {
			if s.survives(n) && !restart(n).Refused() && !yield(n) {
				return
			}
		}
	}
}

func (s *State) whyNotRestartable(w *cluster.Workload) move.Refusal {
	why, restart := move.Refuse(move.NodeUnavailable, "no node would be left"), s.Fit.Restart(w)
	for _, n := range s.Ledger.Nodes {
		if !s.survives(n) {
			continue
		}
		if why = restart(n); !s.Fit.Suits(w.Requirements, n).Refused() {
			break // a node that lacks only room says most
		}
	}
	return why
}
