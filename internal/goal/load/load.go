// Package load is the goal that relieves nodes whose workloads wait, cools hot ones, and parts workloads that peak together.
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

// Problems has one for each hot node, and then one for each node that contention threatens.
func (g balancer) Problems(s *search.Simulation) []goal.Problem {
	hot := worstFirst(s, g.cool, func(n *cluster.Node) (float64, bool) {
		return s.Utilization.Classify(n).AboveHigh, s.Utilization.Hot(n)
	})
	return append(hot, worstFirst(s, g.avert, func(n *cluster.Node) (float64, bool) {
		t, found := g.threatTo(s, n)
		return t.size(), found
	})...)
}

// worstFirst returns a problem for each node that has a trouble, in the order of its size.
func worstFirst(s *search.Simulation, solve func(*search.Simulation, *cluster.Node) search.Result, sizeOn func(*cluster.Node) (size float64, found bool)) []goal.Problem {
	var troubled []*cluster.Node
	sizes := map[*cluster.Node]float64{}
	for _, n := range s.Ledger.Nodes {
		if size, found := sizeOn(n); found {
			troubled, sizes[n] = append(troubled, n), size
		}
	}
	slices.SortStableFunc(troubled, func(a, b *cluster.Node) int { return search.LowerFirst(sizes[b], sizes[a]) })
	problems := make([]goal.Problem, len(troubled))
	for i, n := range troubled {
		problems[i] = func() search.Result { return solve(s, n) }
	}
	return problems
}

// price is what a move has to gain besides its cost, where nobody waits yet.
func (g balancer) price() float64 {
	switch g.policy.Eagerness {
	case policy.Conservative:
		return 1.5 * g.policy.MinGain
	case policy.Eager:
		return 0.5 * g.policy.MinGain
	default:
		return g.policy.MinGain
	}
}

// Admit takes a swap, the rest of one, a move that eases contention, or one that heats no node and cools its own or averts contention there.
func (g balancer) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	if len(step.Moves) == 2 {
		return g.admitSwap(s, step)
	}
	u, from, swapsBack, purpose := s.Utilization, step.Moves[0].From, step.Moves[0].Role == move.SwapsBack, goal.Purpose(g)
	if c, found := g.contentionOn(s, from); found && c.mostGain(step.Moves[0].Workload) > utilization.Rounding {
		purpose = g.newRelief(s, from, c, 0).search.Purpose
		purpose.SpoilsSpread = maySpoilSpread(s)
		return goal.AdmitOne(s, step, purpose)
	}
	t, threatened := g.threatTo(s, from)
	cools := u.Hot(from) && g.policy.Eagerness != policy.ContentionOnly
	purpose.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		exchange := utilization.Exchange{Out: w}
		if swapsBack && !u.Unsure(w.Node, to).Refused() && worthFinishing(s, w, to) {
			return move.Refusal{}
		}
		if refusal := u.StaysCool(w, to); refusal.Refused() || swapsBack || cools {
			return refusal
		}
		if threatened && t.gain(to, exchange) > utilization.Rounding {
			return t.harm(to, exchange)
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
