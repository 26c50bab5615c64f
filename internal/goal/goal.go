// Package goal says what a goal is. Each one has a package of its own below this, and package plan ranks them.
package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// Goal is one reason to move workloads. A value serves one plan, so it may keep notes between calls.
type Goal interface {
	// Name is the goal of its moves in plans, records and metrics.
	Name() move.Goal
	Traits() move.Traits
	// Scopes holds the scope of each part of the policy that pursues the goal. Without any, the goal is off.
	Scopes() []policy.Scope
	// Problems lists what is wrong as the simulation stands. It is not asked of a goal that is off.
	Problems(s *search.Simulation) []Problem
	// Admit rechecks a step of an earlier plan, and returns it as it would be made now. It refuses
	// with move.NoBetterNode if the step solves none of the goal's problems, and so has not earned its Traits.
	Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal)
}

// Problem proposes the next step towards its own solution, from the simulation as it stands when called.
// A step fits, strictly improves its own goal, and worsens none that ranks higher.
type Problem func() search.Result

// Preparer is a Goal that has to decide something before any goal moves anything.
type Preparer interface {
	Prepare(s *search.Simulation)
}

// Urger is a Goal with problems from which workloads suffer now. They are served before those of all goals.
type Urger interface {
	// Pressing lists them. Their steps break no rule, but may worsen spread.
	Pressing(s *search.Simulation) []Problem
}

// Warner is a Goal that may have to do without something.
type Warner interface {
	Warn(s *search.Simulation)
}

// Auditor is a Goal that reports problems which the policy leaves alone. It is asked after the last move, even if it is off.
type Auditor interface {
	Audit(s *search.Simulation) []move.Blocked
}

// Purpose returns the purpose of a goal's moves, to which the caller adds what makes a move help.
func Purpose(g Goal) search.Purpose {
	return search.Purpose{Goal: g.Name(), Request: eligibility.Request{Traits: g.Traits(), Scopes: g.Scopes()}}
}

// AdmitOne is Admit for a step of one move, which has to serve the purpose.
func AdmitOne(s *search.Simulation, step search.Step, purpose search.Purpose) (search.Step, move.Refusal) {
	if len(step.Moves) != 1 {
		return step, search.NoBetterNode
	}
	m, refusal := purpose.Admit(s, step.Moves[0])
	return search.Step{ID: step.ID, Moves: []search.Move{m}}, refusal
}

// MovesNeeded returns the fewest moves that would solve a problem as the ledger stands, unless that takes more than so many.
type MovesNeeded func(most int) (moves int, found bool)

// Shortens reports whether a problem that takes several moves can be solved after this one, and in fewer than without it.
func Shortens(s *search.Simulation, m search.Move, needed MovesNeeded) bool {
	var after int
	var found bool
	s.Ledger.Attempt(func() bool {
		s.Ledger.Move(m.Workload, m.To)
		after, found = needed(s.Policy.Limits.PlanSize)
		return false
	})
	if !found {
		return false
	}
	_, asFew := needed(after)
	return !asFew
}
