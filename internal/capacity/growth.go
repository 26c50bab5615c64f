package capacity

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/failover"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// mostAdded bounds the hosts that are tried for one group.
const mostAdded = 1000

// Growth is the hosts that one group should gain.
type Growth struct {
	Group string `json:"group"`
	Hosts int    `json:"hosts"`
	Add   int    `json:"add"`
	// Like names the host that the new ones are taken to resemble.
	Like string `json:"like"`
	// Across holds the values of failover's topology key that the new ones are to have, in turn.
	Across []string `json:"across,omitempty"`
	// PendingVMs would start, or end a stuck migration, on them, and MovedVMs would come from overloaded hosts.
	PendingVMs int `json:"pendingVMs"`
	MovedVMs   int `json:"movedVMs"`
	// ForFailover is set if they are also, or only, to be kept free for failover.
	ForFailover bool `json:"forFailover,omitempty"`
	// BelowMinimum is set if the group has fewer hosts than the policy asks for.
	BelowMinimum bool `json:"belowMinimum"`
}

type hostGroup struct {
	policy.HostGroup
	hosts []*cluster.Node
	like  *cluster.Node
	// beside has a host of each of the group's racks, if failover goes by a label.
	beside []*cluster.Node
}

// order is a number of hosts for a group.
type order struct {
	group *hostGroup
	hosts int
}

// option is an order, and how the cluster would end up with it and those before it.
type option struct {
	order
	outcome outcome
}

// addGrowth lets one group after another grow, the best first, while any of them helps.
func (s *survey) addGrowth(sim *search.Simulation) {
	groups := s.hostGroups(sim)
	var orders []order
	for _, g := range groups {
		if short := g.Min - len(g.hosts); short > 0 {
			orders = append(orders, order{g, min(short, mostAdded)})
		}
	}
	current := s.simulate(orders)
	forFailover := map[*hostGroup]bool{}
	if s.Failover != nil {
		s.Failover.Restorable = len(orders) == 0 && current.exposed == 0 && (s.Failover.HasRoom || s.Failover.Moves > 0)
	}
	for len(current.unmet) > 0 {
		var options []option
		for _, g := range groups {
			if o, helps := s.try(g, orders, current); helps {
				options = append(options, o)
			}
		}
		if len(options) == 0 {
			break
		}
		best := slices.MinFunc(options, bestFirst)
		keptFree := best.outcome.intakes[len(orders)].hosts < best.hosts
		forFailover[best.group] = s.Failover != nil && (keptFree || best.outcome.exposed < current.exposed)
		orders, current = append(orders, best.order), best.outcome
		groups = slices.DeleteFunc(groups, func(g *hostGroup) bool { return g == best.group })
	}
	s.Unmet = append(s.Unmet, current.unmet...)
	for i, o := range orders {
		g := o.group
		at := slices.IndexFunc(s.Growth, func(earlier Growth) bool { return earlier.Group == g.Name })
		if at < 0 {
			at = len(s.Growth)
			s.Growth = append(s.Growth, Growth{Group: g.Name, Hosts: len(g.hosts), Like: g.like.Name, ForFailover: forFailover[g], BelowMinimum: len(g.hosts) < g.Min})
		}
		s.Growth[at].Add += o.hosts
		s.Growth[at].Across = s.domainsOf(g.beside[:min(len(g.beside), s.Growth[at].Add)])
		s.Growth[at].PendingVMs += current.intakes[i].pending
		s.Growth[at].MovedVMs += current.intakes[i].moved
	}
}

// try finds the fewest further hosts with which the group helps all that it can.
func (s *survey) try(g *hostGroup, earlier []order, current outcome) (best option, helps bool) {
	hosts := current.unplaced
	if s.Failover != nil {
		hosts *= 1 + s.Failover.Count // new hosts fail too, and what starts on them needs room elsewhere
	}
	hosts = min(hosts, mostAdded)
	if g.Max != nil {
		hosts = min(hosts, *g.Max-max(len(g.hosts), g.Min))
	}
	if s.Failover != nil {
		return s.fewest(g, hosts, earlier, current)
	}
	// Under a hard spread, every empty host draws a VM, so fewer may do as well.
	for hosts > 0 {
		result := s.simulate(append(slices.Clone(earlier), order{g, hosts}))
		if len(result.unmet) >= len(current.unmet) || helps && len(result.unmet) > len(best.outcome.unmet) {
			break
		}
		used := result.intakes[len(earlier)].hosts
		best, helps, hosts = option{order{g, used}, result}, used > 0, used-1
	}
	return best, helps
}

// fewest is try for hosts that may help by staying empty, so that their intake says nothing of how many it takes.
func (s *survey) fewest(g *hostGroup, most int, earlier []order, current outcome) (best option, helps bool) {
	with := func(hosts int) option {
		return option{order{g, hosts}, s.simulate(append(slices.Clone(earlier), order{g, hosts}))}
	}
	if most < 1 {
		return best, false
	}
	if best = with(most); len(best.outcome.unmet) >= len(current.unmet) {
		return best, false
	}
	sort.Search(most-1, func(i int) bool {
		fewer := with(i + 1)
		does := len(fewer.outcome.unmet) <= len(best.outcome.unmet)
		if does {
			best = fewer
		}
		return does
	})
	return best, true
}

// bestFirst chooses as cluster-autoscaler's Priority and LeastWaste expanders do. Like groups waste alike.
func bestFirst(x, y option) int {
	return cmp.Or(cmp.Compare(y.group.Priority, x.group.Priority), cmp.Compare(x.waste(), y.waste()),
		cmp.Compare(len(x.group.hosts), len(y.group.hosts)), cmp.Compare(x.group.Name, y.group.Name))
}

// waste adds the shares of the new hosts' CPU and memory that would stay unrequested, in whole
// percent: hosts of one model differ by a few pages of memory.
func (o option) waste() float64 {
	taken := o.outcome.intakes[len(o.outcome.intakes)-1].requested.Over(o.group.like.Capacity.Times(float64(o.hosts)))
	return math.Round(100 * (2 - taken.CPU - taken.Memory))
}

func (s *survey) hostGroups(sim *search.Simulation) []*hostGroup {
	byName := map[string]*hostGroup{}
	for _, n := range s.now.Nodes {
		if !sim.Fit.InScope(n) {
			continue
		}
		name := sim.Utilization.Group(n).Name
		if byName[name] == nil {
			byName[name] = &hostGroup{HostGroup: policy.HostGroup{Name: name}}
		}
		byName[name].hosts = append(byName[name].hosts, n)
	}
	for _, bounds := range s.policy.HostGroups {
		if g := byName[bounds.Name]; g != nil {
			g.HostGroup = bounds
		} else {
			s.warnf("hostGroups: no host is in the group %s, so what a new one would hold is unknown", bounds.Name)
		}
	}
	var groups []*hostGroup
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		byName[name].like, byName[name].beside = typical(byName[name].hosts), s.oneOfEachDomain(byName[name].hosts)
		groups = append(groups, byName[name])
	}
	return groups
}

// oneOfEachDomain has the smallest domains first. New hosts that all stood in one would be lost together.
func (s *survey) oneOfEachDomain(hosts []*cluster.Node) (examples []*cluster.Node) {
	f := s.policy.Failover
	if !f.On() || f.TopologyKey == "" {
		return nil
	}
	labelled := slices.DeleteFunc(slices.Clone(hosts), func(n *cluster.Node) bool { return n.Object.Labels[f.TopologyKey] == "" })
	domains := failover.Domains(labelled, f.TopologyKey)
	slices.SortStableFunc(domains, func(a, b *failover.Domain) int { return len(a.Nodes) - len(b.Nodes) })
	for _, d := range domains {
		examples = append(examples, typical(d.Nodes))
	}
	return examples
}

func (s *survey) domainsOf(hosts []*cluster.Node) (names []string) {
	for _, n := range hosts {
		names = append(names, n.Object.Labels[s.policy.Failover.TopologyKey])
	}
	return names
}

// typical returns the first host of the commonest size, in service if any is.
func typical(hosts []*cluster.Node) *cluster.Node {
	serving := slices.DeleteFunc(slices.Clone(hosts), func(n *cluster.Node) bool {
		return !n.Ready || n.Cordoned || n.MarkedForDeletion != ""
	})
	if len(serving) > 0 {
		hosts = serving
	}
	size := func(n *cluster.Node) cluster.Use {
		return cluster.Use{CPU: n.Capacity.CPU, Memory: math.Round(n.Capacity.Memory / (1 << 30))}
	}
	alike := map[cluster.Use]int{}
	for _, n := range hosts {
		alike[size(n)]++
	}
	return slices.MaxFunc(hosts, func(x, y *cluster.Node) int { return cmp.Compare(alike[size(x)], alike[size(y)]) })
}
