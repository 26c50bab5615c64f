package goal

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// These bound the search, which runs for every node that no single move can cool.
const (
	swapVictims = 4
	swapHosts   = 8
)

type exchange struct {
	out, in *cluster.Workload
	net     float64
}

// swap trades a busy VM for a quieter one, where every single move is too large or too small.
// Both migrations start together, so each must fit while the other still holds its room.
func (r *relief) swap() Step {
	if r.atOnce(move.Migrate) < 2 || r.Pause.Probing {
		return nil
	}
	victims := slices.DeleteFunc(slices.Clone(r.residents), func(w *cluster.Workload) bool { return !r.swappable(w) || r.hopeless(w).Refused() })
	if len(victims) == 0 {
		return nil
	}
	r.weighed += len(r.Ledger.Nodes)
	hosts := slices.DeleteFunc(slices.Clone(r.group(r.node).nodes), func(n *cluster.Node) bool { return r.heats(n, trade{}) })
	slices.SortStableFunc(hosts, func(a, b *cluster.Node) int { return lowerFirst(r.gauge.crowding(a), r.gauge.crowding(b)) })
	var exchanges []exchange
	for _, host := range hosts[:min(len(hosts), swapHosts)] {
		for _, out := range victims[:min(len(victims), swapVictims)] {
			exchanges = append(exchanges, r.exchanges(out, host)...)
		}
	}
	slices.SortStableFunc(exchanges, func(a, b exchange) int { return cmp.Compare(b.net, a.net) })
	for _, e := range exchanges {
		step := Step{
			{Workload: e.out, From: r.node, To: e.in.Node, Goal: move.Load, Reason: r.problem(e.out)},
			{Workload: e.in, From: e.in.Node, To: r.node, Goal: move.Load, Reason: "it changes places with the busier " + e.out.String()},
		}
		if r.feasible(step) {
			return step
		}
	}
	return nil
}

func (r *relief) swappable(w *cluster.Workload) bool {
	return w.Requirements.Pinned && !r.gauge.guesses(w) && !r.mayMove(w, r.scopes).Refused()
}

func (r *relief) exchanges(out *cluster.Workload, host *cluster.Node) []exchange {
	var found []exchange
	for _, in := range r.Ledger.On(host).Assumed() {
		both := trade{out, in}
		// The second migration has to earn its keep too.
		cost := r.cost(out) + r.cost(in) + r.leastGain
		if in.Requirements.Pinned && !r.worthwhile(host, both, cost).Refused() && r.swappable(in) {
			found = append(found, exchange{out, in, r.gauge.gain(r.node, host, both) - cost})
		}
	}
	return found
}

// feasible reports whether all of a step's moves fit at once, and together worsen no placement.
func (s *State) feasible(step Step) (ok bool) {
	s.Ledger.Attempt(func() bool {
		var change strain
		for _, shift := range step {
			w := shift.Workload
			if s.shunned(w, shift.Goal)[shift.To.Name].Refused() || s.Fit.Probe(w).Fits(shift.To, shift.Goal).Refused() {
				return false
			}
			change = change.plus(s.strainOf(w)(shift.To))
			s.Ledger.Start(w, shift.To)
		}
		ok = !change.worsensAbove(levels)
		return false
	})
	return ok
}
