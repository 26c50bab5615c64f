package eligibility

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func selects(selector labels.Selector, set map[string]string) bool {
	return selector == nil || selector.Matches(labels.Set(set))
}

func asksForEviction(w *cluster.Workload) bool {
	_, asks := w.Pod.Annotations[wellknown.EvictAnnotation]
	return asks
}

func outside(scope policy.Scope, w *cluster.Workload) move.Refusal {
	switch {
	case !scope.Namespaces.Allows(w.Namespace.Name) || !selects(scope.NamespaceSelector, w.Namespace.Labels):
		return move.Refuse(move.OutOfScope, "this goal leaves the namespace %s alone", w.Namespace.Name)
	case !selects(scope.Selector, w.Pod.Labels):
		return move.Refuse(move.OutOfScope, "this goal moves only what matches %s", scope.Selector)
	}
	return move.Refusal{}
}

// covers says whether one scope lets the workload move.
func (c *Checker) covers(scope policy.Scope, w *cluster.Workload) move.Refusal {
	if refusal := outside(scope, w); refusal.Refused() {
		return refusal
	}
	if w.Vital != "" && !scope.Protect.EvictVitalPods {
		return move.Refuse(move.Protected, "it is %s", w.Vital)
	}
	if asksForEviction(w) {
		return move.Refusal{}
	}
	if refusal := c.protectsAny(scope.Protect, w); refusal.Refused() || w.VM != nil {
		return refusal
	}
	return protectsPod(scope.Protect, w)
}

// selected refuses what the policy as a whole, or this run's flags, leave out.
func selected(c *Checker, w *cluster.Workload, _ *Request) move.Refusal {
	switch only := c.policy.Only; {
	case !c.policy.Namespaces.Allows(w.Namespace.Name):
		return move.Refuse(move.OutOfScope, "the policy leaves the namespace %s alone", w.Namespace.Name)
	case only.Namespace != "" && only.Namespace != w.Namespace.Name:
		return move.Refuse(move.OutOfScope, "--namespace lets only what is in %s move", only.Namespace)
	case only.Selector != nil && !only.Selector.Matches(w.Labels()):
		return move.Refuse(move.OutOfScope, "--selector lets only what matches %s move", only.Selector)
	case !c.fit.InScope(w.Node):
		return move.Refuse(move.OutOfScope, "the policy does not select its node")
	}
	return move.Refusal{}
}

func covered(c *Checker, w *cluster.Workload, r *Request) (refusal move.Refusal) {
	for _, scope := range r.Scopes {
		if refusal = c.covers(scope, w); !refusal.Refused() {
			break
		}
	}
	return refusal
}

// Concerns reports whether the workload is any business of one of the scopes. If not, its problems are not even reported.
func (c *Checker) Concerns(w *cluster.Workload, scopes ...policy.Scope) bool {
	return slices.ContainsFunc(scopes, func(scope policy.Scope) bool { return !outside(scope, w).Refused() }) && !selected(c, w, nil).Refused()
}

// EvictsUnmovable reports whether the scope lets a pod be evicted that could not be moved.
func EvictsUnmovable(scope policy.Scope, w *cluster.Workload) bool {
	switch w.Ownership {
	case cluster.NodeBound:
		return w.OwnerGroup != nil && w.OwnerGroup.Kind == "DaemonSet" && (scope.Protect.EvictDaemonSetPods || asksForEviction(w))
	case cluster.Ownerless:
		return asksForEviction(w) || (scope.Protect.EvictFailedBarePods && w.Pod.Status.Phase == corev1.PodFailed)
	default:
		return false
	}
}

// Destinations holds the selectors of which a node must meet one. Nil allows every node.
type Destinations []labels.Selector

// Destinations returns those of the scopes that cover the workload.
func (c *Checker) Destinations(w *cluster.Workload, r *Request) (selectors Destinations) {
	if r.InPlace {
		return nil
	}
	for _, scope := range r.Scopes {
		if c.covers(scope, w).Refused() {
			continue
		}
		if scope.Destinations == nil {
			return nil
		}
		selectors = append(selectors, scope.Destinations)
	}
	return selectors
}

// Admit refuses a node that meets none of the selectors.
func (d Destinations) Admit(n *cluster.Node) move.Refusal {
	if d == nil || slices.ContainsFunc(d, func(s labels.Selector) bool { return selects(s, n.Object.Labels) }) {
		return move.Refusal{}
	}
	return move.Refuse(move.NodeUnavailable, "%s does not match %s, as this goal's destinations must", n.Name, d[0])
}
