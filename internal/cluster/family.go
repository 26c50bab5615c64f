package cluster

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Family is a set of workloads that stand in for one another: an owner's
// replicas, a node pool's VMs, or the pods of a hosted control plane.
type Family struct {
	Kind, Name string
	Members    []*Workload
	// Unready names a pod of the family that is starting, unscheduled, not Ready or terminating.
	Unready string
	// Evicting is set until the replacement of a pod that we evicted is Ready.
	Evicting bool
}

func (f *Family) String() string { return f.Kind + "/" + f.Name }

// ReadyMembers counts the members that are Ready.
func (f *Family) ReadyMembers() int {
	ready := 0
	for _, w := range f.Members {
		if w.Ready {
			ready++
		}
	}
	return ready
}

// ControlPlane returns the hosted control plane that the pod is part of, or nil.
func (w *Workload) ControlPlane() *Family {
	if w.VM != nil || w.Pod.Labels[wellknown.HostedControlPlaneLabel] == "" {
		return nil
	}
	return w.Namespace.ControlPlane
}

type familyKey struct{ namespace, kind, name string }

func (b *builder) family(namespace, kind, name string) *Family {
	key := familyKey{namespace, kind, name}
	if b.families[key] == nil {
		b.families[key] = &Family{Kind: kind, Name: name}
	}
	return b.families[key]
}

// podFamily returns the replicas of the pod's controller, and notes there, and
// in the pod's hosted control plane, if the pod is not Ready.
func (b *builder) podFamily(pod *Pod) *Family {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	family := b.family(pod.Namespace, owner.Kind, owner.Name)
	// A finished pod is not waiting for anything.
	if !podReady(pod) && !finished(pod) && !b.replacedLongAgo(pod, owner) {
		family.Unready = pod.Name
	}
	if pod.Labels[wellknown.HostedControlPlaneLabel] != "" {
		plane := b.family(pod.Namespace, "HostedControlPlane", pod.Namespace)
		b.namespace(pod.Namespace).ControlPlane = plane
		// A Job's pod is no replica that is missing.
		if family.Unready != "" && owner.Kind != "Job" {
			plane.Unready, plane.Evicting = family.Unready, plane.Evicting || family.Evicting
		}
	}
	return family
}

// replacedLongAgo holds for a pod that is stuck terminating, as on a lost node. Only a StatefulSet waits for one.
func (b *builder) replacedLongAgo(pod *Pod, owner *metav1.OwnerReference) bool {
	return pod.DeletionTimestamp != nil && owner.Kind != "StatefulSet" && b.overdue(*pod.DeletionTimestamp)
}

func (b *builder) vmFamily(vmi *VMI) *Family {
	if pool := vmi.Labels[wellknown.NodePoolLabel]; pool != "" {
		return b.family(vmi.Namespace, "NodePool", pool)
	}
	if owner := metav1.GetControllerOfNoCopy(vmi); owner != nil && owner.Kind == "VirtualMachineInstanceReplicaSet" {
		return b.family(vmi.Namespace, owner.Kind, owner.Name)
	}
	return nil
}
