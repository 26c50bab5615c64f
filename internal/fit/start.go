package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// startRules are all but requests that a VM has to pass which the scheduler places. No ceiling binds the scheduler.
var startRules = []rule{workloadRules, hostPorts, attachLimits, podAntiAffinity, podAffinity, topologySpread}

// Start asks where a VM could be started. It holds until the ledger changes.
type Start struct {
	probe *Probe
	// source is the node that a migration's target pod may not use.
	source *cluster.Node
}

// Start prepares the questions about a VM that waits for the scheduler.
func (c *Checker) Start(u *cluster.Unscheduled) Start {
	s := c.Restart(u.Workload)
	if u.Source != nil {
		s.source = u.Source.Node
	}
	return s
}

// Restart prepares them for a VM that starts afresh, once its own node is lost.
func (c *Checker) Restart(w *cluster.Workload) Start {
	p := &Probe{checker: c, ledger: c.ledger, workload: w, from: c.ledger.AssumedNode(w), restarts: true}
	p.schedulerTests = p.prepare(startRules)
	return Start{probe: p}
}

// Fits says whether the VM could start on the node, once those that are leaving it have left.
func (s Start) Fits(n *cluster.Node) move.Refusal {
	if refusal := s.ButForRoom(n); refusal.Refused() {
		return refusal
	}
	for _, amount := range s.probe.workload.Requests {
		if free := s.probe.ledger.On(n).FreeSoon(amount.Resource); amount.Quantity > free {
			return s.probe.lacks(n, amount, free)
		}
	}
	return move.Refusal{}
}

// ButForRoom says whether the node suits the VM in every other way than what is requested there.
func (s Start) ButForRoom(n *cluster.Node) move.Refusal {
	c, w := s.probe.checker, s.probe.workload
	switch {
	case !n.Ready:
		return move.Refuse(move.NodeUnavailable, "%s is not Ready", n.Name)
	case n == s.source:
		return move.Refuse(move.PodAntiAffinity, "it runs on %s already", n.Name)
	case c.Objections(w.Requirements, n).Any(WrongVolumes|Tainted|Cordoned) || !c.boots(w, n):
		return c.Suits(w.Requirements, n)
	}
	for _, amount := range w.Requests {
		if all := n.Allocatable(amount.Resource); amount.Quantity > all {
			return move.Refuse(move.InsufficientResources, "%s has %v in all, and it requests %v",
				n.Name, c.ledger.Quantity(amount.Resource, all), c.ledger.Quantity(amount.Resource, amount.Quantity))
		}
	}
	return firstRefusal(s.probe.schedulerTests, n)
}

// Nearest gives the refusal of the node, of some that all refuse the VM, whose reason is easiest to mend.
func (s Start) Nearest(nodes []*cluster.Node) move.Refusal {
	var nearest *cluster.Node
	var least Distance
	for _, n := range nodes {
		if distance := s.probe.Distance(n); n != s.source && (nearest == nil || distance.Compare(least) < 0) {
			nearest, least = n, distance
		}
	}
	if nearest == nil {
		return move.Refuse(move.NodeUnavailable, "no node would be left")
	}
	return s.Fits(nearest)
}
