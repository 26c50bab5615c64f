package saved

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// nodes keeps, of each node's images, those that some pod runs.
func (c copier) nodes(nodes []*corev1.Node, pods []*object.Pod) []*corev1.Node {
	run := map[string]string{}
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			run[object.ImageName(container.Image)] = container.Image
		}
	}
	return each(nodes, func(n *corev1.Node) *corev1.Node {
		kept := c.node(n)
		for _, image := range n.Status.Images {
			for _, name := range image.Names {
				if spelled, used := run[name]; used {
					kept.Status.Images = append(kept.Status.Images, corev1.ContainerImage{Names: []string{object.ImageName(c.name(spelled))}, SizeBytes: image.SizeBytes})
				}
			}
		}
		return kept
	})
}

func (c copier) node(n *corev1.Node) *corev1.Node {
	kept := &corev1.Node{
		ObjectMeta: c.meta(n.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: n.Spec.Unschedulable, Taints: each(n.Spec.Taints, c.taint)},
		Status:     corev1.NodeStatus{Capacity: n.Status.Capacity, Allocatable: n.Status.Allocatable},
	}
	kept.Status.NodeInfo.KubeletVersion = n.Status.NodeInfo.KubeletVersion
	kept.Status.Conditions = each(n.Status.Conditions, func(is corev1.NodeCondition) corev1.NodeCondition {
		return corev1.NodeCondition{Type: conditionType(c, is.Type), Status: is.Status, LastTransitionTime: is.LastTransitionTime}
	})
	return kept
}

// conditionType tells Kubernetes' own conditions from those that carry somebody's domain.
func conditionType[T ~string](c copier, kind T) T {
	if strings.Contains(string(kind), "/") {
		return T(c.key(string(kind)))
	}
	return kind
}

func (c copier) namespace(n *corev1.Namespace) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: c.meta(n.ObjectMeta), Status: corev1.NamespaceStatus{Phase: n.Status.Phase}}
}

func (c copier) pod(p *object.Pod) *corev1.Pod {
	spec, status := &p.Spec, &p.Status
	return &corev1.Pod{
		ObjectMeta: c.meta(p.ObjectMeta),
		Spec: corev1.PodSpec{
			NodeName: c.name(spec.NodeName), NodeSelector: c.labels(spec.NodeSelector), Affinity: optional(spec.Affinity, c.affinity),
			Tolerations: each(spec.Tolerations, c.toleration), TopologySpreadConstraints: each(spec.TopologySpreadConstraints, c.spread),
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

func (c copier) container(from corev1.Container) corev1.Container {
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

func (c copier) podVolume(v corev1.Volume) corev1.Volume {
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

func (c copier) podCondition(is object.PodCondition) corev1.PodCondition {
	return corev1.PodCondition{Type: conditionType(c, is.Type), Status: is.Status, Reason: is.Reason, LastTransitionTime: is.LastTransitionTime}
}

func (c copier) containerStatus(s corev1.ContainerStatus) corev1.ContainerStatus {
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

func (c copier) claim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: c.identity(claim.ObjectMeta), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: claim.Spec.AccessModes, VolumeName: c.name(claim.Spec.VolumeName), StorageClassName: optional(claim.Spec.StorageClassName, c.name),
		Resources: claim.Spec.Resources,
	}}
}

func (c copier) volume(v *corev1.PersistentVolume) *corev1.PersistentVolume {
	kept := &corev1.PersistentVolume{ObjectMeta: c.meta(v.ObjectMeta)}
	if driver := cluster.CSIDriver(v); driver != "" {
		kept.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: c.name(driver)}
	}
	if affinity := v.Spec.NodeAffinity; affinity != nil {
		kept.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: optional(affinity.Required, c.nodeSelector)}
	}
	return kept
}

func (c copier) quota(q *corev1.ResourceQuota) *corev1.ResourceQuota {
	kept := &corev1.ResourceQuota{
		ObjectMeta: c.meta(q.ObjectMeta),
		Spec:       corev1.ResourceQuotaSpec{Hard: c.quotaLimits(q.Spec.Hard), Scopes: q.Spec.Scopes},
		Status:     corev1.ResourceQuotaStatus{Hard: c.quotaLimits(q.Status.Hard), Used: c.quotaLimits(q.Status.Used)},
	}
	if selector := q.Spec.ScopeSelector; selector != nil {
		kept.Spec.ScopeSelector = &corev1.ScopeSelector{
			MatchExpressions: each(selector.MatchExpressions, func(r corev1.ScopedResourceSelectorRequirement) corev1.ScopedResourceSelectorRequirement {
				r.Values = each(r.Values, c.className)
				return r
			}),
		}
	}
	return kept
}

// quotaLimits rewords the limits that are named after a storage class.
func (c copier) quotaLimits(list corev1.ResourceList) corev1.ResourceList {
	kept := corev1.ResourceList{}
	for name, quantity := range list {
		if class, resource, classed := strings.Cut(string(name), wellknown.StorageClassQuotaInfix); classed {
			name = corev1.ResourceName(c.name(class) + wellknown.StorageClassQuotaInfix + resource)
		}
		kept[name] = quantity
	}
	return kept
}

func (c copier) csiNode(n *storagev1.CSINode) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: c.identity(n.ObjectMeta), Spec: storagev1.CSINodeSpec{
		Drivers: each(n.Spec.Drivers, func(d storagev1.CSINodeDriver) storagev1.CSINodeDriver {
			return storagev1.CSINodeDriver{Name: c.name(d.Name), Allocatable: d.Allocatable}
		}),
	}}
}

func (c copier) scheduler(s *object.OpenShiftScheduler) *object.OpenShiftScheduler {
	kept := &object.OpenShiftScheduler{ObjectMeta: c.identity(s.ObjectMeta), Spec: s.Spec}
	kept.Spec.DefaultNodeSelector = c.selectorText(s.Spec.DefaultNodeSelector)
	return kept
}

func (c copier) service(s *corev1.Service) *corev1.Service {
	return &corev1.Service{ObjectMeta: c.identity(s.ObjectMeta), Spec: corev1.ServiceSpec{Selector: c.labels(s.Spec.Selector)}}
}

func (c copier) budget(b *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	kept := &policyv1.PodDisruptionBudget{ObjectMeta: c.identity(b.ObjectMeta), Spec: b.Spec, Status: b.Status}
	kept.Spec.Selector = optional(b.Spec.Selector, c.selector)
	kept.Status.DisruptedPods, kept.Status.Conditions = nil, nil
	return kept
}

func (c copier) priorityClass(class *schedulingv1.PriorityClass) *schedulingv1.PriorityClass {
	kept := &schedulingv1.PriorityClass{Value: class.Value}
	kept.Name = c.className(class.Name)
	return kept
}

// className spares the two priority classes that every cluster has, since policies name them.
func (c copier) className(name string) string {
	if name == "system-cluster-critical" || name == "system-node-critical" {
		return name
	}
	return c.name(name)
}
