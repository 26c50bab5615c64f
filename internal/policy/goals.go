package policy

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// Goals holds the enabled goals. A goal that several profiles enable appears once for each.
type Goals struct {
	Taints         []Taints
	NodeAffinity   []NodeAffinity
	TopologySpread []TopologySpread
	AntiAffinity   []AntiAffinity
	Duplicates     []Duplicates
	Pending        *Pending
	Load           *Load
	Compact        *Compact
	Lifetime       []Lifetime
	Restarts       []Restarts
	FailedPods     []FailedPods
}

// Taints moves workloads off nodes with a NoSchedule taint that they do not tolerate.
type Taints struct {
	Scope Scope
	// PreferNoSchedule counts taints of that effect too, except virt-rebalancer's own load taints.
	PreferNoSchedule bool
	// Included and Excluded hold keys, or key=value. An empty Included is every taint.
	Included, Excluded []string
}

// NodeAffinity moves workloads off nodes that their node selector or affinity rules out, or on to nodes that it prefers.
type NodeAffinity struct {
	Scope               Scope
	Required, Preferred bool
}

// TopologySpread repairs the skew of topology spread constraints.
type TopologySpread struct {
	Scope Scope
	// Hard is DoNotSchedule, and Soft is ScheduleAnyway.
	Hard, Soft bool
}

// AntiAffinity separates workloads that asked not to be together.
type AntiAffinity struct {
	Scope               Scope
	Required, Preferred bool
}

// Duplicates spreads the replicas of one owner, or the VMs of one node pool, over the nodes.
type Duplicates struct {
	Scope             Scope
	ExcludeOwnerKinds []string
}

// Pending makes room for VMs that the scheduler cannot place. Its scope is that of the VMs that it moves.
type Pending struct {
	Scope Scope
}

// Failover keeps room to restart every VM after the loss of any Count hosts, or of any Count values of TopologyKey.
type Failover struct {
	// Scope is that of the VMs that are moved to restore the room.
	Scope       Scope
	Count       int
	TopologyKey string
}

// On reports whether any room is to be kept. The receiver may be nil.
func (f *Failover) On() bool { return f != nil && f.Count > 0 }

// LoadSource is what a node's load is read from.
type LoadSource string

// Requests needs no measurement at all.
const (
	Prometheus    LoadSource = "Prometheus"
	MetricsServer LoadSource = "MetricsServer"
	Requests      LoadSource = "Requests"
)

// Eagerness trades moves for balance.
type Eagerness string

// ContentionOnly moves only to end or avert contention, and Eager follows load most closely.
const (
	ContentionOnly Eagerness = "ContentionOnly"
	Conservative   Eagerness = "Conservative"
	Balanced       Eagerness = "Balanced"
	Eager          Eagerness = "Eager"
)

// Load relieves nodes whose workloads wait, and cools hot ones.
type Load struct {
	Scope  Scope
	Source LoadSource
	// Profile, Query and Thresholds are for Prometheus. Query is the PromQL of the threshold.Query profile.
	Profile    threshold.Profile
	Query      string
	Thresholds threshold.Rule
	// Resources holds the thresholds of the other sources. A node is hot if any resource is, and cool if all are.
	Resources map[corev1.ResourceName]threshold.Rule
	// MoreCoolNodesThan keeps the goal idle in a group with no more cool nodes than this. Zero asks for none.
	MoreCoolNodesThan int
	// PerNode bounds this goal's moves off one node in a wave.
	PerNode    *int
	SoftTaints bool
	// MinGain is the least fall in load that is worth a move.
	MinGain float64
	// Eagerness is Balanced where it is empty.
	Eagerness Eagerness
	// RelieveMemory relieves a node that is short of memory, under a profile that does not look at memory.
	RelieveMemory bool
}

// LooksAtCPU reports whether a saturated node is the goal's problem.
func (l *Load) LooksAtCPU() bool {
	ofCPU := []threshold.Profile{threshold.CPUUsage, threshold.CPUPressure, threshold.CPUPressureByUtilization, threshold.CPUCombined, threshold.CPUMemoryCombined}
	return l.scoresBy(ofCPU...) || (l.Eagerness == ContentionOnly && !l.scoresBy(threshold.MemoryUsage, threshold.MemoryPressure))
}

// LooksAtMemory reports whether a node that is short of memory is the goal's problem.
func (l *Load) LooksAtMemory() bool {
	return l.scoresBy(threshold.MemoryUsage, threshold.MemoryPressure, threshold.CPUMemoryCombined) || (l.RelieveMemory && l.Source == Prometheus)
}

func (l *Load) scoresBy(profiles ...threshold.Profile) bool {
	return l.Source == Prometheus && slices.Contains(profiles, l.Profile)
}

// Compact empties underused nodes.
type Compact struct {
	Scope Scope
	// Below holds the shares of requests at or under all of which a node is underused.
	Below map[corev1.ResourceName]float64
	// MoreUnderusedNodesThan keeps the goal idle with no more underused nodes than this.
	MoreUnderusedNodesThan int
	// OnlyRequesting moves only workloads that request one of those resources.
	OnlyRequesting bool
}

// Lifetime evicts the pods of which all that it sets is true.
type Lifetime struct {
	Scope  Scope
	MaxAge *time.Duration
	// States are phases, and the reasons of a pod's status or of its containers' states.
	States []string
	// Conditions match if any does.
	Conditions                           []PodCondition
	ExitCodes                            []int32
	IncludeOwnerKinds, ExcludeOwnerKinds []string
	InitContainers, EphemeralContainers  bool
}

// PodCondition matches a condition by the fields that it sets.
type PodCondition struct {
	Type, Status, Reason string
	// MinAge is the least time since the condition last changed.
	MinAge time.Duration
}

// Restarts evicts pods whose containers have restarted Threshold times or more, between them.
type Restarts struct {
	Scope          Scope
	Threshold      int32
	InitContainers bool
	States         []string
}

// FailedPods removes pods in the phase Failed.
type FailedPods struct {
	Scope             Scope
	MinAge            time.Duration
	Reasons           []string
	ExitCodes         []int32
	ExcludeOwnerKinds []string
	InitContainers    bool
}
