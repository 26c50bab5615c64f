package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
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

// plus returns the requests with some changes, which may be negative.
func (r Requests) plus(changes []Amount) Requests {
	sum := slices.Clone(r)
	for _, change := range changes {
		if i := slices.IndexFunc(sum, func(a Amount) bool { return a.Resource == change.Resource }); i >= 0 {
			sum[i].Quantity += change.Quantity
		} else {
			sum = append(sum, change)
		}
	}
	return slices.DeleteFunc(sum, func(a Amount) bool { return a.Quantity <= 0 })
}

// Use returns the requests in the units of measured use.
func (r Requests) Use() Use {
	return Use{CPU: float64(r.Of(CPU)) / 1000, Memory: float64(r.Of(Memory))}
}

// resourceIndex gives each resource name its Resource.
type resourceIndex struct {
	names  []corev1.ResourceName
	byName map[corev1.ResourceName]Resource
}

func newResourceIndex() *resourceIndex {
	return &resourceIndex{
		names:  []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods},
		byName: map[corev1.ResourceName]Resource{corev1.ResourceCPU: CPU, corev1.ResourceMemory: Memory, corev1.ResourcePods: Pods},
	}
}

// amounts numbers each resource when it first meets it.
func (x *resourceIndex) amounts(named []namedAmount) []Amount {
	amounts := make([]Amount, len(named), len(named)+1)
	for i, a := range named {
		resource, known := x.byName[a.name]
		if !known {
			resource = Resource(len(x.names))
			x.names, x.byName[a.name] = append(x.names, a.name), resource
		}
		amounts[i] = Amount{resource, a.quantity}
	}
	slices.SortFunc(amounts, func(a, b Amount) int { return cmp.Compare(a.Resource, b.Resource) })
	return amounts
}
