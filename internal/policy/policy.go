// Package policy holds the one Policy that every config format is read into, and its defaults.
package policy

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Mode says whether a plan is carried out.
type Mode string

// Manual moves only what a person has approved. Predictive plans and reports, but moves and taints nothing.
const (
	Automatic  Mode = "Automatic"
	Manual     Mode = "Manual"
	Predictive Mode = "Predictive"
)

// Management is the administrator's on and off switch.
type Management string

// Unmanaged pauses everything. Removed also removes virt-rebalancer's taints.
const (
	Managed   Management = "Managed"
	Unmanaged Management = "Unmanaged"
	Removed   Management = "Removed"
)

// Policy says which goals to pursue, what may move, and how fast.
// Loads and gains are fractions of 1.
type Policy struct {
	Mode       Mode
	Management Management
	// Interval is the time between a controller's cycles.
	Interval time.Duration
	// Nodes selects the nodes that are sources and destinations.
	Nodes labels.Selector
	// VirtualizationNodesOnly narrows Nodes to those that can run VMs, where KubeVirt is installed.
	VirtualizationNodesOnly bool
	// HostGroupLabel names the node label whose values are the host groups. Without
	// it, hosts are one group when a movable workload is allowed on both.
	HostGroupLabel string
	// HostGroups bound the sizes of host groups, by their names.
	HostGroups []HostGroup
	// Namespaces binds every goal.
	Namespaces Namespaces
	Only       Only
	// Sources name where the policy was read from.
	Sources []string
	// Warnings arose while the policy was read, and are repeated by every plan.
	Warnings      []string
	Limits        Limits
	Schedule      Schedule
	Ceilings      Ceilings
	Cooldown      Cooldown
	Cost          Cost
	Windows       Windows
	Goals         Goals
	Failover      *Failover
	Placement     Placement
	WorkloadRules WorkloadRules
	Prometheus    PrometheusAccess
	// Schedulers describes the scheduler's profiles, as far as a config gives them.
	Schedulers      []SchedulerProfile
	HostPassthrough HostPassthrough
	// GracePeriod replaces an evicted pod's own.
	GracePeriod *time.Duration
}

// HostPassthrough says where a VM may go whose guest sees its host's own CPU.
type HostPassthrough struct {
	// AllowUnknownCPU lets it move where a host's labels do not say which CPU that has.
	AllowUnknownCPU bool
}

// Only narrows what every goal may move, for one run. No config format sets it, and its zero value allows all.
type Only struct {
	Namespace string
	Selector  labels.Selector
}

// HostGroup says how many hosts a group may have, and its priority for growth.
type HostGroup struct {
	Name string
	// Max is nil for a group without a limit.
	Min int
	Max *int
	// Priority is higher for a group that should grow first.
	Priority int
}

// Limits bound one wave, on top of KubeVirt's own limits. Nil is unlimited, and 0 allows nothing.
type Limits struct {
	Total, PerNode, PerNamespace *int
	// PlanSize is the most moves in a whole plan.
	PlanSize int
	// PlanningTime is how long the search for moves may take. Zero is no limit.
	PlanningTime time.Duration
	// MigrationsPerHour is the most that virt-rebalancer starts within any 60 minutes.
	MigrationsPerHour *int
}

// Ceilings are the actual use past which no move takes a node.
type Ceilings struct {
	CPU, Memory float64
}

// Cooldown is how long a VM may not move after a migration: Base, doubled for each
// further migration within Window, up to Max.
type Cooldown struct {
	Base, Max, Window time.Duration
}

// Cost prices a migration.
type Cost struct {
	// Bandwidth is the bytes a second assumed where KubeVirt sets no lower limit.
	Bandwidth float64
	// PerGiB is the gain that each GiB to copy has to earn.
	PerGiB float64
}

// Windows are the two spans of history that must agree before load counts as lasting.
type Windows struct {
	Short, Long time.Duration
}

// Or returns whichever of two stops more.
func (m Management) Or(other Management) Management {
	if order := []Management{Managed, Unmanaged, Removed}; slices.Index(order, other) > slices.Index(order, m) {
		return other
	}
	return m
}
