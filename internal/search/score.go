package search

import (
	"cmp"
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// score ranks the moves that would help. Its fields are in the order of their weight.
type score struct {
	// avoided is set if someone has asked that the destination not be filled.
	avoided bool
	penalty penalty.Penalty
	// heats is set if the destination would be hot, and unmeasured if its load is unknown.
	heats, unmeasured bool
	// cools is set if the move cools a hot node.
	cools  bool
	evicts bool
	// alone is set for a pod with no Ready sibling to stand in for it.
	alone bool
	// belowBest is how far the policy's placement rules rank the destination below the workload's best.
	belowBest float64
	// net is gain less cost, and less the standard deviation that the move adds.
	net float64
	// fullness is the destination's load.
	fullness float64
}

// better reports whether a is strictly better. Of equals the first found, and so the first by name, is kept.
func (a score) better(b score) bool {
	return cmp.Or(
		FalseFirst(a.avoided, b.avoided),
		a.penalty.Compare(b.penalty),
		FalseFirst(a.heats, b.heats),
		FalseFirst(a.unmeasured, b.unmeasured),
		FalseFirst(b.cools, a.cools),
		FalseFirst(a.evicts, b.evicts),
		FalseFirst(a.alone, b.alone),
		LowerFirst(a.belowBest, b.belowBest),
		LowerFirst(b.net, a.net),
		LowerFirst(a.fullness, b.fullness),
	) < 0
}

// scorer scores the moves of one workload, as the ledger stands.
type scorer struct {
	sim       *Simulation
	workload  *cluster.Workload
	from      *cluster.Node
	penaltyTo func(*cluster.Node) penalty.Penalty
	belowBest func(*cluster.Node) float64
	// base holds the part of a score that no destination changes.
	base    score
	fromHot bool
	// calms is the standard deviation that the source loses, and mostGain bounds the gain.
	calms, mostGain float64
}

func (c *Candidate) scorer() *scorer {
	s, w := c.sim, c.workload
	return &scorer{
		sim: s, workload: w, from: c.from, penaltyTo: c.penaltyTo, belowBest: belowBest(s, w),
		base:     score{evicts: w.VM == nil, alone: w.VM == nil && (w.OwnerGroup == nil || w.OwnerGroup.ReadyMembers() < 2), net: -s.Cost.Of(w)},
		fromHot:  s.Utilization.Hot(c.from),
		calms:    -addedStdDev(s, w, c.from, utilization.Exchange{In: w}),
		mostGain: s.Utilization.MostGain(c.from, w),
	}
}

func (r *scorer) score(to *cluster.Node) score {
	s, w, u := r.sim, r.workload, r.sim.Utilization
	result, exchange := r.base, utilization.Exchange{Out: w}
	result.avoided = s.Fit.Objections(w.Requirements, to).Any(fit.Avoided) || s.Fit.Leaving(to)
	result.penalty, result.belowBest = r.penaltyTo(to), r.belowBest(to)
	if result.unmeasured = !u.Known(to); result.unmeasured {
		share := s.Ledger.On(to).Use(usage.Short).Over(to.Capacity)
		// The taint is the last that was known of its load.
		result.fullness, result.heats = max(share.CPU, share.Memory), to.HasSoftTaint(wellknown.Overutilized)
		return result
	}
	result.fullness, result.heats = u.Fullness(to), u.Heats(to, exchange) || s.Ledger.On(to).SharedPoolUse(w) > s.Policy.Ceilings.CPU
	if u.Known(r.from) {
		gain := u.Gain(r.from, to, exchange)
		result.net += gain + r.calms - addedStdDev(s, w, to, exchange)
		result.cools = r.fromHot && gain > 0
	}
	return result
}

// addedStdDev is higher where workloads peak together than where they take turns.
func addedStdDev(s *Simulation, w *cluster.Workload, n *cluster.Node, e utilization.Exchange) float64 {
	if s.Ledger.LoadOf(w).Samples == nil {
		return 0
	}
	return s.Utilization.StdDev(n, e) - s.Utilization.StdDev(n, utilization.Exchange{})
}

// upperBound is the best score that any move of the workload could reach. It is much cheaper than the scores themselves.
func (r *scorer) upperBound() score {
	// A workload can take no more standard deviation from a node than it has itself.
	var mostCalming float64
	if samples := r.sim.Ledger.LoadOf(r.workload).Samples; samples != nil {
		mostCalming = samples.StdDev(nil) / r.sim.fewestCores
	}
	bound := r.base
	bound.penalty, bound.cools = r.sim.Penalty.LowestChange(r.workload), r.fromHot
	bound.net, bound.fullness = r.mostNet(-mostCalming), math.Inf(-1)
	return bound
}

// upperBoundOn narrows the workload's upper bound to one node.
func (r *scorer) upperBoundOn(to *cluster.Node, bound score) score {
	bound.net = r.mostNet(addedStdDev(r.sim, r.workload, to, utilization.Exchange{Out: r.workload}))
	bound.fullness = r.sim.Utilization.Fullness(to)
	return bound
}

func (r *scorer) mostNet(addedStdDev float64) float64 {
	if !r.sim.Utilization.Known(r.from) {
		return r.base.net
	}
	return r.base.net + r.mostGain + r.calms - addedStdDev
}

func fewestCores(nodes []*cluster.Node) float64 {
	fewest := math.Inf(1)
	for _, n := range nodes {
		if n.Capacity.CPU > 0 {
			fewest = min(fewest, n.Capacity.CPU)
		}
	}
	return fewest
}
