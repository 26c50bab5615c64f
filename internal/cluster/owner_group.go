package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// OwnerGroup is a set of workloads that stand in for one another: an owner's
// replicas, a node pool's VMs, or the pods of a hosted control plane.
type OwnerGroup struct {
	Kind, Name string
	Members    []*Workload
	// Unready names a pod of the owner group that is starting, unscheduled, not Ready or terminating.
	Unready string
	// Evicting is set until the replacement of a pod that we evicted is Ready.
	Evicting bool
	// Replacing is set for a few minutes after anyone has removed a replica, until its replacement is Ready.
	Replacing bool
}

func (f *OwnerGroup) String() string { return f.Kind + "/" + f.Name }

// ReadyMembers counts the members that are Ready.
func (f *OwnerGroup) ReadyMembers() int {
	ready := 0
	for _, w := range f.Members {
		if w.Ready {
			ready++
		}
	}
	return ready
}

// ControlPlane returns the hosted control plane that the pod is part of, or nil.
func (w *Workload) ControlPlane() *OwnerGroup {
	if w.VM != nil || w.Pod.Labels[wellknown.HostedControlPlaneLabel] == "" {
		return nil
	}
	return w.Namespace.ControlPlane
}

// replacementTime is how long a new pod is given to become Ready.
const replacementTime = 5 * time.Minute

type ownerGroupKey struct{ namespace, kind, name string }

func (b *builder) ownerGroup(namespace, kind, name string) *OwnerGroup {
	key := ownerGroupKey{namespace, kind, name}
	if b.ownerGroups[key] == nil {
		b.ownerGroups[key] = &OwnerGroup{Kind: kind, Name: name}
	}
	return b.ownerGroups[key]
}

// podOwnerGroup returns the replicas of the pod's controller, and notes there, and
// in the pod's hosted control plane, if the pod is not Ready.
func (b *builder) podOwnerGroup(pod *object.Pod) *OwnerGroup {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	ownerGroup := b.ownerGroup(pod.Namespace, owner.Kind, owner.Name)
	// A finished pod is not waiting for anything.
	if !podReady(pod) && !finished(pod) && !b.replacedLongAgo(pod, owner) {
		ownerGroup.Unready = pod.Name
		fresh := pod.DeletionTimestamp != nil || b.Now.Sub(pod.CreationTimestamp.Time) < replacementTime
		ownerGroup.Replacing = ownerGroup.Replacing || (fresh && owner.Kind != "Job")
	}
	if pod.Labels[wellknown.HostedControlPlaneLabel] != "" {
		plane := b.ownerGroup(pod.Namespace, "HostedControlPlane", pod.Namespace)
		b.namespace(pod.Namespace).ControlPlane = plane
		// A Job's pod is no replica that is missing.
		if ownerGroup.Unready != "" && owner.Kind != "Job" {
			plane.Unready, plane.Evicting = ownerGroup.Unready, plane.Evicting || ownerGroup.Evicting
		}
	}
	return ownerGroup
}

// replacedLongAgo holds for a pod that is stuck terminating, as on a lost node. Only a StatefulSet waits for one.
func (b *builder) replacedLongAgo(pod *object.Pod, owner *metav1.OwnerReference) bool {
	return pod.DeletionTimestamp != nil && owner.Kind != "StatefulSet" && b.overdue(*pod.DeletionTimestamp)
}

func (b *builder) vmOwnerGroup(vmi *object.VMI) *OwnerGroup {
	if pool := vmi.Labels[wellknown.NodePoolLabel]; pool != "" {
		return b.ownerGroup(vmi.Namespace, "NodePool", pool)
	}
	if owner := metav1.GetControllerOfNoCopy(vmi); owner != nil && owner.Kind == "VirtualMachineInstanceReplicaSet" {
		return b.ownerGroup(vmi.Namespace, owner.Kind, owner.Name)
	}
	return nil
}
