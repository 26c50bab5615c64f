package cluster

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// Memo carries what was worked out from API objects from one Build to the next. It knows
// them by their addresses, since a cache replaces an object that changes. It alters no
// result. The zero value is ready, and it is not safe for concurrent use.
type Memo struct {
	demands recall[demandInputs, *demand]
	cpus    recall[*corev1.Node, *HostCPU]
	targets recall[targetInputs, *target]
}

// recall forgets what a whole Build has not asked for.
type recall[K comparable, V any] struct {
	entries map[K]recalled[V]
	// build counts the builds, and asked the questions of the latest.
	build, asked int
}

type recalled[V any] struct {
	value V
	build int
}

func (r *recall[K, V]) begin() {
	if r.entries == nil {
		r.entries = map[K]recalled[V]{}
	}
	r.build, r.asked = r.build+1, 0
}

func (r *recall[K, V]) get(key K, compute func() V) V {
	entry, known := r.entries[key]
	if !known {
		entry.value = compute()
	}
	if r.entries != nil && entry.build != r.build {
		r.entries[key], r.asked = recalled[V]{entry.value, r.build}, r.asked+1
	}
	return entry.value
}

func (r *recall[K, V]) end() {
	if r.asked < len(r.entries) {
		maps.DeleteFunc(r.entries, func(_ K, entry recalled[V]) bool { return entry.build != r.build })
	}
}

// begin starts a Build. Without a memo of the caller's, it returns one that keeps nothing.
func (m *Memo) begin() *Memo {
	if m == nil {
		return &Memo{}
	}
	m.demands.begin()
	m.cpus.begin()
	m.targets.begin()
	return m
}

func (m *Memo) end() {
	m.demands.end()
	m.cpus.end()
	m.targets.end()
}
