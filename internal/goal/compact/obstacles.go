package compact

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// mostExplained bounds the nodes that are packed for only to say why they stay.
const mostExplained = 50

// obstacle returns what keeps the node whatever room there is, or nil.
func (c *choice) obstacle(n *cluster.Node) *move.Blocked {
	switch overloaded, pause := c.overloaded[c.sim.Utilization.Group(n)], c.sim.Eligibility.Pause; {
	case pause.StopsAll():
		return stays(n, nil, pause.Why)
	case c.sim.Eligibility.Maintenance().Refused():
		return stays(n, nil, c.sim.Eligibility.Maintenance())
	case overloaded != nil:
		return stays(n, nil, move.Refuse(move.AboveCeiling, "%s is over a ceiling, so its group needs all its hosts", overloaded.Name))
	case c.wanted[n] != nil:
		return stays(n, nil, move.Refuse(move.InsufficientResources, "%s waits for room, and could use it", c.wanted[n]))
	case c.tooFew:
		return stays(n, nil, move.Refuse(move.LimitReached, "the policy waits for more underused nodes than %d", c.packing.policy.MoreUnderusedNodesThan))
	case n.Held:
		return stays(n, nil, move.Refuse(move.Held, "it has the annotation %s", wellknown.HoldAnnotation))
	case n.DoNotDisrupt != "":
		return stays(n, nil, move.Refuse(move.Held, "autoscalers may not remove it: %s", n.DoNotDisrupt))
	}
	for _, w := range c.sim.Ledger.On(n).Occupants() {
		if why, waits := c.packing.mayLeave(w); why.Refused() && !waits {
			return stays(n, w, why)
		}
	}
	return nil
}

func stays(n *cluster.Node, w *cluster.Workload, why move.Refusal) *move.Blocked {
	b := &move.Blocked{Node: n.Name, Goal: move.Compact, Problem: n.Name + " is underused", Reason: why.Reason, Detail: why.Detail()}
	if w != nil {
		b.Namespace, b.Name = w.Namespace.Name, w.Name
	}
	return b
}

func overCeiling(s *search.Simulation, n *cluster.Node) bool {
	over := func(window usage.Window) bool {
		share := s.Ledger.On(n).Use(window).Over(n.Capacity)
		return share.CPU > s.Policy.Ceilings.CPU+utilization.Rounding || share.Memory > s.Policy.Ceilings.Memory+utilization.Rounding
	}
	// Contention does not wait for the long window.
	return s.Utilization.Shortage(n).Any() || (s.Ledger.LoadOn(n).Known() && over(usage.Short) && over(usage.Long))
}

// overBudget refuses nodes whose migrations, together, are more than an hourly or a daily budget allows.
func (c *choice) overBudget(nodes []*cluster.Node) move.Refusal {
	if refusal := c.overHourlyBudget(nodes); refusal.Refused() || len(c.sim.Policy.WorkloadRules) == 0 {
		return refusal
	}
	return c.sim.Eligibility.OverDailyBudget(c.packing.queue(nodes...)...)
}

// overHourlyBudget refuses to begin a node that the hourly budget would leave half empty. Those that are marked have begun.
func (c *choice) overHourlyBudget(nodes []*cluster.Node) move.Refusal {
	if c.sim.Policy.Limits.MigrationsPerHour == nil {
		return move.Refusal{}
	}
	planned := c.effort(slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return !marked(n) })...).migrations
	for _, n := range nodes {
		if marked(n) {
			continue
		}
		more := c.effort(n).migrations
		if !c.mayBegin(planned, more) {
			return move.Refuse(move.HourlyBudgetSpent, "emptying it takes %d migrations, and the hourly budget has %d left", more, max(0, c.sim.Eligibility.MigrationsLeft()-planned))
		}
		planned += more
	}
	return move.Refusal{}
}

// mayBegin reports whether the hourly budget holds a node's migrations besides those of other nodes.
// A node that no hour's budget could hold may begin by itself, or it would never be emptied.
func (c *choice) mayBegin(others, migrations int) bool {
	if left := c.sim.Eligibility.MigrationsLeft(); migrations == 0 || migrations <= left-others {
		return true
	}
	return others == 0 && migrations > *c.sim.Policy.Limits.MigrationsPerHour
}

// distinctSpreads returns one term for each set of domains over which some workloads ask to be spread.
func distinctSpreads(s *search.Simulation) (terms []*cluster.Term) {
	seen := map[*penalty.Domains]bool{}
	for _, term := range s.Ledger.Terms {
		if !asksToBeSpread(term) {
			continue
		}
		if domains := s.Penalty.Domains(term); domains.Open > 1 && !seen[domains] {
			seen[domains], terms = true, append(terms, term)
		}
	}
	return terms
}

// leavesNoSpread refuses if the nodes that go would leave some workloads nothing to be spread over.
func (c *choice) leavesNoSpread() move.Refusal {
	for _, term := range c.spreads {
		if c.sim.Penalty.Domains(term).Open < 2 {
			return move.Refuse(move.WorsensPlacement, "%s would have nowhere to be spread", term)
		}
	}
	return move.Refusal{}
}

// belowMinimum refuses if the node's group has too few hosts left. Without a minimum in the policy, it keeps one.
// A dedicated host cannot stand in for one that is not.
func (c *choice) belowMinimum(n *cluster.Node) move.Refusal {
	s := c.sim
	group, least, left := s.Utilization.Group(n), 1, 0
	for _, limits := range s.Policy.HostGroups {
		if limits.Name == group.Name {
			least = limits.Min
		}
	}
	for _, other := range s.Ledger.Nodes {
		if s.Utilization.Group(other) == group && other.Ready && !other.Cordoned && !s.Fit.Leaving(other) && (n.Dedicated() || !other.Dedicated()) {
			if left++; left >= least {
				break
			}
		}
	}
	if left < least {
		return move.Refuse(move.LimitReached, "the host group %s keeps at least %d", group.Name, least)
	}
	return move.Refusal{}
}

// explain says why each underused node that stays does, given the moves that empty the chosen ones.
func (c *choice) explain(moves []search.Move) []move.Blocked {
	receives := map[*cluster.Node]bool{}
	for _, m := range moves {
		receives[m.To] = true
	}
	chosen := c.packing.beingEmptied(c.underused)
	blocked, packed := []move.Blocked{}, 0
	for _, n := range c.underused {
		if c.sim.Fit.Emptying(n) != fit.NotEmptied {
			continue
		}
		b := c.obstacle(n)
		if b == nil && receives[n] && c.bulk != nil {
			continue // there are too many to ask of each what else would keep it
		}
		if b == nil {
			b, packed = c.whyNot(n, chosen, packed < mostExplained), packed+1
		}
		// A node that is kept to take in others is the plan working.
		if !receives[n] || b.Name != "" {
			blocked = append(blocked, *b)
		}
	}
	return blocked
}

// whyNot says what keeps a node that has no obstacle.
func (c *choice) whyNot(n *cluster.Node, chosen []*cluster.Node, mayPack bool) *move.Blocked {
	if mayPack {
		if b := c.whyNotAlone(n); b != nil {
			return b
		}
	}
	why := c.overBudget(append(slices.Clip(chosen), n))
	if !why.Refused() && mayPack {
		why = c.failoverWithout(n, chosen)
	}
	switch {
	case why.Refused():
	case !mayPack:
		why = move.Refuse(move.SearchCutShort, "it could not go with the others, and the cause is sought for only %d nodes", mostExplained)
	case c.cutShort:
		why = move.Refuse(move.SearchCutShort, "the search gave up before it found room for its workloads as well as those of the nodes that go")
	default:
		why = move.Refuse(move.InsufficientResources, "the other nodes could not take its workloads as well as those of the nodes that go")
	}
	return stays(n, nil, why)
}

// whyNotAlone says what keeps the node, even if the workloads of the chosen ones took no room.
func (c *choice) whyNotAlone(n *cluster.Node) *move.Blocked {
	c.sim.SetEmptying(fit.Compacted, n)
	defer c.sim.SetEmptying(fit.NotEmptied, n)
	for _, why := range []move.Refusal{c.belowMinimum(n), c.leavesNoSpread()} {
		if why.Refused() {
			return stays(n, nil, why)
		}
	}
	whyNot := func(w *cluster.Workload) move.Refusal { return c.sim.Candidate(w, &c.packing.purpose).WhyNot() }
	if _, unplaced := c.packing.packer().Some(c.packing.queue(n), 0, 0, whyNot); len(unplaced) > 0 {
		return stays(n, unplaced[0].Workload, unplaced[0].Why)
	}
	return nil
}

// failoverWithout says what failover would lack, if the node could be emptied beside the chosen ones.
func (c *choice) failoverWithout(n *cluster.Node, chosen []*cluster.Node) (why move.Refusal) {
	if c.sim.Failover() == nil {
		return why
	}
	if c.bulk != nil {
		return c.bulk.failover
	}
	c.sim.SetEmptying(fit.Compacted, n)
	defer c.sim.SetEmptying(fit.NotEmptied, n)
	c.sim.Ledger.Attempt(func() bool {
		if c.packing.packer().Place(c.packing.queue(append(slices.Clip(chosen), n)...), 0) {
			why = c.packing.failover()
		}
		return false
	})
	return why
}
