package goal

import (
	"slices"
	"time"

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

// concerns reports whether the workload is any business of one of the scopes. If not, its problems are not even reported.
func (s *State) concerns(w *cluster.Workload, scopes []policy.Scope) bool {
	return s.Policy.Namespaces.Allows(w.Namespace.Name) && s.Fit.InScope(w.Node) && !s.leftOut(w).Refused() &&
		slices.ContainsFunc(scopes, func(scope policy.Scope) bool { return !outside(scope, w).Refused() })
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
func (s *State) covers(scope policy.Scope, w *cluster.Workload) move.Refusal {
	if refusal := outside(scope, w); refusal.Refused() {
		return refusal
	}
	if w.Vital != "" && !scope.Protect.EvictVitalPods {
		return move.Refuse(move.Protected, "it is %s", w.Vital)
	}
	if asksForEviction(w) {
		return move.Refusal{}
	}
	if refusal := s.protectsAny(scope.Protect, w); refusal.Refused() || w.VM != nil {
		return refusal
	}
	return protectsPod(scope.Protect, w)
}

func (s *State) protectsAny(protect policy.Protections, w *cluster.Workload) move.Refusal {
	classValue, classExists := s.Ledger.PriorityClasses[protect.PriorityClass]
	switch {
	case !selects(protect.Unless, w.Pod.Labels):
		return move.Refuse(move.Protected, "the policy protects all that does not match %s", protect.Unless)
	case protect.Priority != nil && w.Priority >= *protect.Priority:
		return move.Refuse(move.Protected, "the policy protects a priority of %d or more", *protect.Priority)
	case protect.PriorityClass != "" && !classExists:
		return move.Refuse(move.Protected, "the policy protects by the PriorityClass %s, which does not exist", protect.PriorityClass)
	case protect.PriorityClass != "" && w.Priority >= classValue:
		return move.Refuse(move.Protected, "the policy protects the priority of %s, %d, or more", protect.PriorityClass, classValue)
	case protect.MinAge > 0 && s.Ledger.Now.Sub(started(w)) < protect.MinAge:
		return move.Refuse(move.Protected, "the policy protects what is less than %s old", protect.MinAge)
	}
	return move.Refusal{}
}

// started takes a VM's own age, since each migration gives it a new pod.
func started(w *cluster.Workload) time.Time {
	switch {
	case w.VM != nil:
		return w.VM.Instance.CreationTimestamp.Time
	case w.Pod.Status.StartTime != nil:
		return w.Pod.Status.StartTime.Time
	}
	return w.Pod.CreationTimestamp.Time
}

func protectsPod(protect policy.Protections, w *cluster.Workload) move.Refusal {
	local := func(v corev1.Volume) bool { return v.EmptyDir != nil || v.HostPath != nil }
	protectedClass := func(class string) bool {
		return len(protect.StorageClasses) == 0 || class == cluster.UnknownStorageClass || slices.Contains(protect.StorageClasses, class)
	}
	switch {
	case protect.PreferNoEviction && w.PrefersNoEviction:
		return move.Refuse(move.Protected, "it has the descheduler's prefer-no-eviction annotation")
	case protect.LocalStorage && slices.ContainsFunc(w.Pod.Spec.Volumes, local):
		return move.Refuse(move.Protected, "the policy protects pods with local storage")
	case protect.PVC && slices.ContainsFunc(w.StorageClasses, protectedClass):
		return move.Refuse(move.Protected, "the policy protects pods with persistent volume claims")
	case protect.WithoutBudget && len(w.Budgets()) == 0:
		return move.Refuse(move.Protected, "the policy protects pods without a PodDisruptionBudget")
	case w.OwnerGroup != nil && !w.Finished && len(w.OwnerGroup.Members) < protect.MinReplicas:
		return move.Refuse(move.Protected, "the policy protects owners with fewer than %d pods", protect.MinReplicas)
	}
	return move.Refusal{}
}

// destinations returns the selectors of which a node must meet one to receive the workload. Nil allows every node.
func (s *State) destinations(w *cluster.Workload, scopes []policy.Scope) []labels.Selector {
	var selectors []labels.Selector
	for _, scope := range scopes {
		if s.covers(scope, w).Refused() {
			continue
		}
		if scope.Destinations == nil {
			return nil
		}
		selectors = append(selectors, scope.Destinations)
	}
	return selectors
}

func amongDestinations(selectors []labels.Selector, n *cluster.Node) move.Refusal {
	if selectors == nil || slices.ContainsFunc(selectors, func(s labels.Selector) bool { return selects(s, n.Object.Labels) }) {
		return move.Refusal{}
	}
	return move.Refuse(move.NodeUnavailable, "%s does not match %s, as this goal's destinations must", n.Name, selectors[0])
}
