package cluster

import (
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// Memo carries what was worked out from API objects from one Build to the next. It knows
// them by their addresses, since a cache replaces an object that changes. It alters no
// result. The zero value is ready, and it is not safe for concurrent use.
type Memo struct {
	requests recall[*corev1.Pod, []namedAmount]
	targets  recall[targetInputs, target]
}

// targetInputs are all the objects that a migration's node selector follows from.
type targetInputs struct {
	pod       *corev1.Pod
	vmi       *VMI
	node      *corev1.Node
	namespace *corev1.Namespace
	kubeVirt  *virtv1.KubeVirt
	migration *virtv1.VirtualMachineInstanceMigration
}

// recall forgets what a whole Build has not asked for.
type recall[K comparable, V any] struct{ current, previous map[K]V }

func (r *recall[K, V]) turn() { r.previous, r.current = r.current, make(map[K]V, len(r.current)) }

func (r *recall[K, V]) get(key K, compute func() V) V {
	value, known := r.previous[key]
	if !known {
		value = compute()
	}
	if r.current != nil {
		r.current[key] = value
	}
	return value
}

// begin starts a Build. Without a memo of the caller's, it returns one that keeps nothing.
func (m *Memo) begin() *Memo {
	if m == nil {
		return &Memo{}
	}
	m.requests.turn()
	m.targets.turn()
	return m
}
