package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pause is a person's order to start no balancing move. It replaces any earlier one.
type Pause struct {
	At metav1.Duration `json:"at,omitzero"`
	// For is zero for a pause without an end.
	For metav1.Duration `json:"for,omitzero"`
}

func (b *builder) playPauses(pauses []Pause) {
	for _, p := range pauses {
		b.clock.after(p.At.Duration-b.clock.now, func() {
			ns := &corev1.Namespace{ObjectMeta: b.render.meta("", metav1.NamespaceSystem)}
			ns.Annotations = map[string]string{"virt-rebalancer.io/paused": "a test"}
			if b.store.pausedUntil = never; p.For.Duration > 0 {
				b.store.pausedUntil = p.At.Duration + p.For.Duration
				ns.Annotations["virt-rebalancer.io/paused-until"] = epoch.Add(b.store.pausedUntil).Format(time.RFC3339)
			}
			others := slices.DeleteFunc(slices.Clone(b.store.fixed.Namespaces), func(other *corev1.Namespace) bool { return other.Name == ns.Name })
			b.store.fixed.Namespaces = append(others, ns)
		})
	}
}
