package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Make plans the route from a snapshot to the policy's goals.
func Make(snapshot *usage.Cluster, p policy.Policy) *Plan {
	return MakeUntil(snapshot, p, func() bool { return false })
}

// MakeUntil is Make with a time budget, on the caller's clock. It asks between one problem and the
// next whether time is up, and then returns the plan so far, which is valid but may not be whole.
func MakeUntil(snapshot *usage.Cluster, p policy.Policy, timeIsUp func() bool) *Plan {
	return makeFrom(goal.NewState(snapshot, p), timeIsUp)
}

func makeFrom(state *goal.State, timeIsUp func() bool) *Plan {
	made := begin(state)
	r := route{state: state, timeIsUp: timeIsUp}
	r.find()
	r.unsolved = append(r.unsolved, state.UnmendedRules()...)
	r.finish(made)
	made.Taints = taintChanges(state)
	return made
}

// begin returns a plan that describes the cluster before any move.
func begin(state *goal.State) *Plan {
	return &Plan{
		APIVersion: APIVersion, Kind: Kind, Created: state.Ledger.Now, Nodes: nodesBefore(state), Taints: []TaintChange{},
		Vitals: Vitals{Violations: state.Violations(), LoadSampled: state.Ledger.Sampled, Paused: state.Pause.Why.Reason},
	}
}

func (r *route) finish(made *Plan) {
	made.Moves = cutWaves(r.state, r.steps)
	made.Blocked = r.blocked(made.Moves)
	made.Pools, made.Emptied = pools(r.state.Ledger), emptied(r.state)
	addNodesAfter(r.state, made.Nodes)
	made.Warnings = distinct(r.state.Ledger.Warnings, r.state.Warnings, r.warnings(made))
}

// route is the steps to balance, in the order in which each was proved.
type route struct {
	state    *goal.State
	steps    []goal.Step
	moves    int
	timeIsUp func() bool
	// full and late say why the route ends early, if it does.
	full, late bool
	// unexamined counts the problems that the last round left for later cycles.
	unexamined int
	// unsolved is from the last look at each problem, and passedOver from the steps.
	unsolved, passedOver []move.Blocked
}

// find takes steps until no goal has one. After each round it starts again at the
// top, since a move may have made room for what ranks higher.
func (r *route) find() {
	for progress := true; progress && !r.full && !r.late; {
		r.unsolved, r.unexamined = nil, 0
		progress = slices.ContainsFunc(goal.Ranked, r.round)
	}
}

// fruitlessWork bounds the pairs of a workload and a node that a round weighs for problems that it
// cannot solve. Without it, a large and full cluster would take time by the square of its size.
const fruitlessWork = 500_000

// round gives each of a goal's problems one step, so that none uses up the room or the plan for itself.
func (r *route) round(g move.Goal) (progress bool) {
	moves := r.moves
	rest := r.attempt(r.state.Problems(g))
	if len(rest) > 0 {
		// The snapshot's time picks where to go on, so that over some cycles every problem has its turn.
		start := rand.New(rand.NewPCG(uint64(r.state.Ledger.Now.Unix()/60), 0)).IntN(len(rest))
		r.unexamined += len(r.attempt(slices.Concat(rest[start:], rest[:start])))
	}
	return r.moves > moves || r.full || r.late
}

// attempt returns the problems that it did not get to for all the fruitless work on those before.
func (r *route) attempt(problems []goal.Problem) (rest []goal.Problem) {
	fruitless := 0
	for i, mend := range problems {
		if r.late = r.timeIsUp(); r.late {
			return nil
		}
		if fruitless > fruitlessWork {
			return problems[i:]
		}
		before := r.state.Weighed()
		outcome := mend()
		moves := len(slices.Concat(outcome.Steps...))
		if moves == 0 {
			r.unsolved, fruitless = append(r.unsolved, outcome.Blocked...), fruitless+r.state.Weighed()-before
			continue
		}
		if r.full = r.moves+moves > r.state.Policy.Limits.PlanSize; r.full {
			return nil
		}
		r.take(outcome.Steps)
		r.passedOver = append(r.passedOver, outcome.Blocked...)
	}
	return nil
}

func (r *route) take(steps []goal.Step) {
	for _, step := range steps {
		r.state.Take(step)
		r.steps, r.moves = append(r.steps, step), r.moves+len(step)
	}
}

// blocked names each workload that stays once for each goal that wanted it moved.
func (r *route) blocked(moves []move.Move) []move.Blocked {
	type subject struct {
		namespace, name, node string
		goal                  move.Goal
	}
	named := map[subject]bool{}
	for _, m := range moves {
		named[subject{m.Namespace, m.Name, m.From, ""}] = true
	}
	blocked := []move.Blocked{}
	for _, b := range slices.Concat(r.unsolved, r.passedOver) {
		if key := (subject{b.Namespace, b.Name, b.Node, b.Goal}); !named[key] && !named[subject{b.Namespace, b.Name, b.Node, ""}] {
			named[key] = true
			blocked = append(blocked, b)
		}
	}
	return blocked
}

func (r *route) warnings(made *Plan) (warnings []string) {
	limits := r.state.Policy.Limits
	if r.full {
		warnings = append(warnings, fmt.Sprintf("the plan stops at its limit of %d moves; later cycles plan the rest", limits.PlanSize))
	}
	if r.late {
		warnings = append(warnings, fmt.Sprintf("planning stopped at its time budget of %s; the moves so far hold, and later cycles plan the rest", limits.PlanningTime))
	}
	if r.unexamined > 0 {
		warnings = append(warnings, fmt.Sprintf("so many problems have no solution that %d more were not looked at; later cycles take them in turn", r.unexamined))
	}
	if len(made.Moves) > 0 && len(made.FirstWave()) == 0 {
		why := "the moves under way take up the limits or the room"
		if r.steps[0][0].Waits {
			why = r.steps[0][0].Workload.String() + " has to wait for its budget, its siblings or its turn"
		}
		room := newAllowance(r.state)
		if room.yield(); room.evacuating {
			why = "an evacuation waits for one of KubeVirt's slots"
		}
		warnings = append(warnings, "no move can start yet: "+why)
	}
	return warnings
}

func distinct(lists ...[]string) []string {
	kept, seen := []string{}, map[string]bool{}
	for _, s := range slices.Concat(lists...) {
		if !seen[s] {
			kept, seen[s] = append(kept, s), true
		}
	}
	return kept
}
