package plan_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// checkOwnReasons looks at all that a move's reason is written into for its tenant.
func checkOwnReasons(t *testing.T, p *plan.Plan, other string) {
	t.Helper()
	if len(p.Steps) == 0 {
		t.Fatalf("no moves: %v %v", p.Skipped, p.Blocked)
	}
	for _, step := range p.Steps {
		m := step.Moves[0]
		r := m.Record(f.Now)
		if r.OwnReason == "" {
			r.OwnReason = r.Reason
		}
		if strings.Contains(m.OwnReason()+r.OwnReason, other) {
			t.Errorf("%s is told %q, and %q in the history", m.Workload(), m.OwnReason(), r.OwnReason)
		}
	}
}

func TestAFileWithoutRolesNamesNoOtherTenant(t *testing.T) {
	cluster := f.Snapshot(f.Nodes("a", "b"), piledPool(2))
	made := plan.Make(cluster, policy.Default())
	made.Moves[0].Reason = "it makes room for rival/db"
	data, _ := json.Marshal(made)
	moves, err := plan.ReadMoves("plan.json", data)
	if err != nil {
		t.Fatal(err)
	}
	checkOwnReasons(t, plan.Approved(cluster, policy.Default(), moves, nil), "rival")
	if then := move.NewStep("", moves[0], moves[0]).Second(); strings.Contains(then.OwnReason(), "rival") {
		t.Errorf("a step's second move is told %q", then.OwnReason())
	}
}

func TestAnAntiAffinityAcrossNamespacesNamesNoOtherTenant(t *testing.T) {
	apart := f.ApartBy(corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: f.Matching("app", "rival-db"), Namespaces: []string{"rival"}})
	cluster := f.Snapshot(f.Nodes("a", "b"), f.VM("mine").On("a").Placed(apart), f.VM("db").In("rival").Label("app", "rival-db").On("a"))
	p := policy.Default()
	p.Goals.AntiAffinity = []policy.AntiAffinity{{Required: true}}
	checkOwnReasons(t, plan.Make(cluster, p), "rival")
}

func TestAStepAcrossNamespacesNamesNoOtherTenant(t *testing.T) {
	for _, role := range []move.Role{move.MakesRoom, move.SwapsBack} {
		checkOwnReasons(t, &plan.Plan{Steps: []move.Step{move.NewStep("", move.Move{Role: role, Reason: "for rival/db"})}}, "rival")
	}
}
