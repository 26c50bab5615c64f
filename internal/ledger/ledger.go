// Package ledger keeps the cluster as it will be after the moves so far. All
// goals share one, so none can undo another's work. The snapshot is never changed.
//
// As in kube-scheduler, a workload is assumed on the node where it will end up. Where it also takes
// room for a while, as on the source of a migration or while it terminates, it has a reservation.
package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Ledger is a snapshot and the moves made on top of it.
type Ledger struct {
	*usage.Cluster

	assumedNodes []*cluster.Node
	reservedOn   map[*cluster.Workload][]*cluster.Node
	accounts     []Account
	tallies      []*Tally
	journal      []entry
	batches      []Batch
	nominations  []Placement
	moved        []bool
	version      int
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
	l := &Ledger{
		Cluster:      s,
		assumedNodes: make([]*cluster.Node, len(s.Workloads)+len(s.Unscheduled)),
		reservedOn:   map[*cluster.Workload][]*cluster.Node{},
		accounts:     make([]Account, len(s.Nodes)),
		tallies:      make([]*Tally, len(s.Terms)),
		moved:        make([]bool, len(s.Workloads)),
	}
	for i, n := range s.Nodes {
		l.accounts[i] = newAccount(s, n)
	}
	for _, w := range s.Workloads {
		l.enter(w)
	}
	return l
}

// Rewound returns a ledger of the same snapshot as it was before the first move. It is much quicker than New.
func (l *Ledger) Rewound() *Ledger {
	other := &Ledger{
		Cluster:      l.Cluster,
		assumedNodes: slices.Clone(l.assumedNodes),
		reservedOn:   make(map[*cluster.Workload][]*cluster.Node, len(l.reservedOn)),
		accounts:     make([]Account, len(l.accounts)),
		tallies:      make([]*Tally, len(l.tallies)),
		journal:      slices.Clone(l.journal),
		nominations:  slices.Clone(l.nominations),
		moved:        slices.Clone(l.moved),
	}
	for w, nodes := range l.reservedOn {
		other.reservedOn[w] = slices.Clone(nodes)
	}
	for i, a := range l.accounts {
		a.assumed, a.reservations, a.requested = slices.Clone(a.assumed), slices.Clone(a.reservations), slices.Clone(a.requested)
		other.accounts[i] = a
	}
	for _, nominated := range l.nominations {
		for _, ref := range nominated.Workload.Terms {
			if t := l.tallies[ref.Term.Index]; other.tallies[ref.Term.Index] == nil {
				other.tallies[ref.Term.Index] = &Tally{Assumed: maps.Clone(t.Assumed), Reserved: maps.Clone(t.Reserved)} // no count would find the nominated
			}
		}
	}
	for first := slices.IndexFunc(l.journal, func(e entry) bool { return !e.nominates }); first >= 0 && len(other.journal) > first; {
		other.takeBack()
	}
	return other
}

func (l *Ledger) enter(w *cluster.Workload) {
	for _, n := range w.ReservedOn {
		l.reserve(w, n, +1)
	}
	if w.Terminating || w.TargetNode != nil {
		l.On(w.Node).addUse(w, -1)
		l.reserve(w, w.Node, +1)
	}
	if w.Terminating {
		if w.TargetNode != nil {
			l.reserve(w, w.TargetNode, +1)
		}
		return
	}
	current := cmp.Or(w.TargetNode, w.Node)
	a := l.On(current)
	if w.TargetNode != nil {
		a.addUse(w, +1)
	}
	// This is assume, for workloads that come in order and are in no tally yet.
	l.assumedNodes[w.Index], a.assumed = current, append(a.assumed, w)
	a.unserved += l.LoadOf(w).Unserved
	a.addRequests(w, +1)
}

// AssumedNode returns the node on which the workload will run, or nil if it is terminating, stopped or unscheduled.
func (l *Ledger) AssumedNode(w *cluster.Workload) *cluster.Node { return l.assumedNodes[w.Index] }

// ReservedOn returns the other nodes on which the workload takes room for now.
func (l *Ledger) ReservedOn(w *cluster.Workload) []*cluster.Node { return l.reservedOn[w] }

// On returns the node's account.
func (l *Ledger) On(n *cluster.Node) *Account { return &l.accounts[n.Index] }

// Moved reports whether the ledger holds a move of the workload.
func (l *Ledger) Moved(w *cluster.Workload) bool { return l.moved[w.Index] }

// Version changes whenever the ledger does.
func (l *Ledger) Version() int { return l.version }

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
		l.assume(w, from, -1)
	}
	if to != nil {
		e.toUse = l.On(to).use
		l.On(to).addUse(w, +1)
		l.assume(w, to, +1)
	}
	l.journal, l.moved[w.Index] = append(l.journal, e), true
	if inFlight {
		l.reserve(w, from, +1)
	}
}

// Finish ends the started moves. It must not be called within Attempt.
func (l *Ledger) Finish() {
	for i := range l.journal {
		if e := &l.journal[i]; e.inFlight {
			l.reserve(e.workload, e.from, -1)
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
		l.reserve(e.workload, e.to, -1)
		return
	}
	if e.inFlight {
		l.reserve(e.workload, e.from, -1)
	}
	if e.to != nil {
		l.assume(e.workload, e.to, -1)
		l.On(e.to).use = e.toUse
	}
	if e.from != nil {
		l.assume(e.workload, e.from, +1)
		l.On(e.from).use = e.fromUse
		l.On(e.from).departures--
	}
	l.moved[e.workload.Index] = e.again
}

// assume adds or, with a sign of -1, removes an assumed workload.
func (l *Ledger) assume(w *cluster.Workload, n *cluster.Node, sign int) {
	a := l.On(n)
	a.assumed = edited(a.assumed, w, sign)
	a.changed()
	a.addRequests(w, sign)
	if l.assumedNodes[w.Index] = n; sign < 0 {
		l.assumedNodes[w.Index] = nil
	}
	l.changed(w, func(t *Tally, ref cluster.TermRef) { t.assume(ref, n, sign) })
}

// reserve adds or, with a sign of -1, removes a reservation.
func (l *Ledger) reserve(w *cluster.Workload, n *cluster.Node, sign int) {
	a := l.On(n)
	a.reservations = edited(a.reservations, w, sign)
	a.addRequests(w, sign)
	if sign > 0 {
		l.reservedOn[w] = append(l.reservedOn[w], n)
	} else {
		i := slices.Index(l.reservedOn[w], n)
		l.reservedOn[w] = slices.Delete(l.reservedOn[w], i, i+1)
	}
	l.changed(w, func(t *Tally, ref cluster.TermRef) { t.reserve(ref, n, sign) })
}

func (l *Ledger) changed(w *cluster.Workload, update func(*Tally, cluster.TermRef)) {
	l.version++
	for _, ref := range w.Terms {
		if t := l.tallies[ref.Term.Index]; t != nil {
			update(t, ref)
			t.Version = l.version
		}
	}
}

// edited adds a workload to a list in the snapshot's order, or removes it.
func edited(list []*cluster.Workload, w *cluster.Workload, sign int) []*cluster.Workload {
	i, _ := slices.BinarySearchFunc(list, w, func(x, y *cluster.Workload) int { return x.Index - y.Index })
	if sign > 0 {
		return slices.Insert(list, i, w)
	}
	return slices.Delete(list, i, i+1)
}
