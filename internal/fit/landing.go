package fit

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const (
	topScore = 100
	// The default scheduler's weights.
	taintWeight, preferenceWeight = 3, 2
	// nearTie covers the scheduler's rounding, and the pods that come and go before it decides.
	nearTie = 2
	// The spread that the scheduler gives to replicas that ask for none.
	defaultHostSkew, defaultZoneSkew = 3, 5
)

// LoadTaints holds, for each node, the load taints that it will carry when a move starts.
type LoadTaints [][]wellknown.SoftTaint

// Predictable says whether we can tell which node the next pod's scheduler will pick.
func (p *Probe) Predictable() move.Refusal {
	if scheduler := p.workload.Scheduler; !scheduler.Predictable() {
		return move.Refuse(move.LandingUnknown, "where the scheduler %s would put it cannot be predicted", scheduler.Name)
	}
	return move.Refusal{}
}

// feasible returns the nodes that pass the scheduler's filters.
func (p *Probe) feasible() []*cluster.Node {
	nodes := make([]*cluster.Node, 0, len(p.ledger.Nodes))
	for _, n := range p.ledger.Nodes {
		if n.Ready && p.checker.Emptying(n) != Drained && !p.checker.Objections(p.workload.Requirements, n).Any(^(Avoided | UnlikeCPU)) && !p.Schedulable(n).Refused() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Landings returns the nodes that the scheduler might pick for the next pod if nothing pins it, the
// likeliest first. The pod's own node may be among them. If it is not Predictable, they are all that fit.
func (p *Probe) Landings(taints LoadTaints) []*cluster.Node {
	nodes := p.feasible()
	if len(nodes) == 0 {
		return nil
	}
	untolerated := ofHighest(scoreEach(nodes, func(n *cluster.Node) float64 { return softTaints(p, n, taints[n.Index]) }))
	liked := ofHighest(scoreEach(nodes, func(n *cluster.Node) float64 { return float64(p.checker.Preference(p.workload.Requirements, n)) }))
	affinity, spread, cached := podAffinityScores(p, nodes), spreadScores(p, nodes), imageScores(p, nodes)
	total := make([]float64, len(p.ledger.Nodes))
	for i, n := range nodes {
		total[n.Index] = taintWeight*(topScore-untolerated[i]) + preferenceWeight*(liked[i]+affinity[i]+spread[i]) + cached[i] + resourceScore(p, n)
	}
	if p.workload.Scheduler.Predictable() {
		least := leastWinningScore(p, nodes, total)
		nodes = slices.DeleteFunc(nodes, func(n *cluster.Node) bool { return total[n.Index] < least-nearTie })
	}
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return cmp.Compare(total[b.Index], total[a.Index]) })
	return nodes
}
