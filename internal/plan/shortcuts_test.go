package plan

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// crowdedCluster varies all that a score is made of.
func crowdedCluster(seed uint64) *usage.Cluster {
	random, readings := rand.New(rand.NewPCG(seed, 0)), f.Readings()
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	var parts f.Parts
	for n := range 7 {
		host, cores, busy := fmt.Sprint("host-", n), 8<<random.IntN(3), 0.0
		for i := range 4 + random.IntN(3) {
			name, use := fmt.Sprintf("w-%d-%d", n, i), random.Float64()*random.Float64()*float64(1+n)*float64(cores)/16
			app := fmt.Sprint("app-", random.IntN(9))
			rules := []f.Rule{
				f.Spreads(corev1.LabelTopologyZone, corev1.ScheduleAnyway, f.Matching("app", app)),
				f.PrefersApart(corev1.LabelHostname, f.Matching("app", app)), prefersZone("zone-1"),
			}
			rules = slices.DeleteFunc(rules, func(f.Rule) bool { return !oneIn(8) })
			if busy += use; oneIn(4) {
				parts = append(parts, f.Pod(name).On(host).App(app).Placed(rules...))
				readings.Pod(name, host, use, 1)
				continue
			}
			parts = append(parts, f.VM(name).On(host).Size(4, fmt.Sprint(2+random.IntN(17), "Gi")).Pool(app).Label("app", app).Placed(rules...))
			readings.VM(name, host, use, 2)
		}
		node := f.Node(host).Zone(fmt.Sprint("zone-", n%3)).Offers(corev1.ResourceCPU, fmt.Sprint(cores))
		if parts = append(parts, node); oneIn(12) {
			node.Taint("upgrading", corev1.TaintEffectPreferNoSchedule)
		}
		if !oneIn(12) {
			readings.Node(host, min(1, busy/float64(cores)), 0.4)
		}
	}
	return f.Snapshot(parts, readings, f.Edit(func(in *usage.Input) {
		addPatterns(random, in.Readings.Short)
		if oneIn(2) {
			in.Readings.Past = f.NoisyPast(in.Readings.Short, 16, random)
		}
	}))
}

func prefersZone(zone string) f.Rule {
	return func(spec *corev1.PodSpec) {
		spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight: 10, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}},
			}},
		}}}
	}
}

// addPatterns lets half of the workloads peak by day, and half by night.
func addPatterns(random *rand.Rand, load *metrics.Load) {
	for i := range load.Workloads {
		w := &load.Workloads[i]
		swing := w.CPU * (random.Float64() - 0.5)
		w.Pattern = slices.Repeat([]float64{w.CPU + swing, w.CPU - swing}, metrics.PatternParts/2)
	}
}

// crowdedPolicy takes each source of load in turn, and now and then a placement rule.
func crowdedPolicy(seed uint64) policy.Policy {
	p := policy.Default()
	if rule := p.Goals.Load.Thresholds; seed%3 == 0 {
		p.Goals.Load.Source = []policy.LoadSource{policy.Requests, policy.MetricsServer}[seed%2]
		p.Goals.Load.Resources = map[corev1.ResourceName]threshold.Rule{corev1.ResourceCPU: rule, corev1.ResourceMemory: rule}
	}
	if seed%5 == 0 {
		p.Placement.ServiceAntiAffinity = []policy.ServiceAntiAffinity{{Label: corev1.LabelTopologyZone, Weight: 1}}
	}
	return p
}

func stepsWith(snapshot *usage.Cluster, p policy.Policy, shortcutsFrom int) (steps []string, work int) {
	sim := search.New(snapshot, p)
	sim.ShortcutsFrom = shortcutsFrom
	for _, step := range newBalancer(sim).make(Pending{}, never).Steps {
		steps = append(steps, fmt.Sprint(step.Moves[0].Name, step.Moves[0].To, len(step.Moves)))
	}
	return steps, sim.Work
}

func TestShortcutsChangeNoMove(t *testing.T) {
	var moves, quickWork, slowWork int
	for seed := range f.Seeds(1500) {
		snapshot := crowdedCluster(seed)
		got, quick := stepsWith(snapshot, crowdedPolicy(seed), 0)
		want, slow := stepsWith(snapshot, crowdedPolicy(seed), math.MaxInt)
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: with shortcuts %v, without %v", seed, got, want)
		}
		moves, quickWork, slowWork = moves+len(want), quickWork+quick, slowWork+slow
	}
	t.Logf("%d moves, and %d looks at a node against %d", moves, quickWork, slowWork)
	if moves < int(f.Seeds(1500)) || quickWork >= slowWork {
		t.Errorf("%d moves, and %d looks at a node against %d: the clusters try no shortcut", moves, quickWork, slowWork)
	}
}
