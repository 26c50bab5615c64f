package goal

import (
	"cmp"
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// evacuee weighs the destinations of a workload that has to leave, wherever to.
type evacuee struct {
	*State
	goal     move.Goal
	workload *cluster.Workload
	probe    *fit.Probe
	shunned  map[string]move.Refusal
	strainTo func(*cluster.Node) strain
	// objects adds the goal's own objections to a node. It may be nil.
	objects func(*cluster.Node) move.Refusal
}

func (s *State) evacuee(w *cluster.Workload, g move.Goal) *evacuee {
	return &evacuee{State: s, goal: g, workload: w, probe: s.Fit.Probe(w), shunned: s.shunned(w, g), strainTo: s.strainOf(w)}
}

func (e *evacuee) judge(n *cluster.Node) move.Refusal {
	refusal := e.probe.Fits(n, e.goal)
	if !refusal.Refused() {
		refusal = e.shunned[n.Name]
	}
	if !refusal.Refused() && e.objects != nil {
		refusal = e.objects(n)
	}
	return refusal
}

// destinations yields the nodes that would do: those that strain placement least first, and then in the given order.
func (e *evacuee) destinations(order func(a, b *cluster.Node) int) iter.Seq[*cluster.Node] {
	return func(yield func(*cluster.Node) bool) {
		if !e.workload.Requirements.Pinned {
			if landing, refusal := e.landing(); !refusal.Refused() {
				yield(landing)
			}
			return
		}
		type candidate struct {
			node    *cluster.Node
			avoided bool
			strain  strain
		}
		var candidates []candidate
		for _, n := range e.Ledger.Nodes {
			if e.Fit.Emptying(n) == fit.NotEmptied && n != e.Ledger.AssumedNode(e.workload) && !e.judge(n).Refused() {
				candidates = append(candidates, candidate{n, !e.Fit.Open(e.workload.Requirements, n), e.strainTo(n)})
			}
		}
		slices.SortStableFunc(candidates, func(a, b candidate) int {
			if first := cmp.Or(unsetFirst(a.avoided, b.avoided), a.strain.compare(b.strain)); first != 0 {
				return first
			}
			return order(a.node, b.node)
		})
		for _, c := range candidates {
			if !yield(c.node) {
				return
			}
		}
	}
}

// landing returns where the scheduler is expected to put the workload, if every node that it might pick would do.
func (e *evacuee) landing() (*cluster.Node, move.Refusal) {
	// A drain's cordon keeps any scheduler from putting it back, and all other nodes are checked.
	if refusal := e.probe.Predictable(); refusal.Refused() && e.goal != move.Drain {
		return nil, refusal
	}
	landings := e.probe.Landings(e.Taints)
	if len(landings) == 0 {
		return nil, e.nearestMiss()
	}
	for _, n := range landings {
		if n == e.Ledger.AssumedNode(e.workload) {
			return nil, move.Refuse(move.WouldReturn, "the scheduler is expected to put it back on %s", n.Name)
		}
		if why := e.judge(n); why.Refused() {
			return nil, move.Refuse(why.Reason, "the scheduler may choose %s: %s", n.Name, why.Detail())
		}
	}
	return landings[0], move.Refusal{}
}

// whyNot says why the workload has no destination, or nothing if it has one.
func (e *evacuee) whyNot() move.Refusal {
	miss := e.nearestMiss()
	if !miss.Refused() && !e.workload.Requirements.Pinned {
		_, miss = e.landing()
	}
	return miss
}

// nearestMiss prefers the refusal of a node that the workload may use, but for room.
func (e *evacuee) nearestMiss() move.Refusal {
	miss, rank := move.Refuse(move.NoBetterNode, "no other node would be left"), 0
	for _, n := range e.Ledger.Nodes {
		if e.Fit.Emptying(n) != fit.NotEmptied || n == e.Ledger.AssumedNode(e.workload) || !e.Fit.InScope(n) {
			continue
		}
		refusal, nearness := e.judge(n), 1
		if !refusal.Refused() {
			return refusal
		}
		if e.Fit.Open(e.workload.Requirements, n) {
			nearness++
		}
		if nearness > rank {
			miss, rank = refusal, nearness
		}
	}
	return miss
}

// fullestFirst keeps large gaps whole, and empty nodes empty.
func (s *State) fullestFirst(a, b *cluster.Node) int { return lowerFirst(s.slack(a), s.slack(b)) }

// settle places the queue one by one, and names those that find no place.
func (p *packer) settle(queue []*cluster.Workload, extra, patience int, whyNot func(*cluster.Workload) move.Refusal) (stuck []refusedWorkload) {
	for _, w := range queue {
		if p.patience = patience; !p.place([]*cluster.Workload{w}, extra) {
			stuck = append(stuck, refusedWorkload{w, whyNot(w)})
		}
	}
	return stuck
}
