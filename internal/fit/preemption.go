package fit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// preemption keeps room twice over for a pod that would stop a VM if it found its
// room taken: for the workload itself, and for others on their way to the node.
func preemption(p *Probe) test {
	margins := map[*cluster.Node][]*cluster.Workload{}
	arriving := p.ledger.InFlight()
	for _, migration := range p.ledger.KubeVirt.InFlight {
		if migration.VM.TargetNode != nil && migration.Stage != cluster.Running {
			arriving = append(arriving, migration.VM)
		}
	}
	for _, w := range arriving {
		if p.checker.preempts(w) {
			margins[p.ledger.AssumedNode(w)] = append(margins[p.ledger.AssumedNode(w)], w)
		}
	}
	own := p.checker.preempts(p.workload)
	if !own && len(margins) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		for _, amount := range p.workload.Requests {
			needed, who := amount.Quantity, p.workload
			for _, other := range margins[n] {
				needed, who = needed+other.Requests.Of(amount.Resource), other
			}
			if own {
				needed += amount.Quantity
			}
			if needed > p.free(n, amount.Resource) {
				return move.Refuse(move.PreemptionRisk, "the priority of %s could preempt a VM, and %s would lack room for twice its %v",
					who, n.Name, p.ledger.Quantity(amount.Resource, who.Requests.Of(amount.Resource)))
			}
		}
		return move.Refusal{}
	}
}

func (c *Checker) preempts(w *cluster.Workload) bool {
	policy := w.Pod.Spec.PreemptionPolicy
	return w.Priority > c.ledger.KubeVirt.LowestPriority && (policy == nil || *policy != corev1.PreemptNever)
}
