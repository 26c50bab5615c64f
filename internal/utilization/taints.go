package utilization

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// A node that hovers at a threshold would otherwise be tainted and cleared in every other cycle.
const (
	// hotHysteresis is how far under the upper threshold a node keeps Overutilized.
	hotHysteresis = 0.02
	// coolDeadBand is how far from the lower threshold Appropriate changes, either way.
	coolDeadBand = 0.01
)

// CurrentTaints returns the load taints that each node carries.
func CurrentTaints(nodes []*cluster.Node) fit.LoadTaints {
	taints := make(fit.LoadTaints, len(nodes))
	for i, n := range nodes {
		for _, key := range []wellknown.SoftTaint{wellknown.Appropriate, wellknown.Overutilized} {
			if n.HasSoftTaint(key) {
				taints[i] = append(taints[i], key)
			}
		}
	}
	return taints
}

// WantedTaints returns the load taints that each node should carry.
func (c *Classifier) WantedTaints() fit.LoadTaints {
	taints := CurrentTaints(c.ledger.Nodes)
	// Load that cannot be read is no ground for taking a taint off a hot node.
	if c.ledger.TaintsTaken != "" || c.ledger.Readings.Fault != "" {
		return taints
	}
	enabled := c.policy.Goals.Load != nil && c.policy.Goals.Load.SoftTaints
	hasCool := map[*Group]bool{}
	for i, n := range c.ledger.Nodes {
		if !enabled || !c.fit.InScope(n) {
			taints[i] = nil
		} else if c.Measured(n) {
			taints[i] = c.taintsFor(n)
			hasCool[c.groups[i]] = hasCool[c.groups[i]] || len(taints[i]) == 0
		}
	}
	// With no cooler node to prefer, marking the middling ones would say nothing.
	for i, n := range c.ledger.Nodes {
		if cool, classed := hasCool[c.groups[i]]; classed && !cool && c.Measured(n) && len(taints[i]) == 1 {
			taints[i] = nil
		}
	}
	return taints
}

func (c *Classifier) taintsFor(n *cluster.Node) []wellknown.SoftTaint {
	now := c.Classify(n)
	// A run must end on the plan that the next would make, and that will not find its taints.
	keeps := func(key wellknown.SoftTaint) bool { return !c.ledger.Run.TaintsTemporary && n.HasSoftTaint(key) }
	if now.Class == threshold.Hot || (keeps(wellknown.Overutilized) && now.AboveHigh > -hotHysteresis && now.AboveLow > Rounding) {
		return []wellknown.SoftTaint{wellknown.Appropriate, wellknown.Overutilized}
	}
	limit := coolDeadBand
	if keeps(wellknown.Appropriate) {
		limit = -min(coolDeadBand, now.Band.Low/2)
	}
	if now.AboveLow > limit+Rounding || n.Cordoned {
		return []wellknown.SoftTaint{wellknown.Appropriate}
	}
	return nil
}
