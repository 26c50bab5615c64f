package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// podRequests counts a pod as the scheduler does. The library's maps were a third of the time
// to build a snapshot, so it is asked only about pod-level resources and pods being resized.
func podRequests(pod *object.Pod) []namedAmount {
	if pod.Spec.Resources != nil || resized(pod.Spec.Containers, pod.Status.ContainerStatuses) ||
		resized(pod.Spec.InitContainers, pod.Status.InitContainerStatuses) {
		return namedAmounts(resourcehelper.PodRequests(pod.Object(), resourcehelper.PodResourcesOptions{UseStatusResources: true}))
	}
	sum := func(a, b int64) int64 { return a + b }
	var running, starting []namedAmount
	for i := range pod.Spec.InitContainers {
		c := &pod.Spec.InitContainers[i]
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			running = addList(running, c.Resources.Requests)
			continue
		}
		for _, a := range addList(slices.Clone(running), c.Resources.Requests) {
			starting = merge(starting, a, func(a, b int64) int64 { return max(a, b) })
		}
	}
	for i := range pod.Spec.Containers {
		running = addList(running, pod.Spec.Containers[i].Resources.Requests)
	}
	for _, a := range starting {
		running = merge(running, a, func(a, b int64) int64 { return max(a, b) })
	}
	for _, a := range namedAmounts(pod.Spec.Overhead) {
		running = merge(running, a, sum)
	}
	return running
}

func resized(containers []corev1.Container, statuses []corev1.ContainerStatus) bool {
	for i := range statuses {
		status := &statuses[i]
		j := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		differs := func(list corev1.ResourceList) bool {
			return j < 0 || !maps.EqualFunc(list, containers[j].Resources.Requests, resource.Quantity.Equal)
		}
		if (status.Resources != nil && differs(status.Resources.Requests)) || (status.AllocatedResources != nil && differs(status.AllocatedResources)) {
			return true
		}
	}
	return false
}

type namedAmount struct {
	name     corev1.ResourceName
	quantity int64
}

func namedAmounts(list corev1.ResourceList) []namedAmount { return addList(nil, list) }

func addList(amounts []namedAmount, list corev1.ResourceList) []namedAmount {
	amounts = slices.Grow(amounts, len(list))
	for name, quantity := range list {
		a := namedAmount{name, quantity.Value()}
		if name == corev1.ResourceCPU {
			a.quantity = quantity.MilliValue()
		}
		if a.quantity > 0 {
			amounts = merge(amounts, a, func(a, b int64) int64 { return a + b })
		}
	}
	return amounts
}

// merge keeps the amounts sorted by name, so that map order cannot change which shortage is reported.
func merge(amounts []namedAmount, a namedAmount, combine func(a, b int64) int64) []namedAmount {
	i, found := slices.BinarySearchFunc(amounts, a, func(x, y namedAmount) int { return cmp.Compare(x.name, y.name) })
	if !found {
		return slices.Insert(amounts, i, a)
	}
	amounts[i].quantity = combine(amounts[i].quantity, a.quantity)
	return amounts
}
