package compact

import (
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const (
	packingBudget = 3000
	// failoverTries bounds the packings of one set of nodes that are held against failover, which hardly differs between them.
	failoverTries = 3
)

// packing finds places for what runs on the nodes that go.
type packing struct {
	sim     *search.Simulation
	policy  *policy.Compact
	purpose search.Purpose
}

func (g *compactor) packing(s *search.Simulation) *packing {
	p := &packing{sim: s, policy: g.policy, purpose: goal.Purpose(g)}
	p.purpose.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		if s.Policy.Goals.Load != nil && s.Utilization.Heats(to, utilization.Exchange{Out: w}) {
			return move.Refuse(move.TargetTooHot, "%s would be hot, and load balancing would undo the move", to.Name)
		}
		if s.Ledger.LoadOn(to).Known() && s.Utilization.Forecast.Saturates(to, w) {
			return move.Refuse(move.AboveCeiling, "at their past peaks, its workloads would saturate %s", to.Name)
		}
		if term := lastApart(s.Ledger, w, to); term != nil {
			return move.Refuse(move.WorsensPlacement, "on %s it would put all of %s together", to.Name, term)
		}
		return move.Refusal{}
	}
	return p
}

// lastApart returns a spread that the move would bring down to one host, or one domain.
func lastApart(l *ledger.Ledger, w *cluster.Workload, to *cluster.Node) *cluster.Term {
	for _, ref := range w.Terms {
		term := ref.Term
		if !ref.Member || !asksToBeSpread(term) {
			continue
		}
		oneHost, oneDomain := true, term.Topology.Of(l.AssumedNode(w)) != term.Topology.Of(to)
		for _, other := range term.Members {
			if n := l.AssumedNode(other); other != w && n != nil {
				oneHost, oneDomain = oneHost && n == to, oneDomain && term.Topology.Of(n) == term.Topology.Of(to)
			}
			if !oneHost && !oneDomain {
				break
			}
		}
		if oneHost || oneDomain {
			return term
		}
	}
	return nil
}

func asksToBeSpread(term *cluster.Term) bool {
	return (term.Kind == cluster.TopologySpread || term.Kind == cluster.AntiAffinity) && len(term.Members) > 1
}

// resources yields those that the policy compacts and the cluster has, each with its threshold.
func (p *packing) resources(yield func(cluster.Resource, float64) bool) {
	for name, below := range p.policy.Below {
		if r := slices.Index(p.sim.Ledger.Resources, name); r >= 0 && !yield(cluster.Resource(r), below) {
			return
		}
	}
}

func (p *packing) underused(n *cluster.Node) bool {
	for r, below := range p.resources {
		if p.sim.Ledger.On(n).RequestedShare(r) > below+utilization.Rounding {
			return false
		}
	}
	return true
}

func (p *packing) requestsAny(w *cluster.Workload) bool {
	for r := range p.resources {
		if w.Requests.Of(r) > 0 {
			return true
		}
	}
	return false
}

// mayLeave says why the workload cannot go now, and whether to wait for it. A node
// that is already marked waits out what will pass, so that it is not left half empty.
func (p *packing) mayLeave(w *cluster.Workload) (why move.Refusal, waits bool) {
	switch {
	case w.DoNotDisrupt != "":
		return move.Refuse(move.Held, "it asks autoscalers to keep its node: %s", w.DoNotDisrupt), false
	case p.policy.OnlyRequesting && !p.requestsAny(w):
		return move.Refuse(move.OutOfScope, "it requests none of the resources that the policy compacts"), false
	}
	switch why = p.sim.Eligibility.Check(w, &p.purpose.Request); why.Reason {
	case move.OwnerDisrupted, move.OutsideWindow, move.HourlyBudgetSpent, move.MigrationsFailing:
		waits = true
	case move.BackingOff:
		waits = w.VM != nil // a pod that came back shows that this node cannot be emptied
	case move.BudgetSpent:
		waits = len(w.Budgets()) == 1 && w.Budgets()[0].Frees
	default:
	}
	return why, waits && marked(w.Node)
}

func marked(n *cluster.Node) bool { return n.HasSoftTaint(wellknown.Compacting) }

// beingEmptied returns those of the nodes that the plan means to empty.
func (p *packing) beingEmptied(nodes []*cluster.Node) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return p.sim.Fit.Emptying(n) == fit.NotEmptied })
}

// queue returns all that has to leave the nodes, the hardest to place first.
func (p *packing) queue(nodes ...*cluster.Node) (queue []*cluster.Workload) {
	for _, n := range nodes {
		queue = append(queue, p.sim.Ledger.On(n).Occupants()...)
	}
	p.sim.SortHardestFirst(queue)
	return queue
}

func (p *packing) queueByNode(nodes []*cluster.Node) (queue []*cluster.Workload) {
	sort := p.sim.HardestFirst()
	for _, n := range nodes {
		own := p.sim.Ledger.On(n).Occupants()
		sort(own)
		queue = append(queue, own...)
	}
	return queue
}

func (p *packing) packer() *search.Packer {
	return &search.Packer{Sim: p.sim, Budget: packingBudget, Destinations: func(w *cluster.Workload) iter.Seq[*cluster.Node] {
		return p.sim.Candidate(w, &p.purpose).Destinations(p.sim.FullestFirst)
	}}
}

// pack has given up if its budget ended before it had found a place for all.
func (p *packing) pack(queue []*cluster.Workload) (moves []search.Move, ok, gaveUp bool) {
	packer, placed := p.packer(), false
	if p.sim.Failover() != nil {
		packer.Accept = func() bool {
			packer.Budget, placed = packer.Budget-packingBudget/failoverTries, true
			return !p.failover().Refused()
		}
	}
	moves, ok = packer.All(queue, 0, packingBudget)
	return moves, ok, !ok && !placed && packer.GaveUp
}

// failover says what the policy's failover would lack, once the nodes that are being emptied have gone.
func (p *packing) failover() move.Refusal {
	s := p.sim
	if s.Failover() == nil {
		return move.Refusal{}
	}
	gone := p.beingEmptied(s.Ledger.Nodes)
	if len(gone) == 0 {
		return move.Refusal{}
	}
	return s.Failover().Status(s.Ledger, gone...).Refusal()
}

// infeasible reports whether it is plain that no search could place the queue.
func (p *packing) infeasible(queue []*cluster.Workload) bool {
	s := p.sim
	var free cluster.Use
	for _, n := range s.Ledger.Nodes {
		if s.Fit.InScope(n) && !s.Fit.Leaving(n) {
			left := cluster.Use{CPU: s.Policy.Ceilings.CPU, Memory: s.Policy.Ceilings.Memory}.Of(n.Capacity).Minus(s.Ledger.On(n).Use(usage.Short))
			free = free.Plus(cluster.Use{CPU: max(0, left.CPU), Memory: max(0, left.Memory)})
		}
	}
	for _, w := range queue {
		free = free.Minus(s.Ledger.On(s.Ledger.AssumedNode(w)).UseOf(w, usage.Short))
	}
	return free.CPU < 0 || free.Memory < 0 || p.packer().Infeasible(queue)
}

// roomInAll spares the search where not even the sum of the requests would fit.
func (p *packing) roomInAll(queue []*cluster.Workload) bool {
	s := p.sim
	for _, r := range []cluster.Resource{cluster.CPU, cluster.Memory} {
		var free int64
		for _, n := range s.Ledger.Nodes {
			if s.Fit.InScope(n) && !s.Fit.Leaving(n) {
				free += max(0, n.Allocatable(r)-s.Ledger.On(n).Requested(r))
			}
		}
		for _, w := range queue {
			free -= w.Requests.Of(r)
		}
		if free < 0 {
			return false
		}
	}
	return true
}
