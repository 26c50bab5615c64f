package plan

import (
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

const (
	// aftermath is how long after a move's end its old pod may still take room, or its owner still be short of a replica.
	aftermath = time.Minute
	// stepLifetime is how long after a step's first move its second is still made.
	stepLifetime = 30 * time.Minute
)

// resolve finds a move's workload and nodes, and refuses if they are not what they were.
func resolve(s *cluster.Snapshot, m move.Move) (search.Move, move.Refusal) {
	w, to, refusal := s.Find(m.Action, m.Namespace, m.Name), s.Node(m.To), move.Refusal{}
	switch {
	case w == nil || w.Terminating:
		return search.Move{}, move.Refuse(move.NotRunning, "it is gone, or is being deleted")
	case m.UID != "" && w.UID != m.UID:
		refusal = move.Refuse(move.NotRunning, "another of the same name has taken its place")
	case w.Node.Name != m.From:
		refusal = move.Refuse(move.NotRunning, "it is no longer on %s, but on %s", m.From, w.Node.Name)
	case w.Finished && !m.Traits.InPlace:
		refusal = move.Refuse(move.NotRunning, "it has run to its end")
	case to == nil && !m.Traits.InPlace && !m.Traits.WaitsForHost:
		refusal = move.Refuse(move.NodeUnavailable, "there is no node %s", m.To)
	case w.VM != nil && !w.Requirements.Pinned && !m.Unpinned:
		refusal = move.Refuse(move.NotPinnable, "its migration can no longer be pinned to %s", m.To)
	}
	return search.Move{Workload: w, From: w.Node, To: to, Goal: m.Goal, Traits: m.Traits, Role: m.Role, Room: m.Room, Reason: m.Reason}, refusal
}

// rechecker says whether steps of an earlier plan still hold. It takes nothing on their word: a move has its goal's traits only if the goal admits it.
type rechecker struct {
	sim   *search.Simulation
	goals goals
}

func newRechecker(s *search.Simulation, all goals) rechecker { return rechecker{s, all} }

// resume takes the second move of each step that has begun, before another move can take its room.
func (r rechecker) resume(take func(search.Step)) {
	for _, record := range r.sim.Ledger.History {
		if !r.isOpen(record) || r.sim.MovesLeft() < 1 {
			continue
		}
		if step, refusal := r.one(*record.Then, false); !refusal.Refused() {
			take(step)
		}
	}
}

func (r rechecker) isOpen(record move.Record) bool {
	return record.Then != nil && (record.UnderWay() || (record.Result == move.Succeeded && r.sim.Ledger.Now.Sub(record.Ended) < stepLifetime))
}

// firstOf returns the record of the move that began the step of which this is the second.
func (r rechecker) firstOf(m move.Move) (move.Record, bool) {
	for _, record := range slices.Backward(r.sim.Ledger.History) {
		if r.isOpen(record) && keyOf(*record.Then) == keyOf(m) && record.Then.To == m.To && record.Then.Goal == m.Goal {
			return record, true
		}
	}
	return move.Record{}, false
}

func (r rechecker) resolve(m move.Move) (search.Move, goal.Goal, move.Refusal) {
	g := r.goals.named(m.Goal)
	if g != nil {
		m.Traits = g.Traits()
	}
	resolved, refusal := resolve(r.sim.Ledger.Snapshot, m)
	if !refusal.Refused() && !isOn(g) {
		refusal = move.Refuse(move.OutOfScope, "the policy has no %s goal; give the --config with which the plan was made", m.Goal)
	}
	return resolved, g, refusal
}

// one rechecks a single move. One that a person has approved need not serve its goal, if it does no harm.
func (r rechecker) one(named move.Move, approved bool) (search.Step, move.Refusal) {
	m, g, refusal := r.resolve(named)
	if refusal.Refused() {
		return search.Step{}, refusal
	}
	first, begun := r.firstOf(named)
	if begun {
		m.Role, named.Step = first.Then.Role, first.Step
	} else if m.Role == move.SwapsBack {
		return search.Step{}, move.Refuse(move.StepBroken, "the VM with which it was to change places has not moved")
	}
	step, refusal := g.Admit(r.sim, search.Step{ID: named.Step, Moves: []search.Move{m}})
	if refusal.Reason == move.NoBetterNode && approved {
		step.Moves[0], refusal = r.unearned(m, g)
	}
	if r.passes(refusal, named) {
		step.Moves[0].To, step.Moves[0].Waits, refusal = m.To, true, move.Refusal{}
	}
	step.Moves[0].Waits = step.Moves[0].Waits || (begun && first.UnderWay())
	return step, refusal
}

// unearned rechecks a move that does nothing for the goal that it names. Since any goal could have been named, it has to pass what each would ask.
func (r rechecker) unearned(m search.Move, g goal.Goal) (search.Move, move.Refusal) {
	for _, other := range r.goals.on() {
		request := eligibility.Request{Scopes: other.Scopes()}
		if refusal := r.sim.Eligibility.CheckLasting(m.Workload, &request); refusal.Reason == move.Protected && !other.Traits().InPlace {
			return m, refusal
		}
	}
	purpose := goal.Purpose(g)
	purpose.Urgency, purpose.EmptiesNodes, m.Room = move.Ordinary, false, move.Room{}
	if _, blind := r.sim.Utilization.Lacks(); r.sim.Policy.Goals.Load != nil && !blind {
		purpose.Helps = r.sim.Utilization.StaysCool
	}
	return purpose.Admit(r.sim, m)
}

// pair rechecks a step of two moves as a whole.
func (r rechecker) pair(named move.Step) (step search.Step, holds bool) {
	first, g, firstRefusal := r.resolve(named.Moves[0])
	second, _, secondRefusal := r.resolve(named.Moves[1])
	if firstRefusal.Refused() || secondRefusal.Refused() || first.Goal != second.Goal ||
		r.sim.Eligibility.OverDailyBudget(first.Workload, second.Workload).Refused() {
		return step, false
	}
	step = search.Step{ID: named.ID, Moves: []search.Move{first, second}}
	if first.Role != move.MakesRoom {
		admitted, refusal := g.Admit(r.sim, step)
		return admitted, !refusal.Refused()
	}
	if step.Moves[0], firstRefusal = r.sim.Aside(g.Scopes()).Admit(r.sim, first); firstRefusal.Refused() || first.From != second.To {
		return step, false
	}
	r.sim.Ledger.Attempt(func() bool {
		r.sim.Ledger.Move(first.Workload, step.Moves[0].To)
		second.Role = ""
		served, refusal := g.Admit(r.sim, search.NewStep(second))
		step.Moves[1], holds = served.Moves[0], !refusal.Refused()
		return false
	})
	return step, holds
}

// passes reports whether a refusal is only the aftermath of an earlier move, and so worth waiting out.
func (r rechecker) passes(refusal move.Refusal, m move.Move) bool {
	disrupted := refusal.Reason == move.OwnerDisrupted || refusal.Reason == move.BudgetSpent
	return refusal.Reason == move.Settling || slices.ContainsFunc(r.sim.Ledger.History, func(record move.Record) bool {
		recent := record.UnderWay() || (record.Result == move.Succeeded && r.sim.Ledger.Now.Sub(record.Ended) < aftermath)
		return recent && ((disrupted && record.Action == move.Evict && record.Namespace == m.Namespace) || (search.LacksRoom(refusal.Reason) && record.From == m.To))
	})
}
