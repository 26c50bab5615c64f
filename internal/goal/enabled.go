package goal

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Enabled reports whether the policy pursues the goal.
func (s *State) Enabled(g move.Goal) bool { return len(s.scopesOf(g)) > 0 }

// scopesOf returns the scope of each part of the policy that pursues the goal.
func (s *State) scopesOf(g move.Goal) []policy.Scope {
	goals, scopes := s.Policy.Goals, map[move.Goal][]policy.Scope{}
	add := func(to move.Goal, enabled bool, scope policy.Scope) {
		if enabled {
			scopes[to] = append(scopes[to], scope)
		}
	}
	for _, part := range goals.Taints {
		add(move.Rules, true, part.Scope)
	}
	for _, part := range goals.NodeAffinity {
		add(move.Rules, part.Required, part.Scope)
		add(move.Spread, part.Preferred, part.Scope)
	}
	for _, part := range goals.TopologySpread {
		add(move.Rules, part.Hard, part.Scope)
		add(move.Spread, part.Soft, part.Scope)
	}
	for _, part := range goals.AntiAffinity {
		add(move.Rules, part.Required, part.Scope)
		add(move.Spread, part.Preferred, part.Scope)
	}
	for _, part := range goals.Duplicates {
		add(move.Spread, true, part.Scope)
	}
	if goals.Load != nil {
		add(move.Load, true, goals.Load.Scope)
	}
	if goals.Compact != nil {
		add(move.Compact, true, goals.Compact.Scope)
	}
	for _, part := range goals.Lifetime {
		add(move.Lifecycle, true, part.Scope)
	}
	for _, part := range goals.Restarts {
		add(move.Lifecycle, true, part.Scope)
	}
	for _, part := range goals.FailedPods {
		add(move.Lifecycle, true, part.Scope)
	}
	return scopes[g]
}

// leftOut refuses a workload that this run's own narrowing does not select.
func (s *State) leftOut(w *cluster.Workload) move.Refusal {
	switch only := s.Policy.Only; {
	case only.Namespace != "" && only.Namespace != w.Namespace.Name:
		return move.Refuse(move.OutOfScope, "--namespace lets only what is in %s move", only.Namespace)
	case only.Selector != nil && !only.Selector.Matches(labelsOf(w)):
		return move.Refuse(move.OutOfScope, "--selector lets only what matches %s move", only.Selector)
	}
	return move.Refusal{}
}

// labelsOf adds a VMI's labels to its launcher's, which lacks those that were set after it started.
func labelsOf(w *cluster.Workload) labels.Set {
	if w.VM == nil {
		return w.Pod.Labels
	}
	return labels.Merge(w.Pod.Labels, w.VM.Instance.Labels)
}
