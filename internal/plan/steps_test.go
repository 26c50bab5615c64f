package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// swapNeeded has a hot host whose movable VM, busy, is too large for any other. It fits on b until quiet has left.
func swapNeeded() f.Parts {
	return f.Parts{
		f.Nodes("a", "b", "c"), f.VM("busy").On("a").Size(8, "4Gi"), f.VM("stuck").On("a").Size(8, "4Gi").NotMigratable(), f.VM("quiet").On("b").Size(8, "4Gi"),
		f.Readings().Node("a", 0.85, 0.2).Node("b", 0.45, 0.2).Node("c", 0.5, 0.2).VM("busy", "a", 6, 2).VM("stuck", "a", 7, 2).VM("quiet", "b", 3.5, 2),
	}
}

// roomNeeded has a pool that can spread only to b, and only once the filler is elsewhere.
func roomNeeded(fillerOn string) f.Parts {
	member := func(name, node string) f.Part { return f.VM(name).On(node).Size(2, "16Gi").Pool("p") }
	return f.Parts{
		f.Node("a").Offers(corev1.ResourceMemory, "48Gi"), f.Node("b").Offers(corev1.ResourceMemory, "32Gi"), f.Node("c"),
		member("one", "a"), member("two", "a"), member("three", "c"), f.VM("filler").On(fillerOn).Size(2, "24Gi"),
	}
}

// routes puts each move as "name from>to wave".
func routes(moves []move.Move) (all []string) {
	for _, m := range moves {
		all = append(all, fmt.Sprintf("%s %s>%s %d", m.Name, m.From, m.To, m.Wave))
	}
	return all
}

func wantRoutes(t *testing.T, made *plan.Plan, want ...string) {
	t.Helper()
	if got := routes(made.Moves); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q\nskipped: %+v\nblocked: %+v", got, want, made.Skipped, made.Blocked)
	}
}

// throughFile returns the moves as a plan file holds them.
func throughFile(t *testing.T, made *plan.Plan) []move.Move {
	t.Helper()
	data, err := json.Marshal(made)
	if err != nil {
		t.Fatal(err)
	}
	moves, err := plan.ReadMoves("plan.json", data)
	if err != nil {
		t.Fatal(err)
	}
	return moves
}

func TestTheMovesOfAStepShareItsIDAndFollowEachOther(t *testing.T) {
	for name, tc := range map[string]struct {
		parts f.Parts
		want  list
		roles [2]move.Role
	}{
		"swap": {swapNeeded(), list{"busy a>b 1", "quiet b>a 2"}, [2]move.Role{1: move.SwapsBack}},
		"room": {roomNeeded("b"), list{"filler b>c 1", "one a>b 2"}, [2]move.Role{0: move.MakesRoom}},
	} {
		t.Run(name, func(t *testing.T) {
			made := plan.Make(f.Snapshot(tc.parts), policy.Default())
			wantRoutes(t, made, tc.want...)
			saved := throughFile(t, made)
			if saved[0].Step == "" || saved[0].Step != saved[1].Step || [2]move.Role{saved[0].Role, saved[1].Role} != tc.roles {
				t.Errorf("the file holds %+v, want one step with the roles %q", saved, tc.roles)
			}
			wantRoutes(t, plan.Approved(f.Snapshot(tc.parts), policy.Default(), saved, nil), tc.want...)
		})
	}
}

func TestNoSwapWhoseFirstMoveAloneWouldPassACeiling(t *testing.T) {
	for name, ceilings := range map[string]policy.Ceilings{"CPU": {CPU: 0.8, Memory: 0.9}, "memory": {CPU: 0.9, Memory: 0.22}} {
		t.Run(name, func(t *testing.T) {
			s, p := f.Snapshot(swapNeeded()), policy.Default()
			earlier := throughFile(t, plan.Make(s, p))
			p.Ceilings = ceilings
			wantRoutes(t, plan.Make(s, p))
			wantRoutes(t, plan.Approved(s, p, earlier, nil))
		})
	}
}

func TestAStepIsResumedFromTheHistory(t *testing.T) {
	begun := func(parts f.Parts, result move.Result, ago time.Duration) f.Part {
		step := plan.Make(f.Snapshot(parts), policy.Default()).Steps[0]
		r := step.Moves[0].Record(f.Now.Add(-ago - time.Minute))
		if r.Then, r.Result, r.Migration = step.Second(), result, "first"; !r.UnderWay() {
			r.Ended = f.Now.Add(-ago)
		}
		if result == move.Succeeded {
			r.Landed = r.To
		}
		return f.History(r)
	}
	// No host is hot by these thresholds, so that only the step can account for a move.
	lenient := policy.Default()
	lenient.Goals.Load.Thresholds = threshold.Rule{Low: 0.2, High: 0.88}
	swap, room := swapNeeded(), roomNeeded("b")
	halfSwapped := f.Parts{
		f.Nodes("a", "b", "c"), f.VM("busy").On("b").Size(8, "4Gi"), f.VM("stuck").On("a").Size(8, "4Gi").NotMigratable(), f.VM("quiet").On("b").Size(8, "4Gi"),
		f.Readings().Node("a", 0.475, 0.2).Node("b", 0.825, 0.2).Node("c", 0.5, 0.2).VM("busy", "b", 6, 2).VM("stuck", "a", 7, 2).VM("quiet", "b", 3.5, 2),
	}
	running := func(vm, to string) f.Part {
		return f.Migration("first", vm).To(to).TargetOn(to).Phase(virtv1.MigrationRunning)
	}
	for name, tc := range map[string]struct {
		parts f.Parts
		want  list
	}{
		"swap under way": {f.Parts{swap, running("busy", "b"), begun(swap, "", 0)}, list{"quiet b>a 2"}},
		"swap succeeded": {f.Parts{halfSwapped, begun(swap, move.Succeeded, 29*time.Minute)}, list{"quiet b>a 1"}},
		"swap too old":   {f.Parts{halfSwapped, begun(swap, move.Succeeded, 31*time.Minute)}, nil},
		"swap failed":    {f.Parts{swap, begun(swap, move.Failed, time.Minute)}, nil},
		"swap misplaced": {f.Parts{halfSwapped, begun(swap, move.Misplaced, 10*time.Minute)}, nil},
		"room under way": {f.Parts{room, running("filler", "c"), begun(room, "", 0)}, list{"one a>b 2"}},
		"room succeeded": {f.Parts{roomNeeded("c"), begun(room, move.Succeeded, time.Second)}, list{"one a>b 1"}},
		"room failed":    {f.Parts{room, begun(room, move.Failed, time.Second)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.Snapshot(tc.parts)
			made := plan.Make(s, lenient)
			if wantRoutes(t, made, tc.want...); len(tc.want) > 0 && made.Moves[0].Step != s.History[0].Step {
				t.Errorf("the move is of step %q, want %q", made.Moves[0].Step, s.History[0].Step)
			}
		})
	}
}

// fullHosts have room for a VM of 16 GiB only once their VM has gone, and only the last one's may go.
func fullHosts(count int) (parts f.Parts) {
	for i := range count {
		name := fmt.Sprintf("full%03d", i)
		vm := f.VM(name).On(name).Size(2, "10Gi")
		if i < count-1 {
			vm.Annotate(wellknown.HoldAnnotation, "true")
		}
		parts = append(parts, f.Node(name).Offers(corev1.ResourceMemory, "24Gi"), vm)
	}
	return append(parts, f.Node("small").Offers(corev1.ResourceMemory, "12Gi"))
}

func TestRoomIsMadeOnAnyHost(t *testing.T) {
	p := policy.Base()
	p.Goals.Taints = []policy.Taints{{}}
	for _, hosts := range []int{5, 40, 300} {
		t.Run(fmt.Sprint(hosts, " hosts"), func(t *testing.T) {
			s := f.Snapshot(fullHosts(hosts), f.Node("old").Taint("retired", corev1.TaintEffectNoSchedule), f.VM("big").On("old").Size(2, "16Gi"))
			last := fmt.Sprintf("full%03d", hosts-1)
			wantRoutes(t, plan.Make(s, p), last+" "+last+">small 1", "big old>"+last+" 2")
		})
	}
}

func TestRoomIsMadeForAnyWorkload(t *testing.T) {
	p := policy.Base()
	p.Goals.Duplicates = []policy.Duplicates{{}}
	parts := f.Parts{fullHosts(5), f.Node("piled").Offers(corev1.ResourceMemory, "140Gi")}
	for i, memory := range []string{"30Gi", "30Gi", "30Gi", "30Gi", "16Gi"} {
		parts = append(parts, f.VM(fmt.Sprint("vm", i)).On("piled").Size(2, memory).Pool("p"))
	}
	wantRoutes(t, plan.Make(f.Snapshot(parts), p), "full004 full004>small 1", "vm4 piled>full004 2")
}

func TestCompactionBeginsNoHostThatTheHourlyBudgetCannotEmpty(t *testing.T) {
	for name, tc := range map[string]struct {
		hosts, budget, spent int
		// marked is a host that was begun earlier, and has two of its four VMs left.
		marked         string
		moves, emptied int
	}{
		"a few hosts":            {hosts: 4, budget: 5, moves: 4, emptied: 1},
		"many hosts":             {hosts: 14, budget: 9, moves: 8, emptied: 2},
		"partly spent":           {hosts: 14, budget: 9, spent: 6},
		"one of a few is marked": {hosts: 4, budget: 5, marked: "n03", moves: 2, emptied: 1},
		"one of many is marked":  {hosts: 14, budget: 9, marked: "n13", moves: 6, emptied: 2},
	} {
		t.Run(name, func(t *testing.T) {
			parts := quietHosts(tc.hosts, tc.marked)
			for i := range tc.spent {
				name, at := fmt.Sprint("gone", i), f.Now.Add(-30*time.Minute)
				parts = append(parts, f.History(move.Record{Action: move.Migrate, Name: name, Migration: name, Started: at, Ended: at, Result: move.Succeeded}))
			}
			p := compacting()
			p.Limits.MigrationsPerHour = &tc.budget
			made := plan.Make(f.Snapshot(parts), p)
			if len(made.Moves) != tc.moves || len(made.Emptied) != tc.emptied || (tc.marked != "" && !slices.Contains(made.Emptied, tc.marked)) {
				t.Errorf("%q empty %q, want %d moves that empty %d hosts", routes(made.Moves), made.Emptied, tc.moves, tc.emptied)
			}
			for _, name := range marks(made) {
				if !slices.Contains(made.Emptied, name) {
					t.Errorf("%s is marked, and not emptied", name)
				}
			}
		})
	}
}

// marks names the nodes that gain compaction's taint.
func marks(made *plan.Plan) (nodes []string) {
	for _, change := range made.Taints {
		if slices.Contains(change.Add, string(wellknown.Compacting)) {
			nodes = append(nodes, change.Node)
		}
	}
	return nodes
}

func quietHosts(hosts int, marked string) f.Parts {
	var parts f.Parts
	for i := range hosts {
		name := fmt.Sprintf("n%02d", i)
		node, vms := f.Node(name), 4
		if name == marked {
			node, vms = node.Taint(string(wellknown.Compacting), corev1.TaintEffectPreferNoSchedule), 2
		}
		parts = append(parts, node)
		for j := range vms {
			parts = append(parts, f.VM(fmt.Sprint(name, "-", j)).On(name).Size(1, "2Gi"))
		}
	}
	return parts
}
