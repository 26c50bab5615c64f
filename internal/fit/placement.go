package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// labelsPresence asks the same of every workload, so a node that fails it is closed to all, as a cordoned one is.
func (c *Checker) labelsPresence(n *cluster.Node) move.Refusal {
	for _, rule := range c.policy.Placement.LabelsPresence {
		for _, label := range rule.Labels {
			switch _, has := n.Object.Labels[label]; {
			case has && !rule.Presence:
				return move.Refuse(move.PlacementRule, "%s has the label %s, which labelsPresence forbids", n.Name, label)
			case !has && rule.Presence:
				return move.Refuse(move.PlacementRule, "%s lacks the label %s, which labelsPresence requires", n.Name, label)
			}
		}
	}
	return move.Refusal{}
}
