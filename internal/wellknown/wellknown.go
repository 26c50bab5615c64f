// Package wellknown says what virt-rebalancer and the platforms around it mean by their labels,
// annotations, taints and namespaces. It has one file for each platform.
package wellknown

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HoldAnnotation on a workload, namespace or node keeps every goal away from it.
const HoldAnnotation = "virt-rebalancer.io/hold"

// Held reports whether the object has opted out of moves.
func Held(object metav1.Object) bool {
	value, annotated := object.GetAnnotations()[HoldAnnotation]
	return annotated && Holds(value)
}

// Holds is true of every value of HoldAnnotation but a plain false, since people also write their reason there.
func Holds(value string) bool {
	on, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(value)))
	return on || err != nil
}

// Annotated reports whether the object has the annotation, whatever its value.
func Annotated(object metav1.Object, key string) bool {
	_, annotated := object.GetAnnotations()[key]
	return annotated
}
