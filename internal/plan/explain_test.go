package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func explained(t *testing.T, name string, parts ...f.Part) *plan.Explanation {
	t.Helper()
	subject, err := plan.ParseSubject(name)
	if err != nil {
		t.Fatal(err)
	}
	s := f.Snapshot(parts...)
	made, e, err := plan.Explain(s, policy.Default(), subject)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(plan.Make(s, policy.Default()).Moves, made.Moves); diff != "" {
		t.Errorf("asking changed the plan:\n%s", diff)
	}
	return e
}

func TestExplainFindings(t *testing.T) {
	pool := f.Parts{f.Nodes("a", "b"), piledPool(2)}
	for name, tc := range map[string]struct {
		parts  f.Parts
		goal   move.Goal
		want   plan.Finding
		remedy move.Reason
	}{
		"vm/big":   {hotHost(), move.Load, plan.Moves, ""},
		"vm/stuck": {hotHost(), move.Load, plan.Stays, move.NotMigratable},
		"node/a":   {hotHost(), move.Load, plan.Moves, move.NotMigratable},
		"node/b":   {hotHost(), move.Load, plan.NoProblem, ""},
		"node/c":   {hotHost(), move.Compact, plan.GoalOff, ""},
		"vm/vm0":   {pool, move.Spread, plan.Moves, ""},
		"vm/vm1":   {pool, move.Spread, plan.PassedOver, ""},
		"vm/rests": {f.Parts{f.Nodes("a", "b"), f.VM("rests").On("a").MigratedFrom("b", time.Minute)}, move.Spread, plan.NoProblem, move.CoolingDown},
	} {
		t.Run(name, func(t *testing.T) {
			e := explained(t, name, tc.parts)
			v := e.Goals[slices.IndexFunc(e.Goals, func(v plan.GoalFinding) bool { return v.Goal == tc.goal })]
			var remedy move.Reason
			if len(e.Remedies) > 0 {
				remedy = e.Remedies[0].Reason
			}
			if v.Finding != tc.want || remedy != tc.remedy {
				t.Errorf("got %+v and %+v, want %s and a remedy for %q", v, e.Remedies, tc.want, tc.remedy)
			}
		})
	}
}

func TestExplainAccountsForEveryNode(t *testing.T) {
	e := explained(t, "vm/big", hotHost())
	want := []plan.Objection{{Reason: move.NodeUnavailable, Nodes: []plan.RefusedNode{{Name: "d", Detail: "d is cordoned"}}}}
	if diff := cmp.Diff(want, e.Against); diff != "" || len(e.Destinations) != 2 || e.Destinations[0].Name != e.Moves[0].To {
		t.Errorf("destinations %+v for %+v; against:\n%s", e.Destinations, e.Moves, diff)
	}
}

func TestExplainAnyPod(t *testing.T) {
	for _, pod := range []*f.PodBuilder{f.Pod("p").Terminating(), f.Pod("p").Phase("Failed"), f.Pod("p").Bare(), f.Pod("p").OwnedBy("DaemonSet", "d")} {
		if e := explained(t, "pod/p", hotHost(), pod.On("a")); len(e.Restraints) == 0 {
			t.Errorf("nothing keeps it: %+v", e)
		}
	}
}

func TestExplainNeedsOneSubject(t *testing.T) {
	s := f.Snapshot(f.Node("a"), f.VM("twin").In("x").On("a"), f.VM("twin").In("y").On("a"))
	for name, found := range map[string]bool{
		"vm/x/twin": true, "vm/twin": false, "vm/z/twin": false, "pod/twin": false, "node/b": false, "node/x/a": false, "vm/": false, "a": false,
	} {
		subject, err := plan.ParseSubject(name)
		if err == nil {
			_, _, err = plan.Explain(s, policy.Default(), subject)
		}
		if (err == nil) != found {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyNarrowsWhatMoves(t *testing.T) {
	s := f.Snapshot(f.Nodes("a", "b", "c"), piledPool(3), f.VM("x").In("other").On("a").Pool("q"), f.VM("y").In("other").On("a").Pool("q"))
	for want, only := range map[string]policy.Only{
		"x":   {Namespace: "other"},
		"vm2": {Selector: labels.SelectorFromSet(labels.Set{"n": "2"})}, // its siblings still count
		"":    {Namespace: "other", Selector: labels.SelectorFromSet(labels.Set{"n": "2"})},
	} {
		p, got := policy.Default(), ""
		p.Only = only
		for _, m := range plan.Make(s, p).Moves {
			got += m.Name
		}
		if got != want {
			t.Errorf("%+v moves %q, want %q", only, got, want)
		}
	}
}
