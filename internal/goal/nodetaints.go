package goal

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func untoleratedTaints(s *State) []Problem {
	if len(s.Policy.Goals.Taints) == 0 {
		return nil
	}
	fault := func(w *cluster.Workload, n *cluster.Node) (problem string, scopes []policy.Scope) {
		if !s.Fit.Objections(w.Requirements, n).Any(fit.Tainted | fit.Avoided) {
			return "", nil
		}
		for _, g := range s.Policy.Goals.Taints {
			if taint := fit.Untolerated(w.Requirements, n.Object, func(t *corev1.Taint) bool { return minds(g, t) }); taint != nil {
				problem, scopes = untoleratedTaint(taint, n), append(scopes, g.Scope)
			}
		}
		return problem, scopes
	}
	return s.misplaced(misplacement{level: rulesLevel, fault: fault, better: func(w *cluster.Workload, home, to *cluster.Node) bool {
		// From a hard taint anywhere is better, and from a soft one only a node without.
		return s.Fit.Objections(w.Requirements, home).Any(fit.Tainted) || !s.Fit.Objections(w.Requirements, to).Any(fit.Avoided)
	}})
}

func untoleratedTaint(taint *corev1.Taint, n *cluster.Node) string {
	return fmt.Sprintf("it does not tolerate the taint %s of %s", taint.ToString(), n.Name)
}

func (s *State) taintScopes() (scopes []policy.Scope) {
	for _, g := range s.Policy.Goals.Taints {
		scopes = append(scopes, g.Scope)
	}
	return scopes
}

// minds leaves NoExecute to Kubernetes, and our load taints to the Load goal.
func minds(g policy.Taints, t *corev1.Taint) bool {
	named := func(list []string) bool {
		return slices.Contains(list, t.Key) || slices.Contains(list, t.Key+"="+t.Value)
	}
	soft := g.PreferNoSchedule && t.Effect == corev1.TaintEffectPreferNoSchedule && !fit.ShowsLoad(t)
	return (soft || t.Effect == corev1.TaintEffectNoSchedule) && !named(g.Excluded) && (len(g.Included) == 0 || named(g.Included))
}

func (s *State) mindsSoftTaints() bool {
	return slices.ContainsFunc(s.Policy.Goals.Taints, func(g policy.Taints) bool { return g.PreferNoSchedule })
}
