package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Node is a host.
type Node struct {
	Index  int
	Name   string
	Object *corev1.Node
	// Workloads are those whose Node this is, in the snapshot's order.
	Workloads []*Workload
	Ready     bool
	Cordoned  bool
	Held      bool
	// HasDrainTaint is set if KubeVirt evacuates it, whatever its VMs tolerate.
	HasDrainTaint bool
	// MarkedForDeletion says why an autoscaler is about to remove the node, and DoNotDisrupt why none may. Each is empty if it is not so.
	MarkedForDeletion, DoNotDisrupt string
	// Pinnable is set if the node's hostname label selects it and no other.
	Pinnable bool
	CPU      *HostCPU
	// PinsCores is set if its kubelet takes the cores of some workloads out of the pool that the others share.
	PinsCores bool
	// AttachLimits holds the most volumes that it can attach, for each CSI driver that has a limit.
	AttachLimits map[string]int
	// Capacity is what the node's load is a share of.
	Capacity Use

	allocatable []int64
}

// Allocatable returns how much of a resource the node offers to pods.
func (n *Node) Allocatable(r Resource) int64 {
	if int(r) >= len(n.allocatable) {
		return 0
	}
	return n.allocatable[r]
}

// HasTaint reports whether the node carries the taint.
func (n *Node) HasTaint(key string, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(n.Object.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == key && t.Effect == effect
	})
}

func (b *builder) addNodes() {
	hostnames := map[string]int{}
	for _, obj := range b.Objects.Nodes {
		hostnames[obj.Labels[corev1.LabelHostname]]++
	}
	nodes := make([]Node, len(b.Objects.Nodes)) // side by side, as every search passes over them
	for i, obj := range object.SortedByName(b.Objects.Nodes) {
		hostname := obj.Labels[corev1.LabelHostname]
		n := &nodes[i]
		*n = Node{
			Cordoned:  obj.Spec.Unschedulable,
			Index:     i,
			Name:      obj.Name,
			Object:    obj,
			Ready:     NodeReady(obj),
			Held:      wellknown.Held(obj),
			PinsCores: wellknown.PinsCores(obj),
			Pinnable:  hostname != "" && hostnames[hostname] == 1,
			Capacity: Use{
				CPU:    max(obj.Status.Capacity.Cpu().AsApproximateFloat64(), obj.Status.Allocatable.Cpu().AsApproximateFloat64()),
				Memory: obj.Status.Allocatable.Memory().AsApproximateFloat64(),
			},
		}
		n.CPU = b.cache.cpus.get(obj, func() *HostCPU { return readHostCPU(obj) })
		amounts := b.resources.amounts(namedAmounts(obj.Status.Allocatable))
		n.allocatable = make([]int64, len(b.resources.names))
		for _, a := range amounts {
			n.allocatable[a.Resource] = a.Quantity
		}
		b.Nodes = append(b.Nodes, n)
		b.nodes[n.Name] = n
		if n.Pinnable {
			b.byHostname[hostname] = n
		}
	}
}

// NodeReady is false also of a node that is being deleted.
func NodeReady(n *corev1.Node) bool {
	return n.DeletionTimestamp == nil && slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// HasSoftTaint reports whether the node carries one of virt-rebalancer's taints.
func (n *Node) HasSoftTaint(key wellknown.SoftTaint) bool {
	return n.HasTaint(string(key), corev1.TaintEffectPreferNoSchedule)
}

// Dedicated reports whether a taint keeps ordinary workloads off the node.
func (n *Node) Dedicated() bool {
	return slices.ContainsFunc(n.Object.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}
