package goal

import (
	"cmp"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const (
	// exactlyUpTo is the number of nodes up to which every set of them is tried.
	exactlyUpTo = 10
	// mostWeighings bounds the workloads times nodes that one plan looks at. Later cycles find the rest.
	mostWeighings = 5_000_000
	// mostExplained bounds the nodes that are packed for only to say why they stay.
	mostExplained = 50
)

// effort is what it takes to empty nodes. Those that are already marked come first, so that a choice holds from cycle to cycle.
type effort struct {
	unmarked, moves int
	memory          int64
}

func (e effort) compare(other effort) int {
	return cmp.Or(cmp.Compare(e.unmarked, other.unmarked), cmp.Compare(e.moves, other.moves), cmp.Compare(e.memory, other.memory))
}

func (c *compaction) effort(nodes ...*cluster.Node) (e effort) {
	for _, n := range nodes {
		if !marked(n) {
			e.unmarked++
		}
		e.moves += len(c.tenants(n))
		e.memory += c.Ledger.On(n).Requested(cluster.Memory)
	}
	return e
}

// choose closes as many of the nodes as can all be emptied.
func (c *compaction) choose(nodes []*cluster.Node) {
	candidates := slices.DeleteFunc(slices.Clone(nodes), func(n *cluster.Node) bool { return c.obstacle(n) != nil })
	if len(candidates) <= exactlyUpTo {
		c.chosen = c.bestSet(candidates)
	} else {
		c.chosen = c.greedySet(candidates)
	}
	c.setFate(c.chosen, fit.Compacted)
}

// obstacle returns what keeps the node whatever room there is, or nil.
func (c *compaction) obstacle(n *cluster.Node) *move.Blocked {
	switch strained := c.strained[c.groups[n.Index]]; {
	case c.Pause.Why.Reason == move.HostsFailing:
		return c.stays(n, nil, c.Pause.Why)
	case strained != nil:
		return c.stays(n, nil, move.Refuse(move.AboveCeiling, "%s is over a ceiling, so its group needs all its hosts", strained.Name))
	case c.tooFew:
		return c.stays(n, nil, move.Refuse(move.LimitReached, "the policy waits for more underused nodes than %d", c.policy.MoreUnderusedNodesThan))
	case n.Held:
		return c.stays(n, nil, move.Refuse(move.Held, "it has the annotation %s", wellknown.HoldAnnotation))
	case n.DoNotDisrupt != "":
		return c.stays(n, nil, move.Refuse(move.Held, "autoscalers may not remove it: %s", n.DoNotDisrupt))
	}
	for _, w := range c.tenants(n) {
		if why, waits := c.mayLeave(w); why.Refused() && !waits {
			return c.stays(n, w, why)
		}
	}
	return nil
}

func (c *compaction) stays(n *cluster.Node, w *cluster.Workload, why move.Refusal) *move.Blocked {
	b := &move.Blocked{Node: n.Name, Goal: move.Compact, Problem: n.Name + " is underused", Reason: why.Reason, Detail: why.Detail()}
	if w != nil {
		b.Namespace, b.Name = w.Namespace.Name, w.Name
	}
	return b
}

func (c *compaction) bestSet(candidates []*cluster.Node) []*cluster.Node {
	type subset struct {
		nodes  []*cluster.Node
		effort effort
	}
	subsets := make([]subset, 1<<len(candidates))
	for bits := range subsets {
		for i, n := range candidates {
			if bits&(1<<i) != 0 {
				subsets[bits].nodes = append(subsets[bits].nodes, n)
			}
		}
		subsets[bits].effort = c.effort(subsets[bits].nodes...)
	}
	slices.SortStableFunc(subsets, func(a, b subset) int {
		// To give up a marked node for others would waste the moves that it has had.
		keeps := cmp.Compare(len(b.nodes)-b.effort.unmarked, len(a.nodes)-a.effort.unmarked)
		return cmp.Or(keeps, cmp.Compare(len(b.nodes), len(a.nodes)), a.effort.compare(b.effort))
	})
	for _, set := range subsets {
		if c.canGo(set.nodes) {
			return set.nodes
		}
	}
	return nil
}

func (c *compaction) canGo(nodes []*cluster.Node) bool {
	c.setFate(nodes, fit.Compacted)
	defer c.setFate(nodes, fit.NotEmptied)
	if c.corners().Refused() || slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return c.belowMinimum(n).Refused() }) {
		return false
	}
	queue := c.queue(nodes, false)
	if !c.roomInAll(queue) {
		return false
	}
	_, ok := c.pack(queue)
	return ok
}

// greedySet takes the cheapest nodes in turn. It then proves the set as a whole, as the plan will.
func (c *compaction) greedySet(candidates []*cluster.Node) (chosen []*cluster.Node) {
	c.Ledger.Attempt(func() bool {
		weighings := 0
		for _, n := range candidates {
			queue := c.queue([]*cluster.Node{n}, false)
			if weighings += len(queue) * len(c.Ledger.Nodes); weighings > mostWeighings {
				break
			}
			c.setFate([]*cluster.Node{n}, fit.Compacted)
			if !slices.ContainsFunc(queue, c.Ledger.Moved) && !c.belowMinimum(n).Refused() && !c.corners().Refused() && c.packer().place(queue, 0) {
				chosen = append(chosen, n)
			} else {
				c.setFate([]*cluster.Node{n}, fit.NotEmptied)
			}
		}
		return false
	})
	c.setFate(chosen, fit.NotEmptied)
	for len(chosen) > 0 && !c.canGo(chosen) {
		chosen = chosen[:len(chosen)-1-len(chosen)/8]
	}
	return c.grown(chosen, candidates)
}

// grown adds as many more of the candidates as can go. Taken one by one, they
// were kept by workloads that spread had sent there, and that would move again later.
func (c *compaction) grown(chosen, candidates []*cluster.Node) []*cluster.Node {
	rest := slices.DeleteFunc(slices.Clone(candidates), func(n *cluster.Node) bool { return slices.Contains(chosen, n) })
	best := chosen
	sort.Search(len(rest), func(last int) bool {
		more := slices.Concat(chosen, rest[:last+1])
		if c.effort(more...).moves*len(c.Ledger.Nodes) > mostWeighings || !c.canGo(more) {
			return true
		}
		best = more
		return false
	})
	return best
}

// distinctSpreads returns one term for each set of domains over which some workloads ask to be spread.
func (s *State) distinctSpreads() (terms []*cluster.Term) {
	seen := map[*reach]bool{}
	for _, term := range s.Ledger.Terms {
		if !asksToBeSpread(term) {
			continue
		}
		if r := s.reach(term); r.open > 1 && !seen[r] {
			seen[r], terms = true, append(terms, term)
		}
	}
	return terms
}

func asksToBeSpread(term *cluster.Term) bool {
	return (term.Kind == cluster.TopologySpread || term.Kind == cluster.AntiAffinity) && len(term.Members) > 1
}

// corners refuses if the nodes that go would leave some workloads nothing to be spread over.
func (c *compaction) corners() move.Refusal {
	for _, term := range c.spreads {
		if c.reach(term).open < 2 {
			return move.Refuse(move.WorsensPlacement, "%s would have nowhere to be spread", term)
		}
	}
	return move.Refusal{}
}

// roomInAll spares the search where not even the sum of the requests would fit.
func (c *compaction) roomInAll(queue []*cluster.Workload) bool {
	for _, r := range []cluster.Resource{cluster.CPU, cluster.Memory} {
		var free int64
		for _, n := range c.Ledger.Nodes {
			if c.Fit.InScope(n) && !c.Fit.Leaving(n) {
				free += max(0, n.Allocatable(r)-c.Ledger.On(n).Requested(r))
			}
		}
		for _, w := range queue {
			free -= w.Requests.Of(r)
		}
		if free < 0 {
			return false
		}
	}
	return true
}

// belowMinimum refuses if the node's group has too few hosts left. Without a minimum in the policy, it keeps one.
func (c *compaction) belowMinimum(n *cluster.Node) move.Refusal {
	g, least, left := c.groups[n.Index], 1, 0
	for _, limits := range c.Policy.HostGroups {
		if limits.Name == g.name {
			least = limits.Min
		}
	}
	for _, other := range c.Ledger.Nodes {
		if c.groups[other.Index] == g && other.Ready && !other.Cordoned && !c.Fit.Leaving(other) && (reserved(n) || !reserved(other)) {
			if left++; left >= least {
				break
			}
		}
	}
	if left < least {
		return move.Refuse(move.LimitReached, "the host group %s keeps at least %d", g.name, least)
	}
	return move.Refusal{}
}

// reserved reports whether a taint keeps ordinary workloads off the node, so that it cannot stand in for one without.
func reserved(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Object.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}

// explain says why each underused node that stays does, once the chosen ones have been emptied.
func (c *compaction) explain(shifts []Shift) []move.Blocked {
	blocked, packed := []move.Blocked{}, 0
	receives := map[*cluster.Node]bool{}
	for _, shift := range shifts {
		receives[shift.To] = true
	}
	for _, n := range c.underused {
		if c.Fit.Emptying(n) != fit.NotEmptied {
			continue
		}
		b := c.obstacle(n)
		if b == nil && packed < mostExplained {
			b, packed = c.shortOfRoom(n), packed+1
		}
		if b == nil {
			b = c.stays(n, nil, move.Refuse(move.InsufficientResources, "the other nodes could not take its workloads as well as those of the nodes that go"))
		}
		// A node that is kept to take in others is the plan working.
		if !receives[n] || b.Name != "" {
			blocked = append(blocked, *b)
		}
	}
	return blocked
}

func (c *compaction) shortOfRoom(n *cluster.Node) (b *move.Blocked) {
	c.setFate([]*cluster.Node{n}, fit.Compacted)
	defer c.setFate([]*cluster.Node{n}, fit.NotEmptied)
	for _, why := range []move.Refusal{c.belowMinimum(n), c.corners()} {
		if why.Refused() {
			return c.stays(n, nil, why)
		}
	}
	c.Ledger.Attempt(func() bool {
		stuck := c.packer().settle(c.queue([]*cluster.Node{n}, false), 0, 0, func(w *cluster.Workload) move.Refusal { return c.evacuee(w).whyNot() })
		if len(stuck) > 0 {
			b = c.stays(n, stuck[0].workload, stuck[0].why)
		}
		return false
	})
	return b
}
