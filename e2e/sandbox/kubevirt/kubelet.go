package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// Delays tells the kubelet to leave a pod as it is for now, Pending or terminating.
func (k *KubeVirt) Delays(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return metav1.HasLabel(pod.ObjectMeta, virtv1.MigrationJobLabel) && k.faults.of(vmIn(pod)) == HoldScheduling
	}
	// A guest takes longer to shut down than virt-controller takes to release its migration.
	// Without that, any deletion of a VMI could leave what only a forced one should.
	vmi := k.VMI(vmIn(pod))
	return vmi != nil && vmi.DeletionTimestamp != nil && vmi.Status.NodeName == pod.Spec.NodeName &&
		slices.ContainsFunc(k.objects.Migrations.List(), func(m *virtv1.VirtualMachineInstanceMigration) bool {
			return VMOf(m) == vmIn(pod) && slices.Contains(m.Finalizers, virtv1.VirtualMachineInstanceMigrationFinalizer)
		})
}
