package goal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// A node that hovers at a threshold would otherwise be tainted and cleared in every other cycle.
const (
	// hotHysteresis is how far under the upper threshold a node keeps Overutilized.
	hotHysteresis = 0.02
	// coolDeadBand is how far from the lower threshold Appropriate changes, either way.
	coolDeadBand = 0.01
)

// CurrentTaints returns the load taints that the node carries.
func CurrentTaints(n *cluster.Node) []wellknown.SoftTaint {
	return slices.DeleteFunc([]wellknown.SoftTaint{wellknown.Appropriate, wellknown.Overutilized}, func(key wellknown.SoftTaint) bool { return !carries(n, key) })
}

func carries(n *cluster.Node, key wellknown.SoftTaint) bool {
	return n.HasTaint(string(key), corev1.TaintEffectPreferNoSchedule)
}

func (s *State) wantedTaints() fit.LoadTaints {
	taints := make(fit.LoadTaints, len(s.Ledger.Nodes))
	enabled := s.Policy.Goals.Load != nil && s.Policy.Goals.Load.SoftTaints
	hasCool := map[*group]bool{}
	for i, n := range s.Ledger.Nodes {
		switch {
		case s.Ledger.TaintsTaken != "":
			taints[i] = CurrentTaints(n)
		case !enabled || !s.Fit.InScope(n):
		case !s.measured(n):
			taints[i] = CurrentTaints(n)
		default:
			taints[i] = s.taintsFor(n)
			hasCool[s.groups[i]] = hasCool[s.groups[i]] || len(taints[i]) == 0
		}
	}
	// With no cooler node to prefer, marking the middling ones would say nothing.
	for i, n := range s.Ledger.Nodes {
		if cool, classed := hasCool[s.groups[i]]; classed && !cool && s.measured(n) && len(taints[i]) == 1 {
			taints[i] = nil
		}
	}
	return taints
}

func (s *State) taintsFor(n *cluster.Node) []wellknown.SoftTaint {
	st := s.Standing(n)
	// A run must end on the plan that the next would make, and that will not find its taints.
	keeps := func(key wellknown.SoftTaint) bool { return !s.Ledger.Run.TaintsTemporary && carries(n, key) }
	if st.Class == threshold.Hot || (keeps(wellknown.Overutilized) && st.aboveHigh > -hotHysteresis && st.aboveLow > rounding) {
		return []wellknown.SoftTaint{wellknown.Appropriate, wellknown.Overutilized}
	}
	limit := coolDeadBand
	if keeps(wellknown.Appropriate) {
		limit = -min(coolDeadBand, st.Band.Low/2)
	}
	if st.aboveLow > limit+rounding || n.Cordoned {
		return []wellknown.SoftTaint{wellknown.Appropriate}
	}
	return nil
}
