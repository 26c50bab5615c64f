package maintenance

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// servicesOn returns the namespaces of the node's Ready host services. Their budgets
// go with the drain, and so cannot say whether they are back.
func servicesOn(n *cluster.Node) (namespaces []string) {
	for _, w := range n.Workloads {
		if w.HostService && w.Ready && !slices.Contains(namespaces, w.Namespace.Name) {
			namespaces = append(namespaces, w.Namespace.Name)
		}
	}
	return namespaces
}

// servicesLack asks for one pod of each namespace, since Longhorn does not bring back the manager of an older release.
func (h *host) servicesLack(objects object.Lists) string {
	if h.WasCordoned {
		return ""
	}
	ready := func(c object.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	for _, namespace := range h.Services {
		if !slices.ContainsFunc(objects.Pods, func(pod *object.Pod) bool {
			return pod.Spec.NodeName == h.Name && pod.Namespace == namespace && pod.DeletionTimestamp == nil &&
				wellknown.HostService(pod) && slices.ContainsFunc(pod.Status.Conditions, ready)
		}) {
			return fmt.Sprintf("the pod that the operator in %s keeps on %s is not back", namespace, h.Name)
		}
	}
	return ""
}
