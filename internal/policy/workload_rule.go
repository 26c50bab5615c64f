package policy

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// WorkloadRule sets terms of their own for some workloads. All the rules that select a workload bind it.
type WorkloadRule struct {
	Name       string
	Namespaces Namespaces
	// Selector is nil for all workloads of those namespaces.
	Selector labels.Selector

	// Nodes selects the only nodes that they may run on. Nil is all.
	Nodes    labels.Selector
	Schedule Schedule
	// MigrationsPerDay is the most, in each namespace, within any 24 hours.
	MigrationsPerDay *int
	// Mode is empty for the policy's own.
	Mode Mode
}

// Selects reports whether the rule binds a workload.
func (r *WorkloadRule) Selects(namespace string, workload labels.Labels) bool {
	return r.Namespaces.Allows(namespace) && (r.Selector == nil || r.Selector.Matches(workload))
}

// WorkloadRules are a policy's, in its order.
type WorkloadRules []WorkloadRule

// Selecting yields the rules that bind a workload.
func (rules WorkloadRules) Selecting(namespace string, workload labels.Labels) iter.Seq[*WorkloadRule] {
	return func(yield func(*WorkloadRule) bool) {
		for i := range rules {
			if rules[i].Selects(namespace, workload) && !yield(&rules[i]) {
				return
			}
		}
	}
}

// Modes lists them from the one that moves most freely to the one that moves nothing.
var Modes = []Mode{Automatic, Manual, Predictive}

// Stricter reports whether the mode moves less freely than another.
func (m Mode) Stricter(other Mode) bool { return slices.Index(Modes, m) > slices.Index(Modes, other) }

// ModeOf returns the mode in which a workload's moves are planned, and the name of the rule that sets it, if one does.
// A policy that is Predictive as a whole shows what Automatic would do.
func (p *Policy) ModeOf(namespace string, workload labels.Labels) (mode Mode, rule string) {
	for r := range p.WorkloadRules.Selecting(namespace, workload) {
		if r.Mode.Stricter(mode) {
			mode, rule = r.Mode, r.Name
		}
	}
	return cmp.Or(mode, p.plannedMode()), rule
}

// HasMode reports whether the moves of some workload may be planned in the mode.
func (p *Policy) HasMode(mode Mode) bool {
	return p.plannedMode() == mode || slices.ContainsFunc(p.WorkloadRules, func(r WorkloadRule) bool { return r.Mode == mode })
}

func (p *Policy) plannedMode() Mode {
	if p.Mode == Manual {
		return Manual
	}
	return Automatic
}
