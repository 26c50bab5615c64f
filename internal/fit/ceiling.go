package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// rounding keeps a move that ends exactly on a ceiling from being judged by the last bit of a sum.
const rounding = 1e-9

// peak is the share of the node that would be in use, by the busier window. Reservations count,
// since the move that would end one may fail.
func (p *Probe) peak(n *cluster.Node) cluster.Use {
	var peak cluster.Use
	if p.vacates(n) {
		return peak // a replacement on the same node adds nothing
	}
	account := p.ledger.On(n)
	for window := range usage.Windows {
		use := account.Use(window).Plus(account.UseOf(p.workload, window))
		if window == usage.Short {
			use.CPU += account.Unserved() + p.ledger.LoadOf(p.workload).Unserved
		}
		for _, reserved := range account.Reservations() {
			use = use.Plus(account.UseOf(reserved, window))
		}
		share := use.Over(n.Capacity)
		peak = cluster.Use{CPU: max(peak.CPU, share.CPU), Memory: max(peak.Memory, share.Memory)}
	}
	return peak
}

func memoryCeiling(p *Probe) test {
	return func(n *cluster.Node) move.Refusal {
		return underCeiling(n, "memory", p.peak(n).Memory, p.checker.policy.Ceilings.Memory)
	}
}

// CPUCeiling says whether the node would stay under the CPU ceiling, which urgent goals may pass.
func (p *Probe) CPUCeiling(n *cluster.Node) move.Refusal {
	if refusal := underCeiling(n, "CPU", p.peak(n).CPU, p.checker.policy.Ceilings.CPU); refusal.Refused() || p.vacates(n) {
		return refusal
	}
	return underCeiling(n, "shared-pool CPU", p.ledger.On(n).SharedPoolUse(p.workload), p.checker.policy.Ceilings.CPU)
}

func underCeiling(n *cluster.Node, resource string, share, ceiling float64) move.Refusal {
	if share <= ceiling+rounding {
		return move.Refusal{}
	}
	reached, limit := move.Versus(100*share, 100*ceiling, 0)
	return move.Refuse(move.AboveCeiling, "%s use on %s would reach %s%%, over the ceiling of %s%%", resource, n.Name, reached, limit)
}
