package load

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// sourceNode is a troubled node, and what its workloads' past says of a move off it.
type sourceNode struct {
	sim  *search.Simulation
	node *cluster.Node
	// blind is set under a policy that does not look at CPU, of which alone there is a past.
	blind bool
}

func (g balancer) sourceNodeOf(s *search.Simulation, n *cluster.Node) sourceNode {
	return sourceNode{s, n, !g.policy.LooksAtCPU()}
}

// is begins the sentence that names the trouble.
func (from sourceNode) is(state string) string {
	if from.sim.Ledger.On(from.node).Departures() > 0 {
		return from.node.Name + " is still " + state + " after earlier moves"
	}
	return from.node.Name + " is " + state
}

// unmeasured refuses a node whose use is not read. A policy that goes by requests knows every node's class all the same.
func unmeasured(s *search.Simulation, n *cluster.Node) move.Refusal {
	switch load := s.Ledger.LoadOn(n); {
	case !load.Known():
		return move.Refuse(move.LoadUnknown, "the load of %s is unknown", n.Name)
	case load.Settling:
		return move.Refuse(move.Settling, "the readings of %s do not yet show the last move", n.Name)
	}
	return move.Refusal{}
}

// sheds is no less than the crowdingFall of any move of the workload.
func (from sourceNode) sheds(w *cluster.Workload) float64 {
	if from.blind {
		return 0
	}
	return from.sim.Utilization.Forecast.Sheds(from.node, utilization.Exchange{Out: w})
}

func (from sourceNode) crowdingFall(to *cluster.Node, e utilization.Exchange) float64 {
	if from.blind {
		return 0
	}
	return from.sim.Utilization.Forecast.CrowdingFall(from.node, to, e)
}
