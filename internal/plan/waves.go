package plan

import (
	"slices"
	"sync"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// wave is a set of moves that are under way together. Steps are proved one
// finished move after another, whereas these hold room at both ends at once.
type wave struct {
	sim     *search.Simulation
	ledger  *ledger.Ledger
	fit     *fit.Checker
	limiter *limiter
}

// admits says whether the move can start beside those that have. The search has asked all but that, unless a filter is given.
func (v wave) admits(m search.Move, filters ...func(*cluster.Node) move.Refusal) move.Refusal {
	w := m.Workload
	if refusal := v.limiter.allows(m); refusal.Refused() || m.To == nil || w.Ownership != cluster.Replaceable {
		return refusal // what nothing replaces elsewhere needs no room
	}
	probe := v.fit.Probe(w)
	fits := func(n *cluster.Node) move.Refusal {
		for _, filter := range filters {
			if refusal := filter(n); refusal.Refused() {
				return refusal
			}
		}
		if refusal := probe.Fits(n, m.Traits.Urgency); refusal.Refused() {
			return refusal
		}
		return v.sim.KeepsFailover(v.ledger, w, n, m.Traits)
	}
	if w.Requirements.Pinned {
		return fits(m.To)
	}
	landing, refusal := v.sim.Landing(probe, m.Traits, fits)
	if !refusal.Refused() && landing != m.To {
		return move.Refuse(move.LandingUnknown, "the scheduler is now expected to choose %s", landing.Name)
	}
	return refusal
}

func (v wave) start(m search.Move) {
	v.limiter.count(m)
	if m.Relocates() {
		v.ledger.Start(m.Workload, m.To)
	}
}

// pendingStep is a step of which some moves have no wave yet.
type pendingStep struct {
	// index is its place among the plan's steps.
	index int
	moves []search.Move
	mode  move.Mode
}

// buildWaves puts each move in the earliest wave that can take it. The second move of a step is in a later wave than the first.
// Unless the first wave starts now, it is a forecast like the others.
func buildWaves(s *search.Simulation, proved []search.Step, startsNow bool) (steps []move.Step, moves []move.Move) {
	if len(proved) == 0 {
		return nil, []move.Move{}
	}
	pending := make([]pendingStep, len(proved))
	for i, step := range proved {
		steps, pending[i] = append(steps, stepOf(s, step)), pendingStep{i, step.Moves, step.Mode}
	}
	replay := s.Ledger.Rewound()
	for number := 1; len(pending) > 0; number++ {
		// Moves that wait for a person share no wave with those that do not.
		alike := leading(pending, func(step pendingStep) bool { return step.mode == pending[0].mode })
		started, left := wave{s, replay, s.Fit.On(replay), newLimiter(s, startsNow && number == 1)}.fill(alike)
		pending = append(left, pending[len(alike):]...)
		replay.Finish()
		before := sync.OnceValue(replay.Rewound)
		for _, step := range started {
			all := steps[step.index].Moves
			m := &all[len(all)-len(step.moves)]
			if m.Wave = number; startsNow && number == 1 {
				m.Prediction = predict(step.moves[0], before(), replay)
			}
			moves = append(moves, *m)
		}
	}
	return steps, moves
}

// fill starts the next move of each step that the wave can take, and returns those steps and what is left for later waves.
func (v wave) fill(pending []pendingStep) (started, left []pendingStep) {
	for i, step := range pending {
		// A later wave is only a forecast, and its first move was proved with all before it done.
		if proved := i == 0 && !v.limiter.startsNow; !proved && (slices.ContainsFunc(left, step.dependsOn) || v.admits(step.moves[0]).Refused()) {
			left = append(left, step)
			continue
		}
		v.start(step.moves[0])
		if started = append(started, step); len(step.moves) > 1 {
			left = append(left, pendingStep{step.index, step.moves[1:], step.mode})
		}
	}
	return started, left
}

// dependsOn reports whether a step's worth may rest on an earlier one, so that it must not overtake it.
func (s pendingStep) dependsOn(earlier pendingStep) bool {
	for _, a := range s.moves {
		for _, b := range earlier.moves {
			if a.To == b.From || a.From == b.To || follows(a, b) {
				return true
			}
		}
	}
	return false
}

// follows reports whether a move has to keep its place after an earlier one, for another cause than room.
func follows(m, earlier search.Move) bool {
	switch {
	case m.Traits.WaitsForHost:
		return m.From == earlier.From && !earlier.Traits.WaitsForHost
	case m.Traits.Ordered && m.Workload.Requirements.Pinned && earlier.Workload.Requirements.Pinned:
		// Both go where they were to go in any order, unless one needs the other there.
		return shareTermThat(m.Workload, earlier.Workload, func(t *cluster.Term) bool { return t.Required && t.Kind != cluster.AntiAffinity })
	}
	return shareTerm(m.Workload, earlier.Workload)
}

func shareTerm(a, b *cluster.Workload) bool {
	return shareTermThat(a, b, func(*cluster.Term) bool { return true })
}

func shareTermThat(a, b *cluster.Workload, counts func(*cluster.Term) bool) bool {
	return slices.ContainsFunc(a.Terms, func(ref cluster.TermRef) bool {
		other := b.RefTo(ref.Term)
		return (other.Declares || other.Member) && counts(ref.Term)
	})
}

// stepOf names the workloads and nodes of a step.
func stepOf(s *search.Simulation, step search.Step) move.Step {
	moves := make([]move.Move, len(step.Moves))
	for i, m := range step.Moves {
		w := m.Workload
		moves[i] = move.Move{
			Action: w.Action(), Namespace: w.Namespace.Name, Name: w.Name, UID: w.UID, Owner: w.Owner(),
			From: m.From.Name, Goal: m.Goal, Traits: m.Traits, Role: m.Role, Room: m.Room, Reason: m.Reason, WaitsFor: m.WaitsFor,
			Unpinned: w.VM != nil && !w.Requirements.Pinned, MemoryBytes: int64(s.Cost.Memory(w)), DrainTaint: s.Ledger.KubeVirt.DrainTaint,
		}
		if w.VM != nil {
			moves[i].BandwidthLimit = w.VM.Transfer.Bandwidth
		}
		if mode, rule := s.Policy.ModeOf(w.Namespace.Name, w.Labels()); step.Mode != "" {
			if moves[i].Mode = step.Mode; modes[mode] == step.Mode {
				moves[i].Rule = rule
			}
		}
		if m.To != nil {
			moves[i].To = m.To.Name
		}
	}
	return move.NewStep(step.ID, moves...)
}
