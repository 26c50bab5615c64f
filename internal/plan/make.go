package plan

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Make plans the route from a snapshot to the policy's goals.
func Make(snapshot *cluster.Snapshot, p policy.Policy) *Plan {
	state := goal.NewState(snapshot, p)
	made := begin(state)
	r := route{state: state}
	r.find()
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
	state *goal.State
	steps []goal.Step
	moves int
	full  bool
	// unsolved is from the last look at each problem, and passedOver from the steps.
	unsolved, passedOver []move.Blocked
}

// find takes steps until no goal has one. After each round it starts again at the
// top, since a move may have made room for what ranks higher.
func (r *route) find() {
	for progress := true; progress && !r.full; {
		r.unsolved = nil
		progress = slices.ContainsFunc(goal.Ranked, r.round)
	}
}

// round gives each of a goal's problems one step, so that none uses up the room or the plan for itself.
func (r *route) round(g move.Goal) (progress bool) {
	for _, mend := range r.state.Problems(g) {
		outcome := mend()
		moves := len(slices.Concat(outcome.Steps...))
		if moves == 0 {
			r.unsolved = append(r.unsolved, outcome.Blocked...)
			continue
		}
		if r.full = r.moves+moves > r.state.Policy.Limits.PlanSize; r.full {
			return true
		}
		r.take(outcome.Steps)
		r.passedOver = append(r.passedOver, outcome.Blocked...)
		progress = true
	}
	return progress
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
