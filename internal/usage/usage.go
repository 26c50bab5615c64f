// Package usage lays measured load over a snapshot, which it leaves as it is.
// Where use is unknown, requests stand in for it.
package usage

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// Window is a span of history over which load is averaged.
type Window int

// Load is lasting when both windows show it.
const (
	Short Window = iota
	Long
	// Windows is their number.
	Windows
)

// Readings are the measured load over the policy's two windows. Both are nil
// without a load source; with only Short, it serves as both.
type Readings struct {
	Short, Long *reading.Load
	// Past is nil where the source keeps none.
	Past *reading.Past
	// Fault says why the load source gave no readings, if it failed.
	Fault string
}

// Input is all that is known at one moment.
type Input struct {
	cluster.Input
	Readings Readings
}

// Cluster is a snapshot with its load.
type Cluster struct {
	*cluster.Snapshot
	Readings Readings
	// Sampled is the time of the oldest of the measured nodes' latest samples.
	Sampled time.Time
	// Warnings are the snapshot's, and those about its load.
	Warnings []string

	nodes     []Node
	workloads []Workload
	// pastSteps is the length of the longest past.
	pastSteps int
}

// Node is the load of a node.
type Node struct {
	// Mean is the measured load, corrected for moves that the readings still lag.
	Mean [Windows]Mean
	// Unknown says why the load is not known. It is empty if it is.
	Unknown string
	// HasPressure is set if the node reports pressure stall information (PSI).
	HasPressure bool
	// Saturated and ShortOfMemory are set if workloads waited for a node that was nearly all in use.
	Saturated, ShortOfMemory bool
	// LacksHistory is set if most of the long window is empty, so that a spike cannot be told from lasting load.
	LacksHistory bool
	// Settling is set while the readings lag a move for which they cannot be corrected.
	Settling bool
	// Relieved is set while the node's pressure may still show a workload that has left.
	Relieved bool
}

// Known reports whether the node's load is known.
func (n *Node) Known() bool { return n.Unknown == "" }

// Mean is a node's mean load over one window.
type Mean struct {
	Use      cluster.Use
	Pressure reading.Pressure
	// Query is the value of the policy's own PromQL.
	Query float64
}

// Workload is the load of a workload.
type Workload struct {
	// Use is its measured use, or a stand-in.
	Use [Windows]cluster.Use
	// Samples are empty where only means are known.
	Samples Samples
	// Estimated is set if no series measures it.
	Estimated bool
	// DirtyRate is the bytes of memory that a VM changes in a second.
	DirtyRate float64
	// CPUDelay is the seconds that a VM's vCPUs together wait in a second on its node, or 0 if unknown.
	CPUDelay float64
	// Unserved is Denied where the node is saturated: the cores that the VM would use on top, if it had room.
	Unserved float64

	bounds bounds
}

// Build builds the input's snapshot, and lays its readings over that.
func Build(in Input) *Cluster { return Measure(cluster.Build(in.Input), in.Readings) }

// Measured reports whether there are readings.
func (c *Cluster) Measured() bool { return c.Readings.Short != nil }

// LoadOn returns the load of one of the snapshot's nodes.
func (c *Cluster) LoadOn(n *cluster.Node) *Node { return &c.nodes[n.Index] }

// LoadOf returns the load of one of the snapshot's workloads. A finished pod has none, and an unscheduled VM only the memory that it requests.
func (c *Cluster) LoadOf(w *cluster.Workload) *Workload {
	if w.Finished {
		return &Workload{}
	}
	if w.Node == nil {
		use := cluster.Use{Memory: w.Requests.Use().Memory}
		return &Workload{Use: [Windows]cluster.Use{use, use}, Estimated: true}
	}
	return &c.workloads[w.Index]
}
