package placement

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// rules is the goal of what is required, which is worth reporting even where it is not mended.
type rules struct{ placement }

// Audit names the hard rules that are still broken where the policy looks, and that none of its parts would mend.
func (g rules) Audit(s *search.Simulation) (blocked []move.Blocked) {
	notMended := move.Refuse(move.OutOfScope, "no goal of the policy mends this rule for it")
	note := func(w *cluster.Workload, scopes []policy.Scope, problem string) {
		if s.Eligibility.Concerns(w, policy.Scope{}) && !s.Eligibility.Concerns(w, scopes...) {
			blocked = append(blocked, search.Refused{Workload: w, Why: notMended}.Blocked(g.Name(), problem))
		}
	}
	for _, w := range s.Ledger.Workloads {
		if !unmoved(s, w) || !s.Fit.Objections(w.Requirements, w.Node).Any(fit.WrongLabels|fit.Tainted) {
			continue
		}
		if !s.Fit.MeetsOwnSelector(w, w.Node) {
			note(w, g.nodeAffinityScopes(), describeSelector(w.Node))
		} else if taint := fit.Untolerated(w.Requirements, w.Node.Object, setByHand); taint != nil {
			note(w, g.taintScopes(), describeTaint(taint, w.Node))
		}
	}
	scopes := map[cluster.TermKind][]policy.Scope{cluster.AntiAffinity: g.antiAffinityScopes(), cluster.TopologySpread: g.skewScopes()}
	for _, term := range s.Ledger.Terms {
		if !term.Required || s.Penalty.Holds(term) {
			continue
		}
		for _, w := range worstPlaced(s, term) {
			note(w, scopes[term.Kind], describeTerm(s, term, w))
		}
	}
	return blocked
}

// setByHand leaves out the taints that mirror a cordon or a node's health.
func setByHand(t *corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectNoSchedule && !wellknown.IsConditionTaint(t.Key)
}

// worstPlaced returns the first few workloads that declare a broken term, in the domains where it shows most.
func worstPlaced(s *search.Simulation, term *cluster.Term) []*cluster.Workload {
	workloads := slices.DeleteFunc(slices.Clone(term.DeclaredBy), func(w *cluster.Workload) bool {
		return !unmoved(s, w) || term.Topology.Of(w.Node) == cluster.NoDomain
	})
	counts := s.Ledger.Tally(term).Assumed
	severity := func(w *cluster.Workload) int {
		if term.Kind == cluster.Affinity {
			return -counts[term.Topology.Of(w.Node)].Members
		}
		return counts[term.Topology.Of(w.Node)].Members
	}
	worst := math.MinInt
	for _, w := range workloads {
		worst = max(worst, severity(w))
	}
	workloads = slices.DeleteFunc(workloads, func(w *cluster.Workload) bool { return severity(w) < worst })
	return workloads[:min(len(workloads), search.NamedInFull)]
}
