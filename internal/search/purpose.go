package search

import (
	"cmp"

	"k8s.io/utils/ptr"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
)

// NoBetterNode is what Purpose.Helps says of a move that does nothing for the problem.
var NoBetterNode = move.Refuse(move.NoBetterNode, "no node that it may use would be better")

// Purpose is what a move is for, and so what its destination has to offer.
type Purpose struct {
	Goal move.Goal
	eligibility.Request
	// Lowers is the level of penalty that a move has to lower. Nothing that ranks above it may get worse.
	// Nil asks only that the penalty does not rise.
	Lowers *penalty.Level
	// Helps says whether a move would do the goal any good. Nil takes any node.
	Helps func(w *cluster.Workload, to *cluster.Node) move.Refusal
	// SpoilsSpread allows a move to worsen all placement but the rules.
	SpoilsSpread bool
	// Later names the nodes that will be emptied in their turn.
	Later map[string]bool
	// Worth ranks the moves that help. Nil goes by the fall in load.
	Worth Worth
}

// Worth is what a move does for load, as a fraction of a node.
type Worth interface {
	Of(w *cluster.Workload, to *cluster.Node) float64
	// AtMost is no less than the worth of any move of the workload.
	AtMost(w *cluster.Workload) float64
}

// Move returns the workload's move to a node, for this purpose.
func (p *Purpose) Move(s *Simulation, w *cluster.Workload, to *cluster.Node, reason string) Move {
	return Move{Workload: w, From: s.Ledger.AssumedNode(w), To: to, Goal: p.Goal, Traits: p.Traits, Reason: reason}
}

// Admit rechecks a move of an earlier plan. For what cannot be pinned, it returns the move to the node that is now expected.
func (p *Purpose) Admit(s *Simulation, m Move) (Move, move.Refusal) {
	m.Traits = p.Traits
	if refusal := s.Eligibility.Check(m.Workload, &p.Request); refusal.Refused() {
		return m, refusal
	}
	candidate := s.Candidate(m.Workload, p)
	if m.Workload.Requirements.Pinned {
		return m, candidate.Filter(m.To)
	}
	to, refusal := candidate.Landing()
	m.To = cmp.Or(to, m.To)
	return m, refusal
}

// worsens refuses a change of penalty that the purpose does not allow.
func (p *Purpose) worsens(change penalty.Penalty, n *cluster.Node) move.Refusal {
	switch level := ptr.Deref(p.Lowers, penalty.Levels); {
	case p.Ordered || p.InPlace:
	case p.SpoilsSpread && !change.WorsensAbove(penalty.Spread):
	case change.WorsensAbove(level):
		return move.Refuse(move.WorsensPlacement, "on %s it would be worse placed by a rule or a spread that ranks higher", n.Name)
	case p.Lowers != nil && change[level] >= 0:
		return move.Refuse(move.WorsensPlacement, "on %s it would break as much as it mends", n.Name)
	}
	return move.Refusal{}
}
