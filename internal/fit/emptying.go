package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Fate is what a plan means to do with a node.
type Fate uint8

// The scheduler merely avoids a Compacted node, by its soft taint, whereas a Drained one is cordoned.
const (
	Stays Fate = iota
	Compacted
	Drained
)

// Fate returns what the plan means to do with the node.
func (c *Checker) Fate(n *cluster.Node) Fate { return c.fates[n.Index] }

// SetFate decides it, for every checker of the snapshot.
func (c *Checker) SetFate(n *cluster.Node, fate Fate) { c.fates[n.Index] = fate }

// Going reports whether we, or an autoscaler, are about to empty the node.
func (c *Checker) Going(n *cluster.Node) bool { return c.Fate(n) != Stays || n.Doomed != "" }

// stays refuses a node that is going, except as an urgent goal's last resort.
func (c *Checker) stays(n *cluster.Node, goal move.Goal) move.Refusal {
	switch {
	case c.Fate(n) == Drained:
		return move.Refuse(move.NodeUnavailable, "%s is being drained", n.Name)
	case goal.Urgent():
	case n.Doomed != "":
		return move.Refuse(move.NodeAvoided, "%s is about to be removed: %s", n.Name, n.Doomed)
	case c.Fate(n) == Compacted:
		return move.Refuse(move.NodeAvoided, "%s is being emptied", n.Name)
	}
	return move.Refusal{}
}
