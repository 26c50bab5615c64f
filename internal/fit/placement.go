package fit

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// labelsPresence asks the same of every workload, so a node that fails it is closed to all, as a cordoned one is.
func (c *Checker) labelsPresence(n *cluster.Node) move.Refusal {
	for _, rule := range c.policy.Placement.LabelsPresence {
		for _, label := range rule.Labels {
			switch _, has := n.Object.Labels[label]; {
			case has && !rule.Presence:
				return move.Refuse(move.PlacementRule, "%s has the label %s, which labelsPresence forbids", n.Name, label)
			case !has && rule.Presence:
				return move.Refuse(move.PlacementRule, "%s lacks the label %s, which labelsPresence requires", n.Name, label)
			}
		}
	}
	return move.Refusal{}
}

func serviceAffinity(p *Probe) test {
	confinement := p.checker.Confinement(p.workload)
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

// Confinement returns where serviceAffinity keeps the workload, after the moves so far.
func (c *Checker) Confinement(w *cluster.Workload) Confinement {
	if len(c.policy.Placement.ServiceAffinity) == 0 {
		return nil
	}
	confinement, hosts := Confinement{}, c.serviceHosts(w)
	for _, label := range c.policy.Placement.ServiceAffinity {
		value, settled := w.Requirements.Selector[label]
		if !settled {
			if value, settled = commonest(label, hosts, c.ledger.AssumedNode(w)); !settled {
				continue
			}
			confinement[label] = value
		}
		// Later labels follow the same hosts, or the values together might describe no node.
		hosts = slices.DeleteFunc(hosts, func(n *cluster.Node) bool { return n.Object.Labels[label] != value })
	}
	return confinement
}

// serviceHosts returns the node of each workload that shares a Service with w. A VM
// counts itself, since its source pod is still there when the next one is placed.
func (c *Checker) serviceHosts(w *cluster.Workload) []*cluster.Node {
	var hosts []*cluster.Node
	seen := map[*cluster.Workload]bool{w: w.VM == nil}
	for _, service := range w.Services() {
		for _, member := range c.ServiceMembers(service) {
			if !seen[member] {
				seen[member] = true
				hosts = append(hosts, c.ledger.AssumedNode(member))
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

// ServiceMembers returns the Service's members, and remembers them.
func (c *Checker) ServiceMembers(service *cluster.Service) []*cluster.Workload {
	if c.members[service] == nil {
		c.members[service] = service.Members()
	}
	return c.members[service]
}
