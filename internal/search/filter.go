package search

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
)

// Candidate filters the destinations of one workload. It holds until the ledger changes.
type Candidate struct {
	sim       *Simulation
	purpose   *Purpose
	workload  *cluster.Workload
	from      *cluster.Node
	probe     *fit.Probe
	fence     *fit.Fence
	selectors eligibility.Destinations
	// refusedNodes are those that the history rules out.
	refusedNodes map[string]move.Refusal
	penaltyTo    func(*cluster.Node) penalty.Penalty
}

// Candidate prepares the filter for a workload.
func (s *Simulation) Candidate(w *cluster.Workload, p *Purpose) *Candidate {
	return &Candidate{
		sim: s, purpose: p, workload: w, from: s.Ledger.AssumedNode(w), probe: s.Fit.Probe(w), fence: s.Fit.Needs(w).Fence,
		selectors: s.Eligibility.Destinations(w, &p.Request), refusedNodes: s.Eligibility.RefusedNodes(w, &p.Request), penaltyTo: s.Penalty.Change(w),
	}
}

// stage is how far a node got through the filter. The refusal of the node that got furthest says most.
type stage int

const (
	useless stage = iota
	forbidden
	unavailable
	notWorthwhile
	harmful
	unfit
	accepted
)

// status is what the filter made of one node.
type status struct {
	stage   stage
	refusal move.Refusal
}

// wants asks all that the purpose asks of a node, and nothing about room.
func (c *Candidate) wants(n *cluster.Node) status {
	var help move.Refusal
	if c.purpose.Helps != nil {
		help = c.purpose.Helps(c.workload, n)
	}
	if help.Reason == move.NoBetterNode {
		return status{useless, help}
	}
	if refusal := c.fence.Admit(n); refusal.Refused() {
		return status{forbidden, refusal}
	}
	if refusal := c.sim.Fit.Receives(c.workload.Requirements, n, c.purpose.Urgency); refusal.Refused() {
		return status{unavailable, refusal}
	}
	if refusal := c.selectors.Admit(n); refusal.Refused() {
		return status{unavailable, refusal}
	}
	if help.Refused() {
		return status{notWorthwhile, help}
	}
	if refusal := c.purpose.worsens(c.penaltyTo(n), n); refusal.Refused() {
		return status{harmful, refusal}
	}
	return status{stage: accepted}
}

// fits asks whether the node can take the workload, whatever for, and still leave room for failover.
func (c *Candidate) fits(n *cluster.Node) move.Refusal {
	if refusal := c.fitsNow(n); refusal.Refused() {
		return refusal
	}
	return c.sim.KeepsFailover(c.sim.Ledger, c.workload, n, c.purpose.Traits)
}

// takes is Filter for a packing, which asks about failover only once it is whole.
func (c *Candidate) takes(n *cluster.Node) bool {
	return c.stays(n) && c.probe.HasRoom(n) && !c.fitsNow(n).Refused() && !c.wants(n).refusal.Refused()
}

func (c *Candidate) fitsNow(n *cluster.Node) move.Refusal {
	if refusal := c.refusedNodes[n.Name]; refusal.Refused() {
		return refusal
	}
	return c.probe.Fits(n, c.purpose.Urgency)
}

// Filter says whether the node is an acceptable destination. Of several reasons, it gives the lack of fit.
func (c *Candidate) Filter(n *cluster.Node) move.Refusal {
	if refusal := c.fits(n); refusal.Refused() {
		return refusal
	}
	return c.wants(n).refusal
}

// filterByPurpose is Filter for a search, in which the room on a node that would not help is beside the point.
func (c *Candidate) filterByPurpose(n *cluster.Node) move.Refusal {
	if refusal := c.wants(n).refusal; refusal.Refused() {
		return refusal
	}
	return c.fits(n)
}

// Landing returns where the scheduler is expected to put the workload, if every node that it might pick is acceptable.
func (c *Candidate) Landing() (*cluster.Node, move.Refusal) {
	to, refusal := c.sim.Landing(c.probe, c.purpose.Traits, c.Filter)
	if refusal.Reason == move.NoBetterNode && !c.purpose.InPlace {
		if miss := c.nearestMiss(); miss.Refused() {
			return nil, miss
		}
	}
	return to, refusal
}

// Landing returns the node that the scheduler is likeliest to pick for a workload that
// cannot be pinned. It refuses unless every node that it might pick passes the filter.
func (s *Simulation) Landing(probe *fit.Probe, traits move.Traits, filter func(*cluster.Node) move.Refusal) (*cluster.Node, move.Refusal) {
	// Where the workload only has to go, it does not matter which of the acceptable nodes is picked.
	if refusal := probe.Predictable(); refusal.Refused() && !traits.Ordered && !traits.InPlace {
		return nil, refusal
	}
	landings, from := probe.Landings(s.Taints), probe.From()
	switch {
	case len(landings) == 0 && traits.InPlace:
		why := probe.Schedulable(from)
		return nil, move.Refuse(cmp.Or(why.Reason, move.NodeUnavailable), "no node would take its replacement: %s", why.Detail())
	case len(landings) == 0:
		return nil, move.Refuse(move.NoBetterNode, "the scheduler would find no node for it")
	case slices.Contains(landings, from) && !traits.InPlace:
		return nil, move.Refuse(move.WouldReturn, "the scheduler is expected to put it back on %s", from.Name)
	}
	for _, n := range landings {
		if why := filter(n); why.Refused() {
			return nil, move.Refuse(why.Reason, "the scheduler may choose %s: %s", n.Name, why.Detail())
		}
	}
	return landings[0], move.Refusal{}
}

// WhyNot says why the workload has no destination, or nothing if it has one.
func (c *Candidate) WhyNot() move.Refusal {
	miss := c.nearestMiss()
	if !miss.Refused() && !c.workload.Requirements.Pinned {
		_, miss = c.Landing()
	}
	return miss
}

// nearestMiss gives the refusal of the node that came nearest to taking the workload. It refuses nothing if a node would do.
func (c *Candidate) nearestMiss() move.Refusal {
	var nearest *cluster.Node
	var least fit.Distance
	for _, n := range c.sim.Ledger.Nodes {
		if !c.stays(n) || !c.sim.Fit.InScope(n) {
			continue
		}
		if !c.Filter(n).Refused() {
			return move.Refusal{}
		}
		if distance := c.probe.Distance(n); nearest == nil || cmp.Or(FalseFirst(c.fence.Allows(nearest), c.fence.Allows(n)), distance.Compare(least)) < 0 {
			nearest, least = n, distance
		}
	}
	if nearest == nil {
		return move.Refuse(move.NoBetterNode, "no other node would be left")
	}
	return c.Filter(nearest)
}

// stays reports whether the node is another than the workload's, and is not being emptied.
func (c *Candidate) stays(n *cluster.Node) bool {
	return n != c.from && c.sim.Fit.Emptying(n) == fit.NotEmptied
}

// FitsInTurn reports whether each of a step's moves fits once the one before has ended, and whether together they raise no penalty.
func (s *Simulation) FitsInTurn(step Step, p *Purpose) (ok bool) {
	if s.Eligibility.OverDailyBudget(step.Workloads()...).Refused() {
		return false
	}
	s.Ledger.Attempt(func() bool {
		var change penalty.Penalty
		for _, m := range step.Moves {
			candidate := s.Candidate(m.Workload, p)
			if candidate.fits(m.To).Refused() || candidate.selectors.Admit(m.To).Refused() {
				return false
			}
			change = change.Plus(candidate.penaltyTo(m.To))
			s.Ledger.Move(m.Workload, m.To)
		}
		ok = !change.WorsensAbove(penalty.Levels)
		return false
	})
	return ok
}
