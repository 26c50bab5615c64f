package fit

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// ForbiddingRule returns the workload rule whose nodeSelector keeps the workload off the node, or nil.
func ForbiddingRule(rules policy.WorkloadRules, w *cluster.Workload, n *cluster.Node) *policy.WorkloadRule {
	for i := range rules {
		if r := &rules[i]; r.Nodes != nil && !r.Nodes.Matches(labels.Set(n.Object.Labels)) && r.Selects(w.Namespace.Name, w.Labels()) {
			return r
		}
	}
	return nil
}

func workloadRules(p *Probe) test {
	rules := p.checker.policy.WorkloadRules
	if len(rules) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		if r := ForbiddingRule(rules, p.workload, n); r != nil {
			return move.Refuse(move.WorkloadRule, "the workload rule %s allows only nodes that match %s", r.Name, r.Nodes)
		}
		return move.Refusal{}
	}
}
