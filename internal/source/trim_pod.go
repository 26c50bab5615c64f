package source

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

var podHandling = handling{
	decode: func(d manifest.Document) (metav1.Object, error) {
		pod := new(corev1.Pod)
		return pod, d.Decode(pod)
	},
	Trim: func(obj metav1.Object) metav1.Object {
		pod := obj.(*corev1.Pod)
		TrimMetadata(pod)
		TrimPodSpec(&pod.Spec)
		TrimPodStatus(&pod.Status)
		return object.NewPod(pod)
	},
	Add: func(o *object.Lists, pod metav1.Object) { o.Pods = append(o.Pods, pod.(*object.Pod)) },
}

// TrimPodSpec trims the lists, which an object.Pod takes over whole.
func TrimPodSpec(s *corev1.PodSpec) *corev1.PodSpec {
	s.InitContainers, s.Containers = trimEach(s.InitContainers, trimContainer), trimEach(s.Containers, trimContainer)
	s.Volumes = trimEach(slices.DeleteFunc(s.Volumes, sameAnywhere), trimPodVolume)
	return s
}

// TrimPodStatus does the same for the lists in a status.
func TrimPodStatus(s *corev1.PodStatus) *corev1.PodStatus {
	for _, list := range []*[]corev1.ContainerStatus{&s.InitContainerStatuses, &s.ContainerStatuses, &s.EphemeralContainerStatuses} {
		*list = trimEach(*list, trimContainerStatus)
	}
	for i := range s.Conditions {
		c := &s.Conditions[i]
		c.Type, c.Status = Intern(c.Type), Intern(c.Status)
	}
	return s
}

// trimEach returns a new list with no room to spare.
func trimEach[T any](list []T, trim func(*T) T) []T {
	if len(list) == 0 {
		return nil
	}
	trimmed := make([]T, len(list))
	for i := range list {
		trimmed[i] = trim(&list[i])
	}
	return trimmed
}

func trimContainer(c *corev1.Container) corev1.Container {
	return corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy}
}

func trimContainerStatus(s *corev1.ContainerStatus) corev1.ContainerStatus {
	kept := corev1.ContainerStatus{
		Name: s.Name, Ready: s.Ready, RestartCount: s.RestartCount,
		// The scheduler counts these while a pod is being resized.
		Resources: s.Resources, AllocatedResources: s.AllocatedResources,
	}
	if waiting := s.State.Waiting; waiting != nil {
		kept.State.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
	}
	if ended := s.State.Terminated; ended != nil {
		kept.State.Terminated = &corev1.ContainerStateTerminated{Reason: ended.Reason, ExitCode: ended.ExitCode}
	}
	return kept
}

// sameAnywhere holds for a volume that is filled from the API server.
func sameAnywhere(v corev1.Volume) bool {
	return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
}

// trimPodVolume empties the bulky sources, but keeps their kind.
func trimPodVolume(v *corev1.Volume) corev1.Volume {
	empty(v.FlexVolume)
	empty(v.Ephemeral) // its claim is named after the pod and the volume
	if v.CSI != nil {
		*v.CSI = corev1.CSIVolumeSource{Driver: v.CSI.Driver}
	}
	return *v
}
