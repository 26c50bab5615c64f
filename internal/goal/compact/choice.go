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

const (
	// exactlyUpTo is the number of nodes up to which every set of them is tried.
	exactlyUpTo = 10
	// mostWork bounds the workloads times nodes that one plan looks at. Later cycles find the rest.
	mostWork = 5_000_000
)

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
	candidates := slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return c.obstacle(n) != nil })
	if len(candidates) <= exactlyUpTo {
		chosen = c.bestSet(candidates)
	} else {
		chosen = c.greedySet(candidates)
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
	if c.overBudget(nodes).Refused() {
		return false
	}
	c.sim.SetEmptying(fit.Compacted, nodes...)
	defer c.sim.SetEmptying(fit.NotEmptied, nodes...)
	if c.leavesNoSpread().Refused() || slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return c.belowMinimum(n).Refused() }) {
		return false
	}
	queue := c.packing.queue(nodes...)
	if !c.packing.roomInAll(queue) {
		return false
	}
	_, ok := c.packing.pack(queue)
	return ok
}

// greedySet takes the cheapest nodes in turn. It then proves the set as a whole, as the plan will.
func (c *choice) greedySet(candidates []*cluster.Node) (chosen []*cluster.Node) {
	s := c.sim
	var migrations int
	s.Ledger.Attempt(func() bool {
		work := 0
		for _, n := range candidates {
			queue, more := c.packing.queue(n), c.effort(n).migrations
			if work += len(queue) * len(s.Ledger.Nodes); work > mostWork {
				break
			}
			s.SetEmptying(fit.Compacted, n)
			if (marked(n) || c.mayBegin(migrations, more)) && !slices.ContainsFunc(queue, s.Ledger.Moved) &&
				!c.belowMinimum(n).Refused() && !c.leavesNoSpread().Refused() && c.packing.packer().Place(queue, 0) {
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
		if c.effort(more...).moves*len(c.sim.Ledger.Nodes) > mostWork || !c.canGo(more) {
			return true
		}
		best = more
		return false
	})
	return best
}
