package plan_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// starving has two VMs that want as much as each other, on a host that serves one of them worse.
func starving() f.Parts {
	return f.Parts{
		f.Nodes("a", "b"), f.VM("fed").On("a"), f.VM("idle").On("a"), f.VM("starved").On("a"),
		f.Readings().Node("a", 1, 0.3).Pressure("a", metrics.Pressure{CPU: 0.2, Memory: 0.01}).Node("b", 0.2, 0.3).
			VM("fed", "a", 3.6, 2).Waiting(0.4).VM("idle", "a", 0.01, 2).Waiting(0.01).VM("starved", "a", 3, 2).Waiting(1),
	}
}

func TestThePlanListsWhoLosesMost(t *testing.T) {
	made := plan.Make(f.Snapshot(starving()), policy.Default())
	want := []plan.VMLoss{
		{Namespace: "default", Name: "starved", Node: "a", Loss: plan.Loss{UnservedCPU: 0.25, HostMemoryPressure: 0.01}},
		{Namespace: "default", Name: "fed", Node: "a", Loss: plan.Loss{UnservedCPU: 0.1, HostMemoryPressure: 0.01}},
	}
	if diff := cmp.Diff(want, made.WorstOff); diff != "" {
		t.Error(diff)
	}
	if got := made.Vitals.VMDemand; got == nil || move.Rounded(got.Served) != 6.61 || move.Rounded(got.Unserved) != 1.41 {
		t.Errorf("the VMs' demand is %+v", got)
	}
	if got := explained(t, "vm/starved", starving()).Loss; got == nil || *got != want[0].Loss {
		t.Errorf("explain gives the loss %+v", got)
	}
}

func TestOfEqualMovesTheWorstOffGoes(t *testing.T) {
	readings := f.Readings().Node("a", 1, 0.3).Pressure("a", metrics.Pressure{CPU: 0.2}).Node("b", 0.2, 0.3).
		VM("fed", "a", 6, 2).Waiting(0.1).VM("starved", "a", 6, 2).Waiting(0.3)
	moves := plan.Make(f.Snapshot(f.Nodes("a", "b"), f.VM("fed").On("a"), f.VM("starved").On("a"), readings), policy.Default()).Moves
	if len(moves) != 1 || moves[0].Name != "starved" {
		t.Errorf("got %+v", moves)
	}
}

func TestEverySaturatedHostIsInAFullPlan(t *testing.T) {
	const saturated, others = 19, 41
	parts, readings := f.Parts{piledPool(150)}, f.Readings().Node("a", 0.3, 0.3)
	parts = append(parts, f.Nodes("a"), readings)
	for i := range saturated + others {
		node := fmt.Sprint("n", i)
		if parts = append(parts, f.Nodes(node)); i >= saturated {
			readings.Node(node, 0.3, 0.3)
			continue
		}
		readings.Node(node, 1, 0.3).Pressure(node, metrics.Pressure{CPU: 0.2}).VM("busy-"+node, node, 4, 2)
		parts = append(parts, f.VM("busy-"+node).On(node))
	}
	made := plan.Make(f.Snapshot(parts...), policy.Default())
	goals := map[move.Goal]int{}
	for _, m := range made.Moves {
		goals[m.Goal]++
	}
	if diff := cmp.Diff(map[move.Goal]int{move.Load: saturated, move.Spread: 100 - saturated}, goals); diff != "" {
		t.Error(diff)
	}
	for _, m := range made.FirstWave() {
		if m.Goal != move.Load {
			t.Errorf("%+v has a slot of the first wave", m)
		}
	}
}

func TestAnApprovedMoveMayStillEndContention(t *testing.T) {
	busy := f.Parts{
		f.Nodes("a", "b"), f.VM("app").On("a"),
		f.Readings().Node("a", 0.4, 0.97).Pressure("a", metrics.Pressure{Memory: 0.3}).Node("b", 0.58, 0.3).VM("app", "a", 2, 16),
	}
	planned := plan.Make(f.Snapshot(busy), policy.Default()).Moves
	again := plan.MakeUntil(f.Snapshot(busy), policy.Default(), plan.Pending{Approved: planned}, func() bool { return false })
	if len(planned) != 1 || len(again.Skipped) > 0 || len(again.Moves) != 1 {
		t.Errorf("of %+v, which heats its destination, %+v is skipped", planned, again.Skipped)
	}
}
