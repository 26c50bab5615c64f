package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// rounding keeps a move that ends exactly on a ceiling from being judged by the last bit of a sum.
const rounding = 1e-9

// peak is the share of the node that would be in use, by the busier window. Reservations count,
// since they may never leave, but for the CPU of one that changes places with the workload.
func (p *Probe) peak(n *cluster.Node) cluster.Use {
	var peak cluster.Use
	if p.vacates(n) {
		return peak // a replacement on the same node adds nothing
	}
	account := p.ledger.On(n)
	for window := range usage.Windows {
		use := account.Use(window).Plus(account.UseOf(p.workload, window))
		for _, reserved := range account.Reservations() {
			own := account.UseOf(reserved, window)
			if p.ledger.Moved(reserved) && p.ledger.AssumedNode(reserved) == p.from {
				own.CPU = 0
			}
			use = use.Plus(own)
		}
		share := use.Over(n.Capacity)
		peak = cluster.Use{CPU: max(peak.CPU, share.CPU), Memory: max(peak.Memory, share.Memory)}
	}
	return peak
}

func memoryCeiling(p *Probe) test {
	return func(n *cluster.Node) move.Refusal {
		return underCeiling(n, "memory", p.peak(n).Memory, p.policy.Ceilings.Memory)
	}
}

// CPUCeiling says whether the node would stay under the CPU ceiling, which urgent goals may pass.
func (p *Probe) CPUCeiling(n *cluster.Node) move.Refusal {
	if refusal := underCeiling(n, "CPU", p.peak(n).CPU, p.policy.Ceilings.CPU); refusal.Refused() || p.vacates(n) {
		return refusal
	}
	return underCeiling(n, "shared-pool CPU", p.ledger.On(n).SharedPoolUse(p.workload), p.policy.Ceilings.CPU)
}

func underCeiling(n *cluster.Node, resource string, share, ceiling float64) move.Refusal {
	if share <= ceiling+rounding {
		return move.Refusal{}
	}
	return move.Refuse(move.AboveCeiling, "%s use on %s would reach %.0f%%, over the ceiling of %.0f%%", resource, n.Name, 100*share, 100*ceiling)
}
