// Package metrics reads the load of nodes, VMs and pods from Prometheus.
//
// It needs only the raw series of node-exporter, KubeVirt and cAdvisor, and no
// recording rules. Package threshold turns its readings into verdicts.
package metrics

import "github.com/virt-rebalancer/virt-rebalancer/internal/reading"

type (
	// Load is the mean load of a cluster over one window: its Nodes, its Workloads, and why other nodes are Unknown.
	Load = reading.Load
	// NodeLoad is the mean CPU, Memory and Pressure of one node, each from 0 to 1.
	NodeLoad = reading.NodeLoad
	// Pressure is the part of the time, from 0 to 1, in which some task waited for CPU, Memory and IO.
	Pressure = reading.Pressure
	// PressureSeries is a set of node-exporter's three series of pressure.
	PressureSeries = reading.PressureSeries
	// WorkloadLoad is the mean load of one workload while it ran on one node, with CPU in cores and Memory in bytes.
	WorkloadLoad = reading.WorkloadLoad
	// Past is the CPU that VMs wanted over the last three days, in steps of a quarter of an hour.
	Past = reading.Past
	// Kind tells VMs from pods.
	Kind = reading.Kind
)

// The kinds of workload. A VM's launcher pod has a Pod entry of its own, beside the VM's.
const (
	VM  = reading.VM
	Pod = reading.Pod
)

// PatternParts is the length of a WorkloadLoad's Pattern.
const PatternParts = reading.PatternParts

// Node describes a node well enough to find its series.
type Node struct {
	Name string `json:"name"`
	// Addresses are the IP addresses and DNS names in the node's status.
	Addresses []string `json:"addresses,omitempty"`
	// Hostname is the node's kubernetes.io/hostname label.
	Hostname string `json:"hostname,omitempty"`
	// MemoryBytes is the node's allocatable memory.
	MemoryBytes int64 `json:"memoryBytes"`
}
