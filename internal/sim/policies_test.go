package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// TestEveryGoalTogether plays clusters that break rules and have ailing pods, under policies that mix all goals.
func TestEveryGoalTogether(t *testing.T) {
	playRandom(t, 600, func(d *dice) (Spec, policy.Policy) { return d.ailingCluster(), d.broadPolicy() }, map[string]int{
		"Migrate": 200, "Evict": 200, "Rules": 100, "Spread": 100, "Load": 30, "Lifecycle": 150,
		"removed": 20, "renewed in place": 30, "load by requests": 10, "PlacementRule": 20, "Protected": 50,
	})
}

func (d *dice) ailingCluster() Spec {
	spec := d.cluster()
	for range d.IntN(3) {
		spec.Pods = append(spec.Pods, d.pods())
	}
	for i := range spec.Hosts {
		d.trouble(&spec.Hosts[i])
	}
	for i := range spec.VMs {
		d.vary(&spec.VMs[i].Workloads)
	}
	for i := range spec.Pods {
		p := &spec.Pods[i]
		d.vary(&p.Workloads)
		p.LocalStorage = d.chance(15)
		p.Status = sometimes(d, 35, Status{Restarts: 20}, Status{Restarts: 6, InitRestarts: 6}, Status{Restarts: 20, Waiting: "CrashLoopBackOff"},
			Status{Phase: corev1.PodFailed}, Status{Phase: corev1.PodFailed}, Status{Phase: corev1.PodSucceeded}, Status{Phase: corev1.PodPending})
	}
	return spec
}

func (d *dice) trouble(h *Host) {
	if d.chance(85) {
		h.Labels["rack"] = pick(d, "r1", "r2")
	}
	retired := []corev1.Taint{{Key: "retired", Effect: pick(d, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)}}
	h.Taints = append(h.Taints, sometimes(d, 15, retired)...)
	// The change comes between two rounds, when no move is under way that it could overtake.
	at := lasting(5 * time.Hour)
	h.Changes = sometimes(d, 15, []Change{{At: at, Remove: []string{"disk"}}},
		[]Change{{At: at, Remove: []string{"retired"}}}, []Change{{At: at, Remove: []string{"retired"}, Taints: retired}})
}

func (d *dice) vary(w *Workloads) {
	w.Service, w.Age = d.chance(40), lasting(sometimes(d, 65, time.Minute, 48*time.Hour))
	if d.chance(8) {
		w.Annotations = merged(w.Annotations, map[string]string{evictAnnotation: ""})
	}
}

func (d *dice) scope() policy.Scope {
	return policy.Scope{
		Namespaces: policy.Namespaces{Exclude: sometimes(d, 10, []string{"green"})},
		Protect: policy.Protections{
			LocalStorage: d.chance(70), PVC: d.chance(30), WithoutBudget: d.chance(5), Priority: sometimes(d, 20, new(int32(1000))),
			MinReplicas: sometimes(d, 10, 2), EvictDaemonSetPods: d.chance(30), EvictFailedBarePods: d.chance(50),
		},
	}
}

func (d *dice) broadPolicy() policy.Policy {
	p := d.policy()
	g := &p.Goals
	g.Taints = sometimes(d, 80, []policy.Taints{{Scope: d.scope(), PreferNoSchedule: d.chance(30), Excluded: sometimes(d, 15, []string{"dedicated"})}})
	g.NodeAffinity = sometimes(d, 80, []policy.NodeAffinity{{Scope: d.scope(), Required: true, Preferred: d.chance(60)}})
	g.AntiAffinity = sometimes(d, 80, []policy.AntiAffinity{{Scope: d.scope(), Required: true, Preferred: d.chance(60)}})
	// No replacement lives this long, so that the cluster can come to rest.
	g.Lifetime = sometimes(d, 50, []policy.Lifetime{{Scope: d.scope(), MaxAge: new(20 * 24 * time.Hour)}})
	g.Restarts = sometimes(d, 70, []policy.Restarts{{Scope: d.scope(), Threshold: 10, InitContainers: d.chance(50)}})
	g.FailedPods = sometimes(d, 70, []policy.FailedPods{{Scope: d.scope(), MinAge: time.Hour}})
	if d.chance(40) {
		rule := pick(d, threshold.Rule{Low: 0.2, High: 0.4}, threshold.Rule{Deviation: true, Low: 0.05, High: 0.05})
		g.Load = &policy.Load{
			Scope: d.scope(), Source: policy.Requests, MinGain: g.Load.MinGain,
			Resources: map[corev1.ResourceName]threshold.Rule{corev1.ResourceCPU: rule, corev1.ResourceMemory: rule},
		}
	}
	p.Placement = policy.Placement{
		ServiceAffinity:     sometimes(d, 25, []string{"rack"}),
		LabelsPresence:      sometimes(d, 20, []policy.LabelsPresence{{Labels: []string{"rack"}, Presence: true}}),
		ServiceAntiAffinity: sometimes(d, 25, []policy.ServiceAntiAffinity{{Label: corev1.LabelTopologyZone, Weight: 2}}),
		LabelPreference:     sometimes(d, 25, []policy.LabelPreference{{Label: "rack", Presence: d.chance(50), Weight: 1}}),
	}
	return p
}

// checkBrokenRulesAreNamed wants a reason for each workload that a goal may move, and that is left on a host that it may not be on.
func (p *play) checkBrokenRulesAreNamed() {
	pol, last := p.cycle.Policy, p.plans[len(p.plans)-1]
	for _, wl := range p.workloads {
		h := wl.pod.host
		if h == nil || h.NotReady || h.Cordoned || !wl.pod.ready || wl.migration != nil || !pol.Namespaces.Allows(wl.Namespace) {
			continue
		}
		named := slices.ContainsFunc(last.Blocked, func(b move.Blocked) bool { return b.Namespace == wl.Namespace && b.Name == wl.name }) ||
			slices.ContainsFunc(last.Moves, func(m move.Move) bool { return m.Namespace == wl.Namespace && m.Name == wl.name })
		if rule := p.brokenRule(wl); rule != "" && !named {
			p.t.Errorf("at %s %s/%s on %s breaks %s, and the plan does not say why it stays", p.Elapsed(), wl.Namespace, wl.name, h.Name, rule)
		}
	}
}

func (p *play) brokenRule(wl *workload) string {
	h, goals := wl.pod.host, p.cycle.Policy.Goals
	if wl.replica != nil && wl.replica.Owner == DaemonSet {
		return ""
	}
	for _, g := range goals.Taints {
		for _, taint := range h.node.Spec.Taints {
			if taint.Effect == corev1.TaintEffectNoSchedule && !wl.pod.tolerates(taint) && !slices.Contains(g.Excluded, taint.Key) && p.judge.covers(g.Scope, wl) {
				return fmt.Sprint("the taint ", taint.Key)
			}
		}
	}
	for _, g := range goals.NodeAffinity {
		if g.Required && p.judge.covers(g.Scope, wl) && !labels.SelectorFromSet(wl.NodeSelector).Matches(labels.Set(h.node.Labels)) {
			return "its node selector"
		}
	}
	return ""
}

func TestTheJudgeKnowsThePolicy(t *testing.T) {
	pol := policy.Base()
	pol.Goals.Taints = []policy.Taints{{Scope: policy.Scope{Protect: policy.Protections{LocalStorage: true}}}}
	pol.Goals.Lifetime = []policy.Lifetime{{MaxAge: new(24 * time.Hour)}}
	pol.Placement = policy.Placement{ServiceAffinity: []string{"rack"}, LabelsPresence: []policy.LabelsPresence{{Labels: []string{"rack"}, Presence: true}}}
	spec := Spec{
		Hosts: []Host{{Name: "a", Labels: map[string]string{"rack": "1"}}, {Name: "b", Labels: map[string]string{"rack": "2"}}, {Name: "bare"}},
		VMs:   []VMs{{Workloads: Workloads{Name: "guest", Host: "a", Service: true}}},
		Pods: []Pods{
			{Workloads: Workloads{Name: "old", Host: "a"}, LocalStorage: true},
			{Workloads: Workloads{Name: "young", Host: "a", Age: lasting(time.Hour)}},
		},
	}
	for name, tc := range map[string]struct {
		move move.Move
		want []Promise
	}{
		"an old pod renewed in place": {move.Move{Action: move.Evict, Name: "old", To: "a", Goal: move.Lifecycle}, nil},
		"a young pod renewed":         {move.Move{Action: move.Evict, Name: "young", To: "a", Goal: move.Lifecycle}, []Promise{LeavesAlone}},
		"a VM renewed":                {move.Move{Action: move.Evict, Name: "guest", To: "a", Goal: move.Lifecycle}, []Promise{NoVMStops}},
		"a protected pod":             {move.Move{Action: move.Evict, Name: "old", To: "b", Goal: move.Rules}, []Promise{LeavesAlone}},
		"a goal that is off":          {move.Move{Action: move.Evict, Name: "young", To: "b", Goal: move.Spread}, []Promise{LeavesAlone}},
		"a host without the label":    {move.Move{Action: move.Evict, Name: "young", To: "bare", Goal: move.Rules}, []Promise{EveryMoveFits}},
		"away from its Service":       {move.Move{Action: move.Migrate, Name: "guest", To: "b", Goal: move.Rules}, []Promise{EveryMoveFits}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlay(t, spec, pol)
			tc.move.Namespace, tc.move.From = "default", "a"
			_, err := p.Start(t.Context(), tc.move)
			p.must(err)
			if !slices.EqualFunc(p.Breaches(), tc.want, func(b Breach, want Promise) bool { return b.Promise == want }) {
				t.Errorf("got the breaches %v, want %v", p.Breaches(), tc.want)
			}
		})
	}
}
