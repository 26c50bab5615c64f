package goal

import (
	"cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// onlyGroup names the group where there is just one, and the hosts that lack the policy's label.
const onlyGroup = "default"

// groupHosts puts every node that the policy selects in the group within which it is compared.
func (s *State) groupHosts() {
	nameOf := func(n *cluster.Node) string { return cmp.Or(n.Object.Labels[s.Policy.HostGroupLabel], onlyGroup) }
	if s.Policy.HostGroupLabel == "" {
		nameOf = s.linkedHosts()
	}
	s.groups = make([]*group, len(s.Ledger.Nodes))
	byName := map[string]*group{}
	for i, n := range s.Ledger.Nodes {
		if !s.Fit.InScope(n) {
			continue
		}
		name := nameOf(n)
		if byName[name] == nil {
			byName[name] = &group{name: name, index: len(byName), version: -1}
		}
		s.groups[i] = byName[name]
		if s.measured(n) {
			byName[name].nodes = append(byName[name].nodes, n)
		}
	}
	if len(byName) == 1 && s.Policy.HostGroupLabel == "" {
		for _, g := range byName {
			g.name = onlyGroup
		}
	}
}

// linkedHosts joins the hosts on which one movable workload is allowed, and names each set after its
// first host. Hosts that no movable workload may use are compared with one another.
func (s *State) linkedHosts() func(*cluster.Node) string {
	sets, linked := newDisjointSets(len(s.Ledger.Nodes)), make([]bool, len(s.Ledger.Nodes))
	anchors := make([]*cluster.Node, len(s.Ledger.Requirements))
	link := func(a, b *cluster.Node) {
		sets.join(a.Index, b.Index)
		linked[a.Index], linked[b.Index] = true, true
	}
	scopes := []policy.Scope{s.loadGoal().Scope}
	for _, w := range s.Ledger.Workloads {
		if anchor := anchors[w.Requirements.Index]; anchor != nil && sets.root(anchor.Index) == sets.root(w.Node.Index) {
			continue // it could link nothing new
		}
		if w.Terminating || s.mayEverMove(w, scopes).Refused() {
			continue
		}
		if anchors[w.Requirements.Index] == nil {
			anchors[w.Requirements.Index] = w.Node
			for _, n := range s.Ledger.Nodes {
				if s.Fit.InScope(n) && !s.Fit.Objections(w.Requirements, n).Any(fit.WrongLabels|fit.WrongVolumes|fit.Tainted|fit.UnlikeCPU) {
					link(w.Node, n)
				}
			}
		}
		link(anchors[w.Requirements.Index], w.Node)
	}
	return func(n *cluster.Node) string {
		if !linked[n.Index] {
			return onlyGroup
		}
		return s.Ledger.Nodes[sets.root(n.Index)].Name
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
