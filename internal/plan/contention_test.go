package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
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

// pasts gives the cores that each VM wanted.
type pasts map[string][]float32

func (p pasts) AddTo(in *usage.Input) {
	in.Readings.Past = &reading.Past{End: f.Now}
	for name, cores := range p {
		in.Readings.Past.VMs = append(in.Readings.Past.VMs, reading.VMPast{Namespace: f.DefaultNamespace, Name: name, Cores: cores})
	}
}

// peaking has two VMs on a host that is as cool as the other now.
func peaking(change func(*virtv1.VirtualMachineInstance)) f.Parts {
	return f.Parts{
		f.Nodes("a", "b"), f.VM("one").On("a").With(change), f.VM("two").On("a").With(change),
		f.Readings().Node("a", 0.2, 0.3).Node("b", 0.2, 0.3).VM("one", "a", 1, 2).Waiting(7).VM("two", "a", 1, 2).Waiting(7),
	}
}

func unchanged(*virtv1.VirtualMachineInstance) {}

func contentionOnly() policy.Policy {
	p := policy.Default()
	p.Goals.Load.Eagerness = policy.ContentionOnly
	return p
}

func TestAVMAtItsOwnLimitLosesNothingToItsHost(t *testing.T) {
	past := pasts{"one": {8, 8}, "two": {8, 8}}
	if free := plan.Make(f.Snapshot(peaking(unchanged), past), policy.Default()); len(free.Moves) != 1 || len(free.WorstOff) != 2 {
		t.Errorf("without limits, the moves are %+v and the worst off %+v", free.Moves, free.WorstOff)
	}
	limited := peaking(func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Spec.Domain.Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
	})
	if made := plan.Make(f.Snapshot(limited, past), policy.Default()); len(made.Moves)+len(made.WorstOff) > 0 {
		t.Errorf("with limits, the moves are %+v and the worst off %+v", made.Moves, made.WorstOff)
	}
	if got := explained(t, "vm/one", limited).Loss; got == nil || *got != (plan.Loss{UnservedCPU: 0.875, AtOwnLimit: true}) {
		t.Errorf("explain gives the loss %+v", got)
	}
}

func TestAnAbsurdPastMovesNothing(t *testing.T) {
	for _, cores := range []float32{1e3, 3e38} {
		if made := plan.Make(f.Snapshot(peaking(unchanged), pasts{"one": {1, cores}, "two": {1, cores}}), policy.Default()); len(made.Moves) > 0 {
			t.Errorf("samples of %g cores cause %+v", cores, made.Moves)
		}
	}
}

// recommendAgain plans in Manual mode, after an earlier recommendation.
func recommendAgain(c *usage.Cluster, p policy.Policy, earlier []move.Move) *plan.Plan {
	p.Mode = policy.Manual
	return plan.MakeUntil(c, p, plan.Pending{Recommended: earlier}, func() bool { return false })
}

func TestARecommendedMoveHasToAvertStill(t *testing.T) {
	planned := plan.Make(f.Snapshot(peaking(unchanged), pasts{"one": {1, 8}, "two": {1, 8}}), policy.Default()).Moves
	for peak, holds := range map[float32]bool{1: true, 12: false} {
		now := f.Snapshot(
			f.Nodes("a", "b"), f.VM("one").On("a"), f.VM("two").On("a"), f.VM("new").On("b"), pasts{"one": {1, 8}, "two": {1, 8}, "new": {1, peak}},
			f.Readings().Node("a", 0.2, 0.3).Node("b", 0.2, 0.3).VM("one", "a", 1, 2).VM("two", "a", 1, 2).VM("new", "b", 1, 2),
		)
		again := recommendAgain(now, policy.Default(), planned)
		if len(planned) != 1 || (len(again.Skipped) == 0) != holds {
			t.Errorf("with a peak of %g cores at its destination, of %+v, %+v is skipped", peak, planned, again.Skipped)
		}
	}
}

func TestContentionOnlyDropsAnEarlierMoveForHeat(t *testing.T) {
	hot := f.Snapshot(f.Nodes("a", "b"), f.VM("app").On("a"), f.Readings().Node("a", 0.7, 0.3).Node("b", 0.2, 0.3).VM("app", "a", 3, 2))
	planned := plan.Make(hot, policy.Default()).Moves
	again := recommendAgain(hot, contentionOnly(), planned)
	if len(planned) != 1 || len(again.Moves) > 0 {
		t.Errorf("of %+v, %+v is kept", planned, again.Moves)
	}
}

func byRequests() policy.Policy {
	p := contentionOnly()
	p.Goals.Load.Source, p.Goals.Load.Resources = policy.Requests, map[corev1.ResourceName]threshold.Rule{corev1.ResourceCPU: {Low: 0.2, High: 0.5}}
	return p
}

func TestWhyASaturatedHostIsLeft(t *testing.T) {
	saturated := func() *f.ReadingsBuilder { return f.Readings().Node("a", 1, 0.3).VM("app", "a", 4, 2) }
	for name, c := range map[string]struct {
		policy   policy.Policy
		readings *f.ReadingsBuilder
		want     move.Reason
	}{
		"requests do not stand in for unknown use": {byRequests(), saturated(), move.LoadUnknown},
		"no VM is too large for a full host":       {policy.Default(), saturated().Node("b", 0.3, 0.92), move.AboveCeiling},
		"heat is not the reason":                   {contentionOnly(), saturated().Node("b", 0.3, 0.92), move.AboveCeiling},
	} {
		t.Run(name, func(t *testing.T) {
			made := plan.Make(f.Snapshot(f.Nodes("a", "b"), f.VM("app").On("a"), c.readings), c.policy)
			if len(made.Moves) > 0 || len(made.Blocked) != 1 || made.Blocked[0].Reason != c.want {
				t.Errorf("got the moves %+v, and blocked %+v", made.Moves, made.Blocked)
			}
		})
	}
}

func TestContentionThatIsLeftAloneHasAWarning(t *testing.T) {
	ofIO := policy.Default()
	ofIO.Goals.Load.Profile = threshold.IOPressure
	for want, c := range map[string]struct {
		policy   policy.Policy
		readings f.Part
	}{
		"contention cannot be seen":  {byRequests(), f.Parts{}},
		"the CPU is saturated on a":  {ofIO, f.Readings().Node("a", 1, 0.3).Pressure("a", metrics.Pressure{CPU: 0.2})},
		"memory is nearly full on a": {policy.Default(), f.Readings().Node("a", 0.3, 0.99)},
	} {
		warnings := plan.Make(f.Snapshot(f.Nodes("a"), c.readings), c.policy).Warnings
		if !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, want) }) {
			t.Errorf("none of %q says %q", warnings, want)
		}
	}
}

func TestMemoryIsNotRelievedOnToAHostThatWasJustSaturated(t *testing.T) {
	made := plan.Make(f.Snapshot(
		f.Nodes("a", "b", "c"), f.VM("app").On("a"), f.VM("busy").On("b"),
		f.Readings().Node("a", 0.3, 0.97).Pressure("a", metrics.Pressure{Memory: 0.1}).Node("b", 1, 0.1).Node("c", 0.1, 0.8).
			VM("app", "a", 0.1, 16).VM("busy", "b", 4, 1),
	), contentionOnly())
	if len(made.Moves) != 1 || made.Moves[0].Name != "busy" {
		t.Errorf("got %+v", made.Moves)
	}
}

func TestAMoveThatEndsASlightShortageIsMade(t *testing.T) {
	made := plan.Make(f.Snapshot(
		f.Nodes("a", "b"), f.VM("app").On("a"),
		f.Readings().Node("a", 0.3, 0.91).Pressure("a", metrics.Pressure{Memory: 0.1}).Node("b", 0.3, 0.64).VM("app", "a", 1, 16),
	), policy.Default())
	if len(made.Moves) != 1 {
		t.Errorf("got the moves %+v, and blocked %+v", made.Moves, made.Blocked)
	}
}
