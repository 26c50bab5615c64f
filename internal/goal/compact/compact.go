// Package compact is the goal that empties underused nodes.
package compact

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// compactor chooses its nodes before any goal has moved anything, so that
// none fills them, and proves the choice again when its own turn comes.
type compactor struct {
	// policy is nil if the goal is off.
	policy *policy.Compact
	choice *choice
	chosen []*cluster.Node
	// blocked is nil until the goal has had its turn.
	blocked []move.Blocked
}

// New returns the goal.
func New(p policy.Policy) goal.Goal { return &compactor{policy: p.Goals.Compact} }

func (*compactor) Name() move.Goal { return move.Compact }

func (*compactor) Traits() move.Traits { return move.Traits{EmptiesNodes: true} }

func (g *compactor) Scopes() []policy.Scope {
	if g.policy == nil {
		return nil
	}
	return []policy.Scope{g.policy.Scope}
}

func (g *compactor) Warn(s *search.Simulation) {
	if nodes := s.Utilization.NamesOfMeasured(func(n *cluster.Node) bool { return s.Ledger.LoadOn(n).LacksHistory }); nodes != "" {
		s.Warnf("the load source lacks most of the last %s for %s: compaction holds them against the ceilings by their recent load, which may be a lull",
			model.Duration(s.Policy.Windows.Long), nodes)
	}
}

func (g *compactor) Prepare(s *search.Simulation) {
	g.choice = newChoice(g.packing(s))
	g.chosen = g.choice.among(g.choice.underused)
}

func (g *compactor) Problems(s *search.Simulation) []goal.Problem {
	return []goal.Problem{func() search.Result { return g.empty(s) }}
}

func (g *compactor) empty(s *search.Simulation) (result search.Result) {
	if g.blocked != nil {
		return search.Result{Blocked: g.blocked}
	}
	s.SetEmptying(fit.NotEmptied, g.chosen...)
	g.chosen = g.choice.among(g.chosen)
	packing, moves := g.choice.packing, g.choice.moves(g.chosen)
	g.blocked = g.choice.explain(moves)
	for _, m := range withinLimits(s, moves) {
		m.Goal, m.Traits = g.Name(), g.Traits()
		m.Reason = fmt.Sprintf("%s is underused, with %.0f%% requested, and can be emptied", m.From.Name, 100*s.Ledger.On(m.From).ScarcerShare())
		_, m.Waits = packing.mayLeave(m.Workload)
		result.Steps = append(result.Steps, search.NewStep(m))
	}
	if len(result.Steps) == 0 {
		result.Blocked = g.blocked
	}
	return result
}

// withinLimits returns as many of the moves as the plan may hold, and warns if they cannot all be made soon.
func withinLimits(s *search.Simulation, moves []search.Move) []search.Move {
	migrations := len(slices.DeleteFunc(slices.Clone(moves), func(m search.Move) bool { return m.Workload.VM == nil }))
	if left := s.Eligibility.MigrationsLeft(); migrations > left {
		s.Warnf("emptying the nodes takes %d migrations, and the hourly budget has %d left; the rest wait for it", migrations, left)
	}
	if held := s.MovesLeft(); len(moves) > held {
		s.Warnf("emptying the nodes takes %d moves, of which this plan holds %d; later cycles plan the rest", len(moves), held)
		return moves[:held]
	}
	return moves
}

// Admit takes a move off a node that is still underused, and that nobody has asked to be kept, if failover still holds.
func (g *compactor) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	w, packing := step.Moves[0].Workload, g.packing(s)
	if kept := cmp.Or(w.DoNotDisrupt, w.Node.DoNotDisrupt); kept != "" {
		return step, move.Refuse(move.Held, "autoscalers are asked to keep %s: %s", w.Node.Name, kept)
	}
	if !packing.underused(w.Node) {
		return step, search.NoBetterNode
	}
	admitted, refusal := goal.AdmitOne(s, step, packing.purpose)
	if refusal.Refused() || s.Failover() == nil {
		return admitted, refusal
	}
	// The move is judged by where the whole compaction would end.
	s.Ledger.Attempt(func() bool {
		s.Ledger.Move(w, admitted.Moves[0].To)
		packing.packer().Place(packing.queue(packing.beingEmptied(s.Ledger.Nodes)...), 0)
		refusal = packing.failover()
		return false
	})
	return admitted, refusal
}
