package search

import (
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Packer finds a place for every one of some workloads, by a search that backs out of dead ends.
type Packer struct {
	Sim *Simulation
	// Destinations yields the nodes that would take the workload as the ledger stands, the best first.
	Destinations func(w *cluster.Workload) iter.Seq[*cluster.Node]
	// Victims returns the VMs whose going might make room for the workload. Only extra moves need it.
	Victims func(w *cluster.Workload) []*cluster.Workload
	// Accept has the last word on a packing, with its moves in the ledger. It may be nil.
	Accept func() bool
	// Budget is how many more nodes may be looked at on the way to dead ends. Packing is NP-hard.
	Budget int
	// GaveUp is set once the budget has kept it from backing out of a dead end.
	GaveUp bool
	// Placed holds the moves so far. They have only a workload and its two nodes.
	Placed []Move
}

// Place moves all of the queue in the ledger, with at most so many extra moves, or leaves the ledger as it was.
func (p *Packer) Place(queue []*cluster.Workload, extra int) bool {
	if len(queue) == 0 {
		accepted := p.Accept == nil || p.Accept()
		if !accepted {
			p.Budget -= len(p.Sim.Ledger.Nodes)
		}
		return accepted
	}
	l, w := p.Sim.Ledger, queue[0]
	for to := range p.Destinations(w) {
		p.Placed = append(p.Placed, Move{Workload: w, From: l.AssumedNode(w), To: to})
		if l.Attempt(func() bool { l.Move(w, to); return p.Place(queue[1:], extra) }) {
			return true
		}
		p.Placed = p.Placed[:len(p.Placed)-1]
		if p.Budget <= 0 {
			p.GaveUp = true
			return false
		}
	}
	if p.Budget -= len(l.Nodes); extra == 0 {
		return false
	}
	for _, victim := range p.Victims(w) {
		if p.GaveUp = p.GaveUp || p.Budget <= 0; p.Budget > 0 && !slices.Contains(queue, victim) && p.Place(append([]*cluster.Workload{victim}, queue...), extra-1) {
			return true
		}
	}
	return false
}

// Infeasible reports whether some workload of the queue has no place even before the others take theirs.
func (p *Packer) Infeasible(queue []*cluster.Workload) bool {
	return slices.ContainsFunc(queue, func(w *cluster.Workload) bool {
		for range p.Destinations(w) {
			return false
		}
		return true
	})
}

// All returns the moves that would place the whole queue. It leaves the ledger as it was.
func (p *Packer) All(queue []*cluster.Workload, extra, budget int) (moves []Move, ok bool) {
	p.Placed, p.Budget = nil, budget
	p.Sim.Ledger.Attempt(func() bool {
		ok = p.Place(queue, extra)
		return false
	})
	return p.Placed, ok
}

// Some places the queue one by one, each with the budget, and names those that find no place. It leaves the ledger as it was.
func (p *Packer) Some(queue []*cluster.Workload, extra, budget int, whyNot func(*cluster.Workload) move.Refusal) (moves []Move, unplaced []Refused) {
	p.Placed = nil
	p.Sim.Ledger.Attempt(func() bool {
		for _, w := range queue {
			if p.Budget = budget; !p.Place([]*cluster.Workload{w}, extra) {
				unplaced = append(unplaced, Refused{w, whyNot(w)})
			}
		}
		return false
	})
	return p.Placed, unplaced
}
