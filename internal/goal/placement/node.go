package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// nodeRule is a way in which a workload can be wrong for its node, whatever else runs there.
type nodeRule struct {
	level penalty.Level
	// broken says what is wrong with the workload's node, and which scopes mend that, if anything is.
	broken func(w *cluster.Workload) (problem string, scopes []policy.Scope)
	// better reports whether another node would suit the workload better than its own.
	better func(w *cluster.Workload, to *cluster.Node) bool
}

// misplaced returns a problem for each workload that breaks the rule.
func (g placement) misplaced(s *search.Simulation, rule nodeRule) (problems []goal.Problem) {
	for _, w := range s.Ledger.Workloads {
		if !unmoved(s, w) {
			continue
		}
		problem, scopes := rule.broken(w)
		if len(scopes) == 0 || !s.Eligibility.Concerns(w, scopes...) {
			continue
		}
		problems = append(problems, func() search.Result {
			if s.Ledger.Moved(w) {
				return search.Result{}
			}
			found := g.search(s, rule.level, scopes)
			found.Problem = func(*cluster.Workload) string { return problem }
			found.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal { return helpsIf(rule.better(w, to)) }
			found.Among(w)
			return found.Result()
		})
	}
	return problems
}

// unmoved reports whether the workload is where it began, and could be elsewhere. Whatever binds a pod to its node also answers for its being there.
func unmoved(s *search.Simulation, w *cluster.Workload) bool {
	return !w.Terminating && w.Ownership != cluster.NodeBound && s.Ledger.AssumedNode(w) == w.Node
}

func (g placement) forbiddenNodes(s *search.Simulation) []goal.Problem {
	if len(g.workloadRules) == 0 {
		return nil
	}
	return g.misplaced(s, nodeRule{
		level: penalty.Rules,
		broken: func(w *cluster.Workload) (string, []policy.Scope) {
			rule := s.Fit.Needs(w).Fence.Forbidding(w.Node)
			if rule == nil {
				return "", nil
			}
			return fmt.Sprintf("the workload rule %s does not allow it on %s", rule.Name, w.Node.Name), []policy.Scope{scopeOf(rule)}
		},
		// The filter refuses the other forbidden nodes, and names the rule.
		better: func(*cluster.Workload, *cluster.Node) bool { return true },
	})
}

func (g placement) untoleratedTaints(s *search.Simulation) []goal.Problem {
	if len(g.goals.Taints) == 0 {
		return nil
	}
	return g.misplaced(s, nodeRule{
		level: penalty.Rules,
		broken: func(w *cluster.Workload) (problem string, scopes []policy.Scope) {
			if !s.Fit.Objections(w.Requirements, w.Node).Any(fit.Tainted | fit.Avoided) {
				return "", nil
			}
			for _, part := range g.goals.Taints {
				if taint := fit.Untolerated(w.Requirements, w.Node.Object, func(t *corev1.Taint) bool { return minds(part, t) }); taint != nil {
					problem, scopes = describeTaint(taint, w.Node), append(scopes, part.Scope)
				}
			}
			return problem, scopes
		},
		// From a hard taint anywhere is better, and from a soft one only a node without.
		better: func(w *cluster.Workload, to *cluster.Node) bool {
			return s.Fit.Objections(w.Requirements, w.Node).Any(fit.Tainted) || !s.Fit.Objections(w.Requirements, to).Any(fit.Avoided)
		},
	})
}

// minds leaves NoExecute to Kubernetes, and the load taints to the Load goal.
func minds(part policy.Taints, t *corev1.Taint) bool {
	named := func(list []string) bool {
		return slices.Contains(list, t.Key) || slices.Contains(list, t.Key+"="+t.Value)
	}
	soft := part.PreferNoSchedule && t.Effect == corev1.TaintEffectPreferNoSchedule && !fit.ShowsLoad(t)
	return (soft || t.Effect == corev1.TaintEffectNoSchedule) && !named(part.Excluded) && (len(part.Included) == 0 || named(part.Included))
}

func describeTaint(taint *corev1.Taint, n *cluster.Node) string {
	return fmt.Sprintf("it does not tolerate the taint %s of %s", taint.ToString(), n.Name)
}

func (g placement) unmetNodeAffinity(s *search.Simulation) []goal.Problem {
	scopes := g.nodeAffinityScopes()
	if len(scopes) == 0 {
		return nil
	}
	return g.misplaced(s, nodeRule{
		level: penalty.Rules,
		broken: func(w *cluster.Workload) (string, []policy.Scope) {
			if s.Fit.MeetsOwnSelector(w, w.Node) {
				return "", nil
			}
			return describeSelector(w.Node), scopes
		},
		better: func(*cluster.Workload, *cluster.Node) bool { return true },
	})
}

func describeSelector(n *cluster.Node) string {
	return n.Name + " no longer meets its node selector or required node affinity"
}

func (g placement) preferredNodeAffinity(s *search.Simulation) []goal.Problem {
	scopes := g.nodeAffinityScopes()
	if len(scopes) == 0 {
		return nil
	}
	best := map[fit.Needs]int{}
	return g.misplaced(s, nodeRule{
		level: penalty.Spread,
		broken: func(w *cluster.Workload) (string, []policy.Scope) {
			needs := s.Fit.Needs(w)
			if _, known := best[needs]; !known {
				best[needs] = bestPreference(s, needs)
			}
			if here := s.Fit.Preference(w.Requirements, w.Node); here < best[needs] {
				return fmt.Sprintf("its preferred node affinity gives %s a weight of %d, and another node %d", w.Node.Name, here, best[needs]), scopes
			}
			return "", nil
		},
		better: func(w *cluster.Workload, to *cluster.Node) bool {
			return s.Fit.Preference(w.Requirements, to) > s.Fit.Preference(w.Requirements, w.Node)
		},
	})
}

func bestPreference(s *search.Simulation, needs fit.Needs) (best int) {
	if needs.Affinity == nil {
		return 0
	}
	for _, n := range s.OpenNodes(needs) {
		best = max(best, s.Fit.Preference(needs.Requirements, n))
	}
	return best
}
