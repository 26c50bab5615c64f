package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func under(rule policy.WorkloadRule) policy.Policy {
	p := policy.Default()
	rule.Name = "special"
	p.WorkloadRules = policy.WorkloadRules{rule}
	return p
}

func onlyOn(host string) labels.Selector { return labels.Set{corev1.LabelHostname: host}.AsSelector() }

var sundays = policy.Schedule{Windows: []policy.TimeWindow{{Days: []string{"Sun"}, From: "03:00", To: "03:01"}}}

func crowded() *usage.Cluster {
	return f.Snapshot(f.Nodes("a", "b", "c"), f.VM("one").On("a").Pool("p"), f.VM("two").On("a").Pool("p"), f.VM("three").On("a").Pool("p"))
}

func TestADailyBudgetHoldsAWholeStepOrNone(t *testing.T) {
	for name, parts := range map[string]f.Parts{"a swap": swapNeeded(), "making room": roomNeeded("b")} {
		t.Run(name, func(t *testing.T) {
			c, one := f.Snapshot(parts), under(policy.WorkloadRule{MigrationsPerDay: new(1)})
			both := plan.Make(c, under(policy.WorkloadRule{MigrationsPerDay: new(2)}))
			if len(both.Moves) != 2 {
				t.Fatalf("a budget of two gives %q", routes(both.Moves))
			}
			wantRoutes(t, plan.Make(c, one))
			if got := plan.Approved(c, one, throughFile(t, both), nil).Moves; len(got) > 1 {
				t.Errorf("an approved file gives %q", routes(got))
			}
		})
	}
}

func TestARuleBindsAnApprovedFile(t *testing.T) {
	moves := throughFile(t, plan.Make(crowded(), policy.Default()))
	for reason, rule := range map[move.Reason]policy.WorkloadRule{
		move.WorkloadRule: {Nodes: onlyOn("a")}, move.OutsideWindow: {Schedule: sundays},
		move.DailyBudgetSpent: {MigrationsPerDay: new(0)}, move.NotAutomatic: {Mode: policy.Predictive},
	} {
		made := plan.Approved(crowded(), under(rule), moves, nil)
		if len(made.Skipped) != 2 || made.Skipped[0].Reason != reason || !strings.Contains(made.Skipped[0].Detail, "special") {
			t.Errorf("skipped %+v, want both for %s", made.Skipped, reason)
		}
	}
	if made := plan.Approved(crowded(), under(policy.WorkloadRule{Mode: policy.Manual}), moves, nil); len(made.FirstWave()) != 2 {
		t.Errorf("under Manual, the file starts %+v", made.FirstWave())
	}
}

func TestARuleHoldsBackTheSecondMoveOfAStep(t *testing.T) {
	steps := plan.Make(f.Snapshot(roomNeeded("b")), policy.Default()).Steps
	in := f.Input(roomNeeded(steps[0].Moves[0].To))
	first := steps[0].Moves[0].Record(in.Now.Add(-10 * time.Minute))
	first.Then, first.Migration, first.Result, first.Ended, first.Landed = &steps[0].Moves[1], "m", move.Succeeded, in.Now.Add(-9*time.Minute), first.To
	in.History = []move.Record{first}
	if got := plan.Make(usage.Build(in), policy.Default()).FirstWave(); len(got) != 1 || got[0].Step == "" {
		t.Fatalf("without a rule, the step goes on with %+v", got)
	}
	for _, rule := range []policy.WorkloadRule{{Mode: policy.Manual}, {Mode: policy.Predictive}, {Schedule: sundays}, {MigrationsPerDay: new(1)}} {
		if got := plan.Make(usage.Build(in), under(rule)).Automatic(); len(got) > 0 {
			t.Errorf("under %+v, it goes on with %q", rule, routes(got))
		}
	}
}

func TestPendingMovesKeepTheirRoutes(t *testing.T) {
	p := under(policy.WorkloadRule{Mode: policy.Manual})
	shown := plan.Make(crowded(), p).Moves
	if len(shown) != 2 || shown[0].Mode != move.Manual || shown[0].Rule != "special" {
		t.Fatalf("recommended %+v", shown)
	}
	shown[0].To, shown[1].To = shown[1].To, shown[0].To
	made := plan.MakeUntil(crowded(), p, plan.Pending{Approved: shown[1:], Recommended: shown[:1]}, func() bool { return false })
	if len(made.Moves) != 2 || len(made.Automatic()) != 1 || !made.Moves[0].Same(shown[1]) || !made.Moves[1].Same(shown[0]) {
		t.Errorf("got %+v, want the approved move and then the recommended one", made.Moves)
	}
}

func TestExplainNamesTheRule(t *testing.T) {
	for _, rule := range []policy.WorkloadRule{{Nodes: onlyOn("a")}, {Nodes: onlyOn("gone")}, {Schedule: sundays}, {MigrationsPerDay: new(0)}} {
		_, e, err := plan.Explain(crowded(), under(rule), plan.Subject{Kind: plan.OfVM, Namespace: crowded().Workloads[0].Namespace.Name, Name: "one"})
		if err != nil {
			t.Fatal(err)
		}
		names := func(v plan.GoalFinding) bool {
			return len(v.Blocked) > 0 && strings.Contains(v.Blocked[0].Detail, "special")
		}
		if len(e.Rules) != 1 || !slices.ContainsFunc(e.Goals, names) {
			t.Errorf("under %+v: %+v", rule, e)
		}
	}
}

func TestOnlyANodeSelectorKeepsAHostFromBeingSpare(t *testing.T) {
	in := f.Input(f.Nodes("a", "b"), f.VM("one").On("a"), f.VM("two").On("b"), f.VM("three").On("b"))
	in.Objects.Namespaces = append(in.Objects.Namespaces,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pause.Namespace, Annotations: map[string]string{pause.Annotation: ""}}})
	for want, rule := range map[string]policy.WorkloadRule{"a": {Schedule: sundays, MigrationsPerDay: new(0), Mode: policy.Manual}, "b": {Nodes: onlyOn("a")}} {
		if got, _ := plan.Spare(usage.Build(in), under(rule)); !slices.Equal(got, []string{want}) {
			t.Errorf("under %+v, %v are spare, want %s", rule, got, want)
		}
	}
}
