package sim

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
)

// Edit cordons, uncordons and annotates a host.
func (w *World) Edit(_ context.Context, node string, edit cycle.NodeEdit) error {
	h := w.host(node)
	if h == nil {
		return fmt.Errorf("edit %s: there is no such node", node)
	}
	w.watch.writes++
	h.node = h.node.DeepCopy()
	for key, value := range edit.Annotations {
		if delete(h.node.Annotations, key); value != nil {
			metav1.SetMetaDataAnnotation(&h.node.ObjectMeta, key, *value)
		}
	}
	if edit.Unschedulable != nil {
		h.drained = *edit.Unschedulable
		w.setCordon(h, *edit.Unschedulable)
	}
	w.reconcile()
	return nil
}

func (w *World) setCordon(h *host, cordoned bool) {
	if h.Cordoned == cordoned {
		return
	}
	h.Cordoned, h.node.Spec.Unschedulable = cordoned, cordoned
	h.node.Spec.Taints = slices.DeleteFunc(h.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	if cordoned {
		h.node.Spec.Taints = append(h.node.Spec.Taints,
			corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: new(stamp(w.now))})
	} else {
		w.loadChanged() // what was drained off it may go back
	}
}
