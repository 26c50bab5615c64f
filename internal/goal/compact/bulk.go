package compact

import (
	"cmp"
	"slices"
	"sort"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// mostWork bounds the pairs of a workload and a node that a choice looks at. Pods reach it, since the scheduler's pick takes a look at every node.
const mostWork = 5_000_000

// bulk chooses among many nodes of a large cluster. It packs by sweeps, which back out of nothing,
// and makes only a few of them, so that its time follows the cluster's size.
type bulk struct {
	*choice
	// receivers are the nodes in the order in which they are filled.
	receivers []*cluster.Node
	workLimit int
	// moves empty the nodes of the last proof. A later one tries their destinations first.
	moves []search.Move
	// failover is what last kept a set of nodes from going, if that was failover.
	failover move.Refusal
}

// choose returns as many of the candidates as can go.
func (b *bulk) choose(candidates []*cluster.Node) []*cluster.Node {
	// A choice that was made before the other goals moved anything holds as a rule.
	if b.workLimit = b.sim.Work + mostWork; b.moves != nil && b.prove(candidates, b.moves) {
		return candidates
	}
	b.scatter(candidates)
	b.workLimit, b.receivers = b.sim.Work+mostWork, b.fillingOrder(candidates)
	chosen, others, hints := b.oneByOne(candidates)
	// The proof has a budget of its own, or a search that was cut short would yield nothing.
	b.workLimit, b.moves = b.sim.Work+2*mostWork, nil
	all := slices.Concat(chosen, others)
	return all[:longest(len(chosen), len(all), func(nodes int) bool {
		if nodes > len(chosen) {
			return b.prove(all[:nodes], nil)
		}
		return b.prove(all[:nodes], hints)
	})]
}

// scatter orders equal candidates so that those which stay lie evenly among the rest. The scheduler scores
// only a run of a large cluster's nodes, and would send a pod to one that is to go if the run had no other.
func (b *bulk) scatter(candidates []*cluster.Node) {
	const goldenRatio = 0x9E3779B9
	efforts := make([]effort, len(b.sim.Ledger.Nodes))
	for _, n := range candidates {
		efforts[n.Index] = b.effort(n)
	}
	slices.SortFunc(candidates, func(x, y *cluster.Node) int {
		return cmp.Or(efforts[x.Index].compare(efforts[y.Index]), cmp.Compare(uint32(x.Index)*goldenRatio, uint32(y.Index)*goldenRatio))
	})
}

// longest returns the highest number up to most that holds, which is near the guess as a rule. It is the last for which holds said yes, or 0.
func longest(guess, most int, holds func(int) bool) int {
	good, bad := 0, most+1
	for at, step := max(1, guess), 1; good < at && at < bad; step *= 2 {
		if holds(at) {
			good, at = at, at+step
		} else {
			bad, at = at, at-step
		}
	}
	return good + sort.Search(bad-good-1, func(i int) bool { return !holds(good + 1 + i) })
}

// fillingOrder has the nodes that stay anyway, and then the candidates from the dearest on.
func (b *bulk) fillingOrder(candidates []*cluster.Node) []*cluster.Node {
	place := make([]int, len(b.sim.Ledger.Nodes))
	for i, n := range candidates {
		place[n.Index] = len(candidates) - i
	}
	return slices.SortedStableFunc(slices.Values(b.sim.Ledger.Nodes), func(x, y *cluster.Node) int {
		return cmp.Or(cmp.Compare(place[x.Index], place[y.Index]), b.sim.FullestFirst(x, y))
	})
}

// oneByOne takes the cheapest nodes in turn. Of the others, those that stay only for what they received come first.
func (b *bulk) oneByOne(candidates []*cluster.Node) (chosen, others []*cluster.Node, moves []search.Move) {
	s := b.sim
	sweep, hardestFirst, migrations := s.Sweep(&b.packing.purpose, b.receivers), s.HardestFirst(), 0
	var refused []*cluster.Node
	defer s.Utilization.Lag(0)
	s.Utilization.Lag(b.lag())
	s.Ledger.Attempt(func() bool {
		for _, n := range candidates {
			queue, more := s.Ledger.On(n).Occupants(), b.effort(n).migrations
			if hardestFirst(queue); slices.ContainsFunc(queue, s.Ledger.Moved) {
				others = append(others, n)
				continue
			}
			s.SetEmptying(fit.Compacted, n)
			if b.mayJoin(n, migrations, more) && b.placeAll(sweep, queue, &moves) {
				chosen, migrations = append(chosen, n), migrations+more
			} else {
				s.SetEmptying(fit.NotEmptied, n)
				refused = append(refused, n)
			}
		}
		return false
	})
	s.SetEmptying(fit.NotEmptied, chosen...)
	return chosen, append(others, refused...), moves
}

// placeAll moves all of the queue in the ledger and adds the moves, or does neither.
func (b *bulk) placeAll(sweep *search.Sweep, queue []*cluster.Workload, moves *[]search.Move) bool {
	before := len(*moves)
	return b.sim.Ledger.Attempt(func() bool {
		for _, w := range queue {
			if b.spent() || !b.move(w, sweep.Guess(w), moves) {
				*moves = (*moves)[:before]
				return false
			}
		}
		return true
	})
}

func (b *bulk) move(w *cluster.Workload, to *cluster.Node, moves *[]search.Move) bool {
	if to != nil {
		*moves = append(*moves, search.Move{Workload: w, From: b.sim.Ledger.AssumedNode(w), To: to})
		b.sim.Ledger.Move(w, to)
	}
	return to != nil
}

// prove reports whether the nodes can all go, and then keeps the moves.
func (b *bulk) prove(nodes []*cluster.Node, hints []search.Move) bool {
	return b.allowed(nodes, func(hardestFirst []*cluster.Workload) bool {
		// Node by node, the first are empty soonest. That packs less well, so it needs hints.
		if hints != nil {
			if placed, holds := b.pack(b.packing.queueByNode(nodes), hints); placed {
				return holds
			}
		}
		_, holds := b.pack(hardestFirst, hints)
		return holds
	})
}

// pack reports whether all of the queue has a place, and whether failover holds as well. It leaves the ledger as it was.
func (b *bulk) pack(queue []*cluster.Workload, hints []search.Move) (placed, holds bool) {
	s, hinted := b.sim, make([]*cluster.Node, len(b.sim.Ledger.Workloads))
	for _, m := range hints {
		hinted[m.Workload.Index] = m.To
	}
	sweep := s.Sweep(&b.packing.purpose, slices.DeleteFunc(slices.Clone(b.receivers), s.Fit.Leaving))
	moves := make([]search.Move, 0, len(queue))
	defer s.Utilization.Lag(0)
	s.Ledger.Attempt(func() bool {
		for i, w := range queue {
			if i == s.MovesLeft() {
				s.Utilization.Lag(b.lag()) // the rest are not in this plan, and a later one proves them again
			}
			if b.spent() || !b.move(w, sweep.Next(w, hinted[w.Index]), &moves) {
				return false
			}
		}
		why := b.packing.failover()
		if placed, holds = true, !why.Refused(); holds {
			b.moves = moves
		} else {
			b.failover = why
		}
		return false
	})
	return placed, holds
}

// lag is the number of changes for which the load thresholds may stand. To set them takes a look at every node.
func (b *bulk) lag() int { return len(b.sim.Ledger.Nodes) / 4 }

func (b *bulk) spent() bool {
	spent := b.sim.Work > b.workLimit
	b.cutShort = b.cutShort || spent
	return spent
}
