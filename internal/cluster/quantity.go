package cluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Quantity is an amount of a named resource, for messages.
type Quantity struct {
	name   corev1.ResourceName
	amount int64
}

// Quantity names an amount of a resource.
func (s *Snapshot) Quantity(r Resource, amount int64) Quantity {
	return Quantity{s.Resources[r], amount}
}

func (q Quantity) String() string {
	value := resource.NewQuantity(q.amount, resource.DecimalSI)
	switch name := string(q.name); {
	case q.name == corev1.ResourceCPU:
		value = resource.NewMilliQuantity(q.amount, resource.DecimalSI)
	case q.name == corev1.ResourceMemory || q.name == corev1.ResourceEphemeralStorage || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix):
		value = resource.NewQuantity(q.amount/mebibyte*mebibyte, resource.BinarySI)
	}
	return value.String() + " " + string(q.name)
}
