package replay

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

func minutesOf(readings ...*fixture.ReadingsBuilder) (steps []*metrics.Load) {
	for _, r := range readings {
		load := fixture.Input(r).Readings.Short
		load.Window = time.Minute
		steps = append(steps, load)
	}
	return steps
}

func TestPastLoadFollowsItsWorkload(t *testing.T) {
	hosts := func(a, b float64) *fixture.ReadingsBuilder {
		return fixture.Readings().Node("a", a/16, 0.5).Node("b", b/16, 0.5)
	}
	s := fixture.Snapshot(fixture.Nodes("a", "b", "c"), fixture.VM("db").On("b"), hosts(1, 6).VM("db", "b", 4, 2))
	s.Workloads[0].VM.Instance.CreationTimestamp.Time = fixture.Now.Add(-time.Hour)
	scenario, err := FromCluster(s, minutesOf(
		fixture.Readings(),
		hosts(9, 2).VM("db", "a", 3, 2).VM("gone", "a", 5, 2),
		hosts(4, 2), // It migrates, and has no series.
		fixture.Readings().Node("b", 6.0/16, 0.5).VM("db", "b", 4, 2),
	), 4*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string][]float64{}
	note := func(w sim.Workloads) {
		got[w.Name] = slices.Repeat([]float64{w.Busy}, 3)
		for _, step := range w.Steps {
			for i := int(step.At.Minutes()); i < 3; i++ {
				got[w.Name][i] = step.Busy
			}
		}
	}
	note(scenario.Spec.VMs[0].Workloads)
	for _, remainder := range scenario.Spec.Pods {
		note(remainder.Workloads)
	}
	if diff := cmp.Diff(map[string][]float64{"db": {3, 3, 4}, "a": {6, 1, 1}, "b": {2, 2, 2}, "c": {0, 0, 0}}, got); diff != "" {
		t.Error(diff)
	}
	if steps := scenario.Spec.Pods[0].Steps; len(steps) != 2 || steps[0].Unknown || !steps[1].Unknown {
		t.Errorf("got the steps %v on a, want its last minute unknown", steps)
	}
	if scenario.Length != 3*time.Minute || scenario.Spec.Hosts[2].Fault != sim.Missing {
		t.Errorf("got the length %s, and the fault %q on c", scenario.Length, scenario.Spec.Hosts[2].Fault)
	}
	for _, want := range []string{"only 3m of the 4m", "last known load holds: a", "unknown throughout: c"} {
		if !strings.Contains(strings.Join(scenario.Warnings, "\n"), want) {
			t.Errorf("no warning says %q: %q", want, scenario.Warnings)
		}
	}
	if _, err := FromCluster(s, minutesOf(fixture.Readings()), time.Minute); err == nil {
		t.Error("a history without a sample was accepted")
	}
}

func TestTheSimulatedClusterKeepsItsRules(t *testing.T) {
	now := fixture.Readings().Node("a", 0.5, 0.5).Node("b", 0.5, 0.5).Node("c", 0.5, 0.5).Pod("web-1", "a", 1, 1).Pod("web-2", "b", 1, 1)
	pooled := func(name string) fixture.Part {
		return fixture.VM(name).On("a").Size(8, "6Gi").Pool("blue").
			Placed(fixture.Tolerates("gpu"), fixture.Apart(corev1.LabelTopologyZone, fixture.Matching("app", "web")))
	}
	original := fixture.Snapshot(
		fixture.Node("a").Zone("east").Taint(string(softtaint.Overutilized), corev1.TaintEffectPreferNoSchedule),
		fixture.Node("b").Zone("west").Taint("gpu", corev1.TaintEffectNoSchedule).Held(),
		fixture.Node("c").Zone("east").Cordoned(),
		pooled("blue-1"), pooled("blue-2"),
		fixture.VM("stuck").On("b").NotMigratable(),
		fixture.VM("held").On("b").Annotate(wellknown.HoldAnnotation, "true"),
		fixture.VM("zonal").On("a").Disk("data"), fixture.Volume("data").Reachable(corev1.LabelTopologyZone, "east"),
		fixture.Pod("web-1").On("a").App("web"), fixture.Pod("web-2").On("b").App("web"), fixture.Pod("bare").On("c").Bare(),
		now,
	)
	scenario, err := FromCluster(original, minutesOf(now), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	world, err := sim.New(scenario.Spec)
	if err != nil {
		t.Fatal(err)
	}
	objects, _ := world.Objects(t.Context())
	copied := usage.Build(usage.Input{Input: cluster.Input{Now: world.Now(), Objects: objects}})

	type traits struct {
		Node, Fixed         string
		Held                bool
		Kin, Ties, Tolerant int
		Requests            cluster.Use
	}
	traitsOf := func(w *cluster.Workload) traits {
		all := traits{Node: w.Node.Name, Fixed: string(w.Unmovable.Reason), Held: w.Held, Ties: len(w.Terms), Requests: w.Requests.Use()}
		if w.OwnerGroup != nil {
			all.Kin = len(w.OwnerGroup.Members)
		}
		all.Tolerant = min(1, len(w.Requirements.Tolerations))
		return all
	}
	for _, w := range original.Workloads {
		if diff := cmp.Diff(traitsOf(w), traitsOf(fixture.Workload(t, copied, w.Name))); diff != "" {
			t.Errorf("%s:\n%s", w, diff)
		}
	}
	var reach []string
	for _, n := range copied.Nodes {
		if n.Capacity != original.Node(n.Name).Capacity {
			t.Errorf("%s has the capacity %v", n.Name, n.Capacity)
		}
		if key := labelUnder(fixture.Workload(t, copied, "zonal").Requirements.Selector, reachLabel); n.Object.Labels[reachLabel+key] != "" {
			reach = append(reach, n.Name)
		}
	}
	if !slices.Equal(reach, []string{"a", "c"}) {
		t.Errorf("the zonal VM reaches %v", reach)
	}
	a, b, c := copied.Node("a"), copied.Node("b"), copied.Node("c")
	if len(a.Object.Spec.Taints) > 0 || !b.HasTaint("gpu", corev1.TaintEffectNoSchedule) || !b.Held || !c.Object.Spec.Unschedulable {
		t.Errorf("got the nodes %v, %v and %v", a.Object.Spec, b.Object.Spec, c.Object.Spec)
	}
}
