package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// cooling is the search for a way to cool one node.
type cooling struct {
	search *search.Search
	sim    *search.Simulation
	node   *cluster.Node
	// workloads are the node's, the busiest first.
	workloads []*cluster.Workload
	// share is a workload's lasting part of the node's load.
	share   func(*cluster.Workload) float64
	minGain float64
	// noiseMargin is the part of any gain that may be only noise.
	noiseMargin float64
}

func (g balancer) cool(s *search.Simulation, n *cluster.Node) search.Result {
	if !s.Utilization.Hot(n) {
		return search.Result{}
	}
	now, margins := s.Utilization.Classify(n), marginsOf(g.policy.Eagerness)
	problem := describeHeat(s, n, now)
	stays := func(why move.Refusal) search.Result {
		return search.Result{Blocked: []move.Blocked{{Node: n.Name, Goal: move.Load, Problem: problem, Reason: why.Reason, Detail: why.Detail()}}}
	}
	if refusal := g.withheld(s, n); refusal.Refused() {
		return stays(refusal)
	}
	if s.Utilization.Settling(n) {
		return stays(move.Refuse(move.Settling, "its readings do not yet show the last move"))
	}
	c := g.newCooling(s, n, problem)
	if !now.Contended {
		stdDev := s.Utilization.StdDev(n, utilization.Exchange{})
		if c.noiseMargin = margins.noise * stdDev; now.AboveHigh < margins.excess*stdDev {
			over, needed := move.Versus(100*now.AboveHigh, 100*margins.excess*stdDev, 1)
			return stays(move.Refuse(move.GainTooSmall, "it is %s points over, and with a load that varies by %.1f points, up to %s may be noise", over, 100*stdDev, needed))
		}
	}
	if len(c.workloads) == 0 {
		return stays(move.Refuse(move.NoBetterNode, "no workload accounts for its load"))
	}
	if c.search.Among(c.workloads...) || c.amongSmaller(now.AboveHigh) {
		return c.result()
	}
	if step, found := c.swap(); found {
		return search.Result{Steps: []search.Step{step}}
	}
	return c.search.Result()
}

func describeHeat(s *search.Simulation, n *cluster.Node, now utilization.Classification) string {
	state := "is hot"
	if s.Ledger.On(n).Departures() > 0 {
		state = "is still hot after earlier moves"
	}
	load, limit := move.Versus(100*now.Load, 100*now.Band.High, 0)
	return fmt.Sprintf("%s %s: %s%%%s against a threshold of %s%%", n.Name, state, load, now.Unit, limit)
}

func (g balancer) newCooling(s *search.Simulation, n *cluster.Node, problem string) *cooling {
	c := &cooling{sim: s, node: n, share: s.Utilization.Share(n), workloads: slices.Clone(s.Ledger.On(n).Assumed())}
	c.search = &search.Search{Sim: s, Purpose: goal.Purpose(g), Worthless: c.tooSmall, Problem: func(*cluster.Workload) string { return problem }}
	c.search.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		return c.worthwhile(to, utilization.Exchange{Out: w}, s.Cost.Of(w))
	}
	slices.SortStableFunc(c.workloads, func(a, b *cluster.Workload) int { return cmp.Compare(c.share(b), c.share(a)) })
	// On a host so large that no workload is worth the usual gain, the largest still are worth moving.
	c.minGain = g.policy.MinGain * marginsOf(g.policy.Eagerness).minGainFactor
	movable := func(w *cluster.Workload) bool { return !s.Eligibility.CheckLasting(w, &c.search.Request).Refused() }
	if i := slices.IndexFunc(c.workloads, movable); i >= 0 {
		c.minGain = min(c.minGain, c.share(c.workloads[i])/2)
	}
	return c
}

func (c *cooling) eligible(w *cluster.Workload) bool {
	return !c.sim.Eligibility.Check(w, &c.search.Request).Refused()
}

// result gives the best move, and names the busier workloads that may not move.
func (c *cooling) result() search.Result {
	result := c.search.Result()
	result.Blocked = c.search.Report(slices.DeleteFunc(c.search.Refused, func(other search.Refused) bool {
		return c.share(other.Workload) <= c.share(c.search.Victim()) || c.eligible(other.Workload)
	}))
	return result
}

// amongSmaller lowers the least gain to what the workloads that could go are worth, if between them they would cool the node.
func (c *cooling) amongSmaller(excess float64) bool {
	var small []*cluster.Workload
	var largest, together float64
	for _, refused := range c.search.Refused {
		if share := c.share(refused.Workload); share < c.minGain && share >= largest/2 && c.eligible(refused.Workload) {
			small, largest, together = append(small, refused.Workload), max(largest, share), together+share
		}
	}
	if together < excess {
		return false
	}
	c.minGain = largest / 2
	return c.search.Among(small...)
}

// tooSmall holds because no move gains more than the workload's share.
func (c *cooling) tooSmall(w *cluster.Workload) move.Refusal {
	if least := c.minGain + c.noiseMargin + c.sim.Cost.Of(w); c.share(w) < least-utilization.Rounding {
		gain, needed := move.Versus(100*c.share(w), 100*least, 1)
		return move.Refuse(move.GainTooSmall, "a move would gain at most %s points, and has to earn %s", gain, needed)
	}
	return move.Refusal{}
}

// worthwhile says whether to make an exchange from the hot node to another, at a cost.
func (c *cooling) worthwhile(to *cluster.Node, e utilization.Exchange, cost float64) move.Refusal {
	u := c.sim.Utilization
	if u.Group(to) != u.Group(c.node) {
		return search.NoBetterNode
	}
	if refusal := u.Unsure(c.node, to); refusal.Refused() {
		return refusal
	}
	least := c.minGain + c.noiseMargin + cost
	limit, heats := u.Exceeds(to, e)
	switch gain := u.Gain(c.node, to, e); {
	case heats && gain <= utilization.Rounding && !u.Heats(to, utilization.Exchange{}):
		return move.Refuse(move.TooLargeToHelp, "it would make %s as hot as %s is", to.Name, c.node.Name)
	case heats:
		return move.Refuse(move.TargetTooHot, "%s would be over its threshold of %.0f%%", to.Name, 100*limit)
	case gain <= utilization.Rounding:
		return move.Refuse(move.GainTooSmall, "a move to %s would gain nothing", to.Name)
	case gain < least-utilization.Rounding:
		gained, needed := move.Versus(100*gain, 100*least, 1)
		return move.Refuse(move.GainTooSmall, "a move to %s would gain %s points, and has to earn %s", to.Name, gained, needed)
	}
	return move.Refusal{}
}
