package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Spare names the hosts that compaction could empty, however well used they are.
func Spare(c *usage.Cluster, p policy.Policy) []string {
	everyNode := policy.Compact{Below: map[corev1.ResourceName]float64{}}
	if p.Goals.Compact != nil {
		everyNode.Scope = p.Goals.Compact.Scope
	}
	p.Goals, p.Schedule, p.Cooldown, p.Limits = policy.Goals{Compact: &everyNode}, policy.Schedule{}, policy.Cooldown{}, policy.Base().Limits
	// What only puts a move off does not make a host needed.
	p.WorkloadRules = slices.Clone(p.WorkloadRules)
	for i := range p.WorkloadRules {
		p.WorkloadRules[i].Schedule, p.WorkloadRules[i].MigrationsPerDay = policy.Schedule{}, nil
	}
	b := newBalancer(search.New(c, p))
	if b.sim.Eligibility.Pause.Why.Reason == move.Paused {
		b.sim.Eligibility.Pause = eligibility.Pause{}
	}
	b.sim.Eligibility.EndMaintenance()
	b.prepare()
	return emptied(b.sim)
}
