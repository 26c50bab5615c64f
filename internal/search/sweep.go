package search

import (
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// mostMisses is how many like workloads in a row a node may lack room for, before it counts as full for them.
const mostMisses = 6

// Sweep fills nodes in a fixed order. It takes the first that will do, and remembers which are full,
// so a workload costs a few looks however many nodes there are. It may overlook a place, but offers no wrong one.
type Sweep struct {
	sim     *Simulation
	purpose *Purpose
	nodes   []*cluster.Node
	lanes   map[likeness]*lane
	// reached holds where each owner's last replica went. The nodes before that have refused a sibling.
	reached map[*cluster.OwnerGroup]int
}

// likeness is shared by workloads for which about the same nodes have room.
type likeness struct {
	fit.Needs
	requests cluster.Use
	// The uses are rounded to a power of two.
	cpu, memory int
}

type lane struct {
	// first is the place of the first node that is not full.
	first  int
	misses []uint8
}

// Sweep begins one over the nodes.
func (s *Simulation) Sweep(p *Purpose, nodes []*cluster.Node) *Sweep {
	return &Sweep{sim: s, purpose: p, nodes: nodes, lanes: map[likeness]*lane{}, reached: map[*cluster.OwnerGroup]int{}}
}

// Next returns a node that takes the workload as the ledger stands, or nil. The hint is tried first, and may be nil.
func (s *Sweep) Next(w *cluster.Workload, hint *cluster.Node) *cluster.Node {
	c := s.sim.Candidate(w, s.purpose)
	if !w.Requirements.Pinned {
		s.sim.Work += len(s.sim.Ledger.Nodes)
		landing, _ := s.sim.Landing(c.probe, s.purpose.Traits, c.Filter)
		return landing
	}
	if hint != nil && c.takes(hint) {
		return hint
	}
	return s.first(c)
}

// Guess is Next, but puts what the scheduler places with the rest. The scheduler's own pick is the emptiest node, which may be the next to go.
func (s *Sweep) Guess(w *cluster.Workload) *cluster.Node {
	next := s.Next(w, nil)
	if next == nil || w.Requirements.Pinned {
		return next
	}
	return s.first(s.sim.Candidate(w, s.purpose))
}

func (s *Sweep) first(c *Candidate) *cluster.Node {
	w := c.workload
	l := s.laneOf(w)
	for l.first < len(s.nodes) && l.misses[l.first] >= mostMisses {
		l.first++
	}
	start, left := max(0, s.reached[w.OwnerGroup]-l.first), len(s.nodes)-l.first
	for step := range left {
		if i := l.first + (start+step)%left; l.misses[i] < mostMisses && s.takes(c, s.nodes[i], &l.misses[i]) {
			if w.OwnerGroup != nil {
				s.reached[w.OwnerGroup] = i
			}
			return s.nodes[i]
		}
	}
	return nil
}

func (s *Sweep) laneOf(w *cluster.Workload) *lane {
	use := s.sim.Ledger.LoadOf(w).Use[usage.Long]
	key := likeness{s.sim.Fit.Needs(w), w.Requests.Use(), math.Ilogb(use.CPU), math.Ilogb(use.Memory)}
	if s.lanes[key] == nil {
		s.lanes[key] = &lane{misses: make([]uint8, len(s.nodes))}
	}
	return s.lanes[key]
}

// takes counts a miss only for what would refuse a like workload too.
func (s *Sweep) takes(c *Candidate, n *cluster.Node, misses *uint8) bool {
	if n == c.from {
		return false
	}
	if !s.sim.Fit.Open(c.workload.Requirements, n) || !c.fence.Allows(n) || !c.probe.HasRoom(n) {
		*misses++
		return false
	}
	s.sim.Work++
	why := c.fitsNow(n)
	if !why.Refused() {
		why = c.wants(n).refusal
	}
	switch {
	case !why.Refused():
		*misses = 0
	case LacksRoom(why.Reason) || why.Reason == move.TargetTooHot:
		*misses++
	}
	return !why.Refused()
}
