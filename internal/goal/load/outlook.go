package load

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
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
