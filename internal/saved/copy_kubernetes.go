package saved

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// resourceCopier copies the other built-in kinds, and OpenShift's Scheduler.
type resourceCopier struct{ copier }

func (c resourceCopier) namespace(n *corev1.Namespace) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: c.meta(n.ObjectMeta), Status: corev1.NamespaceStatus{Phase: n.Status.Phase}}
}

func (c resourceCopier) claim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: c.identity(claim.ObjectMeta), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: claim.Spec.AccessModes, VolumeName: c.name(claim.Spec.VolumeName), StorageClassName: optional(claim.Spec.StorageClassName, c.name),
		Resources: claim.Spec.Resources,
	}}
}

func (c resourceCopier) volume(v *corev1.PersistentVolume) *corev1.PersistentVolume {
	kept := &corev1.PersistentVolume{ObjectMeta: c.meta(v.ObjectMeta)}
	if driver := cluster.CSIDriver(v); driver != "" {
		kept.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: c.name(driver)}
	}
	if affinity := v.Spec.NodeAffinity; affinity != nil {
		kept.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: optional(affinity.Required, placementCopier(c).nodeSelector)}
	}
	return kept
}

func (c resourceCopier) quota(q *corev1.ResourceQuota) *corev1.ResourceQuota {
	kept := &corev1.ResourceQuota{
		ObjectMeta: c.meta(q.ObjectMeta),
		Spec:       corev1.ResourceQuotaSpec{Hard: c.quotaLimits(q.Spec.Hard), Scopes: q.Spec.Scopes},
		Status:     corev1.ResourceQuotaStatus{Hard: c.quotaLimits(q.Status.Hard), Used: c.quotaLimits(q.Status.Used)},
	}
	if selector := q.Spec.ScopeSelector; selector != nil {
		kept.Spec.ScopeSelector = &corev1.ScopeSelector{
			MatchExpressions: each(selector.MatchExpressions, func(r corev1.ScopedResourceSelectorRequirement) corev1.ScopedResourceSelectorRequirement {
				r.Values = each(r.Values, c.className)
				return r
			}),
		}
	}
	return kept
}

// quotaLimits rewords the limits that are named after a storage class.
func (c resourceCopier) quotaLimits(list corev1.ResourceList) corev1.ResourceList {
	kept := corev1.ResourceList{}
	for name, quantity := range list {
		if class, resource, classed := strings.Cut(string(name), wellknown.StorageClassQuotaInfix); classed {
			name = corev1.ResourceName(c.name(class) + wellknown.StorageClassQuotaInfix + resource)
		}
		kept[name] = quantity
	}
	return kept
}

func (c resourceCopier) scheduler(s *object.OpenShiftScheduler) *object.OpenShiftScheduler {
	kept := &object.OpenShiftScheduler{ObjectMeta: c.identity(s.ObjectMeta), Spec: s.Spec}
	kept.Spec.DefaultNodeSelector = c.selectorText(s.Spec.DefaultNodeSelector)
	return kept
}

func (c resourceCopier) service(s *corev1.Service) *corev1.Service {
	return &corev1.Service{ObjectMeta: c.identity(s.ObjectMeta), Spec: corev1.ServiceSpec{Selector: c.labels(s.Spec.Selector)}}
}

func (c resourceCopier) budget(b *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	kept := &policyv1.PodDisruptionBudget{ObjectMeta: c.identity(b.ObjectMeta), Spec: b.Spec, Status: b.Status}
	kept.OwnerReferences = c.meta(b.ObjectMeta).OwnerReferences
	kept.Spec.Selector = optional(b.Spec.Selector, c.selector)
	kept.Status.DisruptedPods, kept.Status.Conditions = nil, nil
	return kept
}

func (c resourceCopier) priorityClass(class *schedulingv1.PriorityClass) *schedulingv1.PriorityClass {
	kept := &schedulingv1.PriorityClass{Value: class.Value}
	kept.Name = c.className(class.Name)
	return kept
}
