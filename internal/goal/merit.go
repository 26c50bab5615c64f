package goal

import (
	"cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// merit ranks the moves that would help. Its fields are in the order of their weight.
type merit struct {
	// avoided is set if someone has asked that the destination not be filled.
	avoided bool
	strain  strain
	// blind is set if the destination's load is unknown, and heats if it would be hot.
	blind, heats bool
	// relieves is set if the move cools a hot node.
	relieves bool
	evicts   bool
	// alone is set for a pod with no Ready sibling to stand in for it.
	alone bool
	// shortfall is how far the placement rules rank the destination below the workload's best.
	shortfall float64
	// net is gain less cost, and less the swing that the move adds.
	net float64
	// crowding is the destination's load.
	crowding float64
}

// better reports whether a is strictly better. Of equals the first found, and so the first by name, is kept.
func (a merit) better(b merit) bool {
	return cmp.Or(
		unsetFirst(a.avoided, b.avoided),
		a.strain.compare(b.strain),
		unsetFirst(a.heats, b.heats),
		unsetFirst(a.blind, b.blind),
		unsetFirst(b.relieves, a.relieves),
		unsetFirst(a.evicts, b.evicts),
		unsetFirst(a.alone, b.alone),
		lowerFirst(a.shortfall, b.shortfall),
		lowerFirst(b.net, a.net),
		lowerFirst(a.crowding, b.crowding),
	) < 0
}

func unsetFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// rounding keeps the last bit of a sum from deciding anything.
const rounding = 1e-9

func lowerFirst(a, b float64) int {
	if a-b < rounding && b-a < rounding {
		return 0
	}
	return cmp.Compare(a, b)
}

// meritOf returns a function that gives the merit of moving the workload to a node.
func (s *State) meritOf(w *cluster.Workload) func(to *cluster.Node) merit {
	from, strainTo, cost := s.Ledger.Home(w), s.strainOf(w), s.cost(w)
	hot := s.hot(from)
	calmed := s.gauge.swing(from, trade{}) - s.gauge.swing(from, trade{in: w})
	alone := w.VM == nil && (w.Family == nil || w.Family.ReadyMembers() < 2)
	shortfall := s.shortfallOf(w)
	return func(to *cluster.Node) merit {
		m := merit{
			avoided: s.Fit.Objections(w.Needs, to).Any(fit.Avoided) || s.Fit.Going(to),
			strain:  strainTo(to),
			blind:   !s.gauge.knows(to),
			evicts:  w.VM == nil,
			alone:   alone,
			net:     -cost,
		}
		m.shortfall = shortfall(to)
		share := s.Ledger.On(to).Use(cluster.Short).Over(to.Capacity)
		if m.crowding = s.gauge.crowding(to); m.blind {
			// The taint is the last that was known of its load.
			m.crowding, m.heats = max(share.CPU, share.Memory), carries(to, softtaint.Overutilized)
			return m
		}
		m.heats = s.heats(to, trade{out: w})
		if s.gauge.knows(from) {
			gain := s.gauge.gain(from, to, trade{out: w})
			// Workloads that peak together add more swing to a node than they would apart.
			m.net += gain + calmed - (s.gauge.swing(to, trade{out: w}) - s.gauge.swing(to, trade{}))
			m.relieves = hot && gain > 0
		}
		return m
	}
}
