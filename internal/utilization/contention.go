package utilization

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Crowded is the use of a node over which contention is near: a peak of minutes, or one VM that wakes, would bring it.
const Crowded = 0.85

// Shortage says what a node's workloads wait for.
type Shortage struct{ CPU, Memory bool }

// Any reports whether they wait at all.
func (s Shortage) Any() bool { return s.CPU || s.Memory }

// Of sums the parts of a use that are short.
func (s Shortage) Of(u cluster.Use) (sum float64) {
	if s.CPU {
		sum += u.CPU
	}
	if s.Memory {
		sum += u.Memory
	}
	return sum
}

// Shortage returns what was measured as short on a node that the policy selects, and still is as the ledger stands.
func (c *Classifier) Shortage(n *cluster.Node) Shortage {
	load := c.ledger.LoadOn(n)
	if (!load.Saturated && !load.ShortOfMemory) || c.groups[n.Index] == nil || !n.Ready {
		return Shortage{}
	}
	full := Full(c.Demand(n, Exchange{}))
	return Shortage{CPU: load.Saturated && full.CPU, Memory: load.ShortOfMemory && full.Memory}
}

// Full says of what a node would be short at a demand.
func Full(demand cluster.Use) Shortage {
	return Shortage{CPU: demand.CPU >= usage.SaturatedCPU-Rounding, Memory: demand.Memory > usage.NearlyFull+Rounding}
}

// Demand is the share of the node that its workloads would want now, after it received the exchange. It may pass 1.
func (c *Classifier) Demand(n *cluster.Node, e Exchange) cluster.Use {
	account := c.ledger.On(n)
	demand := account.Use(usage.Short).Plus(e.use(c.ledger.Cluster, usage.Short))
	demand.CPU += account.Unserved() + e.unserved(c.ledger.Cluster)
	return demand.Over(n.Capacity)
}

// Eases is the fall in the node's demand over Crowded for what is short, if it receives the exchange. A rise is negative.
func (c *Classifier) Eases(n *cluster.Node, e Exchange, short Shortage) float64 {
	crowded := cluster.Use{CPU: Crowded, Memory: Crowded}
	return short.Of(c.Demand(n, Exchange{}).Minus(crowded)) - short.Of(c.Demand(n, e).Minus(crowded))
}
