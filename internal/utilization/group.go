package utilization

import (
	"cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// onlyGroup names the group where there is just one, and the hosts that lack the policy's label.
const onlyGroup = "default"

// Group is a set of hosts that are compared with one another.
type Group struct {
	Name string
	// Measured are its nodes whose load is known.
	Measured []*cluster.Node

	index int
	// version is the ledger's when the group was last calibrated.
	version int
}

// Group returns the node's host group, or nil if the policy does not select the node.
func (c *Classifier) Group(n *cluster.Node) *Group { return c.groups[n.Index] }

// Lag lets the thresholds stand for so many changes of the ledger. It is for moves that are only forecast, and 0 ends it.
func (c *Classifier) Lag(changes int) { c.lag = changes }

// calibrated returns the node's group with its thresholds up to date, or nil if it has none or its load is unknown.
func (c *Classifier) calibrated(n *cluster.Node) *Group {
	g := c.groups[n.Index]
	if g == nil || !c.Measured(n) {
		return nil
	}
	if g.version < 0 || c.ledger.Version()-g.version > c.lag {
		g.version = c.ledger.Version()
		c.source.calibrate(g)
	}
	return g
}

// groupHosts puts every node that the policy selects in the group within which it is compared.
func (c *Classifier) groupHosts(eligible *eligibility.Checker) {
	label := c.policy.HostGroupLabel
	nameOf := func(n *cluster.Node) string { return cmp.Or(n.Object.Labels[label], onlyGroup) }
	if label == "" {
		request := &eligibility.Request{Scopes: []policy.Scope{c.load.Scope}}
		nameOf = linkedHosts(c.ledger.Snapshot, c.fit, func(w *cluster.Workload) bool { return !eligible.CheckLasting(w, request).Refused() })
	}
	c.groups = make([]*Group, len(c.ledger.Nodes))
	byName := map[string]*Group{}
	for i, n := range c.ledger.Nodes {
		if !c.fit.InScope(n) {
			continue
		}
		name := nameOf(n)
		if byName[name] == nil {
			byName[name] = &Group{Name: name, index: len(byName), version: -1}
		}
		c.groups[i] = byName[name]
		if c.Measured(n) {
			byName[name].Measured = append(byName[name].Measured, n)
		}
	}
	if len(byName) == 1 && label == "" {
		for _, g := range byName {
			g.Name = onlyGroup
		}
	}
}

// linkedHosts joins the hosts on which one movable workload is allowed, and names each set after its
// first host. Hosts that no movable workload may use are compared with one another.
func linkedHosts(s *cluster.Snapshot, f *fit.Checker, movable func(*cluster.Workload) bool) func(*cluster.Node) string {
	sets, linked := newDisjointSets(len(s.Nodes)), make([]bool, len(s.Nodes))
	anchors := map[fit.Needs]*cluster.Node{}
	link := func(a, b *cluster.Node) {
		sets.join(a.Index, b.Index)
		linked[a.Index], linked[b.Index] = true, true
	}
	for _, w := range s.Workloads {
		needs := f.Needs(w)
		anchor := anchors[needs]
		if anchor != nil && sets.root(anchor.Index) == sets.root(w.Node.Index) {
			continue // it could link nothing new
		}
		if w.Terminating || !movable(w) {
			continue
		}
		if anchor == nil {
			anchor, anchors[needs] = w.Node, w.Node
			for _, n := range s.Nodes {
				if f.InScope(n) && needs.Fence.Allows(n) && !f.Objections(w.Requirements, n).Any(fit.WrongLabels|fit.WrongVolumes|fit.Tainted|fit.UnlikeCPU) {
					link(w.Node, n)
				}
			}
		}
		link(anchor, w.Node)
	}
	return func(n *cluster.Node) string {
		if !linked[n.Index] {
			return onlyGroup
		}
		return s.Nodes[sets.root(n.Index)].Name
	}
}

// disjointSets holds each element's parent. A set's root is its least element.
type disjointSets []int

func newDisjointSets(n int) disjointSets {
	sets := make(disjointSets, n)
	for i := range sets {
		sets[i] = i
	}
	return sets
}

func (d disjointSets) root(i int) int {
	for d[i] != i {
		d[i] = d[d[i]]
		i = d[i]
	}
	return i
}

func (d disjointSets) join(a, b int) {
	a, b = d.root(a), d.root(b)
	d[max(a, b)] = min(a, b)
}
