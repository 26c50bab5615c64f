package plan

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/drain"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// refillMargin is how far over the mean a node's memory requests may stay.
const refillMargin = 0.02

// Refill plans the migrations that even the nodes out after a campaign, which leaves its last ones empty. It changes no taint.
func Refill(c *usage.Cluster, p policy.Policy) *Plan {
	b := newRefiller(search.New(c, refillPolicy(p)))
	made := b.begin()
	newRechecker(b.sim, b.goals).resume(b.take)
	b.solve(never)
	b.finish(made)
	return made
}

func newRefiller(s *search.Simulation) *builder {
	s.Taints, s.Eligibility.UpTo = utilization.CurrentTaints(s.Ledger.Nodes), policy.Automatic
	s.Eligibility.EndMaintenance()
	return &builder{sim: s, goals: goalsOf(s.Policy)}
}

// refillPolicy goes by requests, since a host that has just come back has no load to read. Being
// asked for, it waits for no cooldown or time window, but it keeps to the policy's scope and to a pause.
func refillPolicy(p policy.Policy) policy.Policy {
	vms := policy.Scope{Selector: labels.SelectorFromSet(labels.Set{virtv1.AppLabel: wellknown.LauncherApp})}
	p.Mode, p.Schedule, p.Cooldown, p.Limits = policy.Automatic, policy.Schedule{}, policy.Cooldown{}, drain.Policy(p).Limits
	p.Goals = policy.Goals{
		TopologySpread: []policy.TopologySpread{{Scope: vms, Hard: true, Soft: true}},
		AntiAffinity:   []policy.AntiAffinity{{Scope: vms, Preferred: true}},
		Duplicates:     []policy.Duplicates{{Scope: vms}},
		Load: &policy.Load{
			Scope: vms, Source: policy.Requests, MinGain: policy.DefaultMinGain,
			Resources: map[corev1.ResourceName]threshold.Rule{corev1.ResourceMemory: {Deviation: true, High: refillMargin}},
		},
	}
	return p
}
