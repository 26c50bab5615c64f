package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// situation is a cluster on the nodes a and b, and what a plan makes of it.
type situation struct {
	parts f.Parts
	// drain empties the node a, where otherwise the built-in policy, after change, is pursued.
	drain  bool
	change func(*policy.Policy)
	// moves are as "NAME>NODE", in order, and blocked as "NAME:REASON".
	moves, blocked []string
	// says is a part of a warning, or of a blocker's problem or detail.
	says string
}

type situations map[string]situation

func (all situations) run(t *testing.T) {
	for name, s := range all {
		t.Run(name, func(t *testing.T) {
			made := s.plan()
			var moves, blocked []string
			said := strings.Join(made.Warnings, "\n")
			for _, m := range made.Moves {
				moves = append(moves, m.Name+">"+m.To)
			}
			for _, b := range made.Blocked {
				blocked, said = append(blocked, b.Name+":"+string(b.Reason)), said+"\n"+b.Problem+": "+b.Detail
			}
			if diff := cmp.Diff([][]string{s.moves, s.blocked}, [][]string{moves, blocked}, cmpopts.EquateEmpty()); diff != "" || !strings.Contains(said, s.says) {
				t.Errorf("want it to say %q; it says:\n%s\nmoves and blockers (-want +got):\n%s", s.says, said, diff)
			}
			if len(moves) > 0 && len(made.FirstWave()) == 0 && s.says == "" {
				t.Errorf("nothing can start: %s", said)
			}
		})
	}
}

func (s situation) plan() *plan.Plan {
	p, parts := policy.Default(), s.parts
	if s.change != nil {
		s.change(&p)
	}
	for _, name := range []string{"a", "b"} {
		if f.Snapshot(s.parts).Node(name) == nil {
			parts = append(slices.Clip(parts), f.Node(name))
		}
	}
	if s.drain {
		return plan.Drain(f.Snapshot(parts), p, []string{"a"})
	}
	return plan.Make(f.Snapshot(parts), p)
}

type list = []string

// pool is the VMs x and y, piled on a.
func pool(change func(*f.VMBuilder)) f.Parts {
	x, y := f.VM("x").On("a").Pool("p"), f.VM("y").On("a").Pool("p")
	change(x)
	change(y)
	return f.Parts{x, y}
}

func web(nodes ...string) (pods f.Parts) {
	for i, node := range nodes {
		pods = append(pods, f.Pod(fmt.Sprint("web", i)).On(node).App("web"))
	}
	return pods
}

func TestNoWaitIsEndless(t *testing.T) {
	plain := pool(func(*f.VMBuilder) {})
	outdated := pool(func(vm *f.VMBuilder) { vm.Label(virtv1.OutdatedLauncherImageLabel, "") })
	resized := pool(func(vm *f.VMBuilder) { vm.Condition(virtv1.VirtualMachineInstanceMemoryChange, corev1.ConditionTrue) })
	updating := func(methods ...virtv1.WorkloadUpdateMethod) f.Part {
		return f.KubeVirt("v1.9.0", virtv1.KubeVirtConfiguration{}, methods...)
	}
	marked := f.VM("z").On("a").Size(1, "1Gi").Strategy(virtv1.EvictionStrategyExternal).Marked()
	evacuation := func(age time.Duration) f.Part {
		return f.Parts{f.VM("other").On("b"), f.Migration("stuck", "other").Evacuation("b").Aged(age)}
	}
	lost := func(since time.Duration) f.Part {
		return f.Pod("lost").On("b").App("web").With(func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(f.Now.Add(-since))) })
	}
	situations{
		"nothing updates an outdated launcher": {parts: f.Parts{outdated, updating()}, moves: list{"x>b"}},
		"nor a hotplug":                        {parts: f.Parts{resized, updating(virtv1.WorkloadUpdateMethodEvict)}, moves: list{"x>b"}},
		"KubeVirt is left to do what it will":  {parts: f.Parts{outdated, updating(virtv1.WorkloadUpdateMethodLiveMigrate)}, blocked: list{"x:Busy", "y:Busy"}},
		"but a drain does not wait for it":     {parts: f.Parts{outdated, updating(virtv1.WorkloadUpdateMethodLiveMigrate)}, drain: true, moves: list{"x>b", "y>b"}},
		"a drain takes a marked VM first":      {parts: f.Parts{plain, marked}, drain: true, moves: list{"z>b", "x>b", "y>b"}},
		"a mark from another node is stale": {
			parts: pool(func(vm *f.VMBuilder) {
				vm.With(func(v *virtv1.VirtualMachineInstance) { v.Status.EvacuationNodeName = "b" })
			}), moves: list{"x>b"},
		},
		"a volume update says what it needs": {
			parts: f.Parts{f.VM("x").On("a").Condition(virtv1.VirtualMachineInstanceVolumesChange, corev1.ConditionTrue), updating()},
			drain: true, blocked: list{"x:Busy"}, says: "add LiveMigrate to workloadUpdateMethods",
		},
		"a queued evacuation goes first": {parts: f.Parts{plain, evacuation(time.Minute)}, moves: list{"x>b"}, says: "an evacuation waits"},
		"one that never begins does not": {parts: f.Parts{plain, evacuation(time.Hour)}, moves: list{"x>b"}},
		"a drain names a stalled migration": {
			parts: f.Parts{f.VM("x").On("a"), f.Migration("stuck", "x").To("b").Aged(time.Hour)}, drain: true, blocked: list{"x:Busy"}, says: "or delete it",
		},
		"the state of a migration that is gone": {
			parts: f.Parts{f.VM("x").On("a").With(func(v *virtv1.VirtualMachineInstance) {
				v.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{TargetNode: "b", StartTimestamp: &v.CreationTimestamp}
			})},
			drain: true, moves: list{"x>b"},
		},
		"a cancelled migration spreads nothing": {
			parts: f.Parts{plain, f.Migration("withdrawn", "x").To("b"), f.Edit(func(in *usage.Input) {
				in.Objects.Migrations[0].DeletionTimestamp, in.Objects.Migrations[0].Status.Phase = new(metav1.NewTime(f.Now)), virtv1.MigrationScheduling
			})},
			moves: list{"y>b"},
		},
		"a drain waits for a replica that another has evicted": {
			parts: f.Parts{web("a", "b"), lost(time.Minute)}, drain: true, moves: list{"web0>b"}, says: "no move can start yet",
		},
		"a sibling that is terminating": {parts: f.Parts{web("a", "a"), lost(time.Minute)}, blocked: list{"web0:OwnerDisrupted", "web1:OwnerDisrupted"}},
		"one that never finishes":       {parts: f.Parts{web("a", "a"), lost(time.Hour)}, moves: list{"web0>b"}},
	}.run(t)
}

func TestAHoldThatIsFalseHoldsNothing(t *testing.T) {
	hold := func(value string) map[string]string { return map[string]string{wellknown.HoldAnnotation: value} }
	everywhere := func(value string) f.Parts {
		node := func(name string) f.Part {
			return f.Node(name).With(func(n *corev1.Node) { n.Annotations = hold(value) })
		}
		return f.Parts{web("a", "a"), node("a"), node("b"), f.Namespace(f.DefaultNamespace, nil, hold(value))}
	}
	situations{
		"on nodes and a namespace": {parts: everywhere("False"), moves: list{"web0>b"}},
		"a reason holds":           {parts: pool(func(vm *f.VMBuilder) { vm.Annotate(wellknown.HoldAnnotation, "audit") }), blocked: list{"x:Held", "y:Held"}},
	}.run(t)
}

func TestBudgetsAreReadAsTheEvictionAPIDoes(t *testing.T) {
	budget := func(name string, healthy, desired int32, unhealthy policyv1.UnhealthyPodEvictionPolicyType) f.Part {
		return f.Parts{f.Budget(name, f.Matching("app", "web")).Allows(0), f.Edit(func(in *usage.Input) {
			b := in.Objects.Budgets[len(in.Objects.Budgets)-1]
			b.Status.CurrentHealthy, b.Status.DesiredHealthy, b.Status.ExpectedPods = healthy, desired, desired
			b.Spec.UnhealthyPodEvictionPolicy = &unhealthy
		})}
	}
	pod := func() *f.PodBuilder { return f.Pod("web").On("a").App("web") }
	goes := func(parts ...f.Part) situation { return situation{parts: parts, drain: true, moves: list{"web>b"}} }
	stays := func(parts ...f.Part) situation {
		return situation{parts: parts, drain: true, blocked: list{"web:BudgetSpent"}}
	}
	situations{
		"unready, and always allowed":       goes(pod().NotReady(), budget("b", 0, 1, policyv1.AlwaysAllow)),
		"unready, beside enough others":     goes(pod().NotReady(), budget("b", 2, 2, policyv1.IfHealthyBudget)),
		"unready, beside too few":           stays(pod().NotReady(), budget("b", 1, 2, policyv1.IfHealthyBudget)),
		"Ready":                             stays(pod(), budget("b", 1, 1, policyv1.AlwaysAllow)),
		"unready, under two budgets":        stays(pod().NotReady(), budget("b", 0, 1, policyv1.AlwaysAllow), budget("c", 0, 1, policyv1.AlwaysAllow)),
		"Pending, which no budget concerns": goes(pod().NotReady().Phase(corev1.PodPending), budget("b", 0, 1, policyv1.IfHealthyBudget)),
	}.run(t)
}

func TestMigrationPolicies(t *testing.T) {
	dirty := f.Parts{f.VM("x").On("a"), f.Readings().Node("a", 0.1, 0.1).Node("b", 0.1, 0.1).VM("x", "a", 1, 2).Dirtying(100 << 20)}
	slow := new(resource.MustParse("64Mi"))
	everyVM := func(spec migrationsv1.MigrationPolicySpec) f.Part {
		spec.Selectors = &migrationsv1.Selectors{}
		return f.MigrationPolicy("all", spec)
	}
	converging := f.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{
		MigrationConfiguration: &virtv1.MigrationConfiguration{BandwidthPerMigration: slow, AllowAutoConverge: new(true)},
	})
	goes := func(parts ...f.Part) situation {
		return situation{parts: append(parts, dirty), drain: true, moves: list{"x>b"}}
	}
	stays := func(parts ...f.Part) situation {
		return situation{parts: append(parts, dirty), drain: true, blocked: list{"x:TooDirty"}}
	}
	situations{
		"empty selectors match":      stays(everyVM(migrationsv1.MigrationPolicySpec{BandwidthPerMigration: slow})),
		"absent ones do not":         goes(f.MigrationPolicy("none", migrationsv1.MigrationPolicySpec{BandwidthPerMigration: slow})),
		"auto-converge, by a policy": goes(everyVM(migrationsv1.MigrationPolicySpec{BandwidthPerMigration: slow, AllowAutoConverge: new(true)})),
		"auto-converge, for all":     goes(converging),
		"which a policy takes back":  stays(converging, everyVM(migrationsv1.MigrationPolicySpec{AllowAutoConverge: new(false)})),
		"or that would time out":     stays(converging, everyVM(migrationsv1.MigrationPolicySpec{CompletionTimeoutPerGiB: new(int64(20))})),
	}.run(t)
	if m := goes(converging).plan().Moves[0]; m.BandwidthLimit != 64<<20 {
		t.Errorf("the move's bandwidth is %v", m.BandwidthLimit)
	}
}

func TestSchedulers(t *testing.T) {
	byZone := f.Schedulers(policy.SchedulerProfile{DefaultingType: policy.ListDefaulting, DefaultConstraints: []policy.DefaultConstraint{
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule},
	}})
	zones := f.Parts{f.Node("a").Zone("east"), f.Node("b").Zone("east"), f.Node("c").Zone("west")}
	served := f.Parts{f.VM("x").On("a").Label("app", "db"), f.VM("y").On("b").Label("app", "db"), f.Edit(func(in *usage.Input) {
		in.Objects.Services = []*corev1.Service{{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.DefaultNamespace, Name: "db"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "db"}},
		}}
	})}
	stork := f.Edit(func(in *usage.Input) {
		for _, pod := range in.Objects.Pods {
			pod.Spec.SchedulerName = "stork"
		}
	})
	situations{
		"default constraints spread replicas": {parts: f.Parts{zones, web("a", "b"), byZone}, moves: list{"web0>c"}},
		"and the VMs behind a Service":        {parts: f.Parts{zones, served, byZone}, moves: list{"x>c"}},
		"but not without the profile":         {parts: f.Parts{zones, web("a", "b"), served}},
		"nor another scheduler's pods":        {parts: f.Parts{zones, web("a", "b"), byZone, stork}},
		"no eviction rests on a guess":        {parts: f.Parts{web("a", "a"), stork}, blocked: list{"web0:LandingUnknown", "web1:LandingUnknown"}, says: "stork"},
		"a pinned VM needs none":              {parts: f.Parts{pool(func(*f.VMBuilder) {}), stork}, moves: list{"x>b"}},
		"nor a drain, if any node would do":   {parts: f.Parts{web("a"), stork}, drain: true, moves: list{"web0>b"}},
		"which is checked": {
			parts: f.Parts{web("a"), stork, f.Node("c"), f.Readings().Node("a", 0, 0).Node("b", 0, 0).Node("c", 0, 0.95)},
			drain: true, blocked: list{"web0:AboveCeiling"}, says: "may choose c",
		},
	}.run(t)
}

func TestABrokenHardRuleIsNamedUnderAnyPolicy(t *testing.T) {
	noGoals := func(p *policy.Policy) { p.Goals = policy.Goals{} }
	named := func(says string, blocked list, parts ...f.Part) situation {
		return situation{parts: parts, change: noGoals, blocked: blocked, says: says}
	}
	db := f.Matching("app", "db")
	pair := func(rule f.Rule) f.Part {
		return f.Parts{f.Pod("p").On("a").App("db").Placed(rule), f.Pod("q").On("a").App("db").Placed(rule)}
	}
	stray := func() *f.PodBuilder { return f.Pod("p").On("a").Placed(f.Selects("licensed", "true")) }
	one, both := list{"p:OutOfScope"}, list{"p:OutOfScope", "q:OutOfScope"}
	situations{
		"a node selector":  named("no longer meets its node selector", one, stray()),
		"an anti-affinity": named("against an anti-affinity", both, pair(f.Apart(corev1.LabelHostname, db))),
		"an affinity":      named("against a required affinity", one, f.Pod("p").On("a").Placed(f.Near(corev1.LabelHostname, db)), f.Pod("q").On("b").App("db")),
		"a skew":           named("beyond a maxSkew of 1", both, pair(f.Spreads(corev1.LabelHostname, corev1.DoNotSchedule, db))),
		"a taint":          named("does not tolerate", one, f.Node("a").Taint("gpu", corev1.TaintEffectNoSchedule), f.Pod("p").On("a")),
		"but no cordon":    named("", nil, f.Node("a").Cordoned().Taint(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule), f.Pod("p").On("a")),
		"nor a preference": named("", nil, pair(f.PrefersApart(corev1.LabelHostname, db))),
		"nor in a namespace that the policy leaves alone": named("", nil, stray().In("kube-system")),
	}.run(t)
}

func TestPressureIsJudgedWhereItCounts(t *testing.T) {
	// All workers are busy, and only a is under pressure. The node "odd" reports none.
	busy := f.Readings().Node("a", 0.92, 0.8).Node("b", 0.84, 0.2).Node("odd", 0.85, 0.2).
		Pressure("a", metrics.Pressure{CPU: 0.5}).Pressure("b", metrics.Pressure{})
	profile := func(profile threshold.Profile) func(*policy.Policy) {
		return func(p *policy.Policy) { p.Goals.Load.Profile = profile }
	}
	for name, tc := range map[string]struct {
		odd    *f.NodeBuilder
		change func(*policy.Policy)
		load   float64
		warned bool
	}{
		"it runs no VMs":                {f.Node("odd").Unlabel(virtv1.NodeSchedulable), nil, 0.5, false},
		"it is in another group":        {f.Node("odd").Label("group", "infra"), func(p *policy.Policy) { p.HostGroupLabel = "group" }, 0.5, true},
		"it is a peer":                  {f.Node("odd"), nil, 0.92, true},
		"the profile needs no pressure": {f.Node("odd"), profile(threshold.MemoryUsage), 0.8, false},
		"memory stands in for its own":  {f.Node("odd"), profile(threshold.MemoryPressure), 0.8, true},
	} {
		t.Run(name, func(t *testing.T) {
			made := situation{parts: f.Parts{tc.odd, busy, f.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{})}, change: tc.change}.plan()
			warned := slices.ContainsFunc(made.Warnings, func(w string) bool { return strings.Contains(w, "(PSI)") && strings.HasSuffix(w, "from odd") })
			if !cmp.Equal(tc.load, made.Nodes[0].LoadBefore, cmpopts.EquateApprox(0, 1e-9)) || warned != tc.warned {
				t.Errorf("a scores %v, want %v; warnings: %q", made.Nodes[0].LoadBefore, tc.load, made.Warnings)
			}
		})
	}
}

func TestASpikeInAnEmptyWindowIsNotLastingLoad(t *testing.T) {
	cluster := func(load float64, missing map[string]float64) f.Parts {
		read := func(r *f.ReadingsBuilder) f.Part {
			return r.Node("a", load, 0.2).Node("b", 0.05, 0.2).VM("x", "a", 5, 2)
		}
		return f.Parts{f.VM("x").On("a").Size(8, "4Gi"), read(f.Readings()), read(f.LongReadings()), f.Edit(func(in *usage.Input) {
			for name, part := range missing {
				node := in.Readings.Long.Nodes[name]
				node.Missing = part
				in.Readings.Long.Nodes[name] = node
			}
		})}
	}
	type parts = map[string]float64
	situations{
		"seven minutes of an hour":     {parts: cluster(0.7, parts{"a": 0.88, "b": 0.88}), says: "lacks most of the last 1h for a, b"},
		"most of the hour":             {parts: cluster(0.7, parts{"a": 0.3, "b": 0.3}), moves: list{"x>b"}},
		"a new node is a destination":  {parts: cluster(0.7, parts{"b": 0.95}), moves: list{"x>b"}, says: "1h for b"},
		"saturation waits for nothing": {parts: cluster(0.99, parts{"a": 0.88}), moves: list{"x>b"}, blocked: list{":NoBetterNode"}, says: "1h for a"},
	}.run(t)
}
