package sim

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	holdAnnotation          = "virt-rebalancer.io/hold"
	hostedControlPlaneLabel = "hypershift.openshift.io/hosted-control-plane"
)

// renderer makes API objects, each with a UID of its own.
type renderer struct {
	clock    *clock
	kubeVirt KubeVirt
	// serial counts the UIDs handed out, and makes generated names unique.
	serial int
}

func (r *renderer) newUID() types.UID {
	r.serial++
	return types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", r.serial))
}

func (r *renderer) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: r.newUID(), CreationTimestamp: stamp(r.clock.now)}
}

func (r *renderer) node(h Host) *corev1.Node {
	node := &corev1.Node{ObjectMeta: r.meta("", h.Name)}
	node.Annotations = merged(h.Annotations, holding(h.Hold))
	node.Labels = map[string]string{corev1.LabelHostname: h.Name, corev1.LabelArchStable: "amd64", "node-role.kubernetes.io/worker": ""}
	if h.Zone != "" {
		node.Labels[corev1.LabelTopologyZone] = h.Zone
	}
	room := corev1.ResourceList{
		corev1.ResourceCPU:    cores(h.Cores),
		corev1.ResourceMemory: gibibytes(h.MemoryGiB),
		corev1.ResourcePods:   resource.MustParse("250"),
	}
	if !r.kubeVirt.Absent {
		maps.Copy(node.Labels, virtualizationLabels(h))
		for _, device := range devices {
			room[device] = resource.MustParse("1k")
		}
	}
	maps.Copy(node.Labels, h.Labels)
	maps.Copy(room, h.Resources)
	node.Spec = corev1.NodeSpec{Unschedulable: h.Cordoned, Taints: slices.Clone(h.Taints)}
	if h.Cordoned {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue}
	if h.NotReady {
		ready.Status = corev1.ConditionFalse
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	}
	node.Status = corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{ready}}
	return node
}

// pod returns a new, unscheduled pod for a replica.
func (r *renderer) pod(wl *workload) *pod {
	spec := wl.replica
	own := map[string]string{"app": spec.Name}
	p := &corev1.Pod{ObjectMeta: r.meta(spec.Namespace, wl.name), Spec: spec.podSpec(own, cores(spec.Cores), gibibytes(spec.MemoryGiB))}
	p.Labels, p.Annotations = merged(own, spec.Labels), merged(holding(spec.Hold), spec.Annotations)
	if spec.HostPort != 0 {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: spec.HostPort, HostPort: spec.HostPort, Protocol: corev1.ProtocolTCP}}
	}
	if spec.LocalStorage {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if spec.Owner != NoOwner {
		version, kind := "apps/v1", string(spec.Owner)
		if spec.Owner == Deployment {
			kind = "ReplicaSet"
		}
		if spec.Owner == Job {
			version = "batch/v1"
		}
		p.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: version, Kind: kind, Name: spec.Name, UID: ownerUID(spec), Controller: new(true),
		}}
	}
	return newPod(p, wl)
}

// podSpec returns what a VM's pod and an ordinary one share. The labels in own select the workloads themselves.
func (spec *Workloads) podSpec(own map[string]string, cpu, memory resource.Quantity) corev1.PodSpec {
	requests := merged(corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory}, spec.Resources)
	p := corev1.PodSpec{
		Containers:                []corev1.Container{{Name: "main", Image: spec.Name, Resources: corev1.ResourceRequirements{Requests: requests}}},
		SchedulerName:             corev1.DefaultSchedulerName,
		NodeSelector:              maps.Clone(spec.NodeSelector),
		Affinity:                  spec.Affinity.DeepCopy(),
		Tolerations:               spec.Tolerations,
		Priority:                  new(spec.Priority),
		TopologySpreadConstraints: slices.Clone(spec.Spread),
	}
	for i, constraint := range p.TopologySpreadConstraints {
		if constraint.LabelSelector == nil {
			p.TopologySpreadConstraints[i].LabelSelector = &metav1.LabelSelector{MatchLabels: own}
		}
	}
	if spec.VolumeZone != "" {
		p.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: spec.Name},
		}}}
	}
	return p
}

func ownerUID(spec *Pods) types.UID { return types.UID("owner-" + spec.Namespace + "-" + spec.Name) }

func holding(hold bool) map[string]string {
	if !hold {
		return nil
	}
	return map[string]string{holdAnnotation: "true"}
}

func cores(n float64) resource.Quantity {
	return *resource.NewMilliQuantity(int64(math.Round(n*1000)), resource.DecimalSI)
}

func gibibytes(n float64) resource.Quantity {
	return *resource.NewQuantity(int64(n*gib), resource.BinarySI)
}

// merged returns a new map, in which later entries win.
func merged[M ~map[K]V, K comparable, V any](all ...M) M {
	sum := M{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}
