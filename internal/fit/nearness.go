package fit

import (
	"cmp"
	"math/bits"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Distance is how far a node is from taking a workload.
type Distance struct {
	// objections would stand however empty and open the node were, and rules are the filters that it fails as it is.
	objections, closed, rules int
	// shortfall is the largest part of a request, or of the node's memory under the ceiling, that is lacking.
	shortfall float64
}

// Compare orders the nearer first.
func (a Distance) Compare(b Distance) int {
	return cmp.Or(a.objections-b.objections, a.closed-b.closed, a.rules-b.rules, cmp.Compare(a.shortfall, b.shortfall))
}

// Distance measures one node. Of those that refuse a workload, the nearest has the reason that is easiest to mend.
func (p *Probe) Distance(n *cluster.Node) (d Distance) {
	c, w := p.checker, p.workload
	d.objections = bits.OnesCount8(uint8(c.Objections(w.Requirements, n) &^ (Cordoned | Avoided)))
	if !c.Open(w.Requirements, n) {
		d.closed = 1
	}
	for _, tests := range [][]test{p.schedulerTests, p.ownTests} {
		for _, t := range tests {
			if t(n).Refused() {
				d.rules++
			}
		}
	}
	for _, amount := range w.Requests {
		d.shortfall = max(d.shortfall, 1-float64(p.free(n, amount.Resource))/float64(max(1, amount.Quantity)))
	}
	d.shortfall = max(d.shortfall, p.peak(n).Memory-c.policy.Ceilings.Memory)
	return d
}

// OnlyHere says why the workload can run on no other node than its own, if its labels or volumes have it so.
func (c *Checker) OnlyHere(w *cluster.Workload) move.Refusal {
	here, found := c.ledger.AssumedNode(w), WrongLabels|WrongVolumes
	for _, n := range c.ledger.Nodes {
		if o := c.Objections(w.Requirements, n); n != here && !o.Any(WrongLabels|WrongVolumes) {
			return move.Refusal{}
		} else if n != here {
			found &= o
		}
	}
	switch {
	case here == nil || len(c.ledger.Nodes) == 1 || c.Objections(w.Requirements, here).Any(WrongLabels|WrongVolumes):
		return move.Refusal{}
	case found.Any(WrongLabels):
		return move.Refuse(move.NodeSelectorMismatch, "its node selector or affinity allows only %s", here.Name)
	}
	return move.Refuse(move.VolumeUnreachable, "only %s can both run it and reach its volumes", here.Name)
}
