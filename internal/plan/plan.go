// Package plan turns a snapshot and a policy into a plan. It has no client and
// no clock: equal input gives an equal plan.
package plan

import (
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// The plan's format.
const (
	APIVersion = "virt-rebalancer.io/v1alpha1"
	Kind       = "RebalancePlan"
)

// Plan is all the moves that it takes to reach the goals. Its lists are never null in JSON.
type Plan struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Created    time.Time `json:"created"`
	// Moves are in the order of their waves.
	Moves    []move.Move    `json:"moves"`
	Blocked  []move.Blocked `json:"blocked"`
	Nodes    []Node         `json:"nodes"`
	Taints   []TaintChange  `json:"taints"`
	Pools    []Pool         `json:"pools"`
	Warnings []string       `json:"warnings"`
	// WorstOff lists the few VMs that lose most to others, the worst first.
	WorstOff []VMLoss `json:"worstOff,omitempty"`
	// Emptied names the nodes that compaction or a drain leaves empty.
	Emptied []string `json:"emptied,omitempty"`
	// Turns are those of a rolling maintenance, and LeftOut names its nodes that could not be emptied.
	Turns   []Turn   `json:"turns,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Steps hold the same moves, in the order in which the steps were proved.
	Steps []move.Step `json:"-"`
	// Skipped are the approved moves that no longer hold.
	Skipped []Skip `json:"-"`
	// Vitals are for the controller's metrics.
	Vitals Vitals `json:"-"`

	// Sizes are those of the VMs that move, by NAMESPACE/NAME.
	Sizes map[string]Size `json:"-"`

	basis basis
}

// Size is a VM's, as its guest sees it.
type Size struct {
	VCPUs       float64 `json:"vcpus"`
	MemoryBytes int64   `json:"memoryBytes"`
}

// Policy returns the one under which the plan was made.
func (p *Plan) Policy() policy.Policy { return p.basis.policy }

// Vitals describe the cluster as the plan found it.
type Vitals struct {
	// Violations counts the placement terms that do not hold.
	Violations map[move.Goal]int
	// LoadSampled is the time of the oldest of the nodes' latest samples. It is zero without load.
	LoadSampled time.Time
	// VMDemand is nil where no VM's load is measured.
	VMDemand *CPUDemand
	// Paused is set while failing hosts or migrations hold moves back.
	Paused move.Reason
	// Failover is nil if the policy asks for none.
	Failover *Failover
	// OutOfTime is set if planning stopped at its time budget.
	OutOfTime bool
}

// Failover is how far the policy's failover holds.
type Failover struct {
	// HasRoom is set if every VM that is not pinned is proved to have a place after any failure.
	HasRoom bool `json:"hasRoom"`
	// Worst names the hosts or domains whose loss would leave most VMs without room, and StrandedVMs counts those.
	Worst       string `json:"worst,omitempty"`
	StrandedVMs int    `json:"strandedVMs"`
	// PinnedVMs can run nowhere outside their own host or domain.
	PinnedVMs int `json:"pinnedVMs"`
}

// FailoverOf judges the simulation as it stands. It is nil if the policy asks for no failover.
func FailoverOf(sim *search.Simulation) *Failover {
	if sim.Failover() == nil {
		return nil
	}
	s := sim.Failover().Status(sim.Ledger)
	f := &Failover{HasRoom: s.HasRoom(), PinnedVMs: len(s.Pinned)}
	if len(s.Short) > 0 {
		f.Worst, f.StrandedVMs = s.Short[0].Failure.String(), len(s.Short[0].Short())
	}
	return f
}

// Node is a node's load before and after the plan's moves.
type Node struct {
	Name string `json:"name"`
	// Group names the host group within which the node is compared.
	Group      string          `json:"group"`
	Class      threshold.Class `json:"class"`
	ClassAfter threshold.Class `json:"classAfter"`
	// The loads are the utilisation profile's scores. For an Unknown node they
	// are its CPU requests, as a share of what it can allocate.
	LoadBefore float64 `json:"loadBefore"`
	LoadAfter  float64 `json:"loadAfter"`
	// Thresholds is nil for an Unknown node.
	Thresholds *threshold.Band `json:"thresholds,omitempty"`
	// Saturated and ShortOfMemory are set if workloads wait for the node before the moves, whatever its class.
	Saturated     bool `json:"saturated,omitempty"`
	ShortOfMemory bool `json:"shortOfMemory,omitempty"`
	// WhyCooler says why the class is cooler than LoadBefore alone would make it, if it is.
	WhyCooler string `json:"-"`
}

// TaintChange lists the keys of the soft taints that a node gains and loses.
type TaintChange struct {
	Node   string   `json:"node"`
	Add    []string `json:"add"`
	Remove []string `json:"remove"`
}

// Pool counts a node pool's VMs on each node that has any.
type Pool struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Before    map[string]int `json:"before"`
	After     map[string]int `json:"after"`
}

// Automatic returns the moves that need no approval. They come before all others.
func (p *Plan) Automatic() []move.Move {
	return leading(p.Moves, func(m move.Move) bool { return m.Mode == "" })
}

// FirstWave returns the moves that may start now.
func (p *Plan) FirstWave() []move.Move {
	return leading(p.Automatic(), func(m move.Move) bool { return m.Wave == 1 })
}

func leading[T any](all []T, holds func(T) bool) []T {
	if end := slices.IndexFunc(all, func(item T) bool { return !holds(item) }); end >= 0 {
		return all[:end]
	}
	return all
}
