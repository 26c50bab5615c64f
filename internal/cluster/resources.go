package cluster

import (
	"cmp"
	"slices"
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

// amounts numbers each resource when it first meets it.
func (b *builder) amounts(named []namedAmount) []Amount {
	amounts := make([]Amount, len(named), len(named)+1)
	for i, a := range named {
		resource, known := b.resources[a.name]
		if !known {
			resource = Resource(len(b.Resources))
			b.Resources, b.resources[a.name] = append(b.Resources, a.name), resource
		}
		amounts[i] = Amount{resource, a.quantity}
	}
	slices.SortFunc(amounts, func(x, y Amount) int { return cmp.Compare(x.Resource, y.Resource) })
	return amounts
}
