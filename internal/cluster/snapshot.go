// Package cluster builds the snapshot: one moment of a cluster, indexed for
// planning. A snapshot never changes, and the order of its input leaves no trace in it.
package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Snapshot is a cluster at one moment. Every Index field is a
// position in one of its slices.
type Snapshot struct {
	Input
	// Nodes are sorted by name.
	Nodes []*Node
	// Workloads are sorted by namespace and name.
	Workloads []*Workload
	// Finished are the ordinary pods that have run to their end. They take no room.
	Finished []*Workload
	// Unscheduled are the VMs that wait for a node, by namespace and name. Their indexes follow those of the Workloads.
	Unscheduled []*Unscheduled
	// PriorityClasses holds each class's value.
	PriorityClasses map[string]int32
	Terms           []*Term
	Requirements    []*Requirements
	// Hosts and Zones are the topologies over which the scheduler spreads replicas by default.
	Hosts, Zones *Topology
	// Resources names each Resource.
	Resources []corev1.ResourceName
	KubeVirt  KubeVirt
	// NodePools and HostedClusters are empty where HyperShift's objects cannot be read.
	NodePools      []*NodePool
	HostedClusters []*HostedCluster
	// Warnings are the input's, and those that arose in building.
	Warnings []string

	nodes      map[string]*Node
	namespaces map[string]*Namespace
	// clock stands in for Now while the snapshot is built.
	clock *clock
}

// Node returns the node of that name, or nil.
func (s *Snapshot) Node(name string) *Node { return s.nodes[name] }

// NamespaceNamed returns the namespace of that name, or nil.
func (s *Snapshot) NamespaceNamed(name string) *Namespace { return s.namespaces[name] }

// Find returns a VM or a pod, or nil. The action tells a VM from a pod of the same name.
func (s *Snapshot) Find(action move.Action, namespace, name string) *Workload {
	ns := s.namespaces[namespace]
	if ns == nil {
		return nil
	}
	if w := ns.Find(action, name); w != nil || action != move.Evict {
		return w
	}
	if i := slices.IndexFunc(s.Finished, func(w *Workload) bool { return w.Namespace == ns && w.Name == name }); i >= 0 {
		return s.Finished[i]
	}
	return nil
}

// FindUnscheduled returns the VM of that name if it waits for a node, or nil.
func (s *Snapshot) FindUnscheduled(namespace, name string) *Unscheduled {
	if i := slices.IndexFunc(s.Unscheduled, func(u *Unscheduled) bool { return u.Name == name && u.Namespace.Name == namespace }); i >= 0 {
		return s.Unscheduled[i]
	}
	return nil
}

// WithHistory returns the snapshot with another copy of its history, which differs only in its receipts.
func (s *Snapshot) WithHistory(history []move.Record) *Snapshot {
	other := *s
	other.History = history
	return &other
}
