package fit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func requests(p *Probe) test {
	return func(n *cluster.Node) move.Refusal {
		if short, found := p.shortage(n, 1); found {
			return move.Refuse(move.InsufficientResources, "%s has %v free, and it requests %v",
				n.Name, p.ledger.Quantity(short.Resource, max(0, p.free(n, short.Resource))), p.ledger.Quantity(short.Resource, short.Quantity))
		}
		return move.Refusal{}
	}
}

// preemption keeps a margin, because a pod that finds its room taken would stop a VM to get it.
func preemption(p *Probe) test {
	policy := p.workload.Pod.Spec.PreemptionPolicy
	if p.workload.Priority <= p.ledger.KubeVirt.LowestPriority || (policy != nil && *policy == corev1.PreemptNever) {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		if short, found := p.shortage(n, 2); found {
			return move.Refuse(move.PreemptionRisk, "its priority could preempt a VM, and %s lacks room for twice its %v",
				n.Name, p.ledger.Quantity(short.Resource, short.Quantity))
		}
		return move.Refusal{}
	}
}

// shortage finds a request that the node cannot meet so many times over.
func (p *Probe) shortage(n *cluster.Node, times int64) (cluster.Amount, bool) {
	for _, amount := range p.workload.Requests {
		if times*amount.Quantity > p.free(n, amount.Resource) {
			return amount, true
		}
	}
	return cluster.Amount{}, false
}

func (p *Probe) free(n *cluster.Node, r cluster.Resource) int64 {
	free := n.Allocatable(r) - p.ledger.On(n).Requested(r)
	if p.vacates(n) {
		free += p.workload.Requests.Of(r)
	}
	return free
}
