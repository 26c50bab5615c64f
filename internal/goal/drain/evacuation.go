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
	s := e.sim
	var queue []*cluster.Workload
	var ineligible []search.Refused
	for _, n := range s.Ledger.Nodes {
		if s.Fit.Emptying(n) != fit.Drained {
			continue
		}
		for _, w := range s.Ledger.On(n).Occupants() {
			if refusal, waits := e.mayLeave(w); refusal.Refused() && !waits {
				ineligible = append(ineligible, search.Refused{Workload: w, Why: refusal})
			} else {
				queue = append(queue, w)
			}
		}
	}
	s.SortHardestFirst(queue)
	moves, unplaced := e.pack(queue)
	for _, m := range moves {
		m.Goal, m.Traits, m.Reason = e.purpose.Goal, e.purpose.Traits, m.From.Name+" is being drained"
		if s.Fit.Emptying(m.From) != fit.Drained {
			m.Reason = "it makes room for a drain"
		}
		if m.Workload.Vital != "" {
			s.Warnf("the drain evicts %s, which is %s", m.Workload, m.Workload.Vital)
		}
		_, m.Waits = e.mayLeave(m.Workload)
		result.Steps = append(result.Steps, search.NewStep(m))
	}
	for _, r := range slices.Concat(ineligible, unplaced) {
		node := s.Ledger.AssumedNode(r.Workload).Name
		blocked := r.Blocked(e.purpose.Goal, node+" is to be drained")
		blocked.Node = node
		result.Blocked = append(result.Blocked, blocked)
	}
	return result
}

// pack tries for a balanced result, then for any, then with ever more extra moves. Failing that, it places what it can.
func (e evacuation) pack(queue []*cluster.Workload) (moves []search.Move, unplaced []search.Refused) {
	order := e.coolestFirst
	packer := search.Packer{Sim: e.sim, Victims: e.victims, Destinations: func(w *cluster.Workload) iter.Seq[*cluster.Node] {
		return e.sim.Candidate(w, &e.purpose).Destinations(order)
	}}
	if moves, ok := packer.All(queue, 0, 0); ok {
		return moves, nil
	}
	order = e.sim.FullestFirst
	for extra := range mostExtraMoves + 1 {
		if moves, ok := packer.All(queue, extra, packingBudget); ok {
			return moves, nil
		}
	}
	return packer.Some(queue, 1, packingBudget/len(queue), func(w *cluster.Workload) move.Refusal { return e.sim.Candidate(w, &e.purpose).WhyNot() })
}

func (e evacuation) coolestFirst(a, b *cluster.Node) int {
	l := e.sim.Ledger
	use := func(n *cluster.Node) float64 {
		share := l.On(n).Use(usage.Short).Over(n.Capacity)
		return max(share.CPU, share.Memory, l.On(n).SharedPoolUse(nil))
	}
	return cmp.Or(search.FalseFirst(l.LoadOn(b).Known(), l.LoadOn(a).Known()), search.LowerFirst(use(a), use(b)))
}

// mayLeave says why the workload cannot leave now, and whether that will pass.
func (e evacuation) mayLeave(w *cluster.Workload) (why move.Refusal, waits bool) {
	return e.sim.Eligibility.Await(w, &e.purpose.Request, func(reason move.Reason) bool {
		switch budgets := w.DrawsOn(); {
		case w.Busy.Refused() && reason == w.Busy.Reason:
			// Of all that keeps a VM busy, only a migration that is under way is sure to end.
			return w.VM == nil || (reason == move.Busy && slices.ContainsFunc(e.sim.Ledger.KubeVirt.InFlight, func(m cluster.Migration) bool { return m.VM == w }))
		case reason == move.BudgetSpent:
			return len(budgets) == 1 && budgets[0].Frees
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
	slices.SortStableFunc(victims, func(a, b *cluster.Workload) int { return search.LargestFirst(b, a) })
	return victims
}
