package load

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// These bound the search, which runs for every node that no single move can help.
const swapVictims, swapHosts = 4, 8

// swap exchanges a busy VM for a quieter one, where every single move is too large or too small.
// The busy one goes first and has to fit by itself, so a swap that stops halfway overloads no host.
func (r *relief) swap() (search.Step, bool) {
	// A swap never spoils spread, so it has been tried before that is allowed. Its second move would wait for a maintenance to end.
	if r.search.SpoilsSpread || r.sim.Eligibility.Maintenance().Refused() || !maySwap(r.sim) {
		return search.Step{}, false
	}
	victims := slices.DeleteFunc(slices.Clone(r.workloads), func(w *cluster.Workload) bool { return !r.swappable(w) || r.search.PreFilter(w).Refused() })
	if len(victims) == 0 {
		return search.Step{}, false
	}
	r.sim.Work += len(r.sim.Ledger.Nodes)
	var found []exchange
	slices.SortStableFunc(victims, func(a, b *cluster.Workload) int { return search.FalseFirst(sensitive(a), sensitive(b)) })
	victims = victims[:min(len(victims), swapVictims)]
	probes := make([]*fit.Probe, len(victims))
	for i, out := range victims {
		probes[i] = r.sim.Fit.Probe(out)
	}
	for _, host := range r.coolestHosts() {
		for i, out := range victims {
			if !probes[i].Fits(host, move.Ordinary).Refused() {
				found = append(found, r.exchanges(out, host)...)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b exchange) int {
		return cmp.Or(search.FalseFirst(a.upsets(), b.upsets()), cmp.Compare(b.net, a.net))
	})
	for _, e := range found {
		// Eligibility costs more than a gain, so it is asked only of a winner.
		if !r.swappable(e.In) || r.breaksRule(e.Exchange) {
			continue
		}
		back := r.search.Move(r.sim, e.In, r.node, "it changes places with the busier "+e.Out.String())
		back.Role = move.SwapsBack
		step := search.NewStep(r.search.Move(r.sim, e.Out, back.From, r.search.Problem(e.Out)), back)
		if r.sim.FitsInTurn(step, &r.search.Purpose) {
			return step, true
		}
	}
	return search.Step{}, false
}

// breaksRule reports whether a swap's first move breaks a rule that the second does not restore, whatever else that mends.
func (r *relief) breaksRule(e utilization.Exchange) bool {
	replicas := e.Out.OwnerGroup != nil && e.Out.OwnerGroup == e.In.OwnerGroup
	return !replicas && r.sim.Penalty.Change(e.Out)(r.sim.Ledger.AssumedNode(e.In)).WorsensAbove(penalty.Spread)
}

// worthFinishing reports whether a swap's second move is due even if it leaves its destination hot. It is, if
// stopping halfway would leave the other node hotter or full, or leave a placement that Spread would undo.
func worthFinishing(s *search.Simulation, w *cluster.Workload, to *cluster.Node) bool {
	u, back := s.Utilization, utilization.Exchange{Out: w}
	eases := utilization.Full(u.Demand(w.Node, utilization.Exchange{})).Any() && !utilization.Full(u.Demand(to, back)).Any()
	return eases || u.Gain(w.Node, to, back) > utilization.Rounding || s.Penalty.Change(w)(to).Compare(penalty.Penalty{}) < 0
}

// maySwap is false while the second migration could not follow the first.
func maySwap(s *search.Simulation) bool {
	return min(s.Policy.Limits.PlanSize, s.Eligibility.MigrationsLeft()) >= 2 && !s.Eligibility.Pause.HalfOpen
}

func (r *relief) swappable(w *cluster.Workload) bool {
	return w.Requirements.Pinned && !r.sim.Utilization.Estimated(w) && r.eligible(w)
}

// coolestHosts returns the first few of the group that are not hot, and have a VM to give.
func (r *relief) coolestHosts() (coolest []*cluster.Node) {
	u := r.sim.Utilization
	hosts := slices.DeleteFunc(slices.Clone(u.Group(r.node).Measured), func(n *cluster.Node) bool { return u.Heats(n, utilization.Exchange{}) })
	slices.SortStableFunc(hosts, func(a, b *cluster.Node) int { return search.LowerFirst(u.Fullness(a), u.Fullness(b)) })
	for _, host := range hosts {
		if len(coolest) < swapHosts && slices.ContainsFunc(r.sim.Ledger.On(host).Assumed(), r.swappable) {
			coolest = append(coolest, host)
		}
	}
	return coolest
}

// exchange is a possible swap, and its gain less its cost.
type exchange struct {
	utilization.Exchange
	net float64
}

func sensitive(w *cluster.Workload) bool { return w.VM != nil && w.VM.LatencySensitive() }

func (e exchange) upsets() bool { return sensitive(e.Out) || sensitive(e.In) }

func (r *relief) exchanges(out *cluster.Workload, host *cluster.Node) (found []exchange) {
	for _, in := range r.sim.Ledger.On(host).Assumed() {
		both := utilization.Exchange{Out: out, In: in}
		// The second migration has to earn the price too.
		cost := r.sim.Cost.Of(out) + r.sim.Cost.Of(in) + r.price
		if in.Requirements.Pinned && r.most[out] >= r.price+cost-utilization.Rounding && !r.worthwhile(host, both, cost).Refused() {
			found = append(found, exchange{both, r.gain(host, both) - cost})
		}
	}
	return found
}

// admitSwap takes two moves that exchange VMs, if that still heats neither node.
func (g balancer) admitSwap(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	there, back, u, purpose := step.Moves[0], step.Moves[1], s.Utilization, goal.Purpose(g)
	if there.From != back.To || there.To != back.From || !maySwap(s) {
		return step, search.NoBetterNode
	}
	for _, m := range step.Moves {
		if !m.Workload.Requirements.Pinned || u.Unsure(m.From, m.To).Refused() || s.Eligibility.Check(m.Workload, &purpose.Request).Refused() {
			return step, search.NoBetterNode
		}
	}
	both := utilization.Exchange{Out: there.Workload, In: back.Workload}
	// The two loads may have changed places since, so that the swap would now heat the node that it was to cool.
	reversed := u.Heats(there.From, both.Reversed()) && u.Gain(there.From, there.To, both) <= utilization.Rounding
	if c, found := g.contentionOn(s, there.From); found && c.gain(there.To, both) > utilization.Rounding {
		reversed = false // a swap for memory need not cool its node
	}
	if reversed || u.Heats(there.To, both) || !s.FitsInTurn(step, &purpose) {
		return step, search.NoBetterNode
	}
	there.Traits, back.Traits, back.Role = purpose.Traits, purpose.Traits, move.SwapsBack
	return search.Step{ID: step.ID, Moves: []search.Move{there, back}}, move.Refusal{}
}
