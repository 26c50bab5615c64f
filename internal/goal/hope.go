package goal

import (
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// A hope is a merit that no move in question beats in any field. It is cheaper than the true
// one, so once a search has a move, it passes over whatever has no hope of being better.

// hope bounds the merit of all the workload's moves.
func (a *appraisal) hope() merit {
	m := a.anywhere
	m.strain, m.relieves, m.net, m.crowding = a.lowestStrain(), a.cools, a.hopedNet(-a.mostCalming()), math.Inf(-1)
	return m
}

// prunes is false under an inquiry, which wants the reason against every move.
func (t *trial) prunes() bool {
	return t.takesShortcuts() && (t.inquiry == nil || t.inquiry.workload != t.workload)
}

// outdoneOn reports whether the move to one node may be passed over, being no better than the rival.
func (t *trial) outdoneOn(to *cluster.Node, rival *option) bool {
	if rival == nil || !t.prunes() {
		return false
	}
	hope := t.hope
	hope.net, hope.crowding = t.merits.hopedNet(t.addedSwing(to, trade{out: t.workload})), t.gauge.crowding(to)
	return rival.withstands(hope) || rival.withstands(t.merits.meritTo(to))
}

func (a *appraisal) hopedNet(addedSwing float64) float64 {
	if !a.gauge.knows(a.from) {
		return a.anywhere.net
	}
	return a.anywhere.net + a.mostGain + a.calmed - addedSwing
}

// mostCalming holds because a workload can take no more swing from a node than it has itself.
func (a *appraisal) mostCalming() float64 {
	if a.Ledger.LoadOf(a.workload).Samples == nil {
		return 0
	}
	return a.Ledger.LoadOf(a.workload).Samples.StdDev(nil) / a.fewestCores
}

// lowestStrain is the change of strain if one node were the best by every term.
func (a *appraisal) lowestStrain() strain {
	w := a.workload
	change := strain{}.minus(a.nodeStrain(w, a.from))
	if affinity := w.Requirements.Affinity; affinity != nil {
		for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			change[spreadLevel] -= max(0, int(term.Weight))
		}
	}
	for _, tie := range w.Terms {
		change[levelOf(tie.Term)] += a.measure(tie.Term).lowestShift(tie, tie.Term.Topology.Of(a.from))
	}
	return change
}

// fewestCores is the size of the smallest node that can swing.
func fewestCores(nodes []*cluster.Node) float64 {
	fewest := math.Inf(1)
	for _, n := range nodes {
		if n.Capacity.CPU > 0 {
			fewest = min(fewest, n.Capacity.CPU)
		}
	}
	return fewest
}
