package plan

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// describePending says what the plan does for a VM that has no node, and what is against each node before any move.
func (x *explainer) describePending(e *Explanation, u *cluster.Unscheduled) {
	e.Subject, e.Pending = Subject{Kind: OfVM, Namespace: u.Namespace.Name, Name: u.Name}, true
	e.Moves = x.movesFor(u.Workload)
	e.History = slices.DeleteFunc(append([]move.Record{}, x.before.History...), func(r move.Record) bool { return !isFor(r.Room, u.Workload) })
	v := GoalFinding{Goal: move.Pending, Finding: Moves}
	if len(e.Moves) > 0 {
		v.Problem, e.Node = "it is Pending for lack of room", x.host(x.before.Node(e.Moves[0].Room.Node))
	}
	for _, b := range x.plan.Blocked {
		if b.Goal == move.Pending && b.Namespace == u.Namespace.Name && b.Name == u.Name {
			v.Finding, v.Problem, v.Blocked = Stays, b.Problem, []move.Blocked{b}
		}
	}
	if e.Goals = []GoalFinding{v}; u.Awaits.Refused() {
		return
	}
	start := fit.New(x.before, x.builder.sim.Policy).Start(u)
	e.Against = objections(x.before.Nodes, start.Fits)
}

func (x *explainer) movesFor(w *cluster.Workload) []move.Move {
	return slices.DeleteFunc(append([]move.Move{}, x.plan.Moves...), func(m move.Move) bool { return !isFor(m.Room, w) })
}

func isFor(room move.Room, w *cluster.Workload) bool {
	return room.Namespace == w.Namespace.Name && room.Name == w.Name
}
