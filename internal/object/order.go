package object

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ByName orders objects by namespace and name. Objects that come in this order are the quickest to build from.
func ByName[T metav1.Object](x, y T) int {
	if order := strings.Compare(x.GetNamespace(), y.GetNamespace()); order != 0 {
		return order
	}
	return strings.Compare(x.GetName(), y.GetName())
}

// SortedByName may return the slice that it is given.
func SortedByName[T metav1.Object](objects []T) []T {
	if slices.IsSortedFunc(objects, ByName) {
		return objects
	}
	// The names are kept at hand, as a large cluster's objects are far apart in memory.
	type named struct {
		name   string
		object T
	}
	byNamespace := map[string][]named{}
	for _, object := range objects {
		byNamespace[object.GetNamespace()] = append(byNamespace[object.GetNamespace()], named{object.GetName(), object})
	}
	sorted := make([]T, 0, len(objects))
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		slices.SortFunc(byNamespace[namespace], func(x, y named) int { return strings.Compare(x.name, y.name) })
		for _, n := range byNamespace[namespace] {
			sorted = append(sorted, n.object)
		}
	}
	return sorted
}
