package placement

import (
	"fmt"
	"maps"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// brokenTerms returns a problem for each of the goal's terms of one kind that does not hold, and that some scope would mend.
func (g placement) brokenTerms(s *search.Simulation, kind cluster.TermKind, scopesOf func(*cluster.Term) []policy.Scope) (problems []goal.Problem) {
	for _, term := range s.Ledger.Terms {
		if term.Kind != kind || len(term.DeclaredBy) == 0 || term.Required != g.required || (s.Penalty.Holds(term) && !hasOneHost(s, term)) {
			continue
		}
		scopes := scopesOf(term)
		if slices.ContainsFunc(term.DeclaredBy, func(w *cluster.Workload) bool { return s.Eligibility.Concerns(w, scopes...) }) {
			problems = append(problems, func() search.Result { return g.mend(s, term, scopes) })
		}
	}
	return problems
}

// mend takes from the most crowded domains that can give.
func (g placement) mend(s *search.Simulation, term *cluster.Term, scopes []policy.Scope) search.Result {
	offenders := s.Penalty.Offenders(term)
	if len(offenders) == 0 {
		return search.Result{Blocked: g.whyNoOffender(s, term)}
	}
	found := g.search(s, penalty.LevelOf(term), scopes)
	found.Problem = func(w *cluster.Workload) string { return describeTerm(s, term, w) }
	found.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		return helpsIf(s.Penalty.Serves(term, w, to))
	}
	for _, members := range slices.Backward(slices.Sorted(maps.Keys(offenders))) {
		if amongSome(found, offenders[members]) {
			break
		}
	}
	return found.Result()
}

// mostCompared bounds the offenders that compete for one step. Each takes a look at every node, and any of them mends as much.
const mostCompared = 32

// amongSome looks at the likeliest offenders first, and at more only while it has no move.
func amongSome(found *search.Search, offenders []*cluster.Workload) bool {
	if len(offenders) > mostCompared {
		found.SortLikeliestFirst(offenders)
	}
	for some := range slices.Chunk(offenders, mostCompared) {
		if found.Among(some...) {
			return true
		}
	}
	return false
}

// describeTerm says what is wrong in the workload's domain.
func describeTerm(s *search.Simulation, term *cluster.Term, w *cluster.Workload) string {
	domain := term.Topology.Of(s.Ledger.AssumedNode(w))
	name, members := term.Topology.Names[domain], s.Ledger.Tally(term).Assumed[domain].Members
	switch term.Kind {
	case cluster.TopologySpread:
		return fmt.Sprintf("%s has %d of %s, beyond a maxSkew of %d", name, members, term, term.MaxSkew)
	case cluster.Duplicates:
		return fmt.Sprintf("%s has %d of the %d replicas of %s", name, members, len(term.Members), term)
	case cluster.Affinity:
		return fmt.Sprintf("%s has none of %s, against a required affinity", name, subjectFor(w, term))
	default:
		return fmt.Sprintf("%s has %d of %s, against an anti-affinity", name, members, subjectFor(w, term))
	}
}

// subjectFor leaves out a selector that reaches other tenants, since a move's reason is written into the workload's namespace.
func subjectFor(w *cluster.Workload, term *cluster.Term) string {
	foreign := func(other *cluster.Workload) bool { return other.Namespace != w.Namespace }
	if slices.ContainsFunc(term.Members, foreign) {
		return "the workloads selected across namespaces by " + term.Topology.Key
	}
	return term.String()
}

// hasOneHost reports whether VMs that want hosts of their own share the only one that is open to them.
func hasOneHost(s *search.Simulation, term *cluster.Term) bool {
	return term.Kind != cluster.Duplicates && term.Topology.PerHost() && term.DeclaredBy[0].VM != nil &&
		len(term.Members) > max(1, term.MaxSkew) && s.Penalty.Domains(term).Open <= 1
}

// whyNoOffender gives the reason for a broken term that no move of those who declare it would help.
// Replicas that are as far apart as the nodes allow are no problem.
func (g placement) whyNoOffender(s *search.Simulation, term *cluster.Term) []move.Blocked {
	i := slices.IndexFunc(term.DeclaredBy, func(w *cluster.Workload) bool {
		return !w.Terminating && term.Topology.Of(s.Ledger.AssumedNode(w)) != cluster.NoDomain
	})
	if i < 0 {
		return nil
	}
	stays := search.Refused{Workload: term.DeclaredBy[i]}
	if hasOneHost(s, term) {
		for _, n := range s.Ledger.Nodes {
			if !stays.Why.Refused() && n != s.Ledger.AssumedNode(stays.Workload) && s.Fit.InScope(n) {
				stays.Why = whyClosed(s, stays.Workload, n)
			}
		}
	} else if term.Kind == cluster.TopologySpread {
		stays.Why = move.Refuse(move.NoBetterNode, "the skew comes from workloads that do not carry the constraint")
	}
	if !stays.Why.Refused() {
		return nil
	}
	return []move.Blocked{stays.Blocked(g.Name(), term.String()+" is not spread")}
}

func whyClosed(s *search.Simulation, w *cluster.Workload, n *cluster.Node) move.Refusal {
	if refusal := s.Fit.Needs(w).Fence.Admit(n); refusal.Refused() {
		return refusal
	}
	return s.Fit.Receives(w.Requirements, n, move.Ordinary)
}

// Violations counts the terms that some move would serve better, by the goal under which they fall.
func Violations(s *search.Simulation) map[move.Goal]int {
	violations := map[move.Goal]int{move.Rules: 0, move.Spread: 0}
	for _, term := range s.Ledger.Terms {
		if !s.Penalty.Holds(term) && (term.Required || len(s.Penalty.Offenders(term)) > 0) {
			violations[placement{required: term.Required}.Name()]++
		}
	}
	return violations
}
