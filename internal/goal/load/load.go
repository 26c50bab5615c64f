// Package load is the goal that cools hot nodes.
package load

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// balancer has a nil policy if the goal is off.
type balancer struct{ policy *policy.Load }

// New returns the goal.
func New(p policy.Policy) goal.Goal { return balancer{p.Goals.Load} }

func (balancer) Name() move.Goal { return move.Load }

func (g balancer) Traits() move.Traits {
	if g.policy == nil {
		return move.Traits{}
	}
	return move.Traits{PerNode: g.policy.PerNode}
}

func (g balancer) Scopes() []policy.Scope {
	if g.policy == nil {
		return nil
	}
	return []policy.Scope{g.policy.Scope}
}

// Problems has one for each hot node, the hottest first.
func (g balancer) Problems(s *search.Simulation) []goal.Problem {
	var hot []*cluster.Node
	excess := make([]float64, len(s.Ledger.Nodes))
	for _, n := range s.Ledger.Nodes {
		if s.Utilization.Hot(n) {
			hot, excess[n.Index] = append(hot, n), s.Utilization.Classify(n).AboveHigh
		}
	}
	slices.SortStableFunc(hot, func(a, b *cluster.Node) int { return search.LowerFirst(excess[b.Index], excess[a.Index]) })
	problems := make([]goal.Problem, len(hot))
	for i, n := range hot {
		problems[i] = func() search.Result { return g.cool(s, n) }
	}
	return problems
}

// Admit takes a swap, the rest of one, or a move off a hot node that heats no other.
func (g balancer) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	if len(step.Moves) == 2 {
		return g.admitSwap(s, step)
	}
	u, swapsBack, purpose := s.Utilization, step.Moves[0].Role == move.SwapsBack, goal.Purpose(g)
	purpose.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		// A swap may leave its first node hot, if less so than the other would be without its second move.
		exchange := utilization.Exchange{Out: w}
		if swapsBack && !u.Unsure(w.Node, to).Refused() && u.Gain(w.Node, to, exchange) > utilization.Rounding {
			return move.Refusal{}
		}
		if refusal := u.StaysCool(w, to); refusal.Refused() || swapsBack || u.Hot(w.Node) {
			return refusal
		}
		return search.NoBetterNode
	}
	return goal.AdmitOne(s, step, purpose)
}

// withheld says why the policy allows no load move in the node's group, if so.
func (g balancer) withheld(s *search.Simulation, hot *cluster.Node) move.Refusal {
	if g.policy.PerNode != nil && *g.policy.PerNode == 0 {
		return move.Refuse(move.LimitReached, "the policy's limit on load moves off a node is 0")
	}
	if g.policy.MoreCoolNodesThan == 0 {
		return move.Refusal{}
	}
	cool := 0
	for _, n := range s.Utilization.Group(hot).Measured {
		if s.Utilization.Classify(n).Class != threshold.Cool {
			continue
		}
		if cool++; cool > g.policy.MoreCoolNodesThan {
			return move.Refusal{}
		}
	}
	return move.Refuse(move.NoBetterNode, "the policy waits for more cool nodes than %d, and the group has %d", g.policy.MoreCoolNodesThan, cool)
}
