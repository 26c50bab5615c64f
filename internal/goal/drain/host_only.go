package drain

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// hostOnly evicts the pods that can run nowhere else, to wait for their host.
// They go last, since they may serve the disks of all that runs there.
type hostOnly struct {
	evacuation
	// drawn counts what each budget is asked for. It does not get that back until the hosts return.
	drawn map[*cluster.Budget][]*cluster.Node
}

func (e evacuation) isHostOnly(w *cluster.Workload) bool {
	return w.HostService || (w.VM == nil && e.sim.Fit.OnlyHere(w).Refused())
}

// plan takes the pods after the other moves. A host that will not be empty anyway keeps them.
func (h hostOnly) plan(pods []*cluster.Workload, others search.Result) (steps []search.Step, stay []search.Refused) {
	h.purpose.WaitsForHost, h.drawn = true, map[*cluster.Budget][]*cluster.Node{}
	var going []*cluster.Workload
	for _, w := range pods {
		if why := h.refusal(w); why.Refused() {
			stay = append(stay, search.Refused{Workload: w, Why: why})
		} else {
			going = append(going, w)
		}
	}
	for _, w := range going {
		node := h.sim.Ledger.AssumedNode(w)
		if slices.ContainsFunc(others.Blocked, func(b move.Blocked) bool { return b.Node == node.Name }) ||
			slices.ContainsFunc(stay, func(r search.Refused) bool { return r.Workload.Node == node }) {
			stay = append(stay, search.Refused{Workload: w, Why: move.Refuse(move.Busy, "it leaves last, and %s cannot be emptied", node.Name)})
			continue
		}
		m := h.move(search.Move{Workload: w, From: node})
		m.Reason = "it runs only on " + node.Name + ", and waits for that host"
		m.Waits = m.Waits || h.hasOthers(node)
		steps = append(steps, search.NewStep(m))
	}
	return steps, stay
}

func (h hostOnly) hasOthers(n *cluster.Node) bool {
	account := h.sim.Ledger.On(n)
	return slices.ContainsFunc(slices.Concat(account.Assumed(), account.Reservations()), func(w *cluster.Workload) bool {
		return h.sim.Ledger.MustLeave(w) && !h.isHostOnly(w)
	})
}

func (h hostOnly) refusal(w *cluster.Workload) move.Refusal {
	if why, waits := h.mayLeave(w); why.Refused() && !waits {
		return why
	}
	budgets := w.DrawsOn()
	switch {
	case w.HostService:
		return move.Refusal{}
	case len(w.Budgets()) == 0 && !w.Released():
		why := h.sim.Fit.OnlyHere(w)
		return move.Refuse(why.Reason, "%s, and no PodDisruptionBudget says that it may be down", why.Detail())
	case len(budgets) == 0:
		return move.Refusal{}
	}
	return h.draw(budgets[0], w)
}

// draw asks a plain budget once for each pod, and an operator's once for each host, since the operator then lets the rest of that host go.
func (h hostOnly) draw(b *cluster.Budget, w *cluster.Workload) move.Refusal {
	if b.Lifts(w) && (b.Allowed == 0 || slices.Contains(h.drawn[b], w.Node)) {
		return move.Refusal{}
	}
	if len(h.drawn[b]) >= b.Allowed {
		return move.Refuse(move.BudgetSpent, "it would be down until %s is back, and the PodDisruptionBudget %s allows that for %d pods, not %d",
			w.Node.Name, b.Name, b.Allowed, len(h.drawn[b])+1)
	}
	h.drawn[b] = append(h.drawn[b], w.Node)
	return move.Refusal{}
}
