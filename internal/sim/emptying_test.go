package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const maxDrainCycles = 30

func TestCompactionOnRandomClusters(t *testing.T) {
	playRandom(t, 450, func(d *dice) (Spec, policy.Policy) { return d.autoscaledCluster(), d.compactingPolicy() }, map[string]int{
		"Compact": 60, "emptied": 100, "Migrate": 60, "Evict": 20, "Spread": 20, "Held": 30,
	})
}

func (d *dice) autoscaledCluster() Spec {
	spec := d.cluster()
	for i := range spec.Hosts {
		h := &spec.Hosts[i]
		h.Annotations = sometimes(d, 8, map[string]string{scaleDownDisabled: "true"}, map[string]string{doNotDisrupt: "true"})
		h.Taints = append(h.Taints, sometimes(d, 6, []corev1.Taint{{Key: deletionCandidate, Effect: corev1.TaintEffectPreferNoSchedule}})...)
	}
	for i := range spec.VMs {
		spec.VMs[i].Annotations = merged(spec.VMs[i].Annotations, sometimes(d, 5, map[string]string{doNotDisrupt: "true"}))
	}
	for i := range spec.Pods {
		spec.Pods[i].Annotations = sometimes(d, 8, map[string]string{safeToEvict: "false"})
	}
	return spec
}

func (d *dice) compactingPolicy() policy.Policy {
	p, below := d.policy(), pick(d, 0.2, 0.5, 0.5)
	p.Goals.Compact = &policy.Compact{Scope: d.scope(), Below: map[corev1.ResourceName]float64{corev1.ResourceCPU: below, corev1.ResourceMemory: below}}
	if d.chance(70) {
		p.Goals.Load = nil
	}
	if d.chance(50) {
		p.Goals.TopologySpread, p.Goals.AntiAffinity, p.Goals.Duplicates = nil, nil, nil
	}
	p.HostGroups = sometimes(d, 50, []policy.HostGroup{{Name: "ssd", Min: 2}})
	return p
}

// A drain keeps every promise. One that names no blocker empties its host, unless a move goes wrong.
func TestDrainsOnRandomClusters(t *testing.T) {
	const clusters = 200
	var played, finished, blocked int
	for seed := range fixture.Seeds(clusters) {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			d := newDice(seed)
			spec := d.autoscaledCluster()
			name := d.hosts[min(d.IntN(len(d.hosts)), d.IntN(len(d.hosts)))]
			p := newPlay(t, spec, d.policy())
			defer p.describeOnFailure(spec)
			p.drain(name)
			p.checkPromises()
			played++
			last, empty := p.plans[len(p.plans)-1], slices.Contains(p.emptyHosts(), name)
			switch {
			case empty:
				finished += min(1, len(p.Moves()))
			case p.disturbed():
			case len(p.plans[0].Blocked) == 0:
				t.Errorf("the drain of %s named no blocker, yet ends with %+v and %+v", name, last.Moves, last.Blocked)
			default:
				blocked++
				p.checkLeftoversAreNamed(name, last)
			}
		})
	}
	t.Logf("%d drains moved everything, and %d were blocked", finished, blocked)
	if played == clusters && min(finished, blocked) < clusters/8 {
		t.Error("the generator is too tame")
	}
}

// disturbed reports whether something happened that no plan could foresee.
func (p *play) disturbed() bool {
	astray := func(a attempt) bool { return a.record.Result != move.Succeeded || a.record.Landed != a.To }
	others := func(wl *workload) bool {
		return wl.vm != nil && (wl.vm.MigratingTo != "" || wl.vm.EvacuatedIn.Duration > 0)
	}
	return slices.ContainsFunc(p.attempts(), astray) || slices.ContainsFunc(p.workloads, others)
}

func (p *play) checkLeftoversAreNamed(name string, last *plan.Plan) {
	for _, wl := range p.tenants(p.host(name)) {
		if !slices.ContainsFunc(last.Blocked, func(b move.Blocked) bool { return b.Namespace == wl.Namespace && b.Name == wl.name }) {
			p.t.Errorf("%s/%s stays on %s, and is not among the blockers %+v; still planned: %+v", wl.Namespace, wl.name, name, last.Blocked, last.Moves)
		}
	}
}

func (p *play) describeOnFailure(spec Spec) {
	if p.t.Failed() {
		described, err := yaml.Marshal(spec)
		p.must(err)
		p.t.Logf("moves: %v\n%s", p.attempts(), described)
	}
}

func (p *play) previewDrain(names ...string) *plan.Plan {
	pass, err := p.cycle.Preview(p.t.Context(), cycle.Evacuate(names))
	p.must(err)
	return pass.Plan
}

// drain plans, cordons the hosts, and then moves all that can leave, planning afresh for each wave.
func (p *play) drain(names ...string) {
	p.previewDrain(names...)
	for _, name := range names {
		p.cordon(p.host(name))
	}
	for range maxDrainCycles {
		_, err := p.cycle.Follow(p.t.Context())
		p.must(err)
		pass, err := p.cycle.Once(p.t.Context(), cycle.Evacuate(names))
		p.must(err)
		if len(pass.Plan.Moves) == 0 && !p.underWay() {
			return
		}
		p.sleep(time.Minute)
	}
	// A move that keeps failing is given up, once its last try has ended.
	for p.underWay() {
		p.sleep(time.Minute)
		_, err := p.cycle.Follow(p.t.Context())
		p.must(err)
	}
}

func (p *play) underWay() bool {
	return slices.ContainsFunc(p.attempts(), func(a attempt) bool { return a.record.UnderWay() })
}

func (p *play) cordon(h *host) {
	p.must(p.Edit(p.t.Context(), h.Name, cycle.NodeEdit{Unschedulable: new(true)}))
}

func (p *play) tenants(h *host) []*workload {
	return slices.DeleteFunc(slices.Clone(p.workloads), func(wl *workload) bool {
		return wl.pod.host != h || wl.replica != nil && wl.replica.Owner == DaemonSet
	})
}

func (p *play) emptyHosts() (names []string) {
	for _, h := range p.hosts {
		if len(p.tenants(h)) == 0 {
			names = append(names, h.Name)
		}
	}
	return names
}
