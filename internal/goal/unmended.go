package goal

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

var notMended = move.Refuse(move.OutOfScope, "no goal of the policy mends this rule for it")

// UnmendedRules names the hard rules that are still broken where the policy looks, and that none of its goals would mend.
func (s *State) UnmendedRules() (blocked []move.Blocked) {
	note := func(w *cluster.Workload, scopes []policy.Scope, problem string) {
		if s.concerns(w, []policy.Scope{{}}) && !s.concerns(w, scopes) {
			blocked = append(blocked, s.blocked(w, move.Rules, problem, notMended))
		}
	}
	selecting, tainted := s.nodeAffinityScopes(true), s.taintScopes()
	for _, w := range s.Ledger.Workloads {
		if !s.staysPut(w) || !s.Fit.Objections(w.Requirements, w.Node).Any(fit.WrongLabels|fit.Tainted) {
			continue
		}
		if !s.Fit.MeetsOwnSelector(w, w.Node) {
			note(w, selecting, unmetSelector(w.Node))
		} else if taint := fit.Untolerated(w.Requirements, w.Node.Object, setByHand); taint != nil {
			note(w, tainted, untoleratedTaint(taint, w.Node))
		}
	}
	for _, term := range s.Ledger.Terms {
		if !term.Required || s.holds(term) {
			continue
		}
		for _, w := range s.worstPlaced(term) {
			scopes, problem := s.describeBreach(term, w.Node)
			note(w, scopes, problem)
		}
	}
	return blocked
}

// setByHand leaves out the taints that mirror a cordon or a node's health.
func setByHand(t *corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectNoSchedule && !wellknown.IsConditionTaint(t.Key)
}

// worstPlaced returns the first few holders of a broken term in the domains where it shows most.
func (s *State) worstPlaced(term *cluster.Term) []*cluster.Workload {
	holders := slices.DeleteFunc(slices.Clone(term.DeclaredBy), func(w *cluster.Workload) bool {
		return !s.staysPut(w) || term.Topology.Of(w.Node) == cluster.NoDomain
	})
	counts := s.Ledger.Tally(term).Assumed
	crowding := func(w *cluster.Workload) int {
		if term.Kind == cluster.Affinity {
			return -counts[term.Topology.Of(w.Node)].Members
		}
		return counts[term.Topology.Of(w.Node)].Members
	}
	most := math.MinInt
	for _, w := range holders {
		most = max(most, crowding(w))
	}
	holders = slices.DeleteFunc(holders, func(w *cluster.Workload) bool { return crowding(w) < most })
	return holders[:min(len(holders), namedInFull)]
}

// describeBreach returns the scopes that would mend a required term, and what is wrong with it on the node.
func (s *State) describeBreach(term *cluster.Term, n *cluster.Node) (scopes []policy.Scope, problem string) {
	domain := term.Topology.Of(n)
	there, name := s.Ledger.Tally(term).Assumed[domain], term.Topology.Names[domain]
	switch term.Kind {
	case cluster.AntiAffinity:
		return s.antiAffinityScopes(true), describeClash(term, there, name)
	case cluster.TopologySpread:
		return s.skewScopes(true), describeSkew(term, there, name)
	default:
		return nil, fmt.Sprintf("%s has none of %s, against a required affinity", name, term)
	}
}
