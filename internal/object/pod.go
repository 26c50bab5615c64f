package object

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod is what we read of a pod, under the API's own names. Pods are most of
// a large cluster's memory, so replicas may share the parts behind its pointers.
type Pod struct {
	metav1.ObjectMeta
	Spec   PodSpec
	Status PodStatus
}

// PodSpec holds by itself what differs between replicas.
type PodSpec struct {
	NodeName string
	Volumes  []corev1.Volume
	*PodTemplate
}

// PodTemplate is the part of a spec that replicas have in common.
type PodTemplate struct {
	NodeSelector               map[string]string
	Affinity                   *corev1.Affinity
	Tolerations                []corev1.Toleration
	TopologySpreadConstraints  []corev1.TopologySpreadConstraint
	SchedulerName              string
	Priority                   *int32
	PriorityClassName          string
	PreemptionPolicy           *corev1.PreemptionPolicy
	InitContainers, Containers []corev1.Container
	Overhead                   corev1.ResourceList
	Resources                  *corev1.ResourceRequirements
	ResourceClaims             []corev1.PodResourceClaim
	ActiveDeadlineSeconds      *int64
}

// PodStatus holds by itself what has a time in it.
type PodStatus struct {
	StartTime  *metav1.Time
	Conditions []PodCondition
	*PodState
}

// PodCondition leaves out the message and the time of the last probe.
type PodCondition struct {
	Type               corev1.PodConditionType
	Status             corev1.ConditionStatus
	Reason             string
	LastTransitionTime metav1.Time
}

// PodState is the part of a status that healthy replicas have in common.
type PodState struct {
	Phase                                                                corev1.PodPhase
	Reason, NominatedNodeName                                            string
	QOSClass                                                             corev1.PodQOSClass
	Resources                                                            *corev1.ResourceRequirements
	AllocatedResources                                                   corev1.ResourceList
	InitContainerStatuses, ContainerStatuses, EphemeralContainerStatuses []corev1.ContainerStatus
}

// NewPod returns what we read of an API object, with which it shares its maps and lists.
func NewPod(object *corev1.Pod) *Pod {
	spec, status := &object.Spec, &object.Status
	return &Pod{
		ObjectMeta: object.ObjectMeta,
		Spec:       PodSpec{spec.NodeName, spec.Volumes, NewPodTemplate(spec)},
		Status:     PodStatus{status.StartTime, NewPodConditions(status.Conditions), NewPodState(status)},
	}
}

// NewPodTemplate is a part of NewPod.
func NewPodTemplate(s *corev1.PodSpec) *PodTemplate {
	return &PodTemplate{
		NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations, TopologySpreadConstraints: s.TopologySpreadConstraints,
		SchedulerName: s.SchedulerName, Priority: s.Priority, PriorityClassName: s.PriorityClassName, PreemptionPolicy: s.PreemptionPolicy,
		InitContainers: s.InitContainers, Containers: s.Containers, Overhead: s.Overhead, Resources: s.Resources,
		ResourceClaims: s.ResourceClaims, ActiveDeadlineSeconds: s.ActiveDeadlineSeconds,
	}
}

// NewPodConditions is a part of NewPod.
func NewPodConditions(conditions []corev1.PodCondition) []PodCondition {
	kept := make([]PodCondition, len(conditions))
	for i, c := range conditions {
		kept[i] = PodCondition{c.Type, c.Status, c.Reason, c.LastTransitionTime}
	}
	return kept
}

// NewPodState is a part of NewPod.
func NewPodState(s *corev1.PodStatus) *PodState {
	return &PodState{
		Phase: s.Phase, Reason: s.Reason, NominatedNodeName: s.NominatedNodeName, QOSClass: s.QOSClass,
		Resources: s.Resources, AllocatedResources: s.AllocatedResources, InitContainerStatuses: s.InitContainerStatuses,
		ContainerStatuses: s.ContainerStatuses, EphemeralContainerStatuses: s.EphemeralContainerStatuses,
	}
}

// Object is the reverse of NewPod, for libraries that want an API object.
func (p *Pod) Object() *corev1.Pod {
	spec, status := &p.Spec, &p.Status
	object := &corev1.Pod{
		ObjectMeta: p.ObjectMeta,
		Spec: corev1.PodSpec{
			NodeName: spec.NodeName, Volumes: spec.Volumes, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
			SchedulerName: spec.SchedulerName, Priority: spec.Priority, PriorityClassName: spec.PriorityClassName, PreemptionPolicy: spec.PreemptionPolicy,
			InitContainers: spec.InitContainers, Containers: spec.Containers, Overhead: spec.Overhead, Resources: spec.Resources,
			ResourceClaims: spec.ResourceClaims, ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds,
		},
		Status: corev1.PodStatus{
			StartTime: status.StartTime, Phase: status.Phase, Reason: status.Reason, NominatedNodeName: status.NominatedNodeName, QOSClass: status.QOSClass,
			Resources: status.Resources, AllocatedResources: status.AllocatedResources, InitContainerStatuses: status.InitContainerStatuses,
			ContainerStatuses: status.ContainerStatuses, EphemeralContainerStatuses: status.EphemeralContainerStatuses,
		},
	}
	for _, c := range status.Conditions {
		object.Status.Conditions = append(object.Status.Conditions,
			corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime})
	}
	return object
}

// ImageName spells a container's image as a node lists it.
func ImageName(image string) string {
	if strings.LastIndex(image, ":") <= strings.LastIndex(image, "/") {
		return image + ":latest"
	}
	return image
}
