package search

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/failover"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Failover returns the checker of the policy's failover, or nil if it asks for none.
func (s *Simulation) Failover() *failover.Checker {
	if p := s.Policy.Failover; s.failover == nil && p.On() {
		s.failover = failover.New(s.Ledger, s.Fit, p.Count, p.TopologyKey)
		s.failover.Spend = func(work int) { s.Work += work }
	}
	return s.failover
}

// KeepsFailover refuses a move, after those of a ledger, that would use up room for failover. An urgent move may do that,
// and those that empty nodes are judged together.
func (s *Simulation) KeepsFailover(l *ledger.Ledger, w *cluster.Workload, to *cluster.Node, traits move.Traits) move.Refusal {
	if s.Failover() == nil || traits.Urgency == move.Urgent || traits.EmptiesNodes || to == l.AssumedNode(w) {
		return move.Refusal{}
	}
	return s.failover.Allows(l, w, to)
}

// LastKeepFailover is KeepsFailover for the last so many moves in the ledger.
func (s *Simulation) LastKeepFailover(moves int) move.Refusal {
	if s.Failover() == nil {
		return move.Refusal{}
	}
	return s.failover.AllowsLast(s.Ledger, moves)
}
