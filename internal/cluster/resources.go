package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Resource is an index into Snapshot.Resources.
type Resource int

// The resources that every snapshot has. CPU is counted in millicores.
const (
	CPU Resource = iota
	Memory
	Pods
)

// Amount is a quantity of one resource.
type Amount struct {
	Resource Resource
	Quantity int64
}

// Requests lists the resources that a workload asks for, its pod slot included.
type Requests []Amount

// Of returns the request for one resource.
func (r Requests) Of(resource Resource) int64 {
	for _, a := range r {
		if a.Resource == resource {
			return a.Quantity
		}
	}
	return 0
}

// Use returns the requests in the units of measured use.
func (r Requests) Use() Use {
	return Use{CPU: float64(r.Of(CPU)) / 1000, Memory: float64(r.Of(Memory))}
}

// requests counts a pod as the scheduler does: init containers, sidecars, overhead and resizes included.
func (b *builder) requests(pod *corev1.Pod) Requests {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true, Reuse: b.scratch})
	return append(b.amounts(list), Amount{Pods, 1})
}

func (b *builder) amounts(list corev1.ResourceList) []Amount {
	b.register(list)
	amounts := make([]Amount, 0, len(list)+1)
	for name, quantity := range list {
		a := Amount{b.resources[name], quantity.Value()}
		if a.Resource == CPU {
			a.Quantity = quantity.MilliValue()
		}
		if a.Quantity > 0 {
			amounts = append(amounts, a)
		}
	}
	slices.SortFunc(amounts, func(x, y Amount) int { return cmp.Compare(x.Resource, y.Resource) })
	return amounts
}

// register numbers new resources by name, so that map order cannot change which shortage is reported.
func (b *builder) register(list corev1.ResourceList) {
	known := len(b.Resources)
	for name := range list {
		if _, ok := b.resources[name]; !ok {
			b.Resources = append(b.Resources, name)
		}
	}
	slices.Sort(b.Resources[known:])
	for i := known; i < len(b.Resources); i++ {
		b.resources[b.Resources[i]] = Resource(i)
	}
}
