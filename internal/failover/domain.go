package failover

import (
	"cmp"
	"slices"
	"strings"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// mostFailures bounds the sets of domains that are tried one by one.
const mostFailures = 5000

// Domain is the hosts that fail together.
type Domain struct {
	Name  string
	Nodes []*cluster.Node
}

// Domains divides the hosts by a label. One that lacks the label, or any if the key is empty, fails by itself.
func Domains(nodes []*cluster.Node, key string) (domains []*Domain) {
	byValue := map[string]*Domain{}
	for _, n := range nodes {
		value := n.Object.Labels[key]
		d := byValue[value]
		if d == nil || value == "" {
			d = &Domain{Name: cmp.Or(value, n.Name)}
			domains, byValue[value] = append(domains, d), d
		}
		d.Nodes = append(d.Nodes, n)
	}
	return domains
}

// hosts returns the nodes whose loss could matter: those that are up, and run VMs or could.
func hosts(s *cluster.Snapshot) []*cluster.Node {
	isVM := func(w *cluster.Workload) bool { return w.VM != nil }
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *cluster.Node) bool {
		return !n.Ready || (n.Object.Labels[virtv1.NodeSchedulable] != "true" && !slices.ContainsFunc(n.Workloads, isVM))
	})
}

// Failure is the domains that are lost at once.
type Failure []*Domain

// Nodes returns those of all its domains.
func (f Failure) Nodes() (nodes []*cluster.Node) {
	for _, d := range f {
		nodes = append(nodes, d.Nodes...)
	}
	return nodes
}

func (f Failure) String() string {
	names := make([]string, len(f))
	for i, d := range f {
		names[i] = d.Name
	}
	slices.Sort(names)
	if last := len(names) - 1; last > 1 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, " and ")
}

// failuresOf returns every set of so many domains, or the sets of the first ones if there are too many.
func failuresOf(domains []*Domain, count int) (failures []Failure, all bool) {
	var choose func(chosen Failure, below int) bool
	choose = func(chosen Failure, below int) bool {
		if len(chosen) == count {
			failures = append(failures, slices.Clone(chosen))
			return len(failures) <= mostFailures
		}
		for i := count - len(chosen) - 1; i < below; i++ {
			if !choose(append(chosen, domains[i]), i) {
				return false
			}
		}
		return true
	}
	all = choose(nil, len(domains))
	return failures, all
}
