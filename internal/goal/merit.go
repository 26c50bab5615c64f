package goal

import (
	"cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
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

// appraisal gives the merits of one workload's moves, as the ledger stands.
type appraisal struct {
	*State
	workload  *cluster.Workload
	from      *cluster.Node
	strainTo  func(*cluster.Node) strain
	shortfall func(*cluster.Node) float64
	// anywhere holds the part of a merit that no destination changes.
	anywhere merit
	cools    bool
	// calmed is the swing that the source loses, and mostGain bounds the gain.
	calmed, mostGain float64
}

func (s *State) appraise(w *cluster.Workload) *appraisal {
	from := s.Ledger.AssumedNode(w)
	return &appraisal{
		State: s, workload: w, from: from, strainTo: s.strainOf(w), shortfall: s.shortfallOf(w),
		anywhere: merit{evicts: w.VM == nil, alone: w.VM == nil && (w.OwnerGroup == nil || w.OwnerGroup.ReadyMembers() < 2), net: -s.cost(w)},
		cools:    s.hot(from),
		calmed:   -s.addedSwing(from, trade{in: w}),
		mostGain: s.gauge.mostGain(from, w),
	}
}

func (a *appraisal) meritTo(to *cluster.Node) merit {
	m, t := a.anywhere, trade{out: a.workload}
	m.avoided = a.Fit.Objections(a.workload.Requirements, to).Any(fit.Avoided) || a.Fit.Leaving(to)
	m.strain, m.shortfall = a.strainTo(to), a.shortfall(to)
	if m.blind = !a.gauge.knows(to); m.blind {
		share := a.Ledger.On(to).Use(usage.Short).Over(to.Capacity)
		// The taint is the last that was known of its load.
		m.crowding, m.heats = max(share.CPU, share.Memory), carries(to, wellknown.Overutilized)
		return m
	}
	m.crowding, m.heats = a.gauge.crowding(to), a.heats(to, t) || a.Ledger.On(to).SharedPoolUse(a.workload) > a.Policy.Ceilings.CPU
	if a.gauge.knows(a.from) {
		gain := a.gauge.gain(a.from, to, t)
		m.net += gain + a.calmed - a.addedSwing(to, t)
		m.relieves = a.cools && gain > 0
	}
	return m
}

// addedSwing is higher where workloads peak together than where they take turns.
func (s *State) addedSwing(n *cluster.Node, t trade) float64 {
	if !t.patterned(s.Ledger) {
		return 0
	}
	return s.gauge.swing(n, t) - s.gauge.swing(n, trade{})
}
