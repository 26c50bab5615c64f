package eligibility

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// maintenanceOf refuses while a rolling maintenance is under way. Balancing would take the room that
// it has made for the next host's VMs, and send VMs to hosts that they have to leave again.
func maintenanceOf(s *cluster.Snapshot) move.Refusal {
	left := 0
	for _, n := range s.Nodes {
		if wellknown.PhaseOf(n.Object).Unfinished() {
			left++
		}
	}
	if left == 0 {
		return move.Refusal{}
	}
	return move.Refuse(move.UnderMaintenance, "a rolling maintenance is not through with %d of the nodes, so only contention moves anything", left)
}

// Maintenance refuses while a rolling maintenance holds balancing back.
func (c *Checker) Maintenance() move.Refusal { return c.maintenance }

// EndMaintenance is for a plan of what comes after one.
func (c *Checker) EndMaintenance() { c.maintenance = move.Refusal{} }

func underMaintenance(c *Checker, _ *cluster.Workload, r *Request) move.Refusal {
	if r.Ordered || r.Pressing {
		return move.Refusal{}
	}
	return c.maintenance
}
