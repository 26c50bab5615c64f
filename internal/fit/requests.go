package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func requests(p *Probe) test {
	return func(n *cluster.Node) move.Refusal {
		if short, found := p.shortage(n); found {
			return p.lacks(n, short, p.free(n, short.Resource))
		}
		return move.Refusal{}
	}
}

// lacks refuses a node that has less free than the workload requests.
func (p *Probe) lacks(n *cluster.Node, request cluster.Amount, free int64) move.Refusal {
	return move.Refuse(move.InsufficientResources, "%s has %v free, and it requests %v",
		n.Name, p.ledger.Quantity(request.Resource, max(0, free)), p.ledger.Quantity(request.Resource, request.Quantity))
}

// HasRoom reports whether the node could meet the requests. It is the cheapest part of Fits.
func (p *Probe) HasRoom(n *cluster.Node) bool {
	_, short := p.shortage(n)
	return !short
}

// shortage finds a request that the node cannot meet.
func (p *Probe) shortage(n *cluster.Node) (cluster.Amount, bool) {
	for _, amount := range p.workload.Requests {
		if amount.Quantity > p.free(n, amount.Resource) {
			return amount, true
		}
	}
	return cluster.Amount{}, false
}

func (p *Probe) free(n *cluster.Node, r cluster.Resource) int64 {
	free := n.Allocatable(r) - p.ledger.On(n).Requested(r)
	if p.vacates(n) {
		free += p.workload.RequestsOn(n).Of(r)
	}
	return free
}
