package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// pinnedCores counts the cores that the static CPU manager would give the pod for itself.
func pinnedCores(pod *object.Pod) (cores float64) {
	if pod.Status.QOSClass != corev1.PodQOSGuaranteed {
		return 0
	}
	for i := range pod.Spec.Containers {
		if millicores := pod.Spec.Containers[i].Resources.Requests.Cpu().MilliValue(); millicores%1000 == 0 {
			cores += float64(millicores / 1000)
		}
	}
	return cores
}

// dedicatedCores counts those of a VM with dedicated CPUs, the emulator's included.
func (kv *KubeVirt) dedicatedCores(w *Workload) float64 {
	millicores, _ := kv.cpuOf(w.VM.Instance, w.Namespace)
	return float64(millicores) / 1000
}
