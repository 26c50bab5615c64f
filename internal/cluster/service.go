package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Service is a Service with a selector. Nothing is matched against it until a
// placement rule asks, so that clusters without such rules do not pay for it.
type Service struct {
	Name string

	namespace *Namespace
	selector  labels.ValidatedSetSelector
}

func (x *namespaceIndex) addServices(services []*corev1.Service) {
	for _, obj := range object.SortedByName(services) {
		if len(obj.Spec.Selector) > 0 {
			ns := x.get(obj.Namespace)
			ns.services = append(ns.services, &Service{Name: obj.Name, namespace: ns, selector: obj.Spec.Selector})
		}
	}
}

// Services finds the Services that select the workload, sorted by name.
func (w *Workload) Services() []*Service {
	var services []*Service
	for _, s := range w.Namespace.services {
		if s.selects(w) {
			services = append(services, s)
		}
	}
	return services
}

// Members finds the workloads that the Service selects, but for terminating ones.
func (s *Service) Members() []*Workload {
	return slices.DeleteFunc(slices.Clone(s.namespace.Workloads), func(w *Workload) bool { return w.Terminating || !s.selects(w) })
}

func (s *Service) selects(w *Workload) bool { return s.selector.Matches(labels.Set(w.Pod.Labels)) }
