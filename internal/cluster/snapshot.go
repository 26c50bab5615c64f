// Package cluster builds the snapshot: one moment of a cluster, indexed for
// planning. A snapshot never changes, and the order of its input leaves no trace in it.
package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Snapshot is a cluster and its load at one moment. Every Index field is a
// position in one of its slices.
type Snapshot struct {
	Now time.Time
	// Nodes are sorted by name.
	Nodes []*Node
	// Workloads are sorted by namespace and name.
	Workloads []*Workload
	// Finished are the ordinary pods that have run to their end. They take no room.
	Finished []*Workload
	// PriorityClasses holds each class's value.
	PriorityClasses map[string]int32
	Terms           []*Term
	Needs           []*Needs
	// Hosts and Zones are the topologies over which the scheduler spreads replicas by default.
	Hosts, Zones *Topology
	// Resources names each Resource.
	Resources []corev1.ResourceName
	KubeVirt  KubeVirt
	// NodePools and HostedClusters are empty where HyperShift's objects cannot be read.
	NodePools      []*NodePool
	HostedClusters []*HostedCluster
	// Past holds our own recent moves, oldest first.
	Past []move.Record
	// Measured is set if there was a load source.
	Measured bool
	// Patterned is set if any workload has a Pattern.
	Patterned bool
	// Sampled is the time of the oldest of the measured nodes' latest samples.
	Sampled time.Time
	// TaintsTaken says who else is setting or stripping the soft taints, if anyone is.
	TaintsTaken string
	// TaintsPassing is set if the soft taints on the nodes come off when this run ends.
	TaintsPassing bool
	Warnings      []string

	nodes      map[string]*Node
	namespaces map[string]*Namespace
}

// Node returns the node of that name, or nil.
func (s *Snapshot) Node(name string) *Node { return s.nodes[name] }

// Namespace is a namespace and the limits that bind moves within it.
type Namespace struct {
	Name   string
	Labels map[string]string
	Held   bool
	// Workloads are sorted by name.
	Workloads []*Workload
	Quotas    []*corev1.ResourceQuota
	Budgets   []*Budget
	// ControlPlane is the hosted control plane that lives here, or nil.
	ControlPlane *Family

	admission admission
	byLabel   map[string]map[string][]*Workload
	// byLauncher is made when a series first asks for it.
	byLauncher *launcherIndex
	// hasPods is set if the input has any here, workload or not.
	hasPods bool
	// services are sorted by name.
	services []*Service
}
