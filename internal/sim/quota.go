package sim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (st *store) quota(n Namespace) *corev1.ResourceQuota {
	hard := corev1.ResourceList{corev1.ResourceRequestsMemory: gibibytes(n.QuotaGiB)}
	used := corev1.ResourceList{corev1.ResourceRequestsMemory: gibibytes(st.requestedGiB(n.Name))}
	return &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Name, Name: "memory"},
		Spec:       corev1.ResourceQuotaSpec{Hard: hard},
		Status:     corev1.ResourceQuotaStatus{Hard: hard, Used: used},
	}
}

func (st *store) requestedGiB(namespace string) (sum float64) {
	for _, p := range st.livePods() {
		if p.Namespace == namespace {
			sum += p.requestedGiB()
		}
	}
	return sum
}

// quotaAdmits reports whether the namespace has room for one more pod like p.
func (st *store) quotaAdmits(p *pod) bool {
	quota := st.namespace(p.Namespace).QuotaGiB
	return quota == 0 || st.requestedGiB(p.Namespace)+p.requestedGiB() <= quota
}
