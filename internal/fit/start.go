package fit

import (
	"cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// startRules are all but requests that a VM has to pass which the scheduler places. No ceiling binds the scheduler.
var startRules = []rule{workloadRules, hostPorts, attachLimits, podAntiAffinity, podAffinity, topologySpread}

// Start asks where a VM could be started. It holds until the ledger changes.
type Start struct {
	probe *Probe
	// source is the running VM, for a migration's target pod.
	source *cluster.Workload
}

// Start prepares the questions about a VM that waits for the scheduler.
func (c *Checker) Start(u *cluster.Unscheduled) Start {
	s := c.Restart(u.Workload)
	s.source = u.Source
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
	case s.leaves(n):
		return move.Refuse(move.PodAntiAffinity, "it runs on %s already", n.Name)
	case c.Objections(toBoot(w), n).Any(WrongLabels | WrongVolumes | Tainted | Cordoned):
		return c.Suits(toBoot(w), n)
	case s.source != nil && c.Objections(s.source.Requirements, n).Any(UnlikeCPU):
		return c.likeCPU(s.source.Requirements, n) // the scheduler would take it
	}
	for _, amount := range w.Requests {
		if all := n.Allocatable(amount.Resource); amount.Quantity > all {
			return move.Refuse(move.InsufficientResources, "%s has %v in all, and it requests %v",
				n.Name, c.ledger.Quantity(amount.Resource, all), c.ledger.Quantity(amount.Resource, amount.Quantity))
		}
	}
	return firstRefusal(s.probe.schedulerTests, n)
}

func (s Start) leaves(n *cluster.Node) bool { return s.source != nil && s.source.Node == n }

// Nearest gives the refusal of the node, of some that all refuse the VM, whose reason is easiest to mend.
func (s Start) Nearest(nodes []*cluster.Node) move.Refusal {
	var nearest *cluster.Node
	var least Distance
	for _, n := range nodes {
		if distance := s.probe.Distance(n); !s.leaves(n) && (nearest == nil || distance.Compare(least) < 0) {
			nearest, least = n, distance
		}
	}
	if nearest == nil {
		return move.Refuse(move.NodeUnavailable, "no node would be left")
	}
	return s.Fits(nearest)
}

// toBoot returns the requirements of a pod that starts the VM.
func toBoot(w *cluster.Workload) *cluster.Requirements { return cmp.Or(w.VM.Boot, w.Requirements) }

// BootNeeds is Needs for a VM that starts afresh.
func (c *Checker) BootNeeds(w *cluster.Workload) Needs { return Needs{toBoot(w), c.fences.of(w)} }

// Bars says why a VM could never be started on a node, whatever runs there and whatever state the node is in.
func (c *Checker) Bars(w *cluster.Workload, n *cluster.Node) move.Refusal {
	needs := c.BootNeeds(w)
	switch o := c.Objections(needs.Requirements, n); {
	case o.Any(WrongLabels):
		return c.matcher(needs.Requirements).labelMismatch(n)
	case o.Any(WrongVolumes):
		return move.Refuse(move.VolumeUnreachable, "%s cannot reach the volume %s", n.Name, unreachableVolume(needs.Volumes, n.Object))
	}
	return needs.Fence.Admit(n)
}
