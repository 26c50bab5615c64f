package load

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// threat is the trouble of a node that its present workloads would have saturated, at some time in their past.
type threat struct {
	sourceNode
	utilization.Risk
}

// avertShare of the price is enough against contention, which costs guests more than heat does.
const avertShare = 0.5

func (g balancer) threatTo(s *search.Simulation, n *cluster.Node) (t threat, found bool) {
	u := s.Utilization
	if t.sourceNode = g.sourceNodeOf(s, n); t.blind || u.Group(n) == nil || !u.Measured(n) || !s.Ledger.LoadOn(n).Known() || s.Ledger.LoadOn(n).LacksHistory {
		return t, false
	}
	t.Risk = u.Forecast.Risk(n)
	return t, t.Peak >= usage.SaturatedCPU && t.Crowding > avertShare*g.price() && !hearsay(s, n)
}

// hearsay reports whether only the node's own long window speaks of contention. Without a series
// for any of its workloads, that may be the load of some that have left.
func hearsay(s *search.Simulation, n *cluster.Node) bool {
	measured := func(w *cluster.Workload) bool { return !s.Ledger.LoadOf(w).Estimated }
	return !slices.ContainsFunc(s.Ledger.On(n).Assumed(), measured) && !utilization.Full(s.Utilization.Demand(n, utilization.Exchange{})).CPU
}

// avert leaves unreported what it cannot mend, since nothing is wrong yet.
func (g balancer) avert(s *search.Simulation, n *cluster.Node) search.Result {
	t, found := g.threatTo(s, n)
	if !found || g.withheld(s, n).Refused() || s.Utilization.Unsettled(n) || unmeasured(s, n).Refused() {
		return search.Result{}
	}
	return g.newRelief(s, n, t, avertShare*g.price()).single()
}

func (t threat) String() string {
	return fmt.Sprintf("%s: together, its workloads have wanted up to %.0f%% of its CPU", t.is("at risk of contention"), 100*t.Peak)
}

func (t threat) size() float64 { return t.Crowding }

func (t threat) mostGain(w *cluster.Workload) float64 { return t.sheds(w) }

func (t threat) gain(to *cluster.Node, e utilization.Exchange) float64 { return t.crowdingFall(to, e) }

func (t threat) harm(to *cluster.Node, e utilization.Exchange) move.Refusal {
	if refusal := unmeasured(t.sim, to); refusal.Refused() {
		return refusal
	}
	return t.sim.Utilization.StaysCool(e.Out, to)
}

func (t threat) Of(w *cluster.Workload, to *cluster.Node) float64 {
	return t.gain(to, utilization.Exchange{Out: w})
}

func (t threat) AtMost(w *cluster.Workload) float64 { return t.sheds(w) }
