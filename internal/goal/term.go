package goal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// describeTerm says what is wrong in one domain.
type describeTerm func(term *cluster.Term, there ledger.Count, domain string) string

// brokenTerms returns a problem for each term of a kind that does not hold, and that some scope would mend.
func (s *State) brokenTerms(kind cluster.TermKind, required bool, scopesOf func(*cluster.Term) []policy.Scope, describe describeTerm) []Problem {
	var problems []Problem
	for _, term := range s.Ledger.Terms {
		if term.Kind != kind || term.Required != required {
			continue
		}
		scopes := scopesOf(term)
		ours := func(w *cluster.Workload) bool { return s.Policy.Namespaces.Allows(w.Namespace.Name) }
		if len(scopes) > 0 && s.measure(term).total() > 0 && slices.ContainsFunc(term.Holders, ours) {
			problems = append(problems, func() Outcome { return s.mendTerm(term, scopes, describe) })
		}
	}
	return problems
}

// mendTerm takes from the most crowded domains that can give.
func (s *State) mendTerm(term *cluster.Term, scopes []policy.Scope, describe describeTerm) Outcome {
	m, counts, topology := s.measure(term), s.Ledger.Tally(term).Residents, term.Topology
	domainOf := func(w *cluster.Workload) cluster.Domain { return topology.Of(s.Ledger.Home(w)) }
	hunt := search{
		State: s, goal: move.Spread, level: levelOf(term), scopes: scopes,
		problem: func(w *cluster.Workload) string {
			return describe(term, counts[domainOf(w)], topology.Names[domainOf(w)])
		},
		helps: func(w *cluster.Workload, to *cluster.Node) move.Refusal {
			if from := domainOf(w); from != topology.Of(to) && m.shift(w.TieTo(term), from, topology.Of(to)) < 0 {
				return move.Refusal{}
			}
			return noBetterNode
		},
	}
	if term.Required {
		hunt.goal = move.Rules
	}
	tiers := s.offenders(term)
	for _, crowd := range slices.SortedFunc(maps.Keys(tiers), func(a, b int) int { return cmp.Compare(b, a) }) {
		if hunt.among(tiers[crowd]) {
			break
		}
	}
	return hunt.outcome()
}

var noBetterNode = move.Refuse(move.NoBetterNode, "no node that it may use would be better")

// offenders returns the holders whose leaving could help, by the number of members in their domain.
func (s *State) offenders(term *cluster.Term) map[int][]*cluster.Workload {
	m, counts, r := s.measure(term), s.Ledger.Tally(term).Residents, s.reach(term)
	emptiest := cluster.NoDomain
	for domain := range cluster.Domain(len(r.access)) {
		if r.of(domain) == open && (emptiest == cluster.NoDomain || counts[domain].Members < counts[emptiest].Members) {
			if emptiest = domain; counts[domain].Members == 0 {
				break
			}
		}
	}
	if term.Required && term.Kind == cluster.AntiAffinity {
		emptiest = cluster.NoDomain // a broken rule is a problem even with nowhere to go
	} else if emptiest == cluster.NoDomain {
		return nil
	}
	tiers := map[int][]*cluster.Workload{}
	for _, w := range term.Holders {
		if w.Leaving {
			continue
		}
		from := term.Topology.Of(s.Ledger.Home(w))
		if from != cluster.NoDomain && from != emptiest && m.shift(w.TieTo(term), from, emptiest) < 0 {
			tiers[counts[from].Members] = append(tiers[counts[from].Members], w)
		}
	}
	return tiers
}
