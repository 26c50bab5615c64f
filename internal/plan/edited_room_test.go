package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func TestAMoveThatMakesNoRoomEarnsNoWaiver(t *testing.T) {
	// Room is short on a, b and c. The edited moves go from d to e, which are too full to matter.
	cluster := func(cpuOfE float64) f.Parts {
		return f.Parts{
			inPieces(), f.Nodes("d", "e"), sized("fixed-d", 40).On("d").NotMigratable(), sized("fixed-e", 40).On("e").NotMigratable(),
			sized("w1", 2).On("d").Pool("workers"), sized("w2", 2).On("e").Pool("workers"), sized("lone", 2).On("d"),
			f.Readings().Node("a", .2, .3).Node("b", .2, .3).Node("c", .2, .3).Node("d", .2, .3).Node("e", cpuOfE, .3).VM("w1", "d", 1, 1).VM("lone", "d", 1, 1),
		}
	}
	edited := func(vm string, g move.Goal, roomFor, on string) []move.Move {
		m := move.Move{Action: move.Migrate, Namespace: f.DefaultNamespace, Name: vm, From: "d", To: "e", Goal: g, Role: move.MakesRoom}
		if g == move.Pending {
			m.Room = move.Room{Namespace: f.DefaultNamespace, Name: roomFor, Node: on, Moves: 1}
		}
		return []move.Move{m}
	}
	for _, g := range []move.Goal{move.Pending, move.Failover} {
		p, waiting := withFailover(policy.Default(), 1, ""), f.Part(f.Parts{})
		if g == move.Pending {
			p, waiting = policy.Default(), sized("new", 30).Pending()
		}
		for _, host := range []string{"a", "d"} {
			if got := plan.Approved(f.Snapshot(cluster(.65), waiting), p, edited("lone", g, "new", host), nil); len(got.Skipped) != 1 || got.Skipped[0].Reason != move.TargetTooHot {
				t.Errorf("as %s for %s, to a hot host: %q, skipped %+v", g, host, outline(got), got.Skipped)
			}
			if got := plan.Approved(f.Snapshot(cluster(.2), waiting), p, edited("w1", g, "new", host), nil); len(got.Skipped) != 1 || got.Skipped[0].Reason != move.WorsensPlacement {
				t.Errorf("as %s for %s, to its sibling: %q, skipped %+v", g, host, outline(got), got.Skipped)
			}
		}
	}

	evacuating := f.Parts{
		cluster(.2), f.Node("old").Cordoned(), sized("big", 30).On("old").Marked(), sized("next", 1).On("old").Marked(),
		f.Migration("stuck", "big").Evacuation("old").Phase(virtv1.MigrationScheduling), f.Migration("waits", "next").Evacuation("old").Phase(virtv1.MigrationPending),
		f.Launcher("big", "target").Label(virtv1.MigrationJobLabel, string(f.UID("stuck"))).Requests(corev1.ResourceMemory, "30Gi").Unschedulable(time.Minute),
	}
	got := plan.Approved(f.Snapshot(evacuating), policy.Default(), edited("lone", move.Pending, "big", "a"), nil)
	if len(got.Moves) != 1 || len(got.FirstWave()) > 0 || got.Moves[0].Room != (move.Room{}) {
		t.Errorf("want it to yield to the evacuation and claim no room, got %+v", got.Moves)
	}
}

// nearlyFull has Pending VMs or, for every third seed, a policy with failover.
func nearlyFull(seed uint64) (*usage.Cluster, policy.Policy) {
	random, parts, p := rand.New(rand.NewPCG(seed, 0)), f.Parts{}, roomOnly()
	for h := range 4 + random.IntN(3) {
		host := fmt.Sprint("host-", h)
		parts = append(parts, f.Node(host))
		for i, used := 0, 0; used < 34; i++ {
			gib := 4 + 2*random.IntN(11)
			parts, used = append(parts, sized(fmt.Sprint(host, "-", i), gib).On(host)), used+gib
		}
	}
	if p.Mode = policy.Manual; seed%3 == 0 {
		p, parts = withFailover(p, 1, ""), append(parts, f.Node("large"), sized("large", 30+2*random.IntN(10)).On("large"))
	} else {
		for i := range 1 + random.IntN(3) {
			parts = append(parts, sized(fmt.Sprint("new-", i), 24+2*random.IntN(12)).Pending())
		}
	}
	return f.Snapshot(parts), p
}

// A recommendation keeps only the moves that their goal admits. A few of Failover's show no gain
// when they are rechecked one by one, and are then refused, which is the safe side.
func TestMovesThatMakeRoomAreAdmittedAgain(t *testing.T) {
	f.Slow(t)
	seen, dropped := map[string]int{}, map[move.Goal]int{}
	for seed := range uint64(900) {
		s, p := nearlyFull(seed)
		made := plan.Make(s, p)
		for _, skip := range plan.MakeUntil(s, p, plan.Pending{Recommended: made.Moves}, func() bool { return false }).Skipped {
			t.Logf("seed %d: of %q, it drops %s", seed, routes(made.Moves), skip.Move.Name)
			dropped[skip.Move.Goal]++
		}
		for _, m := range made.Moves {
			seen[string(m.Goal)]++
		}
		if slices.ContainsFunc(made.Moves, func(m move.Move) bool { return m.Goal == move.Pending && m.From != m.Room.Node }) {
			seen["a move off another host"]++
		}
	}
	if dropped[move.Pending] > 0 || 50*dropped[move.Failover] > seen[string(move.Failover)] {
		t.Errorf("want none dropped for Pending, and at most 2%% for Failover, got %v", dropped)
	}
	if t.Log(seen); len(seen) < 3 {
		t.Error("the generator is too tame")
	}
}
