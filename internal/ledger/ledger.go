// Package ledger keeps the cluster as it will be after the moves so far. All
// goals share one, so none can undo another's work. The snapshot is never changed.
//
// A workload is a resident of the node where it will end up. Where it also takes
// room for a while, as on the source of a migration or while it terminates, it is a ghost.
package ledger

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// Ledger is a snapshot and the moves made on top of it.
type Ledger struct {
	*cluster.Snapshot

	homes    []*cluster.Node
	haunts   map[*cluster.Workload][]*cluster.Node
	accounts []Account
	tallies  []*Tally
	journal  []entry
	batches  []Batch
	moved    []bool
	version  int
}

// entry is a move, with all that is needed to take it back.
type entry struct {
	workload *cluster.Workload
	from, to *cluster.Node
	// aloft is set while the move holds room on both nodes.
	aloft bool
	// Sums of floats do not reverse exactly, so the earlier ones are kept.
	fromUse, toUse [cluster.Windows]cluster.Use
}

// New returns a ledger in which everyone's moves in flight have arrived, and have not yet left.
func New(s *cluster.Snapshot) *Ledger {
	l := &Ledger{
		Snapshot: s,
		homes:    make([]*cluster.Node, len(s.Workloads)),
		haunts:   map[*cluster.Workload][]*cluster.Node{},
		accounts: make([]Account, len(s.Nodes)),
		tallies:  make([]*Tally, len(s.Terms)),
		moved:    make([]bool, len(s.Workloads)),
	}
	for i, n := range s.Nodes {
		l.accounts[i] = newAccount(n, len(s.Resources))
	}
	for _, w := range s.Workloads {
		l.enter(w)
	}
	return l
}

// Rewound returns a ledger of the same snapshot that holds none of the moves. It is much quicker than New.
func (l *Ledger) Rewound() *Ledger {
	other := &Ledger{
		Snapshot: l.Snapshot,
		homes:    slices.Clone(l.homes),
		haunts:   make(map[*cluster.Workload][]*cluster.Node, len(l.haunts)),
		accounts: make([]Account, len(l.accounts)),
		tallies:  make([]*Tally, len(l.tallies)),
		journal:  slices.Clone(l.journal),
		moved:    slices.Clone(l.moved),
	}
	for w, nodes := range l.haunts {
		other.haunts[w] = slices.Clone(nodes)
	}
	for i, a := range l.accounts {
		a.residents, a.ghosts, a.requested = slices.Clone(a.residents), slices.Clone(a.ghosts), slices.Clone(a.requested)
		other.accounts[i] = a
	}
	for len(other.journal) > 0 {
		other.takeBack()
	}
	return other
}

func (l *Ledger) enter(w *cluster.Workload) {
	for _, n := range w.Remnants {
		l.haunt(w, n, +1)
	}
	if w.Leaving || w.Heading != nil {
		l.On(w.Node).addUse(w, -1)
		l.haunt(w, w.Node, +1)
	}
	if w.Leaving {
		if w.Heading != nil {
			l.haunt(w, w.Heading, +1)
		}
		return
	}
	home := cmp.Or(w.Heading, w.Node)
	a := l.On(home)
	if w.Heading != nil {
		a.addUse(w, +1)
	}
	// This is house, for workloads that come in order and are in no tally yet.
	l.homes[w.Index], a.residents = home, append(a.residents, w)
	a.pattern.Add(w.Pattern, +1)
	a.addRequests(w, +1)
}

// Home returns the node on which the workload will run, or nil if it is terminating.
func (l *Ledger) Home(w *cluster.Workload) *cluster.Node { return l.homes[w.Index] }

// Haunts returns the other nodes on which the workload takes room for now.
func (l *Ledger) Haunts(w *cluster.Workload) []*cluster.Node { return l.haunts[w] }

// On returns the node's account.
func (l *Ledger) On(n *cluster.Node) *Account { return &l.accounts[n.Index] }

// Moved reports whether the ledger holds a move of the workload.
func (l *Ledger) Moved(w *cluster.Workload) bool { return l.moved[w.Index] }

// Version changes whenever the ledger does.
func (l *Ledger) Version() int { return l.version }

// Move records a move that has run its course.
func (l *Ledger) Move(w *cluster.Workload, to *cluster.Node) { l.record(w, to, false) }

// Launch records a move that keeps its room on the source until Land.
func (l *Ledger) Launch(w *cluster.Workload, to *cluster.Node) { l.record(w, to, true) }

func (l *Ledger) record(w *cluster.Workload, to *cluster.Node, aloft bool) {
	from := l.Home(w)
	source, target := l.On(from), l.On(to)
	l.journal = append(l.journal, entry{w, from, to, aloft, source.use, target.use})
	l.moved[w.Index] = true
	source.departures++
	source.addUse(w, -1)
	target.addUse(w, +1)
	l.house(w, from, -1)
	l.house(w, to, +1)
	if aloft {
		l.haunt(w, from, +1)
	}
}

// Land ends the launched moves. It must not be called within Attempt.
func (l *Ledger) Land() {
	for i := range l.journal {
		if e := &l.journal[i]; e.aloft {
			l.haunt(e.workload, e.from, -1)
			e.aloft = false
		}
	}
}

// Aloft returns the launched workloads that have not landed.
func (l *Ledger) Aloft() []*cluster.Workload {
	var aloft []*cluster.Workload
	for _, e := range l.journal {
		if e.aloft {
			aloft = append(aloft, e.workload)
		}
	}
	return aloft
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
	if e.aloft {
		l.haunt(e.workload, e.from, -1)
	}
	l.house(e.workload, e.to, -1)
	l.house(e.workload, e.from, +1)
	l.On(e.from).use, l.On(e.to).use = e.fromUse, e.toUse
	l.On(e.from).departures--
	l.moved[e.workload.Index] = slices.ContainsFunc(l.journal, func(earlier entry) bool { return earlier.workload == e.workload })
}

// house adds or, with a sign of -1, removes a resident.
func (l *Ledger) house(w *cluster.Workload, n *cluster.Node, sign int) {
	a := l.On(n)
	a.residents = edited(a.residents, w, sign)
	a.pattern.Add(w.Pattern, float64(sign))
	a.addRequests(w, sign)
	if sign > 0 {
		l.homes[w.Index] = n
	}
	l.changed(w, func(t *Tally, tie cluster.Tie) { t.house(tie, n, sign) })
}

// haunt adds or, with a sign of -1, removes a ghost.
func (l *Ledger) haunt(w *cluster.Workload, n *cluster.Node, sign int) {
	a := l.On(n)
	a.ghosts = edited(a.ghosts, w, sign)
	a.addRequests(w, sign)
	if sign > 0 {
		l.haunts[w] = append(l.haunts[w], n)
	} else {
		i := slices.Index(l.haunts[w], n)
		l.haunts[w] = slices.Delete(l.haunts[w], i, i+1)
	}
	l.changed(w, func(t *Tally, tie cluster.Tie) { t.haunt(tie, n, sign) })
}

func (l *Ledger) changed(w *cluster.Workload, update func(*Tally, cluster.Tie)) {
	l.version++
	for _, tie := range w.Ties {
		if t := l.tallies[tie.Term.Index]; t != nil {
			update(t, tie)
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
