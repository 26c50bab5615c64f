package search

import (
	"cmp"
	"math"
	"slices"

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
	// sensitive is set for a VM whose owner has paid for steady latency, which a migration upsets.
	sensitive bool
	penalty   penalty.Penalty
	// heats is set if the destination would be hot, and unmeasured if its load is unknown.
	heats, unmeasured bool
	// cools is set if the move cools a hot node.
	cools  bool
	evicts bool
	// alone is set for a pod with no Ready sibling to stand in for it.
	alone bool
	// belowBest is how far the policy's placement rules rank the destination below the workload's best.
	belowBest float64
	// net is worth less cost.
	net float64
	// fullness is the destination's load, with the highest peak that it would have had on top.
	fullness float64
}

// better reports whether a is strictly better. Of equals the first found, and so the first by name, is kept.
func (a score) better(b score) bool { return a.compare(b) < 0 }

func (a score) compare(b score) int {
	return cmp.Or(
		FalseFirst(a.avoided, b.avoided),
		FalseFirst(a.sensitive, b.sensitive),
		a.penalty.Compare(b.penalty),
		FalseFirst(a.heats, b.heats),
		FalseFirst(a.unmeasured, b.unmeasured),
		FalseFirst(b.cools, a.cools),
		FalseFirst(a.evicts, b.evicts),
		FalseFirst(a.alone, b.alone),
		LowerFirst(a.belowBest, b.belowBest),
		LowerFirst(b.net, a.net),
		LowerFirst(a.fullness, b.fullness),
	)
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
	worth   Worth
}

// starvedWeight lets the VM that loses most go first, of those whose moves are worth about the same.
const starvedWeight = 0.02

// baseScore is the part of a score that no destination changes.
func (s *Simulation) baseScore(w *cluster.Workload) score {
	var lead float64
	if load := s.Ledger.LoadOf(w); !load.Throttled() {
		lead = starvedWeight * load.Starved()
	}
	return score{
		sensitive: w.VM != nil && w.VM.LatencySensitive(), evicts: w.VM == nil, alone: w.VM == nil && (w.OwnerGroup == nil || w.OwnerGroup.ReadyMembers() < 2),
		net: lead - s.Cost.Of(w),
	}
}

// SortLikeliestFirst sorts workloads by what their moves could score, as far as that shows without a look at other nodes.
func (s *Search) SortLikeliestFirst(workloads []*cluster.Workload) {
	scores, order := make([]score, len(workloads)), make([]int, len(workloads))
	for i, w := range workloads {
		from := s.Sim.Ledger.AssumedNode(w)
		scores[i], order[i] = s.Sim.baseScore(w), i
		if scores[i].cools = s.Sim.Utilization.Hot(from); s.Sim.Utilization.Known(from) {
			scores[i].net += evenness{s.Sim}.AtMost(w)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(scores[a].compare(scores[b]), a-b) })
	unsorted := slices.Clone(workloads)
	for i, was := range order {
		workloads[i] = unsorted[was]
	}
}

func (c *Candidate) scorer() *scorer {
	s, w := c.sim, c.workload
	return &scorer{
		sim: s, workload: w, from: c.from, penaltyTo: c.penaltyTo, belowBest: belowBest(s, w),
		base:    s.baseScore(w),
		fromHot: s.Utilization.Hot(c.from),
		worth:   cmp.Or(c.purpose.Worth, Worth(evenness{s})),
	}
}

// evenness is the worth of a move that is made for another reason than load.
type evenness struct{ sim *Simulation }

func (e evenness) Of(w *cluster.Workload, to *cluster.Node) float64 {
	return e.sim.Utilization.Gain(e.sim.Ledger.AssumedNode(w), to, utilization.Exchange{Out: w})
}

func (e evenness) AtMost(w *cluster.Workload) float64 {
	return e.sim.Utilization.MostGain(e.sim.Ledger.AssumedNode(w), w)
}

func (r *scorer) score(to *cluster.Node) score {
	result := r.scoreBy(r.worth, to)
	if !result.unmeasured {
		result.fullness += r.sim.Utilization.Forecast.Swell(to, r.workload)
	}
	return result
}

// roughScore looks at no samples. It is enough to choose which of the refused nodes to name.
func (r *scorer) roughScore(to *cluster.Node) score { return r.scoreBy(evenness{r.sim}, to) }

func (r *scorer) scoreBy(worth Worth, to *cluster.Node) score {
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
		result.net += worth.Of(w, to)
		result.cools = r.fromHot && u.Gain(r.from, to, exchange) > 0
	}
	return result
}

// upperBound is the best score that any move of the workload could reach. It is much cheaper than the scores themselves.
func (r *scorer) upperBound() score {
	bound := r.base
	bound.penalty, bound.cools, bound.fullness = r.sim.Penalty.LowestChange(r.workload), r.fromHot, math.Inf(-1)
	if r.sim.Utilization.Known(r.from) {
		bound.net += r.worth.AtMost(r.workload)
	}
	return bound
}

// pruned reports whether the workload's upper bound, narrowed to one node, is no better than an option. The cheaper half comes first.
func (r *scorer) pruned(to *cluster.Node, bound score, best *option) bool {
	u := r.sim.Utilization
	if bound.fullness = u.Fullness(to); best.atLeast(bound) {
		return true
	}
	bound.fullness += u.Forecast.Swell(to, r.workload)
	return u.Known(to) && best.atLeast(bound)
}
