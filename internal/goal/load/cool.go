package load

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// heat is the trouble of a node whose lasting load is over its threshold.
type heat struct {
	sourceNode
	now utilization.Classification
	// share is a workload's lasting part of the node's load.
	share func(*cluster.Workload) float64
}

func (g balancer) cool(s *search.Simulation, n *cluster.Node) search.Result {
	if !s.Utilization.Hot(n) {
		return search.Result{}
	}
	h := heat{g.sourceNodeOf(s, n), s.Utilization.Classify(n), s.Utilization.Share(n)}
	if refusal := g.withheld(s, n); refusal.Refused() {
		return leave(n, h, refusal)
	}
	if g.policy.Eagerness == policy.ContentionOnly {
		if _, contended := g.contentionOn(s, n); contended {
			return search.Result{} // its contention has the reasons
		}
		return leave(n, h, move.Refuse(move.GainTooSmall, "the policy's eagerness is ContentionOnly, so heat alone moves nothing"))
	}
	if s.Utilization.Settling(n) {
		return leave(n, h, settling)
	}
	if s.Utilization.AlwaysHot(n) {
		return g.newRelief(s, n, h, g.price()).insist()
	}
	return g.newRelief(s, n, h, g.price()).singleOrSwap()
}

var settling = move.Refuse(move.Settling, "its readings do not yet show the last move")

func (h heat) String() string {
	load, limit := move.Versus(100*h.now.Load, 100*h.now.Band.High, 0)
	return fmt.Sprintf("%s: %s%%%s against a threshold of %s%%", h.is("hot"), load, h.now.Unit, limit)
}

func (h heat) size() float64 { return h.now.AboveHigh }

func (h heat) mostGain(w *cluster.Workload) float64 {
	return min(h.share(w), h.sim.Utilization.MostExpectedGain(h.node, w)) + h.sheds(w)
}

func (h heat) gain(to *cluster.Node, e utilization.Exchange) float64 {
	// The past may add to a gain, but a move has to cool the node as it is now.
	if now := h.sim.Utilization.Gain(h.node, to, e); now <= utilization.Rounding {
		return now
	}
	return h.sim.Utilization.ExpectedGain(h.node, to, e) + h.crowdingFall(to, e)
}

func (h heat) harm(to *cluster.Node, e utilization.Exchange) move.Refusal {
	u := h.sim.Utilization
	switch limit, heats := u.Exceeds(to, e); {
	case heats && u.Gain(h.node, to, e) <= utilization.Rounding && !u.Heats(to, utilization.Exchange{}):
		return move.Refuse(move.TooLargeToHelp, "it would make %s as hot as %s is", to.Name, h.node.Name)
	case heats:
		return move.Refuse(move.TargetTooHot, "%s would be over its threshold of %.0f%%", to.Name, 100*limit)
	}
	return move.Refusal{}
}

func (h heat) Of(w *cluster.Workload, to *cluster.Node) float64 {
	return h.gain(to, utilization.Exchange{Out: w})
}

func (h heat) AtMost(w *cluster.Workload) float64 {
	return h.sim.Utilization.MostExpectedGain(h.node, w) + h.sheds(w)
}
