package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// readAutoscalerMarks notes which nodes are about to go, and what asks for one to stay.
func (b *builder) readAutoscalerMarks() {
	for _, n := range b.Nodes {
		for _, taint := range n.Object.Spec.Taints {
			if why, ok := wellknown.RemovalTaints[taint.Key]; ok {
				n.MarkedForDeletion = why
			}
		}
		for _, key := range []string{wellknown.ScaleDownDisabledAnnotation, wellknown.DoNotDisruptAnnotation} {
			if n.Object.Annotations[key] == "true" {
				n.DoNotDisrupt = "it has the annotation " + key + "=true"
			}
		}
	}
	for _, w := range b.Workloads {
		if w.Terminating {
			continue
		}
		if w.DoNotDisrupt = b.doNotDisrupt(w, w.Pod); w.DoNotDisrupt == "" && w.VM != nil {
			w.DoNotDisrupt = b.doNotDisrupt(w, w.VM.Instance)
		}
	}
}

func (b *builder) doNotDisrupt(w *Workload, obj metav1.Object) string {
	annotations := obj.GetAnnotations()
	// Unlike Karpenter, cluster-autoscaler passes over DaemonSets' pods and static ones.
	if annotations[wellknown.SafeToEvictAnnotation] == "false" && w.Ownership != NodeBound {
		return "it has the annotation " + wellknown.SafeToEvictAnnotation + "=false"
	}
	if value := annotations[wellknown.DoNotDisruptAnnotation]; value == "true" || value != "" && b.startedWithin(w.Pod, value) {
		return "it has the annotation " + wellknown.DoNotDisruptAnnotation + "=" + value
	}
	return ""
}

// startedWithin reads the form of Karpenter's annotation that protects a pod for a time.
func (b *builder) startedWithin(pod *object.Pod, duration string) bool {
	d, err := time.ParseDuration(duration)
	return err == nil && d > 0 && (pod.Status.StartTime == nil || b.clock.within(d, pod.Status.StartTime.Time))
}
