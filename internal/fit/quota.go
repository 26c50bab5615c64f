package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// quota asks whether the next pod would be admitted at all. A migration needs
// room for both of its pods, and so does every other that has yet to get its target.
func quota(p *Probe) test {
	w := p.workload
	if len(w.Namespace.Quotas) == 0 {
		return nil
	}
	doubled := append(p.ledger.InFlight(), w)
	for _, migration := range p.ledger.KubeVirt.InFlight {
		if migration.Stage != cluster.Running {
			doubled = append(doubled, migration.VM)
		}
	}
	doubled = slices.DeleteFunc(doubled, func(other *cluster.Workload) bool { return other.VM == nil || other.Namespace != w.Namespace })
	for _, q := range w.Namespace.Quotas {
		if refusal := admits(q, w, doubled); refusal.Refused() {
			return func(*cluster.Node) move.Refusal { return refusal }
		}
	}
	return nil
}

func admits(q *corev1.ResourceQuota, w *cluster.Workload, doubled []*cluster.Workload) move.Refusal {
	if !governs(q, w.Pod) {
		return move.Refusal{}
	}
	own := chargeOfMove(w)
	for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
		if asked := own[name]; asked.IsZero() || (w.VM != nil && wellknown.RaisedForMigration(q, name, w.VM.Instance)) {
			continue
		}
		hard, used := q.Spec.Hard[name], q.Status.Used[name].DeepCopy()
		for _, other := range doubled {
			if governs(q, other.Pod) {
				used.Add(chargeOfMove(other)[name])
			}
		}
		if used.Cmp(hard) > 0 {
			return move.Refuse(move.QuotaExceeded, "its next pod would take %s to %s, and the ResourceQuota %s allows %s", name, &used, q.Name, &hard)
		}
	}
	return move.Refusal{}
}

// chargeOfMove lists what a move adds for its time: a pod, and for some VMs a claim for their TPM and EFI state.
func chargeOfMove(w *cluster.Workload) corev1.ResourceList {
	list := charge(w.NextPod())
	if w.VM == nil || w.VM.StateClaim == nil {
		return list
	}
	claim, prefixes := &w.VM.StateClaim.Spec, []corev1.ResourceName{""}
	if class := claim.StorageClassName; class != nil {
		prefixes = append(prefixes, corev1.ResourceName(*class+wellknown.StorageClassQuotaInfix))
	}
	list["count/persistentvolumeclaims"] = one
	for _, prefix := range prefixes {
		list[prefix+corev1.ResourcePersistentVolumeClaims], list[prefix+corev1.ResourceRequestsStorage] = one, *claim.Resources.Requests.Storage()
	}
	return list
}

var one = *resource.NewQuantity(1, resource.DecimalSI)

// charge lists what a pod counts for, under every name that a quota may use.
func charge(pod *object.Pod) corev1.ResourceList {
	list := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	obj := pod.Object()
	for name, quantity := range resourcehelper.PodRequests(obj, resourcehelper.PodResourcesOptions{}) {
		list[name], list["requests."+name] = quantity, quantity
	}
	for name, quantity := range resourcehelper.PodLimits(obj, resourcehelper.PodResourcesOptions{}) {
		list["limits."+name] = quantity
	}
	return list
}

func governs(q *corev1.ResourceQuota, pod *object.Pod) bool {
	for _, scope := range q.Spec.Scopes {
		if !inQuotaScope(pod, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists}) {
			return false
		}
	}
	return q.Spec.ScopeSelector == nil || !slices.ContainsFunc(q.Spec.ScopeSelector.MatchExpressions,
		func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inQuotaScope(pod, scope) })
}

func inQuotaScope(pod *object.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		return bestEffort(pod) == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		switch class := pod.Spec.PriorityClassName; scope.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			return slices.Contains(scope.Values, class) == (scope.Operator == corev1.ScopeSelectorOpIn)
		default:
			return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
		}
	default:
		return true // an unknown scope may bind
	}
}

func bestEffort(pod *object.Pod) bool {
	requests := resourcehelper.PodRequests(pod.Object(), resourcehelper.PodResourcesOptions{ExcludeOverhead: true})
	return requests.Cpu().IsZero() && requests.Memory().IsZero()
}
