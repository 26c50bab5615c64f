// Package search chooses which workload moves, and where to. Every goal uses
// the same stages: filter the nodes, score those that are left, and pack or make room where one move is not enough.
package search

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cost"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/failover"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// Simulation is the cluster as it would be after the steps so far. All goals of a plan share one.
type Simulation struct {
	Policy      policy.Policy
	Ledger      *ledger.Ledger
	Fit         *fit.Checker
	Eligibility *eligibility.Checker
	Penalty     *penalty.Model
	Utilization *utilization.Classifier
	Cost        cost.Model
	// Taints are the load taints that each node carries while the plan is carried out.
	Taints   fit.LoadTaints
	Warnings []string
	// ShortcutsFrom is the number of nodes from which a search does not look at every node for
	// every workload. The moves are the same, except compaction's, but a reason may name no node.
	ShortcutsFrom int
	// Work counts the pairs of a workload and a node that searches have looked at.
	Work int

	moves    int
	mostFree mostFree
	failover *failover.Checker
	// madeRoom holds the VMs for which the steps make room, by their namespace and name.
	madeRoom map[[2]string]bool
	// diagnosis is nil unless a workload is to be explained.
	diagnosis *Diagnosis
}

// New returns the simulation before any move.
func New(c *usage.Cluster, p policy.Policy) *Simulation { return on(ledger.New(c), p) }

// Under returns a simulation that goes on with the same ledger under another policy.
func (s *Simulation) Under(p policy.Policy) *Simulation { return on(s.Ledger, p) }

// Commit makes the steps so far part of the starting point, so that their workloads may move again.
func (s *Simulation) Commit() {
	s.Ledger.Commit()
	s.Eligibility.ForgetPlanned()
	s.failover = nil
}

func on(l *ledger.Ledger, p policy.Policy) *Simulation {
	f := fit.New(l, p)
	e := eligibility.New(l, f, p)
	u := utilization.New(l, f, e, p)
	return &Simulation{
		Policy: p, Ledger: l, Fit: f, Eligibility: e, Penalty: penalty.New(l, f, p), Utilization: u, Cost: cost.New(l.Cluster, p.Cost),
		Taints: u.WantedTaints(), ShortcutsFrom: 64, madeRoom: map[[2]string]bool{},
	}
}

// Take enters a step in the ledger.
func (s *Simulation) Take(step Step) {
	for _, m := range step.Moves {
		if m.Traits.Urgency == move.Urgent && m.To != nil {
			s.warnOfLiberties(m)
		}
		s.moves++
		s.Eligibility.Plan(m.Workload)
		if m.Relocates() {
			s.Ledger.Move(m.Workload, m.To)
		}
		if m.Room != (move.Room{}) {
			s.madeRoom[[2]string{m.Room.Namespace, m.Room.Name}] = true
		}
	}
	if step.Admits != nil {
		s.Ledger.Nominate(step.Admits.Workload, s.Ledger.Node(step.Moves[0].Room.Node))
	}
}

// warnOfLiberties says which limits an urgent move passes. A drain's use of the room for failover is reported as a whole.
func (s *Simulation) warnOfLiberties(m Move) {
	passed := []move.Refusal{s.Fit.Probe(m.Workload).CPUCeiling(m.To)}
	if !m.Traits.Ordered {
		passed = append(passed, s.KeepsFailover(s.Ledger, m.Workload, m.To, move.Traits{}))
	}
	for _, refusal := range passed {
		if refusal.Refused() {
			s.Warnf("%s moves for %s, although %s", m.Workload, m.Goal, refusal.Detail())
		}
	}
}

// MakesRoomFor reports whether a step so far is for the VM.
func (s *Simulation) MakesRoomFor(u *cluster.Unscheduled) bool {
	return s.madeRoom[[2]string{u.Namespace.Name, u.Name}]
}

// MovesLeft is how many more moves the plan may hold.
func (s *Simulation) MovesLeft() int { return s.Policy.Limits.PlanSize - s.moves }

// Warnf adds a warning to the plan.
func (s *Simulation) Warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// SetEmptying decides what the plan means to do with the nodes.
func (s *Simulation) SetEmptying(emptying fit.Emptying, nodes ...*cluster.Node) {
	for _, n := range nodes {
		s.Fit.SetEmptying(n, emptying)
		s.Penalty.NodeChanged(n)
	}
}

// OpenNodes returns the nodes to which balancing may send workloads with these needs, room permitting.
func (s *Simulation) OpenNodes(needs fit.Needs) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(s.Ledger.Nodes), func(n *cluster.Node) bool { return !s.Fit.Open(needs.Requirements, n) || !needs.Fence.Allows(n) })
}

func (s *Simulation) takesShortcuts() bool { return len(s.Ledger.Nodes) >= s.ShortcutsFrom }
