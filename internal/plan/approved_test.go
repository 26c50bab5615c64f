package plan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func piledPool(size int) (parts f.Parts) {
	for i := range size {
		parts = append(parts, f.VM(fmt.Sprintf("vm%d", i)).On("a").Pool("p").Label("n", fmt.Sprint(i)))
	}
	return parts
}

func hotHost() f.Parts {
	return f.Parts{
		f.Nodes("a", "b", "c"), f.Node("d").Cordoned(), f.VM("big").On("a"), f.VM("stuck").On("a").NotMigratable(),
		f.Readings().Node("a", 0.85, 0.2).Node("b", 0.2, 0.2).Node("c", 0.1, 0.2).Node("d", 0.1, 0.2).VM("big", "a", 3, 2).VM("stuck", "a", 4, 2),
	}
}

func TestAnUneditedPlanHolds(t *testing.T) {
	for name, tc := range map[string]struct {
		parts  f.Parts
		policy policy.Policy
	}{
		"spread":     {f.Parts{f.Nodes("a", "b", "c", "d", "e"), piledPool(5)}, policy.Default()},
		"load":       {hotHost(), policy.Default()},
		"evictions":  {f.Parts{f.Nodes("a", "b"), f.Pod("one").App("x").On("a"), f.Pod("two").App("x").On("a")}, policy.Default()},
		"compaction": {f.Parts{f.Nodes("a", "b"), f.VM("one").On("a"), f.VM("two").On("b")}, compacting()},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.Snapshot(tc.parts)
			made := plan.Make(s, tc.policy)
			data, _ := json.Marshal(made)
			moves, err := plan.ReadMoves("plan.json", data)
			if err != nil || len(moves) == 0 {
				t.Fatalf("read %d moves: %v", len(moves), err)
			}
			again := plan.Approved(s, tc.policy, moves, nil)
			if diff := cmp.Diff(made.Moves, again.Moves, cmpopts.IgnoreFields(move.Move{}, "FromFile")); diff != "" {
				t.Errorf("skipped %+v (-planned +approved):\n%s", again.Skipped, diff)
			}
			rest := plan.Approved(s, tc.policy, moves, moves[:1])
			if diff := cmp.Diff(moves[1:], rest.Moves, cmpopts.IgnoreFields(move.Move{}, "Wave", "Prediction", "DrainTaint")); diff != "" || len(rest.Emptied) > 0 {
				t.Errorf("after one try, %v are emptied, and (-want +got):\n%s", rest.Emptied, diff)
			}
		})
	}
}

func approvedMove(name string, g move.Goal) move.Move {
	return move.Move{Action: move.Migrate, Namespace: "ns", Name: name, UID: f.UID(name), From: "a", To: "b", Goal: g}
}

func TestRecheck(t *testing.T) {
	vm := func() *f.VMBuilder { return f.VM("vm").In("ns").On("a") }
	nodes, spread, load := f.Nodes("a", "b", "c"), approvedMove("vm", move.Spread), approvedMove("vm", move.Load)
	replaced := spread
	replaced.UID = "earlier"
	for name, tc := range map[string]struct {
		parts f.Parts
		moves []move.Move
		want  move.Reason
	}{
		"gone":         {f.Parts{nodes}, []move.Move{spread}, move.NotRunning},
		"replaced":     {f.Parts{nodes, vm()}, []move.Move{replaced}, move.NotRunning},
		"moved":        {f.Parts{nodes, vm().On("c")}, []move.Move{spread}, move.NotRunning},
		"held":         {f.Parts{nodes, vm().Annotate(wellknown.HoldAnnotation, "true")}, []move.Move{spread}, move.Held},
		"node gone":    {f.Parts{f.Node("a"), vm()}, []move.Move{spread}, move.NodeUnavailable},
		"tainted":      {f.Parts{f.Node("a"), f.Node("b").Taint("x", corev1.TaintEffectNoSchedule), vm()}, []move.Move{spread}, move.UntoleratedTaint},
		"goal is off":  {f.Parts{nodes, vm()}, []move.Move{approvedMove("vm", move.Compact)}, move.OutOfScope},
		"load unknown": {f.Parts{nodes, vm()}, []move.Move{load}, move.LoadUnknown},
		"now hot": {
			f.Parts{nodes, vm(), f.Readings().Node("a", 0.2, 0.2).Node("b", 0.7, 0.2).Node("c", 0.1, 0.2)}, []move.Move{load}, move.TargetTooHot,
		},
		"a sibling came": {f.Parts{nodes, vm().Pool("p"), f.VM("other").In("ns").On("b").Pool("p")}, []move.Move{spread}, move.WorsensPlacement},
		"the move before takes the room": {
			f.Parts{f.Node("a").Offers(corev1.ResourceMemory, "256Gi"), f.Node("b"), vm().Size(2, "40Gi"), f.VM("first").In("ns").On("a").Size(2, "40Gi")},
			[]move.Move{approvedMove("first", move.Spread), spread},
			move.InsufficientResources,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan.Approved(f.Snapshot(tc.parts), policy.Default(), tc.moves, nil)
			if len(p.Moves) != len(tc.moves)-1 || len(p.Skipped) != 1 || p.Skipped[0].Reason != tc.want {
				t.Errorf("moves %+v, skipped %+v; want the last skipped as %s", p.Moves, p.Skipped, tc.want)
			}
		})
	}
}

func TestAnEvictionOfAVMIsRefused(t *testing.T) {
	s := f.Snapshot(f.Nodes("a", "b"), f.VM("vm").In("ns").On("a"), f.Pod("pod").In("ns").On("a"))
	for name, refused := range map[string]bool{"vm": true, f.Workload(t, s, "vm").Pod.Name: true, "pod": false, "gone": false} {
		err := plan.CheckEvictions(s, []move.Move{{Action: move.Evict, Namespace: "ns", Name: name}})
		if errors.Is(err, plan.ErrEvictsVM) != refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestReadMoves(t *testing.T) {
	const (
		head  = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePlan\n"
		entry = "- {action: Migrate, namespace: ns, name: vm, from: a, to: b, goal: Load, wave: 1, memoryBytes: 1}\n"
		whole = head + "moves:\n" + entry
	)
	edited := func(old, with string) string { return strings.Replace(whole, old, with, 1) }
	for text, want := range map[string]string{
		whole:                      "",
		"\ufeff" + whole:           "",
		head + "moves: []":         "",
		"":                         "empty",
		head:                       "no list of moves",
		whole + entry:              "second time",
		whole + "---\n" + whole:    "not one RebalancePlan",
		edited("Rebalance", ""):    "not one RebalancePlan",
		edited("v1alpha1", "v2"):   "apiVersion",
		edited("Migrate", "Evict"): "never evicted",
		edited("Migrate", "Stop"):  "Migrate or Evict",
		edited("Load", "Drain"):    "drain",
		edited("to: b", "to: a"):   "another node",
	} {
		if _, err := plan.ReadMoves("plan.yaml", []byte(text)); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTooManyMovesAreRefused(t *testing.T) {
	text := `{"apiVersion": "virt-rebalancer.io/v1alpha1", "kind": "RebalancePlan", "moves": [` + strings.Repeat("{},", 200_000) + "{}]}"
	if _, err := plan.ReadMoves("plan.json", []byte(text)); !strings.Contains(fmt.Sprint(err), "over the limit of 200000") {
		t.Errorf("got %v", err)
	}
}

func TestApprovedMovesThatWouldNowDoHarm(t *testing.T) {
	vm := func(name, node string) *f.VMBuilder { return f.VM(name).In("ns").On(node) }
	aHot := func() *f.ReadingsBuilder {
		return f.Readings().Node("a", 0.7, 0.2).Node("b", 0.3, 0.2).Node("c", 0.3, 0.2)
	}
	back, aside := approvedMove("other", move.Load), approvedMove("vm", move.Spread)
	back.From, back.To = "b", "a"
	aside.From, aside.To, aside.Reason = "b", "a", "it makes room for ns/another"
	kept := f.Node("a").With(func(n *corev1.Node) {
		n.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
	})
	for name, tc := range map[string]struct {
		parts  f.Parts
		policy policy.Policy
		moves  []move.Move
		want   move.Reason
	}{
		"a swap whose loads have changed places": {
			f.Parts{f.Nodes("a", "b", "c"), vm("vm", "a"), vm("other", "b"), aHot().VM("vm", "a", 0.5, 2).In("ns").VM("other", "b", 2, 2).In("ns")},
			policy.Default(),
			[]move.Move{approvedMove("vm", move.Load), back},
			move.TargetTooHot,
		},
		"a move aside onto a hot node": {
			f.Parts{f.Nodes("a", "b", "c"), vm("vm", "b"), aHot().VM("vm", "b", 1, 2).In("ns")}, policy.Default(), []move.Move{aside}, move.TargetTooHot,
		},
		"compaction of a node that autoscalers keep": {
			f.Parts{kept, f.Node("b"), vm("vm", "a")}, compacting(), []move.Move{approvedMove("vm", move.Compact)}, move.Held,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan.Approved(f.Snapshot(tc.parts), tc.policy, tc.moves, nil)
			if len(p.Skipped) != 1 || p.Skipped[0].Reason != tc.want || strings.Contains(fmt.Sprint(p.Taints), "compacting") {
				t.Errorf("skipped %+v with the taints %v, want one move skipped as %s, and no node marked", p.Skipped, p.Taints, tc.want)
			}
		})
	}
}
