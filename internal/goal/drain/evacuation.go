package drain

import (
	"cmp"
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// evacuation places all that runs on the drained nodes.
type evacuation struct {
	sim     *search.Simulation
	purpose search.Purpose
}

// plan returns the steps that take all that can leave off the nodes, and names the rest.
func (e evacuation) plan() (result search.Result) {
	var queue, hostOnlyPods []*cluster.Workload
	var ineligible []search.Refused
	for _, w := range e.occupants() {
		if e.isHostOnly(w) {
			hostOnlyPods = append(hostOnlyPods, w)
		} else if refusal := e.unsafeEvacuation(w); refusal.Refused() {
			ineligible = append(ineligible, search.Refused{Workload: w, Why: refusal})
		} else if refusal, waits := e.mayLeave(w); refusal.Refused() && !waits {
			ineligible = append(ineligible, search.Refused{Workload: w, Why: refusal})
		} else {
			queue = append(queue, w)
		}
	}
	e.sim.SortHardestFirst(queue)
	moves, unplaced := e.pack(queue)
	for _, m := range moves {
		result.Steps = append(result.Steps, search.NewStep(e.move(m)))
	}
	result.Blocked = e.blocked(slices.Concat(ineligible, unplaced))
	last, stay := hostOnly{evacuation: e}.plan(hostOnlyPods, result)
	return search.Result{Steps: append(result.Steps, last...), Blocked: append(result.Blocked, e.blocked(stay)...)}
}

func (e evacuation) occupants() (all []*cluster.Workload) {
	l := e.sim.Ledger
	for _, n := range l.Nodes {
		if e.sim.Fit.Emptying(n) == fit.Drained {
			all = append(all, l.On(n).Assumed()...)
		}
	}
	return slices.DeleteFunc(all, func(w *cluster.Workload) bool { return !l.MustLeave(w) })
}

// move completes one that has only a workload and its nodes.
func (e evacuation) move(m search.Move) search.Move {
	s, w := e.sim, m.Workload
	m.Goal, m.Traits, m.Reason = e.purpose.Goal, e.purpose.Traits, m.From.Name+" is being drained"
	if s.Fit.Emptying(m.From) != fit.Drained {
		m.Reason = "it makes room for a drain"
	}
	if w.Vital != "" {
		s.Warnf("the drain evicts %s, which is %s", w, w.Vital)
	}
	why, waits := e.mayLeave(w)
	m.Waits, m.WaitsFor = waits, why.Detail()
	if budgets := w.DrawsOn(); why.Reason == move.BudgetSpent && !budgets[0].Frees {
		s.Warnf("the drain will wait until the operator of %s lifts the PodDisruptionBudget %s, which it should do after the cordon", w, budgets[0].Name)
	}
	return m
}

func (e evacuation) blocked(refused []search.Refused) (all []move.Blocked) {
	for _, r := range refused {
		node := e.sim.Ledger.AssumedNode(r.Workload).Name
		blocked := r.Blocked(e.purpose.Goal, node+" is to be drained")
		blocked.Node = node
		all = append(all, blocked)
	}
	return all
}

// pack places what it can. Those that can leave go where they would if the others were not there.
func (e evacuation) pack(queue []*cluster.Workload) (moves []search.Move, unplaced []search.Refused) {
	moves, ok, gaveUp := e.packAll(queue)
	if ok {
		return moves, nil
	}
	moves, unplaced = e.packer(e.sim.FullestFirst).Some(queue, 1, packingBudget/len(queue), e.whyNot)
	if gaveUp && len(unplaced) > 0 {
		e.sim.Warnf("the search for a way to place all that the drain moves was cut short, so there may be one")
	}
	rest := slices.DeleteFunc(slices.Clone(queue), func(w *cluster.Workload) bool {
		return slices.ContainsFunc(unplaced, func(r search.Refused) bool { return r.Workload == w })
	})
	if balanced, ok := e.packer(e.coolestFirst).All(rest, 0, 0); ok {
		moves = balanced
	}
	return moves, unplaced
}

// packAll tries for a balanced result, then for any, then with ever more extra moves.
func (e evacuation) packAll(queue []*cluster.Workload) (moves []search.Move, ok, gaveUp bool) {
	moves, ok = e.packer(e.coolestFirst).All(queue, 0, 0)
	packer := e.packer(e.sim.FullestFirst)
	for extra := 0; !ok && extra <= mostExtraMoves; extra++ {
		moves, ok = packer.All(queue, extra, packingBudget)
	}
	// No search would help a workload that no node is open to.
	return moves, ok, packer.GaveUp && !slices.ContainsFunc(queue, func(w *cluster.Workload) bool { return e.sim.Fit.OnlyHere(w).Refused() })
}

func (e evacuation) packer(order func(a, b *cluster.Node) int) *search.Packer {
	return &search.Packer{Sim: e.sim, Victims: e.victims, Destinations: func(w *cluster.Workload) iter.Seq[*cluster.Node] {
		return e.sim.Candidate(w, &e.purpose).Destinations(order)
	}}
}

func (e evacuation) whyNot(w *cluster.Workload) move.Refusal {
	why := e.sim.Candidate(w, &e.purpose).WhyNot()
	if only := e.sim.Fit.OnlyHere(w); only.Reason == why.Reason {
		return only
	}
	return why
}

func (e evacuation) coolestFirst(a, b *cluster.Node) int {
	l := e.sim.Ledger
	use := func(n *cluster.Node) float64 {
		share := l.On(n).Use(usage.Short).Over(n.Capacity)
		return max(share.CPU, share.Memory, l.On(n).SharedPoolUse(nil))
	}
	return cmp.Or(search.FalseFirst(l.LoadOn(b).Known(), l.LoadOn(a).Known()), search.LowerFirst(use(a), use(b)))
}

// unsafeEvacuation refuses a VM that the cordon itself would put at risk, since KubeVirt's own migration would race the pinned one.
func (e evacuation) unsafeEvacuation(w *cluster.Workload) move.Refusal {
	if w.VM == nil || !w.VM.EvacuatedOnCordon || e.sim.Ledger.AssumedNode(w).Cordoned {
		return move.Refusal{}
	}
	if risk := e.sim.Fit.Probe(w).UnlikeLanding(); risk.Refused() {
		return move.Refuse(move.UnsafeEvacuation, "KubeVirt's nodeDrainTaintKey makes a cordon evacuate it to any host, but %s", risk.Detail())
	}
	return move.Refusal{}
}

// mayLeave says why the workload cannot leave now, and whether that will pass.
func (e evacuation) mayLeave(w *cluster.Workload) (why move.Refusal, waits bool) {
	return e.sim.Eligibility.Await(w, &e.purpose.Request, func(reason move.Reason) bool {
		switch budgets := w.DrawsOn(); {
		case w.Busy.Refused() && reason == w.Busy.Reason:
			// Of all that keeps a VM busy, only a migration that is under way is sure to end.
			return w.VM == nil || (reason == move.Busy && slices.ContainsFunc(e.sim.Ledger.KubeVirt.InFlight, func(m cluster.Migration) bool { return m.VM == w }))
		case reason == move.BudgetSpent:
			return len(budgets) == 1 && (budgets[0].Frees || budgets[0].Lifts(w))
		default:
			return reason == move.OwnerDisrupted
		}
	})
}

// victims returns the VMs on the nodes that refuse the workload only for what runs there, the smallest first.
func (e evacuation) victims(w *cluster.Workload) (victims []*cluster.Workload) {
	s := e.sim
	probe := s.Fit.Probe(w)
	for _, n := range s.OpenNodes(s.Fit.Needs(w)) {
		if n == s.Ledger.AssumedNode(w) || (!probe.Fits(n, move.Urgent).Refused() && len(s.Ledger.Nodes) > rearrangesUpTo) {
			continue
		}
		for _, other := range s.Ledger.On(n).Assumed() {
			if other.Requirements.Pinned && !s.Eligibility.Check(other, &e.purpose.Request).Refused() {
				victims = append(victims, other)
			}
		}
	}
	slices.SortStableFunc(victims, func(a, b *cluster.Workload) int { return cluster.LargestFirst(b, a) })
	return victims
}
