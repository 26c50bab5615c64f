package saved

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// podCopier copies Pods.
type podCopier struct{ copier }

func (c podCopier) pod(p *object.Pod) *corev1.Pod {
	spec, status, placement := &p.Spec, &p.Status, placementCopier(c)
	return &corev1.Pod{
		ObjectMeta: c.meta(p.ObjectMeta),
		Spec: corev1.PodSpec{
			NodeName: c.name(spec.NodeName), NodeSelector: c.labels(spec.NodeSelector), Affinity: optional(spec.Affinity, placement.affinity),
			Tolerations: each(spec.Tolerations, c.toleration), TopologySpreadConstraints: each(spec.TopologySpreadConstraints, placement.spread),
			SchedulerName: c.name(spec.SchedulerName), Priority: spec.Priority, PriorityClassName: c.className(spec.PriorityClassName), PreemptionPolicy: spec.PreemptionPolicy,
			InitContainers: each(spec.InitContainers, c.container), Containers: each(spec.Containers, c.container),
			Overhead: spec.Overhead, Resources: optional(spec.Resources, amounts), ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds,
			Volumes: each(spec.Volumes, c.podVolume),
			ResourceClaims: each(spec.ResourceClaims, func(claim corev1.PodResourceClaim) corev1.PodResourceClaim {
				return corev1.PodResourceClaim{Name: c.name(claim.Name)}
			}),
		},
		Status: corev1.PodStatus{
			Phase: status.Phase, Reason: status.Reason, StartTime: status.StartTime, QOSClass: status.QOSClass,
			NominatedNodeName: c.name(status.NominatedNodeName), Conditions: each(status.Conditions, c.podCondition),
			Resources: optional(status.Resources, amounts), AllocatedResources: status.AllocatedResources,
			InitContainerStatuses:      each(status.InitContainerStatuses, c.containerStatus),
			ContainerStatuses:          each(status.ContainerStatuses, c.containerStatus),
			EphemeralContainerStatuses: each(status.EphemeralContainerStatuses, c.containerStatus),
		},
	}
}

func amounts(r corev1.ResourceRequirements) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: r.Requests, Limits: r.Limits}
}

func (c podCopier) container(from corev1.Container) corev1.Container {
	kept := corev1.Container{Name: c.name(from.Name), Image: c.name(from.Image), Resources: amounts(from.Resources), RestartPolicy: from.RestartPolicy}
	for _, port := range from.Ports {
		if port.HostIP != "0.0.0.0" {
			port.HostIP = c.name(port.HostIP)
		}
		if port.HostPort > 0 {
			kept.Ports = append(kept.Ports, corev1.ContainerPort{HostPort: port.HostPort, HostIP: port.HostIP, Protocol: port.Protocol})
		}
	}
	return kept
}

func (c podCopier) podVolume(v corev1.Volume) corev1.Volume {
	kept := corev1.Volume{Name: c.name(v.Name)}
	kept.EmptyDir, kept.HostPath, kept.Ephemeral = blank(v.EmptyDir), blank(v.HostPath), blank(v.Ephemeral)
	if claim := v.PersistentVolumeClaim; claim != nil {
		kept.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.name(claim.ClaimName)}
	}
	return kept
}

// blank keeps only the fact that the value is there.
func blank[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(T)
}

func (c podCopier) podCondition(is object.PodCondition) corev1.PodCondition {
	return corev1.PodCondition{Type: conditionType(c.copier, is.Type), Status: is.Status, Reason: is.Reason, LastTransitionTime: is.LastTransitionTime}
}

func (c podCopier) containerStatus(s corev1.ContainerStatus) corev1.ContainerStatus {
	kept := corev1.ContainerStatus{
		Name: c.name(s.Name), Ready: s.Ready, RestartCount: s.RestartCount,
		Resources: optional(s.Resources, amounts), AllocatedResources: s.AllocatedResources,
	}
	if waiting := s.State.Waiting; waiting != nil {
		kept.State.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
	}
	if ended := s.State.Terminated; ended != nil {
		kept.State.Terminated = &corev1.ContainerStateTerminated{Reason: ended.Reason, ExitCode: ended.ExitCode}
	}
	return kept
}
