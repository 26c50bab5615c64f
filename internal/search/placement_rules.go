package search

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// belowBest returns a function that says how far a node scores, by the policy's weighted
// placement rules, below the workload's best destination. Plain scores would choose the
// victim too, since a workload without a Service scores in full everywhere.
func belowBest(s *Simulation, w *cluster.Workload) func(to *cluster.Node) float64 {
	rules := s.Policy.Placement
	if len(rules.ServiceAntiAffinity)+len(rules.LabelPreference) == 0 {
		return func(*cluster.Node) float64 { return 0 }
	}
	scores := make([]float64, len(s.Ledger.Nodes))
	for _, rule := range rules.ServiceAntiAffinity {
		addServiceAntiAffinity(scores, s, rule, w)
	}
	for _, rule := range rules.LabelPreference {
		for _, n := range s.Ledger.Nodes {
			if _, has := n.Object.Labels[rule.Label]; has == rule.Presence {
				scores[n.Index] += float64(rule.Weight)
			}
		}
	}
	best, from, confinement := 0.0, s.Ledger.AssumedNode(w), s.Fit.Services().Confinement(w)
	for _, n := range s.Ledger.Nodes {
		if n != from && s.Fit.Open(w.Requirements, n) && confinement.Admits(n) && s.Fit.Needs(w).Fence.Allows(n) {
			best = max(best, scores[n.Index])
		}
	}
	return func(to *cluster.Node) float64 { return best - scores[to.Index] }
}

// addServiceAntiAffinity gives each labelled node the share of the first Service's other workloads that run under other values.
func addServiceAntiAffinity(scores []float64, s *Simulation, rule policy.ServiceAntiAffinity, w *cluster.Workload) {
	var members []*cluster.Workload
	if services := w.Services(); len(services) > 0 {
		members = s.Fit.Services().Members(services[0])
	}
	total, under := 0.0, map[string]float64{}
	for _, member := range members {
		if member == w {
			continue
		}
		total++
		if value, ok := s.Ledger.AssumedNode(member).Object.Labels[rule.Label]; ok {
			under[value]++
		}
	}
	for _, n := range s.Ledger.Nodes {
		if value, ok := n.Object.Labels[rule.Label]; ok {
			scores[n.Index] += float64(rule.Weight) * (1 - under[value]/max(1, total))
		}
	}
}
