package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Spare names the hosts that compaction could empty, however well used they are. Its warnings say where the search was cut short.
func Spare(c *usage.Cluster, p policy.Policy) (hosts, warnings []string) {
	everyNode := policy.Compact{Below: map[corev1.ResourceName]float64{}}
	if p.Goals.Compact != nil {
		everyNode.Scope = p.Goals.Compact.Scope
	}
	b := inTime(c, p, &everyNode)
	b.prepare()
	return emptied(b.sim), b.sim.Warnings
}

// Rearrangement is what moves can do for Pending VMs and for failover.
type Rearrangement struct {
	Moves []search.Move
	// Admitted are the unscheduled VMs that then have room, with or without a move.
	Admitted []ledger.Placement
	// CutShort is set if a search gave up.
	CutShort bool
}

// Rearrange plans those two goals alone, to their end.
func Rearrange(c *usage.Cluster, p policy.Policy) (r Rearrangement) {
	b := inTime(c, p, nil)
	b.solve(never)
	for _, step := range b.steps {
		r.Moves = append(r.Moves, step.Moves...)
	}
	r.Admitted = b.sim.Ledger.Nominations()
	r.CutShort = b.full || slices.ContainsFunc(b.unsolved, func(x move.Blocked) bool { return x.Reason == move.SearchCutShort })
	return r
}

// inTime returns a builder for what could be done in the end. What only puts a move off makes no host needed.
func inTime(c *usage.Cluster, p policy.Policy, compact *policy.Compact) *builder {
	const planSize = 1000
	pending := p.Goals.Pending
	if pending == nil {
		pending = policy.Default().Goals.Pending
	}
	p.Goals, p.Schedule, p.Cooldown, p.Limits = policy.Goals{Pending: pending, Compact: compact}, policy.Schedule{}, policy.Cooldown{}, policy.Limits{PlanSize: planSize}
	p.WorkloadRules = slices.Clone(p.WorkloadRules)
	for i := range p.WorkloadRules {
		p.WorkloadRules[i].Schedule, p.WorkloadRules[i].MigrationsPerDay = policy.Schedule{}, nil
	}
	b := newBalancer(search.New(c, p))
	if b.sim.Eligibility.Pause.Why.Reason == move.Paused {
		b.sim.Eligibility.Pause = eligibility.Pause{}
	}
	b.sim.Eligibility.EndMaintenance()
	b.sim.Eligibility.Patient, b.sim.Warnings = true, nil
	return b
}
