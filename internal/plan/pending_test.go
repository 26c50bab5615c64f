package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func sized(name string, gib int) *f.VMBuilder { return f.VM(name).Size(2, fmt.Sprint(gib, "Gi")) }

// inPieces has 64 GiB on each host, of which 24 are free. Only the VMs of 8 and 12 GiB can move.
func inPieces() f.Parts {
	parts := f.Parts{}
	for _, host := range []string{"a", "b", "c"} {
		parts = append(parts, f.Node(host), sized("fixed-"+host, 20).On(host).NotMigratable(), sized("small-"+host, 8).On(host), sized("medium-"+host, 12).On(host))
	}
	return parts
}

func roomOnly() policy.Policy {
	p := policy.Base()
	p.Goals.Pending = &policy.Pending{}
	return p
}

func launcher(change func(*corev1.Pod)) func(*f.PodBuilder) {
	return func(b *f.PodBuilder) { b.With(change) }
}

func TestRoomForPendingVMs(t *testing.T) {
	waiting := func(gib int) *f.VMBuilder { return sized("new", gib).Pending() }
	justRefused := func(b *f.PodBuilder) { b.Unschedulable(time.Minute) }
	madeRoom := func(ago time.Duration, moves int) f.Part {
		at := f.Now.Add(-ago)
		return f.History(move.Record{
			Action: move.Migrate, Name: "earlier", Goal: move.Pending, From: "c", To: "a", Result: move.Succeeded, Started: at, Ended: at,
			Room: move.Room{Namespace: f.DefaultNamespace, Name: "new", Node: "c", Moves: moves}, Prediction: move.Prediction{Made: at},
		})
	}
	rivals := f.Apart(corev1.LabelHostname, f.Matching("app", "db"))
	for name, c := range map[string]struct {
		parts      f.Parts
		change     func(*policy.Policy)
		want, says string
	}{
		"the cheapest move that will do": {parts: f.Parts{waiting(30)}, want: "1 small-a>b"},
		"one large before two small":     {parts: f.Parts{waiting(35)}, want: "1 medium-a>b"},
		"two where one will not do":      {parts: f.Parts{waiting(44)}, want: "1 medium-a>b, 1 small-a>c"},
		"on a host that suits it":        {parts: f.Parts{waiting(30).Placed(pinnedTo("c"))}, want: "1 small-c>a"},
		"away from a rival": {
			parts: f.Parts{waiting(30).Placed(rivals), f.Pod("x").On("a").App("db"), f.Pod("y").On("b").App("db")}, want: "1 small-c>a",
		},
		"and from one that repels it": {
			parts: f.Parts{waiting(30).Label("app", "db"), f.Pod("x").On("a").Placed(rivals), f.Pod("y").On("b").Placed(rivals)}, want: "1 small-c>a",
		},
		"the ceilings bind the moves": {
			parts: f.Parts{waiting(30)}, change: func(p *policy.Policy) { p.Ceilings.Memory = 0.7 }, want: "new:AboveCeiling", says: "cannot leave",
		},
		"higher priority first": {
			parts:  f.Parts{waiting(26), sized("vip", 44).Pending().WithLauncher(func(b *f.PodBuilder) { b.Priority(10) })},
			change: func(p *policy.Policy) { p.Limits.PlanSize = 2 }, want: "1 medium-a>b, 1 small-a>c, new:LimitReached",
		},
		"and then as many as can be": {
			parts:  f.Parts{waiting(44), sized("x", 26).Pending(), sized("y", 26).Pending()},
			change: func(p *policy.Policy) { p.Limits.PlanSize = 2 }, want: "1 small-a>b, 1 small-c>b, new:InsufficientResources",
		},
		"nothing that the hourly budget cannot finish": {
			parts: f.Parts{waiting(44)}, change: func(p *policy.Policy) { p.Limits.MigrationsPerHour = new(1) }, want: "new:HourlyBudgetSpent",
		},
		"what was begun goes on":      {parts: f.Parts{waiting(30), madeRoom(2*time.Minute, 2)}, want: "1 small-c>a"},
		"room that was taken":         {parts: f.Parts{waiting(30), madeRoom(2*time.Minute, 1)}, want: "new:BackingOff", says: "next try is in 3m"},
		"is made again after a while": {parts: f.Parts{waiting(30), madeRoom(6*time.Minute, 1)}, want: "1 small-a>b"},

		"it fits already":        {parts: f.Parts{waiting(20)}, want: "new:AwaitsScheduler", says: "has room for it"},
		"it is nominated":        {parts: f.Parts{waiting(30).WithLauncher(func(b *f.PodBuilder) { b.Nominated("b") })}, want: "new:AwaitsScheduler", says: "nominated b"},
		"it has not been tried":  {parts: f.Parts{waiting(30).WithLauncher(launcher(func(p *corev1.Pod) { p.Status.Conditions = nil }))}, want: "new:AwaitsScheduler", says: "not refused"},
		"no host has its label":  {parts: f.Parts{waiting(30).Placed(f.Selects("gpu", "yes"))}, want: "new:NodeSelectorMismatch", says: "no move would change"},
		"no host is that large":  {parts: f.Parts{waiting(70)}, want: "new:InsufficientResources", says: "in all"},
		"a VM that cannot leave": {parts: f.Parts{waiting(50)}, want: "new:NotMigratable", says: "fixed-a cannot leave"},
		"or only may not": {
			parts: f.Parts{waiting(30)}, change: func(p *policy.Policy) {
				p.Goals.Pending.Scope.Selector = labels.SelectorFromSet(labels.Set{"may": "move"})
			},
			want: "new:OutOfScope", says: "medium-a cannot leave",
		},
		"its hosts are not the policy's": {
			parts: f.Parts{waiting(30).Placed(pinnedTo("c"))}, want: "new:OutOfScope", says: "such as c",
			change: func(p *policy.Policy) { p.Nodes = labels.SelectorFromSet(labels.Set{corev1.LabelHostname: "a"}) },
		},
		"its claim is not bound": {parts: f.Parts{waiting(30).WithLauncher(func(b *f.PodBuilder) { b.Mounts("disk") }), f.Volume("other")}, want: "new:VolumeUnreachable"},
		"the goal is off":        {parts: f.Parts{waiting(30)}, change: func(p *policy.Policy) { p.Goals.Pending = nil }, want: "new:OutOfScope", says: "goals.pending"},
		"a node is joining": {
			parts: f.Parts{waiting(30).WithLauncher(justRefused), f.Node("d").NotReady().With(func(n *corev1.Node) { n.CreationTimestamp.Time = f.Now })},
			want:  "new:AwaitsAutoscaler", says: "d is joining",
		},
		"Karpenter has time left": {
			parts: f.Parts{waiting(30).WithLauncher(justRefused), f.Node("d").Cordoned().Label("karpenter.sh/nodepool", "metal")}, want: "new:AwaitsAutoscaler", says: "another 14m",
		},
		"or has had it": {parts: f.Parts{waiting(30), f.Node("d").Cordoned().Label("karpenter.sh/nodepool", "metal")}, want: "1 small-a>b"},
	} {
		t.Run(name, func(t *testing.T) {
			p := roomOnly()
			if c.change != nil {
				c.change(&p)
			}
			made := plan.Make(f.Snapshot(inPieces(), c.parts), p)
			if got := outline(made); got != c.want || !strings.Contains(fmt.Sprint(made.Blocked), c.says) {
				t.Errorf("got %q, want %q, and %q in %+v", got, c.want, c.says, made.Blocked)
			}
		})
	}
}

func TestNoLaterMoveTakesTheRoom(t *testing.T) {
	parts := f.Parts{f.Nodes("a", "b"), sized("fixed", 30).On("a").NotMigratable()}
	for i := range 4 {
		parts = append(parts, sized(fmt.Sprint("worker-", i), 8).On("b").Pool("workers"))
	}
	if got := outline(plan.Make(f.Snapshot(parts), policy.Default())); !strings.Contains(got, ">a") {
		t.Fatalf("without a Pending VM, want the pool spread, got %q", got)
	}
	made := plan.Make(f.Snapshot(parts, sized("new", 33).Pending()), policy.Default())
	if len(made.Moves) > 0 {
		t.Errorf("got %q", outline(made))
	}
}

func TestADrainTakesTheRoomOnlyIfItMust(t *testing.T) {
	for fixed, want := range map[int]string{30: "1 leaves>c", 55: "1 leaves>b"} {
		snapshot := f.Snapshot(f.Nodes("a", "b", "c"), sized("leaves", 20).On("a"), sized("fixed", fixed).On("c").NotMigratable(), sized("new", 60).Pending())
		if got := outline(plan.Drain(snapshot, policy.Default(), []string{"a"})); got != want {
			t.Errorf("with %d GiB on c: got %q, want %q", fixed, got, want)
		}
	}
}

func TestMovesForAVMThatHasGoneAreDropped(t *testing.T) {
	before, after := f.Snapshot(inPieces(), sized("new", 44).Pending()), f.Snapshot(inPieces())
	made := plan.Make(before, roomOnly())
	if steps, _ := made.Confirm(before, before); len(steps) != 2 {
		t.Fatalf("while it waits, %d steps may start", len(steps))
	}
	if steps, _ := made.Confirm(before, after); len(steps) > 0 {
		t.Errorf("may start: %+v", steps)
	}
	if again := plan.Approved(before, roomOnly(), made.Moves, nil); len(again.Moves) != 2 {
		t.Errorf("while it waits, the approved plan skips %+v", again.Skipped)
	}
	if again := plan.Approved(after, roomOnly(), made.Moves, nil); len(again.Moves) > 0 || again.Skipped[0].Reason != move.NoLongerPending {
		t.Errorf("approved: %q, skipped %+v", outline(again), again.Skipped)
	}
}

func TestRoomForAStuckEvacuation(t *testing.T) {
	target := f.Launcher("big", "target").Label(virtv1.MigrationJobLabel, string(f.UID("leaves"))).Requests(corev1.ResourceMemory, "30Gi").Unschedulable(time.Minute)
	parts := f.Parts{inPieces(), f.Node("old").Cordoned(), sized("big", 30).On("old").Marked().Strategy(virtv1.EvictionStrategyLiveMigrate), target}
	for i := range 6 { // these wait behind it
		parts = append(parts, sized(fmt.Sprint("tiny-", i), 1).On("old").Marked().Strategy(virtv1.EvictionStrategyLiveMigrate))
	}
	migration := f.Migration("leaves", "big").Evacuation("old").Phase(virtv1.MigrationScheduling)
	if got := outline(plan.Make(f.Snapshot(parts, migration), roomOnly())); got != "1 small-a>b" {
		t.Errorf("got %q", got)
	}
	target.Placed(f.Selects(corev1.LabelHostname, "c"))
	if got := outline(plan.Make(f.Snapshot(parts, migration.To("c")), roomOnly())); got != "1 small-c>a" {
		t.Errorf("pinned to c: got %q", got)
	}
}

func TestNoRoomIsMadeOnACPUThatCannotRunTheGuest(t *testing.T) {
	icelake := func(name string) *f.NodeBuilder { return f.Node(name).CPUModel("Intel", "Icelake", f.DefaultModel) }
	amd := func(name string) *f.NodeBuilder { return f.Node(name).CPUModel("AMD", "EPYC", f.DefaultModel) }
	for name, c := range map[string]struct {
		model string
		host  func(name string) *f.NodeBuilder
	}{"another model": {virtv1.CPUModeHostPassthrough, icelake}, "another vendor": {f.DefaultModel, amd}} {
		stuck := f.Parts{
			inPieces(), f.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{}), c.host("old").Cordoned(),
			sized("big", 30).On("old").Model(c.model).Marked().Strategy(virtv1.EvictionStrategyLiveMigrate),
			f.Launcher("big", "target").Label(virtv1.MigrationJobLabel, string(f.UID("leaves"))).Requests(corev1.ResourceMemory, "30Gi").Unschedulable(time.Minute),
			f.Migration("leaves", "big").Evacuation("old").Phase(virtv1.MigrationScheduling),
		}
		if got := outline(plan.Make(f.Snapshot(stuck), roomOnly())); got != "big:CPUMismatch" {
			t.Errorf("%s: got %q", name, got)
		}
		alike := f.Parts{c.host("d"), sized("fixed-d", 26).On("d").NotMigratable(), sized("large-d", 14).On("d").Model(f.DefaultModel), c.host("e"), sized("fixed-e", 40).On("e").NotMigratable()}
		if made := plan.Make(f.Snapshot(stuck, alike), roomOnly()); len(made.Moves) != 1 || made.Moves[0].Room.Node != "d" {
			t.Errorf("%s, with a like host: got %q", name, outline(made))
		}
	}
}

func TestExplainingAPendingVM(t *testing.T) {
	snapshot, subject := f.Snapshot(inPieces(), sized("new", 30).Pending()), plan.Subject{Kind: plan.OfVM, Name: "new"}
	_, e, err := plan.Explain(snapshot, roomOnly(), subject)
	if err != nil || !e.Pending || len(e.Moves) != 1 || e.Node.Name != "a" || len(e.Against[0].Nodes) != 3 {
		t.Errorf("got %+v, %v", e, err)
	}
	if _, e, err = plan.Explain(snapshot, policy.Base(), subject); err != nil || e.Goals[0].Blocked[0].Reason != move.OutOfScope {
		t.Errorf("without the goal: got %+v, %v", e, err)
	}
}
