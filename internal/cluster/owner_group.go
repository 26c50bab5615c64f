package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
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

func (g *OwnerGroup) String() string { return g.Kind + "/" + g.Name }

// ReadyMembers counts the members that are Ready.
func (g *OwnerGroup) ReadyMembers() int {
	ready := 0
	for _, w := range g.Members {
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

// ownerGroupIndex finds each workload's owner group, and notes what the group is waiting for.
type ownerGroupIndex struct {
	clock      *clock
	namespaces *namespaceIndex

	byKey map[ownerGroupKey]*OwnerGroup
}

func (x *ownerGroupIndex) get(namespace, kind, name string) *OwnerGroup {
	key := ownerGroupKey{namespace, kind, name}
	if x.byKey[key] == nil {
		x.byKey[key] = &OwnerGroup{Kind: kind, Name: name}
	}
	return x.byKey[key]
}

// ofPod returns the replicas of the pod's controller, and notes there, and
// in the pod's hosted control plane, if the pod is not Ready.
func (x *ownerGroupIndex) ofPod(pod *object.Pod) *OwnerGroup {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	group := x.get(pod.Namespace, owner.Kind, owner.Name)
	// A finished pod is not waiting for anything.
	if !podReady(pod) && !finished(pod) && !x.replacedLongAgo(pod, owner) {
		group.Unready = pod.Name
		fresh := pod.DeletionTimestamp != nil || x.clock.within(replacementTime, pod.CreationTimestamp.Time)
		group.Replacing = group.Replacing || (fresh && owner.Kind != "Job")
	}
	if pod.Labels[wellknown.HostedControlPlaneLabel] != "" {
		plane := x.get(pod.Namespace, "HostedControlPlane", pod.Namespace)
		x.namespaces.get(pod.Namespace).ControlPlane = plane
		// A Job's pod is no replica that is missing.
		if group.Unready != "" && owner.Kind != "Job" {
			plane.Unready, plane.Evicting = group.Unready, plane.Evicting || group.Evicting
		}
	}
	return group
}

// replacedLongAgo holds for a pod that is stuck terminating, as on a lost node. Only a StatefulSet waits for one.
func (x *ownerGroupIndex) replacedLongAgo(pod *object.Pod, owner *metav1.OwnerReference) bool {
	return pod.DeletionTimestamp != nil && owner.Kind != "StatefulSet" && x.clock.overdue(*pod.DeletionTimestamp)
}

func (x *ownerGroupIndex) ofVM(vmi *object.VMI) *OwnerGroup {
	if pool := vmi.Labels[wellknown.NodePoolLabel]; pool != "" {
		return x.get(vmi.Namespace, "NodePool", pool)
	}
	if owner := metav1.GetControllerOfNoCopy(vmi); owner != nil && owner.Kind == "VirtualMachineInstanceReplicaSet" {
		return x.get(vmi.Namespace, owner.Kind, owner.Name)
	}
	return nil
}

// evictionsUnderWay finds our evictions whose replacement is not Ready yet.
// The objects may not show them: a cache lags our own writes.
func (x *ownerGroupIndex) evictionsUnderWay(history []move.Record) map[*OwnerGroup]move.Record {
	evictions := map[*OwnerGroup]move.Record{}
	for _, r := range history {
		if kind, name, owned := r.OwnerParts(); owned && r.UnderWay() {
			group := x.get(r.Namespace, kind, name)
			group.Unready, group.Evicting = r.Name, true
			evictions[group] = r
		}
	}
	return evictions
}
