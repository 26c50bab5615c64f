package load

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// outlook is a troubled node, and what its workloads' past says of a move off it.
type outlook struct {
	sim  *search.Simulation
	node *cluster.Node
	// blind is set under a policy that does not look at CPU, of which alone there is a past.
	blind bool
}

func (g balancer) outlookOf(s *search.Simulation, n *cluster.Node) outlook {
	return outlook{s, n, !g.policy.LooksAtCPU()}
}

// is begins the sentence that names the trouble.
func (o outlook) is(state string) string {
	if o.sim.Ledger.On(o.node).Departures() > 0 {
		return o.node.Name + " is still " + state + " after earlier moves"
	}
	return o.node.Name + " is " + state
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
func (o outlook) sheds(w *cluster.Workload) float64 {
	if o.blind {
		return 0
	}
	return o.sim.Utilization.Forecast.Sheds(o.node, utilization.Exchange{Out: w})
}

func (o outlook) crowdingFall(to *cluster.Node, e utilization.Exchange) float64 {
	if o.blind {
		return 0
	}
	return o.sim.Utilization.Forecast.CrowdingFall(o.node, to, e)
}
