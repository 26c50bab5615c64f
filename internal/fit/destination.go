package fit

import (
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func nodesInScope(s *usage.Cluster, p policy.Policy) []bool {
	inScope := make([]bool, len(s.Nodes))
	for i, n := range s.Nodes {
		virtualizes := n.Object.Labels[virtv1.NodeSchedulable] == "true"
		inScope[i] = p.Nodes.Matches(labels.Set(n.Object.Labels)) && (virtualizes || !p.VirtualizationNodesOnly || !s.KubeVirt.Installed)
	}
	return inScope
}

// InScope reports whether the policy selects the node.
func (c *Checker) InScope(n *cluster.Node) bool { return c.inScope[n.Index] }

// Open reports whether balancing may send workloads with these requirements to the node, room permitting.
func (c *Checker) Open(required *cluster.Requirements, n *cluster.Node) bool {
	usable := c.InScope(n) && n.Ready && !n.Held && !n.Cordoned && !n.HasDrainTaint && !c.Leaving(n)
	return usable && c.Objections(required, n) == 0 && !c.labelsPresence(n).Refused()
}

// Receives says whether a move may take workloads with these requirements to the node, room permitting.
func (c *Checker) Receives(required *cluster.Requirements, n *cluster.Node, urgency move.Urgency) move.Refusal {
	switch {
	case c.Open(required, n):
		return move.Refusal{}
	case !c.InScope(n):
		return move.Refuse(move.NodeUnavailable, "the policy does not select %s", n.Name)
	case !n.Ready:
		return move.Refuse(move.NodeUnavailable, "%s is not Ready", n.Name)
	case n.Held:
		return move.Refuse(move.NodeUnavailable, "%s has the annotation %s", n.Name, wellknown.HoldAnnotation)
	case n.Cordoned:
		return move.Refuse(move.NodeUnavailable, "%s is cordoned", n.Name)
	case n.HasDrainTaint:
		return move.Refuse(move.NodeUnavailable, "%s has KubeVirt's drain taint, %s", n.Name, c.ledger.KubeVirt.DrainTaint)
	case c.notEmptied(n, urgency).Refused():
		return c.notEmptied(n, urgency)
	case c.labelsPresence(n).Refused():
		return c.labelsPresence(n)
	}
	if refusal := c.Suits(required, n); refusal.Refused() {
		return refusal
	}
	if refusal := c.likeCPU(required, n); refusal.Refused() || urgency == move.Urgent {
		return refusal
	}
	return move.Refuse(move.NodeAvoided, "%s has the taint %s", n.Name, Untolerated(required, n.Object, discouraging).ToString())
}

func pinnable(p *Probe) test {
	if !p.workload.Requirements.Pinned {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		if n.Pinnable {
			return move.Refusal{}
		}
		return move.Refuse(move.NotPinnable, "the hostname label of %s is missing, or shared with another node", n.Name)
	}
}
