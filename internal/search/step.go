package search

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Move is a move.Move before it has a wave, with the snapshot's own objects in place of their names.
type Move struct {
	Workload *cluster.Workload
	// To is nil for a pod that nothing will replace, and may be From for one that is only replaced.
	From, To *cluster.Node
	Goal     move.Goal
	Traits   move.Traits
	Role     move.Role
	Room     move.Room
	Reason   string
	// Waits is set for a move that is part of a whole, and cannot start yet.
	Waits bool
	// WaitsFor says for what, if that is more than its turn.
	WaitsFor string
}

// Relocates reports whether the workload ends up on another node.
func (m Move) Relocates() bool { return m.To != nil && m.To != m.From }

// Step is the planner's form of a move.Step.
type Step struct {
	// ID is empty unless the step comes from an earlier plan.
	ID    move.StepID
	Moves []Move
	// Mode is empty for a step that may start by itself.
	Mode move.Mode
	// Admits is the VM whose room the step completes, if any. The room is then kept for it.
	Admits *cluster.Unscheduled
}

// NewStep returns the step of the moves.
func NewStep(moves ...Move) Step { return Step{Moves: moves} }

// Workloads returns those that the step moves.
func (s Step) Workloads() (all []*cluster.Workload) {
	for _, m := range s.Moves {
		all = append(all, m.Workload)
	}
	return all
}

// Result is what came of a problem: steps, or the reasons why there are none. It is empty if the problem is gone.
type Result struct {
	Steps []Step
	// Blocked, beside a step, names better choices that could not be had.
	Blocked []move.Blocked
}

// Refused is a workload that stays, and why.
type Refused struct {
	Workload *cluster.Workload
	Why      move.Refusal
}

// Blocked reports the workload as a problem that a goal leaves unsolved.
func (r Refused) Blocked(g move.Goal, problem string) move.Blocked {
	w := r.Workload
	return move.Blocked{
		Namespace: w.Namespace.Name, Name: w.Name, Node: w.Node.Name,
		Goal: g, Problem: problem, Reason: r.Why.Reason, Detail: r.Why.Detail(),
	}
}
