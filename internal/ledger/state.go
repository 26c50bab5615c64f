package ledger

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// state is where each workload is assumed or has a reservation. It knows nothing of the moves that led there.
type state struct {
	assumedNodes []*cluster.Node
	reservedOn   map[*cluster.Workload][]*cluster.Node
	accounts     []Account
	tallies      []*Tally
	version      int
}

func newState(c *usage.Cluster) state {
	s := state{
		assumedNodes: make([]*cluster.Node, len(c.Workloads)+len(c.Unscheduled)),
		reservedOn:   map[*cluster.Workload][]*cluster.Node{},
		accounts:     make([]Account, len(c.Nodes)),
		tallies:      make([]*Tally, len(c.Terms)),
	}
	for i, n := range c.Nodes {
		s.accounts[i] = newAccount(c, n)
	}
	for _, w := range c.Workloads {
		s.enter(w)
	}
	return s
}

// clone leaves out the tallies, which are counted again when they are asked for.
func (s *state) clone() state {
	other := state{
		assumedNodes: slices.Clone(s.assumedNodes),
		reservedOn:   make(map[*cluster.Workload][]*cluster.Node, len(s.reservedOn)),
		accounts:     make([]Account, len(s.accounts)),
		tallies:      make([]*Tally, len(s.tallies)),
	}
	for w, nodes := range s.reservedOn {
		other.reservedOn[w] = slices.Clone(nodes)
	}
	for i, a := range s.accounts {
		a.assumed, a.reservations, a.requested = slices.Clone(a.assumed), slices.Clone(a.reservations), slices.Clone(a.requested)
		other.accounts[i] = a
	}
	return other
}

func (s *state) on(n *cluster.Node) *Account { return &s.accounts[n.Index] }

func (s *state) enter(w *cluster.Workload) {
	for _, n := range w.ReservedOn {
		s.reserve(w, n, +1)
	}
	if w.Terminating || w.TargetNode != nil {
		s.on(w.Node).addUse(w, -1)
		s.reserve(w, w.Node, +1)
	}
	if w.Terminating {
		if w.TargetNode != nil {
			s.reserve(w, w.TargetNode, +1)
		}
		return
	}
	current := cmp.Or(w.TargetNode, w.Node)
	a := s.on(current)
	if w.TargetNode != nil {
		a.addUse(w, +1)
	}
	// This is assume, for workloads that come in order and are in no tally yet.
	s.assumedNodes[w.Index], a.assumed = current, append(a.assumed, w)
	a.unserved += a.cluster.LoadOf(w).Unserved
	a.addRequests(w, +1)
}

// assume adds or, with a sign of -1, removes an assumed workload.
func (s *state) assume(w *cluster.Workload, n *cluster.Node, sign int) {
	a := s.on(n)
	a.assumed = edited(a.assumed, w, sign)
	a.changed()
	a.addRequests(w, sign)
	if s.assumedNodes[w.Index] = n; sign < 0 {
		s.assumedNodes[w.Index] = nil
	}
	s.changed(w, func(t *Tally, ref cluster.TermRef) { t.assume(ref, n, sign) })
}

// reserve adds or, with a sign of -1, removes a reservation.
func (s *state) reserve(w *cluster.Workload, n *cluster.Node, sign int) {
	a := s.on(n)
	a.reservations = edited(a.reservations, w, sign)
	a.addRequests(w, sign)
	if sign > 0 {
		s.reservedOn[w] = append(s.reservedOn[w], n)
	} else {
		i := slices.Index(s.reservedOn[w], n)
		s.reservedOn[w] = slices.Delete(s.reservedOn[w], i, i+1)
	}
	s.changed(w, func(t *Tally, ref cluster.TermRef) { t.reserve(ref, n, sign) })
}

func (s *state) changed(w *cluster.Workload, update func(*Tally, cluster.TermRef)) {
	s.version++
	for _, ref := range w.Terms {
		if t := s.tallies[ref.Term.Index]; t != nil {
			update(t, ref)
			t.Version = s.version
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
