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
		if s.holds(term) && !s.cornered(term) {
			continue
		}
		scopes := scopesOf(term)
		if slices.ContainsFunc(term.DeclaredBy, func(w *cluster.Workload) bool { return s.concerns(w, scopes) }) {
			problems = append(problems, func() Outcome { return s.mendTerm(term, scopes, describe) })
		}
	}
	return problems
}

// holds needs no tally for the commonest term of all, a few replicas on a node each.
func (s *State) holds(term *cluster.Term) bool {
	return (term.Kind == cluster.Duplicates && s.fewAndApart(term.Members)) || s.measure(term).total() == 0
}

// Violations counts the terms that some move of a holder would serve better, by the goal under which they fall.
func (s *State) Violations() map[move.Goal]int {
	violations := map[move.Goal]int{move.Rules: 0, move.Spread: 0}
	for _, term := range s.Ledger.Terms {
		if !s.holds(term) && (term.Required || len(s.offenders(term)) > 0) {
			violations[levelOf(term).goal()]++
		}
	}
	return violations
}

// mendTerm takes from the most crowded domains that can give.
func (s *State) mendTerm(term *cluster.Term, scopes []policy.Scope, describe describeTerm) Outcome {
	counts, topology := s.Ledger.Tally(term).Assumed, term.Topology
	domainOf := func(w *cluster.Workload) cluster.Domain { return topology.Of(s.Ledger.AssumedNode(w)) }
	hunt := search{
		State: s, goal: levelOf(term).goal(), level: levelOf(term), scopes: scopes,
		problem: func(w *cluster.Workload) string {
			return describe(term, counts[domainOf(w)], topology.Names[domainOf(w)])
		},
		helps: func(w *cluster.Workload, to *cluster.Node) move.Refusal {
			if from := domainOf(w); from != topology.Of(to) && s.measure(term).shift(w.RefTo(term), from, topology.Of(to)) < 0 {
				return move.Refusal{}
			}
			return noBetterNode
		},
	}
	tiers := s.offenders(term)
	if len(tiers) == 0 {
		return s.explainStalemate(term, &hunt)
	}
	for _, crowd := range slices.SortedFunc(maps.Keys(tiers), func(a, b int) int { return cmp.Compare(b, a) }) {
		if hunt.among(tiers[crowd]) {
			break
		}
	}
	return hunt.outcome()
}

// cornered reports whether VMs that want hosts of their own share the only one that is open to them.
func (s *State) cornered(term *cluster.Term) bool {
	return term.Kind != cluster.Duplicates && term.Topology.PerHost() && term.DeclaredBy[0].VM != nil &&
		len(term.Members) > max(1, term.MaxSkew) && s.reach(term).open <= 1
}

// explainStalemate gives the reason for a broken term that no holder's move would help. Replicas that
// are as far apart as the nodes allow are no problem.
func (s *State) explainStalemate(term *cluster.Term, hunt *search) Outcome {
	i := slices.IndexFunc(term.DeclaredBy, func(w *cluster.Workload) bool {
		return !w.Terminating && term.Topology.Of(s.Ledger.AssumedNode(w)) != cluster.NoDomain
	})
	if i < 0 {
		return Outcome{}
	}
	w, why := term.DeclaredBy[i], move.Refusal{}
	if s.cornered(term) {
		for _, n := range s.Ledger.Nodes {
			if !why.Refused() && n != s.Ledger.AssumedNode(w) && s.Fit.InScope(n) {
				why = s.Fit.Receives(w.Requirements, n, move.Spread)
			}
		}
	} else if term.Kind == cluster.TopologySpread {
		why = move.Refuse(move.NoBetterNode, "the skew comes from workloads that do not carry the constraint")
	}
	if !why.Refused() {
		return Outcome{}
	}
	return Outcome{Blocked: []move.Blocked{s.blocked(w, hunt.goal, term.String()+" is not spread", why)}}
}

var noBetterNode = move.Refuse(move.NoBetterNode, "no node that it may use would be better")

// offenders returns the holders whose leaving could help, by the number of members in their domain.
func (s *State) offenders(term *cluster.Term) map[int][]*cluster.Workload {
	m, counts, r := s.measure(term), s.Ledger.Tally(term).Assumed, s.reach(term)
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
	for _, w := range term.DeclaredBy {
		if w.Terminating {
			continue
		}
		from := term.Topology.Of(s.Ledger.AssumedNode(w))
		if from != cluster.NoDomain && from != emptiest && m.shift(w.RefTo(term), from, emptiest) < 0 {
			tiers[counts[from].Members] = append(tiers[counts[from].Members], w)
		}
	}
	return tiers
}
