package ledger

import "github.com/virt-rebalancer/virt-rebalancer/internal/cluster"

// Placement is a workload and a node for it.
type Placement struct {
	Workload *cluster.Workload
	Node     *cluster.Node
}

// Nominate keeps room on a node for a VM that the scheduler has yet to place. It is a reservation, which Attempt can take back.
func (l *Ledger) Nominate(w *cluster.Workload, n *cluster.Node) {
	for _, ref := range w.Terms {
		l.Tally(ref.Term) // no term lists an unscheduled VM, so a later count would miss it
	}
	l.journal, l.nominations = append(l.journal, entry{workload: w, to: n, nominates: true}), append(l.nominations, Placement{w, n})
	l.state.reserve(w, n, +1)
}

// Nominations returns them in the order in which they were made.
func (l *Ledger) Nominations() []Placement { return l.nominations }

// Nominated returns the node on which room is kept for an unscheduled VM, or nil.
func (l *Ledger) Nominated(u *cluster.Unscheduled) *cluster.Node {
	if nodes := l.state.reservedOn[u.Workload]; len(nodes) > 0 {
		return nodes[0]
	}
	return nil
}
