package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Emptying is what a plan means to do with a node.
type Emptying uint8

// The scheduler merely avoids a Compacted node, by its soft taint, whereas a Drained one is cordoned.
const (
	NotEmptied Emptying = iota
	Compacted
	Drained
)

// Emptying returns what the plan means to do with the node.
func (c *Checker) Emptying(n *cluster.Node) Emptying { return c.emptying[n.Index] }

// SetEmptying decides it, for every checker of the snapshot.
func (c *Checker) SetEmptying(n *cluster.Node, emptying Emptying) {
	if (emptying == Drained) != (c.emptying[n.Index] == Drained) {
		clear(c.eligible)
	}
	c.emptying[n.Index] = emptying
}

// Leaving reports whether we, or an autoscaler, are about to empty the node.
func (c *Checker) Leaving(n *cluster.Node) bool {
	return c.Emptying(n) != NotEmptied || n.MarkedForDeletion != ""
}

// notEmptied refuses a node that is leaving, except as an urgent goal's last resort.
func (c *Checker) notEmptied(n *cluster.Node, urgency move.Urgency) move.Refusal {
	switch {
	case c.Emptying(n) == Drained:
		return move.Refuse(move.NodeUnavailable, "%s is being drained", n.Name)
	case urgency == move.Urgent:
	case n.MarkedForDeletion != "":
		return move.Refuse(move.NodeAvoided, "%s is about to be removed: %s", n.Name, n.MarkedForDeletion)
	case c.Emptying(n) == Compacted:
		return move.Refuse(move.NodeAvoided, "%s is being emptied", n.Name)
	}
	return move.Refusal{}
}
