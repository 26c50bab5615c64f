package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	// Doomed says why an autoscaler is about to remove the node, and Kept why none may. Each is empty if it is not so.
	Doomed, Kept string
	// Pinnable is set if the node's hostname label selects it and no other.
	Pinnable bool
	CPU      *HostCPU
	// PinsCores is set if its kubelet takes the cores of some workloads out of the pool that the others share.
	PinsCores bool
	// AttachLimits holds the most volumes that it can attach, for each CSI driver that has a limit.
	AttachLimits map[string]int
	// Capacity is what the node's load is a share of.
	Capacity Use
	// Load is the measured load, corrected for moves that the readings still lag.
	Load [Windows]NodeLoad
	// Unknown says why the node's load is not known. It is empty if it is.
	Unknown string
	// HasPressure is set if it reports pressure stall information (PSI).
	HasPressure bool
	// LacksHistory is set if most of the long window is empty, so that a spike cannot be told from lasting load.
	LacksHistory bool
	// Settling is set while the readings lag a move for which they cannot be corrected.
	Settling bool
	// Relieved is set while the node's pressure may still show a workload that has left.
	Relieved bool

	allocatable []int64
	// size sums that of its workloads.
	size Use
}

// Allocatable returns how much of a resource the node offers to pods.
func (n *Node) Allocatable(r Resource) int64 {
	if int(r) >= len(n.allocatable) {
		return 0
	}
	return n.allocatable[r]
}

// Known reports whether the node's load is known.
func (n *Node) Known() bool { return n.Unknown == "" }

// HasTaint reports whether the node carries the taint.
func (n *Node) HasTaint(key string, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(n.Object.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == key && t.Effect == effect
	})
}

func (b *builder) addNodes() {
	hostnames := map[string]int{}
	for _, object := range b.in.Objects.Nodes {
		hostnames[object.Labels[corev1.LabelHostname]]++
	}
	nodes := make([]Node, len(b.in.Objects.Nodes)) // side by side, as every search passes over them
	for i, object := range sortedByName(b.in.Objects.Nodes) {
		hostname := object.Labels[corev1.LabelHostname]
		n := &nodes[i]
		*n = Node{
			Cordoned:  object.Spec.Unschedulable,
			Index:     i,
			Name:      object.Name,
			Object:    object,
			Ready:     nodeReady(object),
			Held:      wellknown.Held(object),
			PinsCores: wellknown.PinsCores(object),
			Pinnable:  hostname != "" && hostnames[hostname] == 1,
			Capacity: Use{
				CPU:    max(object.Status.Capacity.Cpu().AsApproximateFloat64(), object.Status.Allocatable.Cpu().AsApproximateFloat64()),
				Memory: object.Status.Allocatable.Memory().AsApproximateFloat64(),
			},
		}
		n.CPU = b.memo.cpus.get(object, func() *HostCPU { return readHostCPU(object) })
		amounts := b.amounts(namedAmounts(object.Status.Allocatable))
		n.allocatable = make([]int64, len(b.Resources))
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

func nodeReady(n *corev1.Node) bool {
	return n.DeletionTimestamp == nil && slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
