package source

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func trimPod(pod *corev1.Pod) {
	pod.Spec, pod.Status = trimPodSpec(&pod.Spec), trimPodStatus(&pod.Status)
}

func trimPodSpec(s *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		NodeName: intern(s.NodeName), NodeSelector: s.NodeSelector, Affinity: s.Affinity,
		Tolerations: slices.Clip(s.Tolerations), TopologySpreadConstraints: slices.Clip(s.TopologySpreadConstraints),
		Priority: s.Priority, PriorityClassName: s.PriorityClassName, PreemptionPolicy: s.PreemptionPolicy,
		InitContainers: trimEach(s.InitContainers, trimContainer), Containers: trimEach(s.Containers, trimContainer),
		Overhead: s.Overhead, Resources: s.Resources, ResourceClaims: s.ResourceClaims, ActiveDeadlineSeconds: s.ActiveDeadlineSeconds,
		Volumes: trimEach(slices.DeleteFunc(s.Volumes, sameAnywhere), trimPodVolume),
	}
}

func trimPodStatus(s *corev1.PodStatus) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: intern(s.Phase), Reason: s.Reason, StartTime: s.StartTime, QOSClass: intern(s.QOSClass), NominatedNodeName: s.NominatedNodeName,
		Conditions: trimEach(s.Conditions, trimPodCondition), Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		InitContainerStatuses:      trimEach(s.InitContainerStatuses, trimContainerStatus),
		ContainerStatuses:          trimEach(s.ContainerStatuses, trimContainerStatus),
		EphemeralContainerStatuses: trimEach(s.EphemeralContainerStatuses, trimContainerStatus),
	}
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

func trimPodCondition(c *corev1.PodCondition) corev1.PodCondition {
	return corev1.PodCondition{Type: intern(c.Type), Status: intern(c.Status), Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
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
