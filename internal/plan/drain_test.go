package plan_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func pinnedTo(nodes ...string) f.Rule { return f.RequiresNode(corev1.LabelHostname, nodes...) }

func osd(name, node string) f.Part {
	return f.Pod(name).On(node).OwnedBy("ReplicaSet", name).Label("app", "rook-ceph-osd").Placed(pinnedTo(node))
}

func manager(node string) *f.PodBuilder {
	return f.Pod("manager-"+node).On(node).OwnedBy("InstanceManager", "manager-"+node).Label("app", "manager")
}

func postgres(name, node, role string) *f.PodBuilder {
	return f.Pod(name).On(node).OwnedBy("Cluster", "db").Label(wellknown.PostgresClusterLabel, "db").Label("app", role)
}

// budgetOf covers an app. One that allows nothing never will, unless it is changed.
func budgetOf(name, app string, allows int32, operated bool) f.Part {
	return f.Edit(func(in *usage.Input) {
		b := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: f.DefaultNamespace, Name: name}}
		b.Spec.Selector = f.Matching("app", app)
		b.Status = policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allows, ExpectedPods: 3, CurrentHealthy: 3, DesiredHealthy: 3 - allows}
		if operated {
			b.OwnerReferences = []metav1.OwnerReference{{Kind: "Operator", Name: "it"}}
		}
		in.Objects.Budgets = append(in.Objects.Budgets, b)
	})
}

// outline gives each move as WAVE NAME>NODE, and each blocker as NAME:REASON.
func outline(made *plan.Plan) string {
	var parts []string
	for _, m := range made.Moves {
		parts = append(parts, fmt.Sprintf("%d %s>%s", m.Wave, m.Name, m.To))
	}
	for _, b := range made.Blocked {
		parts = append(parts, fmt.Sprintf("%s:%s", b.Name, b.Reason))
	}
	return strings.Join(parts, ", ")
}

func TestDrainsBesideStorage(t *testing.T) {
	vm, paused := f.VM("vm").On("a"), virtv1.VirtualMachineInstancePaused
	evicted := move.Record{
		Action: move.Evict, Namespace: f.DefaultNamespace, Name: "earlier", UID: "earlier", Owner: "InstanceManager/manager-a",
		Goal: move.Drain, From: "a", Result: move.Succeeded, Started: f.Now.Add(-time.Minute), Ended: f.Now.Add(-time.Minute),
	}
	cordonedFor := func(d time.Duration) f.Part {
		return f.Edit(func(in *usage.Input) {
			in.Objects.Nodes[0].Spec = corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{
				{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: f.Now.Add(-d)}},
			}}
		})
	}
	madeJustNow := func(p *corev1.Pod) { p.CreationTimestamp.Time = f.Now.Add(-30 * time.Second) }
	for name, c := range map[string]struct {
		parts f.Parts
		// also is drained besides a.
		also, want, says string
	}{
		"a manager needs no room, and goes last": {parts: f.Parts{vm, manager("a").Requests(corev1.ResourceCPU, "15"), manager("b").Requests(corev1.ResourceCPU, "15"), manager("c").Requests(corev1.ResourceCPU, "15")}, want: "1 vm>b, 2 manager-a>"},
		"a manager's budget is awaited":          {parts: f.Parts{manager("a"), budgetOf("own", "manager", 0, false)}, want: "2 manager-a>", says: "lifts the PodDisruptionBudget own"},
		"a manager stays with a blocker":         {parts: f.Parts{manager("a"), f.VM("gpu").On("a").NotMigratable()}, want: "gpu:NotMigratable, manager-a:Busy"},
		"a manager that came back is left":       {parts: f.Parts{manager("a").With(madeJustNow), f.History(evicted), cordonedFor(2 * time.Minute)}},
		"but not in the next drain":              {parts: f.Parts{manager("a").With(madeJustNow), f.History(evicted), cordonedFor(time.Second)}, want: "1 manager-a>"},
		"OpenShift's guard is evicted":           {parts: f.Parts{f.Pod("guard").In("openshift-etcd").On("a").Bare().Label("app", "guard")}, want: "1 guard>"},
		"Rook's agents stay":                     {parts: f.Parts{f.Pod("crash").On("a").App("rook-ceph-crashcollector").Placed(pinnedTo("a"))}},

		"a primary awaits its switchover": {
			parts: f.Parts{vm, postgres("db-1", "a", "primary"), postgres("db-2", "b", "replica"), budgetOf("db-primary", "primary", 0, false)},
			want:  "1 vm>c, 2 db-1>b", says: "lifts the PodDisruptionBudget db-primary",
		},
		"a lone primary has none": {parts: f.Parts{postgres("db-1", "a", "primary"), budgetOf("db-primary", "primary", 0, true)}, want: "db-1:BudgetSpent"},
		"a replica on a local disk waits for its host": {
			parts: f.Parts{postgres("db-1", "a", "replica").Placed(pinnedTo("a")), postgres("db-2", "b", "primary"), budgetOf("db-primary", "primary", 0, true)}, want: "1 db-1>",
		},
		"any operator's budget is awaited": {parts: f.Parts{f.Pod("kafka").On("a").App("kafka"), budgetOf("kafka", "kafka", 0, true)}, want: "2 kafka>b", says: "lifts"},
		"a plain one refuses":              {parts: f.Parts{f.Pod("kafka").On("a").App("kafka"), budgetOf("kafka", "kafka", 0, false)}, want: "kafka:BudgetSpent"},
		"and so does HyperShift's":         {parts: f.Parts{f.Pod("etcd").On("a").App("etcd").Hosted(), budgetOf("etcd", "etcd", 0, true)}, want: "etcd:BudgetSpent"},

		"an OSD waits for its host":   {parts: f.Parts{vm, osd("osd-0", "a"), budgetOf("osds", "rook-ceph-osd", 1, false)}, want: "1 vm>b, 2 osd-0>"},
		"not without a budget":        {parts: f.Parts{osd("osd-0", "a")}, want: "osd-0:NodeSelectorMismatch", says: "no PodDisruptionBudget"},
		"unless Rook has taken it":    {parts: f.Parts{osd("osd-0", "a"), budgetOf("rook-ceph-osd-host-b", "other", 0, true)}, want: "1 osd-0>"},
		"nor two under a plain one":   {parts: f.Parts{osd("osd-0", "a"), osd("osd-1", "a"), budgetOf("osds", "rook-ceph-osd", 1, false)}, want: "osd-1:BudgetSpent, osd-0:Busy"},
		"but under Rook's own":        {parts: f.Parts{osd("osd-0", "a"), osd("osd-1", "a"), budgetOf("osds", "rook-ceph-osd", 1, true)}, want: "1 osd-0>, 2 osd-1>"},
		"though not those of two":     {parts: f.Parts{osd("osd-0", "a"), osd("osd-1", "b"), budgetOf("osds", "rook-ceph-osd", 1, true)}, also: "b", want: "1 osd-0>, osd-1:BudgetSpent"},
		"a VM never waits for a host": {parts: f.Parts{f.VM("pinned").On("a").Placed(pinnedTo("a"))}, want: "pinned:NodeSelectorMismatch", says: "allows only a"},

		"a paused VM migrates":   {parts: f.Parts{f.VM("lab").On("a").Condition(paused, corev1.ConditionTrue)}, want: "1 lab>b"},
		"unless it could not be": {parts: f.Parts{f.VM("lab").On("a").Condition(paused, corev1.ConditionTrue).NotMigratable()}, want: "lab:NotMigratable"},

		"the reason is the nearest node's": {
			parts: f.Parts{f.VM("big").On("a").Size(2, "40Gi"), f.VM("on-b").On("b").Size(2, "50Gi").NotMigratable(), f.VM("on-c").On("c").Size(2, "30Gi").NotMigratable()},
			want:  "big:InsufficientResources", says: "c has",
		},
		"also of closed ones": {parts: f.Parts{f.VM("picky").On("a").Placed(pinnedTo("a", "d")), f.Node("d").NotReady()}, want: "picky:NodeUnavailable", says: "d is not Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			made := plan.Drain(f.Snapshot(f.Nodes("a", "b", "c"), c.parts), policy.Default(), strings.Fields("a "+c.also))
			if got := outline(made); got != c.want || !strings.Contains(fmt.Sprint(made.Warnings, made.Blocked), c.says) {
				t.Errorf("got %q, want %q, and %q in %q %+v", got, c.want, c.says, made.Warnings, made.Blocked)
			}
			if blocked := slices.ContainsFunc(made.Blocked, func(b move.Blocked) bool { return b.Node == "a" }); slices.Contains(made.Emptied, "a") == blocked {
				t.Errorf("it empties %v, beside the blockers %+v", made.Emptied, made.Blocked)
			}
		})
	}
}

func TestNoGoalMovesAHostsOwnPod(t *testing.T) {
	readings := f.Readings().Node("a", 0.9, 0.3).Node("b", 0.1, 0.3).Pod("manager-a", "a", 6, 1)
	made := plan.Make(f.Snapshot(f.Nodes("a", "b"), manager("a"), readings), policy.Default())
	if got := outline(made); got != "manager-a:Protected" {
		t.Errorf("got %q", got)
	}
}

func TestABlockerChangesNoOtherMove(t *testing.T) {
	others := f.Parts{f.Nodes("a", "b", "c", "d"), f.VM("resident").On("b").Size(2, "24Gi")}
	for i := range 4 {
		others = append(others, f.VM(fmt.Sprint("vm", i)).On("a"))
	}
	want := plan.Drain(f.Snapshot(others), policy.Default(), []string{"a"}).Moves
	for name, blocker := range map[string]f.Part{"pinned": f.VM("x").On("a").Placed(pinnedTo("a")), "too large": f.VM("x").On("a").Size(2, "62Gi")} {
		made := plan.Drain(f.Snapshot(others, blocker), policy.Default(), []string{"a"})
		if diff := cmp.Diff(want, made.Moves); diff != "" || len(made.Blocked) != 1 {
			t.Errorf("%s: %+v\n%s", name, made.Blocked, diff)
		}
	}
}

func TestNoCordonHasKubeVirtEvacuateAGuestToAnotherCPU(t *testing.T) {
	onCordon := func(version string) f.Part {
		migrations := &virtv1.MigrationConfiguration{NodeDrainTaintKey: new(corev1.TaintNodeUnschedulable)}
		return f.KubeVirt(version, virtv1.KubeVirtConfiguration{MigrationConfiguration: migrations})
	}
	guest := func() *f.VMBuilder {
		return f.VM("x").On("a").Model(virtv1.CPUModeHostPassthrough).Strategy(virtv1.EvictionStrategyLiveMigrate)
	}
	older, amd := func() *f.NodeBuilder { return f.Node("c").CPUModel("Intel", "Haswell") }, f.Node("c").CPUModel("AMD", "EPYC")
	const moves, refused = "1 x>b", "x:UnsafeEvacuation"
	for name, c := range map[string]struct {
		parts f.Parts
		want  string
	}{
		"another model":                 {f.Parts{onCordon("v1.9.0"), guest(), older()}, refused},
		"the default taint":             {f.Parts{guest(), older()}, moves},
		"like hosts only":               {f.Parts{onCordon("v1.9.0"), guest()}, moves},
		"the other is cordoned":         {f.Parts{onCordon("v1.9.0"), guest(), older().Cordoned()}, moves},
		"KubeVirt leaves it alone":      {f.Parts{onCordon("v1.9.0"), guest().Strategy(virtv1.EvictionStrategyExternal), older()}, moves},
		"another vendor, before v1.6.4": {f.Parts{onCordon("v1.6.3"), guest(), amd}, refused},
		"from which KubeVirt checks":    {f.Parts{onCordon("v1.6.4"), guest(), amd}, moves},
		"except in v1.7.0":              {f.Parts{onCordon("v1.7.0"), guest(), amd}, refused},
	} {
		snapshot := f.Snapshot(f.Nodes("a", "b"), c.parts)
		if got := outline(plan.Drain(snapshot, policy.Default(), []string{"a"})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := outline(plan.Maintain(snapshot, policy.Default(), plan.Campaign{Nodes: []string{"a"}, MaxUnavailable: 1})); got != c.want {
			t.Errorf("%s, in a maintenance: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSeveralHostsOfOnePoolUseEverySlot(t *testing.T) {
	parts := f.Parts{f.Nodes("a", "b", "c", "d", "e", "f")}
	for i := range 12 {
		parts = append(parts, f.VM(fmt.Sprintf("vm%02d", i)).On(string(rune('a'+i/4))).Pool("workers").Label("pool", "workers").
			Placed(f.Spreads(corev1.LabelHostname, corev1.ScheduleAnyway, f.Matching("pool", "workers"))))
	}
	if made := plan.Drain(f.Snapshot(parts), policy.Default(), []string{"a", "b", "c"}); len(made.FirstWave()) != 5 {
		t.Errorf("got %s", outline(made))
	}
}

func TestACampaignSaturatesNoHostThatIsDone(t *testing.T) {
	readings := f.Readings().Node("done", 0.7, 0.1).Node("now", 0.5, 0.1).Node("later", 0.1, 0.1).VM("busy", "now", 6, 2).VM("idle", "now", 0.1, 2)
	snapshot := f.Snapshot(f.Nodes("done", "now", "later"), f.VM("busy").On("now"), f.VM("idle").On("now"), readings)
	if got := outline(plan.Drain(snapshot, policy.Default(), []string{"now"}, "later")); got != "1 busy>later, 1 idle>done" {
		t.Errorf("got %s", got)
	}
}

func TestARehearsalUsesTheHostThatItLeavesOut(t *testing.T) {
	snapshot := f.Snapshot(f.Nodes("a", "b", "stuck"), f.VM("x").On("a"), f.VM("y").On("b"), f.VM("gpu").On("stuck").NotMigratable())
	made := plan.Maintain(snapshot, policy.Default(), plan.Campaign{Nodes: []string{"a", "b", "stuck"}, MaxUnavailable: 1})
	if got := outline(made); got != "1 x>stuck, 2 y>a, gpu:NotMigratable" || !slices.Equal(made.LeftOut, []string{"stuck"}) {
		t.Errorf("got %s, without %v", got, made.LeftOut)
	}
}

// BenchmarkMaintain rehearses 500 hosts of 20 VMs, half of them in node pools.
func BenchmarkMaintain(b *testing.B) {
	random, readings := rand.New(rand.NewPCG(1, 1)), f.Readings()
	parts, campaign := f.Parts{readings}, plan.Campaign{MaxUnavailable: 1, TopologyKey: corev1.LabelTopologyZone, Refill: true}
	for n := range 500 {
		host := fmt.Sprintf("host-%03d", n)
		parts, campaign.Nodes = append(parts, f.Node(host).Zone(fmt.Sprint("zone-", n%3))), append(campaign.Nodes, host)
		readings.Node(host, 0.4, 0.6)
		for i := range 20 {
			name, pool := fmt.Sprintf("vm-%d-%d", n, i), fmt.Sprintf("pool-%d-%d", n/10, i)
			vm := f.VM(name).On(host).Size(2, fmt.Sprint(1+random.IntN(3), "Gi"))
			if i < 10 {
				vm.Pool(pool).Label("pool", pool).Placed(f.Spreads(corev1.LabelHostname, corev1.ScheduleAnyway, f.Matching("pool", pool)))
			}
			parts = append(parts, vm)
			readings.VM(name, host, 0.6*random.Float64(), 1.5)
		}
	}
	in := f.Input(parts)
	var made *plan.Plan
	for b.Loop() {
		if made = plan.Maintain(usage.Build(in), policy.Default(), campaign); len(made.Blocked) > 0 {
			b.Fatal(made.Blocked[0])
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/(1<<20), "peak-MiB")
	b.ReportMetric(float64(len(made.Moves))/10000, "migrations/VM")
}
