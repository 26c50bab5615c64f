package ledger

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// Settled is Rewound, without the nominations, and without the reservations that are about to end.
func (l *Ledger) Settled() *Ledger {
	other := l.Rewound()
	for len(other.journal) > 0 {
		other.takeBack()
	}
	for _, n := range l.Nodes {
		for _, w := range slices.Clone(other.On(n).reservations) {
			if l.Leaves(w, n) {
				other.state.reserve(w, n, -1)
			}
		}
	}
	return other
}

// Moves returns the destination of each move so far, in order.
func (l *Ledger) Moves() []Placement {
	moves := make([]Placement, 0, len(l.journal))
	for _, e := range l.journal {
		if !e.nominates {
			moves = append(moves, Placement{e.workload, e.to})
		}
	}
	return moves
}

// Stop takes a workload off its node, as the node's failure would. A Move then starts it again.
func (l *Ledger) Stop(w *cluster.Workload) { l.record(w, nil, false) }
