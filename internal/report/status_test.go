package report

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// operatorResults are what an administrator sees. Every text from the cluster ends in mark.
func operatorResults(mark string) map[string]Printable {
	order := &pause.Pause{Reason: "storage upgrade" + mark, By: "ana" + mark, Until: morning.Add(time.Hour)}
	recommended := &api.RebalancePlan{Moves: samplePlan().Moves[:3], Spec: api.PlanSpec{ApprovedMoves: []string{"blue/workers-2"}}}
	recommended.Name, recommended.Moves[2].Reason = "plan-x7k2p"+mark, "host-1 is hot"+mark
	recommended.Status.Moves = []api.MoveStatus{{State: "Failed", Detail: "the target pod did not start" + mark}}
	running := Status{Now: morning, Controller: "virt-rebalancer-0" + mark, Plan: recommended, PolicyStatus: api.PolicyStatus{
		State: "Manual", Mode: "Manual", Sources: []string{"the cluster's RebalancePolicy" + mark}, LastCycleTime: &metav1.Time{Time: morning.Add(-20 * time.Second)},
		Conditions: []metav1.Condition{{Type: api.ConfigValid, Status: metav1.ConditionFalse, Message: "mode: unknown value" + mark}},
	}}
	return map[string]Printable{
		"status": running, "status-none": Status{Namespace: "virt-rebalancer", Pause: order},
		"pause": PauseChange{Paused: true, Pause: order}, "recommendation": Recommendation{recommended},
		"explain-rules": Explanation{&plan.Explanation{Subject: plan.Subject{Kind: "vm", Namespace: "blue", Name: "db"}, Node: plan.Host{Name: "host-1"}, Rules: []plan.Rule{
			{Name: "licence" + mark, NodeSelector: "licence=oracle" + mark}, {Name: "careful", Scheduled: true, MigrationsPerDay: new(2), Mode: policy.Manual},
		}}},
	}
}

func TestOperatorGolden(t *testing.T) {
	for name, result := range operatorResults("") {
		golden(t, name+".txt", result.Text(false))
	}
}

func ticketed(mark string) *Document {
	p := samplePlan()
	p.Moves[3].Mode, p.Moves[3].Rule, p.Moves[4].Mode = move.Manual, "careful"+mark, move.Manual
	p.Sizes = map[string]plan.Size{"blue/db": {VCPUs: 4, MemoryBytes: 16 << 30}}
	d := OfPlan(p, Preview)
	d.Cluster, d.Policy, d.ExpectedSeconds = "https://api.example"+mark, Origin{[]string{"--config a.yaml" + mark}, policy.Automatic}, 150
	return d
}

func TestAPlansPageHasWhatATicketNeeds(t *testing.T) {
	for format, wants := range map[Format][]string{
		HTML:  {"https://api.example", "--config a.yaml", "Automatic", "about 2m30s", "4 vCPUs, 16 GiB"},
		Table: {"waits for approval\n"},
	} {
		got := written(t, format, ticketed(""))
		for _, want := range append(wants, "waits for approval: the workload rule careful") {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestClusterTextStaysText(t *testing.T) {
	const mark = "<script>\x1b[2J\u202e\r\nforged"
	past := samplePast(mark)
	past.Warnings = []string{mark}
	h := OfPast(past, 12*time.Hour, HistoryFilter{Node: "host-1" + mark})
	h.Cluster = mark
	var controller strings.Builder
	if err := (ControllerView{History: h}).webPage().write(&controller); err != nil {
		t.Fatal(err)
	}
	pages := []string{written(t, HTML, h), written(t, HTML, ticketed(mark)), controller.String()}
	texts := []string{h.Text(false), ticketed(mark).Text(false)}
	for _, result := range operatorResults(mark) {
		texts = append(texts, result.Text(false))
	}
	for _, text := range append(texts, pages...) {
		if strings.ContainsAny(text, "\x1b\u202e\r") || strings.Contains(text, "\nforged") || !strings.Contains(text, "forged") {
			t.Errorf("text is not spelled out in %q", text)
		}
	}
	for _, page := range pages {
		if strings.Contains(page, "<script") {
			t.Errorf("text became markup in %s", page)
		}
	}
}
