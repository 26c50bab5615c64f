package sim

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (st *store) budget(spec *Pods) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: spec.Namespace, Name: spec.Name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: spec.MaxUnavailable,
			Selector:       &metav1.LabelSelector{MatchLabels: map[string]string{"app": spec.Name}},
		},
		Status: st.budgetStatus(spec),
	}
}

func (st *store) budgetStatus(spec *Pods) policyv1.PodDisruptionBudgetStatus {
	expected := count(st.workloads, func(wl *workload) bool { return wl.replica == spec })
	healthy := count(st.workloads, func(wl *workload) bool { return wl.replica == spec && wl.pod.ready })
	// A malformed budget allows nothing, as in a real cluster.
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
	desired := max(0, expected-unavailable)
	return policyv1.PodDisruptionBudgetStatus{
		ExpectedPods: int32(expected), CurrentHealthy: int32(healthy),
		DesiredHealthy: int32(desired), DisruptionsAllowed: int32(max(0, healthy-desired)),
	}
}

// budgetRefuses follows the eviction API, which lets a Pending pod go, and one that is not Ready while enough others are.
func (st *store) budgetRefuses(wl *workload) bool {
	if wl.replica == nil || wl.replica.MaxUnavailable == nil || wl.pod.Status.Phase == corev1.PodPending {
		return false
	}
	status := st.budgetStatus(wl.replica)
	spare := !wl.pod.ready && status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	return !spare && status.DisruptionsAllowed == 0
}
