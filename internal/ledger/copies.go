package ledger

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Batch is a number of copies of a workload that start on one node.
type Batch struct {
	Of     *cluster.Workload
	On     *cluster.Node
	Copies int
}

// Batches returns the copies that the ledger holds. They count in requests, use and the
// tallies of required terms, but are nobody's assumed workloads.
func (l *Ledger) Batches() []Batch { return l.batches }

// Suppose runs a question, and then takes back the copies that it started. It must make no moves.
func (l *Ledger) Suppose(question func(start func(Batch))) {
	mark := len(l.batches)
	var earlier [][usage.Windows]cluster.Use
	question(func(b Batch) {
		l.batches, earlier = append(l.batches, b), append(earlier, l.On(b.On).use)
		l.On(b.On).addUse(b.Of, float64(b.Copies))
		l.count(b, b.Copies)
	})
	for i, b := range slices.Backward(l.batches[mark:]) {
		l.On(b.On).use = earlier[i]
		l.count(b, -b.Copies)
	}
	l.batches = l.batches[:mark]
}

func (l *Ledger) count(b Batch, copies int) {
	l.On(b.On).addRequests(b.Of, copies)
	l.state.version++
	for _, ref := range b.Of.Terms {
		if ref.Term.Required {
			t := l.Tally(ref.Term)
			t.assume(ref, b.On, copies)
			t.Version = l.state.version
		}
	}
}
