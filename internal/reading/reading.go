// Package reading holds what a load source measured. It stands apart from package metrics,
// which exports these types, so that the planner links no client.
package reading

import "time"

// Load is the mean load of a cluster over one window.
type Load struct {
	// Window is the span asked for. A series with less history is averaged over what it has.
	Window time.Duration `json:"window"`
	// Nodes holds the nodes whose readings can be trusted, by name.
	Nodes map[string]NodeLoad `json:"nodes,omitempty"`
	// Unknown says, for every other node, why it was left out.
	Unknown map[string]string `json:"unknown,omitempty"`
	// Blended names those of Unknown whose series come, or may come, from several clusters. Read sets it.
	Blended []string `json:"blended,omitempty"`
	// Workloads has one entry for each workload and node on which the window saw it,
	// sorted by kind, namespace, name and node. A VM that moved has two entries,
	// and a deleted pod keeps its entry until the window has passed it.
	Workloads []WorkloadLoad `json:"workloads,omitempty"`
	// WorkloadsOn, unless nil, names the only nodes whose workloads were read.
	WorkloadsOn []string `json:"workloadsOn,omitzero"`
	// Warnings names what may be missing from an otherwise usable answer.
	Warnings []string `json:"warnings,omitempty"`
}

// NodeLoad is the mean load of one node. Where VMs are read too, CPU and Memory leave out the
// scrape intervals in which a VM came or went, so that the VMs' shares of them are exact.
type NodeLoad struct {
	// CPU is the part of the CPUs' time that was not idle, from 0 to 1.
	CPU float64 `json:"cpu"`
	// Memory is 1 - MemAvailable / Node.MemoryBytes, clamped to between 0 and 1.
	Memory float64 `json:"memory"`
	// Pressure is nil where the node lacks pressure stall information (PSI) that Query.Pressure needs.
	Pressure *Pressure `json:"pressure,omitempty"`
	// AbsentPressure marks the series that a node lacks if it reports some but not all. They read as 0.
	AbsentPressure PressureSeries `json:"absentPressure,omitzero"`
	// LoneMemoryPressure is the pressure on memory of a node that reports it, where Pressure is nil for lack of another series.
	LoneMemoryPressure float64 `json:"loneMemoryPressure,omitempty"`
	// Score is the value of Query.Score, if one was asked for.
	Score *float64 `json:"score,omitempty"`
	// Sampled is the time of the node's newest sample.
	Sampled time.Time `json:"sampled,omitzero"`
	// Missing is the part of the window, from 0 to 1, for which the node has no samples. It is measured
	// to within one step of the query, and is exactly 0 for a window that is whole but for a lost scrape.
	Missing float64 `json:"missing,omitempty"`
}

// Pressure is the part of the time, from 0 to 1, in which some task waited for each resource.
type Pressure struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
	IO     float64 `json:"io"`
}

// Kind tells VMs from pods.
type Kind string

// The kinds of workload. A VM's launcher pod has a Pod entry of its own, beside the VM's.
const (
	VM  Kind = "VM"
	Pod Kind = "Pod"
)

// PatternParts is the length of a WorkloadLoad's Pattern.
const PatternParts = 12

// WorkloadLoad is the mean load of one workload while it ran on one node.
// CPU*Share is what it contributed to that node's reading.
type WorkloadLoad struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Node is the node's name, or empty where the series do not say.
	Node string `json:"node,omitempty"`
	// CPU is in cores: the mean while it was seen on Node, however long the window.
	CPU float64 `json:"cpu"`
	// Memory is in bytes: a VM's resident set or a pod's working set.
	Memory float64 `json:"memory"`
	// DirtyRate is the bytes of memory that a VM changes in a second, or 0 if unknown.
	DirtyRate float64 `json:"dirtyRate,omitempty"`
	// CPUDelay is the seconds that a VM's vCPUs together wait for a host CPU in a second.
	CPUDelay float64 `json:"cpuDelay,omitempty"`
	// Pattern is the mean CPU in each of PatternParts equal parts of the window, oldest first,
	// and -1 in a part that did not see the workload on Node. It is there if Query.Patterns is set.
	Pattern []float64 `json:"pattern,omitempty"`
	// Share is the part, above 0 and at most 1, of the time covered by Node's own
	// reading during which the workload was seen there.
	Share float64 `json:"share"`
}

// PressureSeries is a set of node-exporter's three series of pressure.
type PressureSeries struct {
	CPU    bool `json:"cpu,omitempty"`
	Memory bool `json:"memory,omitempty"`
	IO     bool `json:"io,omitempty"`
}

// Among returns the series that are in both sets.
func (s PressureSeries) Among(other PressureSeries) PressureSeries {
	return PressureSeries{s.CPU && other.CPU, s.Memory && other.Memory, s.IO && other.IO}
}

// Lacks returns those of the needed series that the node does not report.
func (l NodeLoad) Lacks(needed PressureSeries) PressureSeries {
	if l.Pressure == nil && l.AbsentPressure == (PressureSeries{}) {
		return needed
	}
	return l.AbsentPressure.Among(needed)
}
