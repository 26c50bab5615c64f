package search

import (
	"cmp"
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// destination ranks a node for a workload that has to leave. Its fields are in the order of their weight.
type destination struct {
	node *cluster.Node
	// contended is set if workloads would wait there, worsens if the penalty would rise, and later if the workload would have to leave again.
	avoided, contended, worsens, later bool
	penalty                            penalty.Penalty
}

func (a destination) compare(b destination) int {
	return cmp.Or(FalseFirst(a.avoided, b.avoided), FalseFirst(a.contended, b.contended), FalseFirst(a.worsens, b.worsens),
		FalseFirst(a.later, b.later), a.penalty.Compare(b.penalty))
}

// Destinations yields the acceptable nodes, the best first. Equal ones come in the given order.
func (c *Candidate) Destinations(order func(a, b *cluster.Node) int) iter.Seq[*cluster.Node] {
	return func(yield func(*cluster.Node) bool) {
		if !c.workload.Requirements.Pinned {
			if landing, refusal := c.sim.Landing(c.probe, c.purpose.Traits, c.Filter); !refusal.Refused() {
				yield(landing)
			}
			return
		}
		found := c.acceptable()
		compare := func(a, b destination) int {
			if first := a.compare(b); first != 0 {
				return first
			}
			return order(a.node, b.node)
		}
		// The best nearly always does, and needs no sort.
		if len(found) == 0 || !yield(slices.MinFunc(found, compare).node) {
			return
		}
		slices.SortStableFunc(found, compare)
		for _, d := range found[1:] {
			if !yield(d.node) {
				return
			}
		}
	}
}

func (c *Candidate) acceptable() (found []destination) {
	for _, n := range c.sim.Ledger.Nodes {
		if c.takes(n) {
			found = append(found, c.destination(n))
		}
	}
	return found
}

func (c *Candidate) destination(n *cluster.Node) destination {
	change := c.penaltyTo(n)
	return destination{
		node: n, avoided: !c.sim.Fit.Open(c.workload.Requirements, n), penalty: change, worsens: change.Compare(penalty.Penalty{}) > 0,
		contended: utilization.Full(c.sim.Utilization.Demand(n, utilization.Exchange{Out: c.workload})).CPU,
		later:     c.purpose.Later[n.Name],
	}
}
