package compact

import (
	"cmp"
	"slices"
	"sort"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/pending"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// exactlyUpTo is the number of nodes up to which every set of them is tried.
const exactlyUpTo = 10

// choice decides which nodes go.
type choice struct {
	sim     *search.Simulation
	packing *packing
	// underused holds the nodes that the goal would like to empty, the cheapest first.
	underused []*cluster.Node
	// overloaded holds a node over a ceiling, for each group that has one. Such a group needs even its empty nodes.
	overloaded map[*utilization.Group]*cluster.Node
	tooFew     bool
	// wanted holds, for each node that an unscheduled VM could use, such a VM.
	wanted map[*cluster.Node]*cluster.Workload
	// spreads stand for all the terms that have two or more domains to be spread over.
	spreads []*cluster.Term
	// bulk is nil unless the last choice was among many nodes of a large cluster.
	bulk *bulk
	// cutShort is set if a search gave up, so that more nodes might go.
	cutShort bool
	// undecided is the size of the largest set of nodes whose packing was given up.
	undecided int
}

func newChoice(p *packing) *choice {
	s := p.sim
	c := &choice{sim: s, packing: p, overloaded: map[*utilization.Group]*cluster.Node{}, spreads: distinctSpreads(s), wanted: pending.Wanted(s)}
	for _, n := range s.Ledger.Nodes {
		if !s.Fit.InScope(n) || !n.Ready {
			continue
		}
		if overCeiling(s, n) {
			c.overloaded[s.Utilization.Group(n)] = n
		}
		if !n.Cordoned && p.underused(n) {
			c.underused = append(c.underused, n)
		}
	}
	c.tooFew = len(c.underused) <= p.policy.MoreUnderusedNodesThan && !slices.ContainsFunc(c.underused, marked)
	slices.SortStableFunc(c.underused, func(a, b *cluster.Node) int { return c.effort(a).compare(c.effort(b)) })
	return c
}

// effort is what it takes to empty nodes. Those that are already marked come first, so that a choice holds from cycle to cycle.
type effort struct {
	unmarked, moves, migrations int
	memory                      int64
}

func (e effort) compare(other effort) int {
	return cmp.Or(cmp.Compare(e.unmarked, other.unmarked), cmp.Compare(e.moves, other.moves), cmp.Compare(e.memory, other.memory))
}

func (c *choice) effort(nodes ...*cluster.Node) (e effort) {
	for _, n := range nodes {
		if !marked(n) {
			e.unmarked++
		}
		for _, w := range c.sim.Ledger.On(n).Occupants() {
			if e.moves++; w.VM != nil {
				e.migrations++
			}
		}
		e.memory += c.sim.Ledger.On(n).Requested(cluster.Memory)
	}
	return e
}

// among closes as many of the nodes as can all be emptied, and returns them.
func (c *choice) among(nodes []*cluster.Node) (chosen []*cluster.Node) {
	c.undecided = 0
	candidates := slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return c.obstacle(n) != nil })
	switch {
	case len(candidates) <= exactlyUpTo:
		c.bulk, chosen = nil, c.bestSet(candidates)
	case len(c.sim.Ledger.Nodes) >= c.sim.ShortcutsFrom:
		c.bulk = cmp.Or(c.bulk, &bulk{choice: c})
		chosen = c.bulk.choose(candidates)
	default:
		chosen = c.greedySet(candidates)
	}
	if c.cutShort = c.cutShort || c.undecided > len(chosen); c.cutShort {
		c.sim.Warnf("the search for nodes that can be emptied was cut short, so more of them might go")
	}
	c.sim.SetEmptying(fit.Compacted, chosen...)
	return chosen
}

func (c *choice) bestSet(candidates []*cluster.Node) []*cluster.Node {
	type subset struct {
		nodes  []*cluster.Node
		effort effort
	}
	subsets := make([]subset, 1<<len(candidates))
	for bits := range subsets {
		for i, n := range candidates {
			if bits&(1<<i) != 0 {
				subsets[bits].nodes = append(subsets[bits].nodes, n)
			}
		}
		subsets[bits].effort = c.effort(subsets[bits].nodes...)
	}
	slices.SortStableFunc(subsets, func(a, b subset) int {
		// To give up a marked node for others would waste the moves that it has had.
		keeps := cmp.Compare(len(b.nodes)-b.effort.unmarked, len(a.nodes)-a.effort.unmarked)
		return cmp.Or(keeps, cmp.Compare(len(b.nodes), len(a.nodes)), a.effort.compare(b.effort))
	})
	for _, set := range subsets {
		if c.canGo(set.nodes) {
			return set.nodes
		}
	}
	return nil
}

func (c *choice) canGo(nodes []*cluster.Node) bool {
	return c.allowed(nodes, func(queue []*cluster.Workload) bool {
		_, ok, gaveUp := c.packing.pack(queue)
		if gaveUp && len(nodes) > c.undecided && !c.packing.infeasible(queue) {
			c.undecided = len(nodes)
		}
		return ok
	})
}

// allowed reports whether nothing keeps the nodes. It asks packs last, with the nodes closed.
func (c *choice) allowed(nodes []*cluster.Node, packs func(queue []*cluster.Workload) bool) bool {
	if c.overBudget(nodes).Refused() {
		return false
	}
	c.sim.SetEmptying(fit.Compacted, nodes...)
	defer c.sim.SetEmptying(fit.NotEmptied, nodes...)
	if c.leavesNoSpread().Refused() || slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return c.belowMinimum(n).Refused() }) {
		return false
	}
	queue := c.packing.queue(nodes...)
	return c.packing.roomInAll(queue) && packs(queue)
}

// mayJoin reports whether a closed node may go beside those closed before it, room permitting.
func (c *choice) mayJoin(n *cluster.Node, theirMigrations, migrations int) bool {
	return (marked(n) || c.mayBegin(theirMigrations, migrations)) && !c.belowMinimum(n).Refused() && !c.leavesNoSpread().Refused()
}

// moves returns those that empty the chosen nodes.
func (c *choice) moves(chosen []*cluster.Node) []search.Move {
	if c.bulk != nil {
		return c.bulk.moves
	}
	// Node by node, the first are empty soonest. That packs less well, so it may not work.
	moves, ok, _ := c.packing.pack(c.packing.queueByNode(chosen))
	if !ok {
		moves, _, _ = c.packing.pack(c.packing.queue(chosen...))
	}
	return moves
}

// greedySet takes the cheapest nodes in turn. It then proves the set as a whole, as the plan will.
func (c *choice) greedySet(candidates []*cluster.Node) (chosen []*cluster.Node) {
	s := c.sim
	var migrations int
	s.Ledger.Attempt(func() bool {
		for _, n := range candidates {
			queue, more := c.packing.queue(n), c.effort(n).migrations
			s.SetEmptying(fit.Compacted, n)
			if c.mayJoin(n, migrations, more) && !slices.ContainsFunc(queue, s.Ledger.Moved) && c.packing.packer().Place(queue, 0) {
				chosen, migrations = append(chosen, n), migrations+more
			} else {
				s.SetEmptying(fit.NotEmptied, n)
			}
		}
		return false
	})
	s.SetEmptying(fit.NotEmptied, chosen...)
	for len(chosen) > 0 && !c.canGo(chosen) {
		chosen = chosen[:len(chosen)-1-len(chosen)/8]
	}
	return c.grown(chosen, candidates)
}

// grown adds as many more of the candidates as can go. Taken one by one, they
// were kept by workloads that spread had sent there, and that would move again later.
func (c *choice) grown(chosen, candidates []*cluster.Node) []*cluster.Node {
	rest := slices.DeleteFunc(slices.Clone(candidates), func(n *cluster.Node) bool { return slices.Contains(chosen, n) })
	best := chosen
	sort.Search(len(rest), func(last int) bool {
		more := slices.Concat(chosen, rest[:last+1])
		if !c.canGo(more) {
			return true
		}
		best = more
		return false
	})
	return best
}
