// Package ledger keeps the cluster as it will be after the moves so far. All
// goals share one, so none can undo another's work. The snapshot is never changed.
//
// As in kube-scheduler, a workload is assumed on the node where it will end up. Where it also takes
// room for a while, as on the source of a migration or while it terminates, it has a reservation.
package ledger

import (
	"maps"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Ledger is a snapshot and the moves made on top of it.
type Ledger struct {
	*usage.Cluster

	state       state
	journal     []entry
	batches     []Batch
	nominations []Placement
	moved       []bool
	// anyStarted spares InFlight a look at every move, in the many ledgers that start none.
	anyStarted bool
}

// entry is a move, with all that is needed to take it back.
type entry struct {
	workload *cluster.Workload
	from, to *cluster.Node
	// inFlight is set while the move holds room on both nodes.
	inFlight bool
	// nominates is set for a nomination, and again if the workload had moved before.
	nominates, again bool
	// Sums of floats do not reverse exactly, so the earlier ones are kept.
	fromUse, toUse [usage.Windows]cluster.Use
}

// New returns a ledger in which everyone's moves in flight have arrived, and have not yet left.
func New(s *usage.Cluster) *Ledger {
	return &Ledger{Cluster: s, state: newState(s), moved: make([]bool, len(s.Workloads))}
}

// Rewound returns a ledger of the same snapshot as it was before the first move. It is much quicker than New.
func (l *Ledger) Rewound() *Ledger {
	other := &Ledger{
		Cluster:     l.Cluster,
		state:       l.state.clone(),
		journal:     slices.Clone(l.journal),
		nominations: slices.Clone(l.nominations),
		moved:       slices.Clone(l.moved),
	}
	for _, nominated := range l.nominations {
		for _, ref := range nominated.Workload.Terms {
			if t := l.state.tallies[ref.Term.Index]; other.state.tallies[ref.Term.Index] == nil {
				other.state.tallies[ref.Term.Index] = &Tally{Assumed: maps.Clone(t.Assumed), Reserved: maps.Clone(t.Reserved)} // no count would find the nominated
			}
		}
	}
	for first := slices.IndexFunc(l.journal, func(e entry) bool { return !e.nominates }); first >= 0 && len(other.journal) > first; {
		other.takeBack()
	}
	return other
}

// AssumedNode returns the node on which the workload will run, or nil if it is terminating, stopped or unscheduled.
func (l *Ledger) AssumedNode(w *cluster.Workload) *cluster.Node { return l.state.assumedNodes[w.Index] }

// ReservedOn returns the other nodes on which the workload takes room for now.
func (l *Ledger) ReservedOn(w *cluster.Workload) []*cluster.Node { return l.state.reservedOn[w] }

// On returns the node's account.
func (l *Ledger) On(n *cluster.Node) *Account { return l.state.on(n) }

// Moved reports whether the ledger holds a move of the workload.
func (l *Ledger) Moved(w *cluster.Workload) bool { return l.moved[w.Index] }

// Version changes whenever the ledger does.
func (l *Ledger) Version() int { return l.state.version }

// Move records a move that has run its course.
func (l *Ledger) Move(w *cluster.Workload, to *cluster.Node) { l.record(w, to, false) }

// Start records a move that keeps its room on the source until Finish.
func (l *Ledger) Start(w *cluster.Workload, to *cluster.Node) {
	l.anyStarted = true
	l.record(w, to, true)
}

func (l *Ledger) record(w *cluster.Workload, to *cluster.Node, inFlight bool) {
	from := l.AssumedNode(w)
	e := entry{workload: w, from: from, to: to, inFlight: inFlight, again: l.moved[w.Index]}
	if from != nil {
		source := l.On(from)
		e.fromUse, source.departures = source.use, source.departures+1
		source.addUse(w, -1)
		l.state.assume(w, from, -1)
	}
	if to != nil {
		e.toUse = l.On(to).use
		l.On(to).addUse(w, +1)
		l.state.assume(w, to, +1)
	}
	l.journal, l.moved[w.Index] = append(l.journal, e), true
	if inFlight {
		l.state.reserve(w, from, +1)
	}
}

// Finish ends the started moves. It must not be called within Attempt.
func (l *Ledger) Finish() {
	for i := range l.journal {
		if e := &l.journal[i]; e.inFlight {
			l.state.reserve(e.workload, e.from, -1)
			e.inFlight = false
		}
	}
}

// Commit makes the moves so far part of the starting point: they cannot be taken back, and their workloads may move again.
// It must not be called within Attempt, or with nominations.
func (l *Ledger) Commit() {
	for _, e := range l.journal {
		l.moved[e.workload.Index], l.On(e.from).departures = false, 0
	}
	l.journal = nil
}

// InFlight returns the started workloads that have not landed.
func (l *Ledger) InFlight() []*cluster.Workload {
	if !l.anyStarted {
		return nil
	}
	var inFlight []*cluster.Workload
	for _, e := range l.journal {
		if e.inFlight {
			inFlight = append(inFlight, e.workload)
		}
	}
	return inFlight
}

// Attempt runs try, and takes back the moves that it made unless it returns true.
func (l *Ledger) Attempt(try func() (keep bool)) bool {
	mark := len(l.journal)
	if try() {
		return true
	}
	for len(l.journal) > mark {
		l.takeBack()
	}
	return false
}

func (l *Ledger) takeBack() {
	e := l.journal[len(l.journal)-1]
	l.journal = l.journal[:len(l.journal)-1]
	if e.nominates {
		l.nominations = l.nominations[:len(l.nominations)-1]
		l.state.reserve(e.workload, e.to, -1)
		return
	}
	if e.inFlight {
		l.state.reserve(e.workload, e.from, -1)
	}
	if e.to != nil {
		l.state.assume(e.workload, e.to, -1)
		l.On(e.to).use = e.toUse
	}
	if e.from != nil {
		l.state.assume(e.workload, e.from, +1)
		l.On(e.from).use = e.fromUse
		l.On(e.from).departures--
	}
	l.moved[e.workload.Index] = e.again
}
