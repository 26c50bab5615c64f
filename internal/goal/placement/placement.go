// Package placement has the two goals that mend where workloads are placed: Rules for what they require, and Spread for what they prefer.
package placement

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// placement is either goal. Its parts differ only in being required or not.
type placement struct {
	required      bool
	goals         policy.Goals
	workloadRules policy.WorkloadRules
}

// Rules returns the goal that mends untolerated taints, and required affinity, anti-affinity and spread.
func Rules(p policy.Policy) goal.Goal { return rules{placement{true, p.Goals, p.WorkloadRules}} }

// Spread returns the goal that mends their preferred forms, and spreads replicas.
func Spread(p policy.Policy) goal.Goal { return placement{goals: p.Goals} }

func (g placement) Name() move.Goal {
	if g.required {
		return move.Rules
	}
	return move.Spread
}

func (g placement) Traits() move.Traits { return move.Traits{Urgency: move.Urgency(g.required)} }

func (g placement) Scopes() []policy.Scope {
	return slices.Concat(g.workloadRuleScopes(), g.taintScopes(), g.nodeAffinityScopes(), g.skewScopes(), g.antiAffinityScopes(), g.duplicateScopes(""))
}

func (g placement) Problems(s *search.Simulation) []goal.Problem {
	skewed := g.brokenTerms(s, cluster.TopologySpread, func(*cluster.Term) []policy.Scope { return g.skewScopes() })
	together := g.brokenTerms(s, cluster.AntiAffinity, func(*cluster.Term) []policy.Scope { return g.antiAffinityScopes() })
	if g.required {
		return slices.Concat(g.forbiddenNodes(s), g.untoleratedTaints(s), g.unmetNodeAffinity(s), skewed, together)
	}
	duplicates := g.brokenTerms(s, cluster.Duplicates, func(term *cluster.Term) []policy.Scope {
		return g.duplicateScopes(term.DeclaredBy[0].OwnerGroup.Kind)
	})
	return slices.Concat(skewed, together, g.preferredNodeAffinity(s), duplicates)
}

// Admit takes a move that lowers the penalty at the goal's own rank.
func (g placement) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	purpose := goal.Purpose(g)
	if g.required {
		purpose.Lowers = new(penalty.Rules)
	}
	purpose.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		change := s.Penalty.Change(w)(to)
		return helpsIf(change[penalty.Rules] < 0 || (!g.required && change.Compare(penalty.Penalty{}) < 0))
	}
	return goal.AdmitOne(s, step, purpose)
}

// search begins the search for a move that lowers one level of penalty.
func (g placement) search(s *search.Simulation, level penalty.Level, scopes []policy.Scope) *search.Search {
	request := eligibility.Request{Traits: g.Traits(), Scopes: scopes}
	return &search.Search{Sim: s, Purpose: search.Purpose{Goal: g.Name(), Request: request, Lowers: &level}}
}

func helpsIf(helps bool) move.Refusal {
	if helps {
		return move.Refusal{}
	}
	return search.NoBetterNode
}
