package cluster

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

func TestRequestsAreThoseOfTheSchedulersLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	list := func() corev1.ResourceList {
		l := corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, "example.com/device"} {
			if random.IntN(3) > 0 {
				l[name] = *resource.NewQuantity(random.Int64N(9), resource.DecimalSI)
			}
		}
		return l
	}
	containers := func(prefix string, n int) (cs []corev1.Container, statuses []corev1.ContainerStatus) {
		for i := range n {
			c := corev1.Container{Name: prefix + strconv.Itoa(i), Resources: corev1.ResourceRequirements{Requests: list()}}
			if prefix == "init" && random.IntN(2) == 0 {
				c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			status := corev1.ContainerStatus{Name: c.Name, Resources: &c.Resources}
			if random.IntN(10) == 0 {
				status.Resources = &corev1.ResourceRequirements{Requests: list()}
			}
			cs, statuses = append(cs, c), append(statuses, status)
		}
		return cs, statuses
	}
	for range 2000 {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Overhead: list()}}
		pod.Spec.InitContainers, pod.Status.InitContainerStatuses = containers("init", random.IntN(4))
		pod.Spec.Containers, pod.Status.ContainerStatuses = containers("main", 1+random.IntN(3))
		want := namedAmounts(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
		if got := podRequests(object.NewPod(pod)); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v, for %v", got, want, pod)
		}
	}
}
