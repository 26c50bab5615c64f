package load

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// contention is the trouble of a node whose workloads wait for CPU or memory now.
type contention struct {
	sourceNode
	short  utilization.Shortage
	demand cluster.Use
}

// contentionOn returns what is short on the node, of that which the policy looks at.
func (g balancer) contentionOn(s *search.Simulation, n *cluster.Node) (c contention, found bool) {
	short := s.Utilization.Shortage(n)
	if !short.Any() {
		return c, false
	}
	short.CPU, short.Memory = short.CPU && g.policy.LooksAtCPU(), short.Memory && g.policy.LooksAtMemory()
	return contention{g.sourceNodeOf(s, n), short, s.Utilization.Demand(n, utilization.Exchange{})}, short.Any()
}

// Pressing has a problem for each node whose workloads wait, the worst first.
func (g balancer) Pressing(s *search.Simulation) []goal.Problem {
	return worstFirst(s, g.relieve, func(n *cluster.Node) (float64, bool) {
		c, found := g.contentionOn(s, n)
		return c.size(), found
	})
}

func (g balancer) relieve(s *search.Simulation, n *cluster.Node) search.Result {
	c, found := g.contentionOn(s, n)
	if !found {
		return search.Result{}
	}
	if refusal := g.withheld(s, n); refusal.Refused() {
		return leave(n, c, refusal)
	}
	if s.Utilization.Unsettled(n) || unmeasured(s, n).Refused() {
		return leave(n, c, settling)
	}
	price := g.policy.MinGain
	if !c.short.CPU {
		// So little lies between Crowded and NearlyFull that a move which ends the shortage may gain less.
		price = min(price, c.size())
	}
	result := g.newRelief(s, n, c, price).insist()
	if len(result.Steps) > 0 || !maySpoilSpread(s) {
		return result
	}
	again := g.newRelief(s, n, c, price)
	again.search.SpoilsSpread = true
	return again.insist()
}

// maySpoilSpread is false under ceilings so high that Spread could bring the contention back, and the two would take turns for ever.
func maySpoilSpread(s *search.Simulation) bool {
	return !utilization.Full(cluster.Use{CPU: s.Policy.Ceilings.CPU, Memory: s.Policy.Ceilings.Memory}).Any()
}

func (c contention) String() string {
	if c.short.CPU {
		return fmt.Sprintf("%s: its workloads want %.0f%% of its CPU", c.is("saturated"), 100*c.demand.CPU)
	}
	return fmt.Sprintf("%s: %.0f%% is in use, and its tasks waited for memory %.0f%% of the time",
		c.is("short of memory"), 100*c.demand.Memory, 100*c.sim.Ledger.LoadOn(c.node).Mean[usage.Short].Pressure.Memory)
}

func (c contention) size() float64 {
	return c.short.Of(c.demand.Minus(cluster.Use{CPU: usage.SaturatedCPU, Memory: usage.NearlyFull}))
}

func (c contention) mostGain(w *cluster.Workload) float64 {
	return c.sim.Utilization.Eases(c.node, utilization.Exchange{In: w}, c.short)
}

func (c contention) gain(to *cluster.Node, e utilization.Exchange) float64 {
	return c.sim.Utilization.Eases(c.node, e.Reversed(), c.short) + c.sim.Utilization.Eases(to, e, c.short)
}

// harm lets a single move make its destination hot, since nobody waits there.
func (c contention) harm(to *cluster.Node, e utilization.Exchange) move.Refusal {
	u := c.sim.Utilization
	if refusal := unmeasured(c.sim, to); refusal.Refused() {
		return refusal
	}
	if utilization.Full(u.Demand(to, e)).Any() {
		if utilization.Full(u.Demand(to, utilization.Exchange{})).Any() {
			return move.Refuse(move.AboveCeiling, "%s is full already", to.Name)
		}
		return move.Refuse(move.TooLargeToHelp, "workloads would wait on %s as they do on %s", to.Name, c.node.Name)
	}
	if !c.short.CPU && c.sim.Ledger.LoadOn(to).Saturated {
		// Its corrected use may look low, and a VM that moves for memory may be idle enough to pass the ceiling.
		return move.Refuse(move.Settling, "%s was saturated a moment ago", to.Name)
	}
	if limit, heats := u.Exceeds(to, e); heats && e.In != nil {
		return move.Refuse(move.TargetTooHot, "%s would be over its threshold of %.0f%%", to.Name, 100*limit)
	}
	return move.Refusal{}
}

// nowWeight puts the present before the past in the choice of a move.
const nowWeight = 2

func (c contention) Of(w *cluster.Workload, to *cluster.Node) float64 {
	e := utilization.Exchange{Out: w}
	return nowWeight*c.gain(to, e) + c.crowdingFall(to, e)
}

func (c contention) AtMost(w *cluster.Workload) float64 { return nowWeight*c.mostGain(w) + c.sheds(w) }
