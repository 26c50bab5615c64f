package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// heedAutoscalers notes which nodes are about to go, and what asks for one to stay.
func (b *builder) heedAutoscalers() {
	for _, n := range b.Nodes {
		for _, taint := range n.Object.Spec.Taints {
			if doom, ok := wellknown.RemovalTaints[taint.Key]; ok {
				n.Doomed = doom
			}
		}
		for _, key := range []string{wellknown.ScaleDownDisabledAnnotation, wellknown.DoNotDisruptAnnotation} {
			if n.Object.Annotations[key] == "true" {
				n.Kept = "it has the annotation " + key + "=true"
			}
		}
	}
	for _, w := range b.Workloads {
		if w.Leaving {
			continue
		}
		if w.KeepsNode = b.keepsNode(w, w.Pod); w.KeepsNode == "" && w.VM != nil {
			w.KeepsNode = b.keepsNode(w, w.VM.Instance)
		}
	}
}

func (b *builder) keepsNode(w *Workload, object metav1.Object) string {
	annotations := object.GetAnnotations()
	// Unlike Karpenter, cluster-autoscaler passes over DaemonSets' pods and static ones.
	if annotations[wellknown.SafeToEvictAnnotation] == "false" && w.Tether != ToNode {
		return "it has the annotation " + wellknown.SafeToEvictAnnotation + "=false"
	}
	if value := annotations[wellknown.DoNotDisruptAnnotation]; value == "true" || value != "" && b.startedWithin(w.Pod, value) {
		return "it has the annotation " + wellknown.DoNotDisruptAnnotation + "=" + value
	}
	return ""
}

// startedWithin reads the form of Karpenter's annotation that protects a pod for a time.
func (b *builder) startedWithin(pod *Pod, duration string) bool {
	d, err := time.ParseDuration(duration)
	return err == nil && d > 0 && (pod.Status.StartTime == nil || b.Now.Sub(pod.Status.StartTime.Time) < d)
}
