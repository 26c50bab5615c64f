package plan

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// cutter replays the route. The route was proved one finished move after
// another, whereas the moves of a wave hold room at both ends at once.
type cutter struct {
	state  *goal.State
	ledger *ledger.Ledger
	fit    *fit.Checker
}

// cutWaves returns the steps' moves, each in the earliest wave that can take it.
func cutWaves(state *goal.State, steps []goal.Step) []move.Move {
	moves := []move.Move{}
	if len(steps) == 0 {
		return moves
	}
	replay := state.Ledger.Rewound()
	c := cutter{state, replay, state.Fit.On(replay)}
	for wave := 1; len(steps) > 0; wave++ {
		room := newAllowance(state)
		if wave == 1 {
			room.yield()
		}
		var deferred []goal.Step
		var launched []goal.Shift
		for i, step := range steps {
			// A later wave is only a forecast, and its first step was proved in the route.
			if wave > 1 && i == 0 {
				room.take(step)
				c.launch(step)
			} else if slices.ContainsFunc(deferred, func(earlier goal.Step) bool { return depends(step, earlier) }) || !c.admit(step, room) {
				deferred = append(deferred, step)
				continue
			}
			launched = append(launched, step...)
		}
		replay.Finish()
		moves = append(moves, c.movesOf(launched, wave)...)
		steps = deferred
	}
	return moves
}

// movesOf returns the moves of a wave that has just landed.
func (c cutter) movesOf(shifts []goal.Shift, wave int) []move.Move {
	moves := make([]move.Move, len(shifts))
	for i, shift := range shifts {
		moves[i] = moveOf(c.ledger, shift, wave)
		moves[i].DrainTaint = c.ledger.KubeVirt.DrainTaint
	}
	if wave == 1 && len(shifts) > 0 {
		before := c.ledger.Rewound()
		for i, shift := range shifts {
			moves[i].Prediction = predict(shift, before, c.ledger)
		}
	}
	return moves
}

func (c cutter) launch(step goal.Step) {
	for _, shift := range step {
		if shift.Relocates() {
			c.ledger.Start(shift.Workload, shift.To)
		}
	}
}

func (c cutter) admit(step goal.Step, room *allowance) bool {
	admitted := room.holds(step) && c.ledger.Attempt(func() bool {
		for _, shift := range step {
			if !c.arrives(shift) {
				return false
			}
			c.launch(goal.Step{shift})
		}
		return true
	})
	if admitted {
		room.take(step)
	}
	return admitted
}

func (c cutter) arrives(shift goal.Shift) bool {
	if shift.Workload.Finished || shift.Workload.Ownership != cluster.Replaceable {
		return true // it needs no room
	}
	probe := c.fit.Probe(shift.Workload)
	if probe.Fits(shift.To, shift.Goal).Refused() {
		return false
	}
	if shift.Workload.Requirements.Pinned {
		return true
	}
	landings := probe.Landings(c.state.Taints)
	return len(landings) > 0 && landings[0] == shift.To && (shift.Goal == move.Lifecycle || !slices.Contains(landings, shift.From))
}

// depends reports whether a step's worth may rest on an earlier one, so that it must not overtake it.
func depends(step, earlier goal.Step) bool {
	for _, a := range step {
		for _, b := range earlier {
			if a.To == b.From || a.From == b.To || slices.ContainsFunc(a.Workload.Terms, func(tie cluster.TermRef) bool {
				other := b.Workload.RefTo(tie.Term)
				return other.Declares || other.Member
			}) {
				return true
			}
		}
	}
	return false
}

func moveOf(l *ledger.Ledger, shift goal.Shift, wave int) move.Move {
	w := shift.Workload
	m := move.Move{
		Action: w.Action(), Namespace: w.Namespace.Name, Name: w.Name, UID: w.UID, Owner: w.Owner(),
		From: shift.From.Name, Goal: shift.Goal, Wave: wave, Reason: shift.Reason,
		Unpinned: w.VM != nil && !w.Requirements.Pinned, MemoryBytes: int64(goal.Memory(l, w)),
	}
	if w.VM != nil {
		m.BandwidthLimit = w.VM.Transfer.Bandwidth
	}
	if shift.To != nil {
		m.To = shift.To.Name
	}
	return m
}
