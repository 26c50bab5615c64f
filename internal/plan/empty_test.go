package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func compacting() policy.Policy {
	p := policy.Default()
	p.Goals.Load, p.Goals.Compact = nil, &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0.5}}
	return p
}

func TestCompaction(t *testing.T) {
	var twenty f.Parts
	for i := range 20 {
		name := fmt.Sprintf("n%02d", i)
		twenty = append(twenty, f.Node(name), f.VM(name).On(name).Pool("p"))
	}
	twoLost := f.Input(f.Nodes("a", "b", "c", "d"), f.VM("one").On("c"))
	for _, n := range twoLost.Objects.Nodes[:2] {
		n.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(twoLost.Now.Add(-time.Minute))},
		}
	}
	for name, tc := range map[string]struct {
		in             usage.Input
		emptied, moves int
		blocked        move.Reason
	}{
		"a piled pool keeps a host to spread to": {
			in: f.Input(f.Nodes("a", "b", "c"), f.VM("one").On("a").Pool("p"), f.VM("two").On("a").Pool("p")), emptied: 1, moves: 1,
		},
		"many nodes go in one plan": {in: f.Input(twenty), emptied: 18, moves: 18},
		"hosts are failing":         {in: twoLost, blocked: move.HostsFailing},
		"a host is over its ceiling": {
			in: f.Input(f.Nodes("a", "b"), f.VM("one").On("a"), f.Readings().Node("a", 0.95, 0.2).Node("b", 0, 0)), blocked: move.AboveCeiling,
		},
		"a tainted host stands in for no other": {
			in: f.Input(f.Node("a").Taint("x", corev1.TaintEffectNoSchedule), f.Nodes("b", "c"),
				f.VM("one").On("a").Size(2, "40Gi").Placed(f.Tolerates("x"))),
			emptied: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan.Make(usage.Build(tc.in), compacting())
			named := tc.blocked == "" || slices.ContainsFunc(p.Blocked, func(b move.Blocked) bool { return b.Reason == tc.blocked })
			if len(p.Emptied) != tc.emptied || len(p.Moves) != tc.moves || !named {
				t.Errorf("%v go in %d moves, blocked %v; want %d in %d, and %q", p.Emptied, len(p.Moves), p.Blocked, tc.emptied, tc.moves, tc.blocked)
			}
		})
	}
}

func TestCompactionSaysWhenThePlanIsTooSmall(t *testing.T) {
	p := compacting()
	p.Limits.PlanSize = 1
	made := plan.Make(f.Snapshot(f.Nodes("a", "b"), f.VM("big").On("b").Size(2, "34Gi"), f.VM("one").On("a"), f.VM("two").On("a")), p)
	if len(made.Moves) != 1 || !strings.Contains(strings.Join(made.Warnings, "\n"), "takes 2 moves") {
		t.Errorf("got %d moves and the warnings %q, want one move of two, under a warning", len(made.Moves), made.Warnings)
	}
}

func TestDrain(t *testing.T) {
	spread := func(name, node string) f.Parts {
		return f.Parts{f.VM(name).On(node).Label("k", "v").Placed(f.Spreads(corev1.LabelHostname, corev1.DoNotSchedule, f.Matching("k", "v")))}
	}
	for name, tc := range map[string]struct {
		parts f.Parts
		wave  int
	}{
		"a drained host is no domain for a VM": {f.Parts{spread("one", "a"), spread("two", "b")}, 1},
		"the only Ready replica waits":         {f.Parts{f.Pod("one").App("x").On("a"), f.Pod("two").App("x").On("b").NotReady()}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan.Drain(f.Snapshot(f.Nodes("a", "b"), tc.parts), policy.Default(), []string{"a"})
			if len(p.Moves) != 1 || p.Moves[0].Wave != tc.wave || len(p.Blocked) > 0 {
				t.Errorf("got %+v and blocked %+v, want one move in wave %d", p.Moves, p.Blocked, tc.wave)
			}
		})
	}
}
