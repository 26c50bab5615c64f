package fit

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Services says where the members of Services run, after the moves so far.
type Services struct {
	ledger *ledger.Ledger
	// affinity holds the labels of serviceAffinity.
	affinity []string
	members  map[*cluster.Service][]*cluster.Workload
}

// Services returns those of the checker's ledger.
func (c *Checker) Services() Services {
	return Services{c.ledger, c.policy.Placement.ServiceAffinity, c.members}
}

func serviceAffinity(p *Probe) test {
	confinement := p.checker.Services().Confinement(p.workload)
	if len(confinement) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		if confinement.Admits(n) {
			return move.Refusal{}
		}
		return move.Refuse(move.PlacementRule, "serviceAffinity keeps it with its Service on nodes with %s, and %s is not one", labels.Set(confinement), n.Name)
	}
}

// Confinement holds the label values that serviceAffinity asks of a destination.
type Confinement map[string]string

// Admits reports whether the node has all the values.
func (c Confinement) Admits(n *cluster.Node) bool {
	return labels.ValidatedSetSelector(c).Matches(labels.Set(n.Object.Labels))
}

// Confinement returns where serviceAffinity keeps the workload.
func (s Services) Confinement(w *cluster.Workload) Confinement {
	if len(s.affinity) == 0 {
		return nil
	}
	confinement, hosts := Confinement{}, s.hosts(w)
	for _, label := range s.affinity {
		value, settled := w.Requirements.Selector[label]
		if !settled {
			if value, settled = commonest(label, hosts, s.ledger.AssumedNode(w)); !settled {
				continue
			}
			confinement[label] = value
		}
		// Later labels follow the same hosts, or the values together might describe no node.
		hosts = slices.DeleteFunc(hosts, func(n *cluster.Node) bool { return n.Object.Labels[label] != value })
	}
	return confinement
}

// hosts returns the node of each workload that shares a Service with w. A VM
// counts itself, since its source pod is still there when the next one is placed.
func (s Services) hosts(w *cluster.Workload) []*cluster.Node {
	var hosts []*cluster.Node
	seen := map[*cluster.Workload]bool{w: w.VM == nil}
	for _, service := range w.Services() {
		for _, member := range s.Members(service) {
			if !seen[member] {
				seen[member] = true
				hosts = append(hosts, s.ledger.AssumedNode(member))
			}
		}
	}
	return hosts
}

// commonest returns the label's value on most of the hosts. Of equals it takes
// that of the workload's own node, so that an evenly split Service does not change sides, and else the first.
func commonest(label string, hosts []*cluster.Node, current *cluster.Node) (value string, found bool) {
	counts := map[string]int{}
	for _, n := range hosts {
		if v, ok := n.Object.Labels[label]; ok {
			counts[v]++
		}
	}
	most := 0
	for _, n := range append([]*cluster.Node{current}, hosts...) {
		if v, ok := n.Object.Labels[label]; ok && counts[v] > most {
			value, most = v, counts[v]
		}
	}
	return value, most > 0
}

// Members returns the Service's members, and remembers them.
func (s Services) Members(service *cluster.Service) []*cluster.Workload {
	if s.members[service] == nil {
		s.members[service] = service.Members()
	}
	return s.members[service]
}
