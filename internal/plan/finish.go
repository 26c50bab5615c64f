package plan

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/placement"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// begin returns a plan that describes the cluster before any move.
func (b *builder) begin() *Plan {
	s := b.sim
	worstOff, demand := losses(s)
	return &Plan{
		APIVersion: APIVersion, Kind: Kind, Created: s.Ledger.Now, Nodes: nodesBefore(s), Taints: []TaintChange{}, WorstOff: worstOff,
		Vitals: Vitals{Violations: placement.Violations(s), LoadSampled: s.Ledger.Sampled, VMDemand: demand, Paused: s.Eligibility.Pause.Why.Reason, Failover: FailoverOf(s)},
	}
}

// finish adds the steps, and the cluster as they leave it.
func (b *builder) finish(made *Plan) {
	made.Steps, made.Moves = buildWaves(b.sim, b.steps, true)
	b.describe(made)
}

// describe adds all that follows from the moves.
func (b *builder) describe(made *Plan) {
	s := b.sim
	made.Sizes = b.sizes()
	made.Blocked = b.blocked(made.Moves)
	made.Pools, made.Emptied = pools(s.Ledger), emptied(s)
	addNodesAfter(s, made.Nodes)
	made.Warnings = distinct(s.Policy.Warnings, s.Ledger.Warnings, s.Warnings, b.warnings(made))
	made.Vitals.OutOfTime = b.late
	made.basis = basisOf(s, b.goals)
}

func (b *builder) sizes() map[string]Size {
	sizes := map[string]Size{}
	for _, step := range b.steps {
		for _, m := range step.Moves {
			if w := m.Workload; w.VM != nil {
				sizes[w.Namespace.Name+"/"+w.Name] = Size{w.VM.VCPUs, int64(w.VM.Memory())}
			}
		}
	}
	return sizes
}

// blocked names each workload that stays once for each goal that wanted it moved.
func (b *builder) blocked(moves []move.Move) []move.Blocked {
	type subject struct {
		namespace, name, node string
		goal                  move.Goal
	}
	named := map[subject]bool{}
	for _, m := range moves {
		named[subject{m.Namespace, m.Name, m.From, ""}] = true
	}
	blocked := []move.Blocked{}
	for _, x := range slices.Concat(b.unsolved, b.passedOver) {
		if key := (subject{x.Namespace, x.Name, x.Node, x.Goal}); !named[key] && !named[subject{x.Namespace, x.Name, x.Node, ""}] {
			named[key] = true
			blocked = append(blocked, x)
		}
	}
	return blocked
}

func (b *builder) warnings(made *Plan) (warnings []string) {
	limits := b.sim.Policy.Limits
	if b.full {
		warnings = append(warnings, fmt.Sprintf("the plan stops at its limit of %d moves; later cycles plan the rest", limits.PlanSize))
	}
	if b.late {
		warnings = append(warnings, fmt.Sprintf("planning stopped at its time budget of %s; the moves so far hold, and later cycles plan the rest", limits.PlanningTime))
	}
	if b.unexamined > 0 {
		warnings = append(warnings, fmt.Sprintf("so many problems have no solution that %d more were not looked at; later cycles take them in turn", b.unexamined))
	}
	if len(made.Steps) > 0 && len(made.Automatic()) > 0 && len(made.FirstWave()) == 0 {
		warnings = append(warnings, "no move can start yet: "+b.whyNoneStarts())
	}
	return warnings
}

func (b *builder) whyNoneStarts() string {
	switch first := b.steps[0].Moves[0]; {
	case newLimiter(b.sim, true).evacuating:
		return evacuationWaits
	case first.WaitsFor != "":
		return first.Workload.String() + " has to wait: " + first.WaitsFor
	case first.Waits:
		return first.Workload.String() + " has to wait for its budget, its siblings or its turn"
	}
	return "the moves under way take up the limits or the room"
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
