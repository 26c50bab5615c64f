package cluster

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// Cache carries what was worked out from API objects from one Build to the next. It knows
// them by their addresses, since an informer replaces an object that changes. It alters no
// result. The zero value is ready, and it is not safe for concurrent use.
type Cache struct {
	demands generationCache[demandInputs, *demand]
	cpus    generationCache[*corev1.Node, *HostCPU]
	targets generationCache[targetInputs, *target]
}

// generationCache forgets what a whole Build has not asked for.
type generationCache[K comparable, V any] struct {
	entries map[K]cacheEntry[V]
	// build counts the builds, and asked the questions of the latest.
	build, asked int
}

type cacheEntry[V any] struct {
	value V
	build int
}

func (r *generationCache[K, V]) begin() {
	if r.entries == nil {
		r.entries = map[K]cacheEntry[V]{}
	}
	r.build, r.asked = r.build+1, 0
}

func (r *generationCache[K, V]) get(key K, compute func() V) V {
	entry, known := r.entries[key]
	if !known {
		entry.value = compute()
	}
	if r.entries != nil && entry.build != r.build {
		r.entries[key], r.asked = cacheEntry[V]{entry.value, r.build}, r.asked+1
	}
	return entry.value
}

func (r *generationCache[K, V]) end() {
	if r.asked < len(r.entries) {
		maps.DeleteFunc(r.entries, func(_ K, entry cacheEntry[V]) bool { return entry.build != r.build })
	}
}

// begin starts a Build. Without a cache of the caller's, it returns one that keeps nothing.
func (c *Cache) begin() *Cache {
	if c == nil {
		return &Cache{}
	}
	c.demands.begin()
	c.cpus.begin()
	c.targets.begin()
	return c
}

func (c *Cache) end() {
	c.demands.end()
	c.cpus.end()
	c.targets.end()
}
