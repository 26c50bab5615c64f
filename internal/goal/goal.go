// Package goal finds problems of placement and proposes the moves that mend
// them. A proposed step fits, strictly improves its own goal, and worsens none ranked above it.
package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Ranked lists the goals, highest first.
var Ranked = []move.Goal{move.Rules, move.Spread, move.Load, move.Compact, move.Lifecycle}

// finders holds, for each goal, the functions that list its problems as the ledger stands.
var finders = map[move.Goal][]func(*State) []Problem{
	move.Rules:     {untoleratedTaints, requiredNodeAffinity, hardSkew, requiredAntiAffinity},
	move.Spread:    {softSkew, preferredAntiAffinity, preferredNodeAffinity, duplicates},
	move.Load:      {hotNodes},
	move.Compact:   {underusedNodes},
	move.Lifecycle: {failedPods, restartingPods, oldPods},
}

// Problem proposes the next step towards its own solution, from the ledger as it stands when called.
type Problem func() Outcome

// Problems lists what is wrong under one goal.
func (s *State) Problems(g move.Goal) []Problem {
	var problems []Problem
	for _, find := range finders[g] {
		problems = append(problems, find(s)...)
	}
	return problems
}

// Outcome is a step, or the reasons why there is none. It is empty if the problem is gone.
type Outcome struct {
	// Steps has a second entry where the first only makes room for it.
	Steps []Step
	// Blocked beside a step names better choices that could not be had.
	Blocked []move.Blocked
}

// Step is one move, or several that help only together.
type Step []Shift

// Shift is a move in the planner's terms.
type Shift struct {
	Workload *cluster.Workload
	// To is nil for a pod that nothing will replace, and may be From for one that is only renewed.
	From, To *cluster.Node
	Goal     move.Goal
	Reason   string
	// Waits is set for a move that is part of a whole, and cannot start yet.
	Waits bool
}

// Relocates reports whether the workload ends up on another node.
func (s Shift) Relocates() bool { return s.To != nil && s.To != s.From }
