package goal

import (
	"maps"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// shortfallOf returns a function that says how far a node scores, by the policy's weighted
// placement rules, below the workload's best destination. Plain scores would choose the
// victim too, since a workload without a Service scores in full everywhere.
func (s *State) shortfallOf(w *cluster.Workload) func(to *cluster.Node) float64 {
	rules := s.Policy.Placement
	if len(rules.ServiceAntiAffinity)+len(rules.LabelPreference) == 0 {
		return func(*cluster.Node) float64 { return 0 }
	}
	scores := make([]float64, len(s.Ledger.Nodes))
	for _, rule := range rules.ServiceAntiAffinity {
		s.scoreServiceAntiAffinity(scores, rule, w)
	}
	for _, rule := range rules.LabelPreference {
		s.scoreLabelPreference(scores, rule)
	}
	best, home, confinement := 0.0, s.Ledger.AssumedNode(w), s.Fit.Confinement(w)
	for _, n := range s.Ledger.Nodes {
		if n != home && s.Fit.Open(w.Requirements, n) && confinement.Admits(n) {
			best = max(best, scores[n.Index])
		}
	}
	return func(to *cluster.Node) float64 { return best - scores[to.Index] }
}

// scoreServiceAntiAffinity gives each labelled node the share of the Service's other workloads that run under other values.
func (s *State) scoreServiceAntiAffinity(scores []float64, rule policy.ServiceAntiAffinity, w *cluster.Workload) {
	total, under := 0.0, map[string]float64{}
	for _, member := range s.firstServiceMembers(w) {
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

func (s *State) firstServiceMembers(w *cluster.Workload) []*cluster.Workload {
	if services := w.Services(); len(services) > 0 {
		return s.Fit.ServiceMembers(services[0])
	}
	return nil
}

func (s *State) scoreLabelPreference(scores []float64, rule policy.LabelPreference) {
	for _, n := range s.Ledger.Nodes {
		if _, has := n.Object.Labels[rule.Label]; has == rule.Presence {
			scores[n.Index] += float64(rule.Weight)
		}
	}
}

// confinement returns the label values to which serviceAffinity keeps all of a term's holders.
// It is fixed for the plan, because strain must price a placement alike from first to last.
func (s *State) confinement(term *cluster.Term) fit.Confinement {
	if len(s.Policy.Placement.ServiceAffinity) == 0 {
		return nil
	}
	shared, known := s.confinements[term]
	if known {
		return shared
	}
	for _, w := range term.DeclaredBy {
		if w.Terminating {
			continue
		}
		own := s.Fit.Confinement(w)
		if shared == nil {
			shared = own
		}
		if maps.DeleteFunc(shared, func(label, value string) bool { return own[label] != value }); len(shared) == 0 {
			break
		}
	}
	s.confinements[term] = shared
	return shared
}
