package telemetry

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func get(t *Telemetry, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	wedged, ready := func() error { return errors.New("wedged") }, func() error { return nil }
	t.Handler(wedged, ready).ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestMetricsShowTheLastPlanAndTheMoves(t *testing.T) {
	telemetry := New("v1")
	telemetry.SetState(Acting)
	telemetry.Planned(&plan.Plan{Nodes: []plan.Node{{Name: "gone", Class: threshold.Unknown}}})
	telemetry.Planned(&plan.Plan{
		Moves:   []move.Move{{Goal: move.Load}},
		Blocked: []move.Blocked{{Goal: move.Spread, Reason: move.Held}, {Goal: move.Spread, Reason: move.Held}},
		Nodes:   []plan.Node{{Name: "a", Group: "g", Class: threshold.Hot, LoadBefore: 0.8, Thresholds: &threshold.Band{High: 0.5}}},
		Vitals:  plan.Vitals{Violations: map[move.Goal]int{move.Spread: 3}, Paused: move.HostsFailing, LoadSampled: time.Now(), VMDemand: &plan.CPUDemand{Served: 30, Unserved: 2}},
	})
	telemetry.Moved(move.Record{Action: move.Migrate, Goal: move.Load})
	telemetry.Moved(move.Record{Action: move.Migrate, Goal: move.Load, Result: move.Failed})
	telemetry.Cycled(time.Second, errors.New("down"))

	body := get(telemetry, "/metrics").Body.String()
	for _, line := range []string{
		`state{state="Acting"} 1`, `state{state="Standby"} 0`, `planned_moves{goal="Load"} 1`, `blocked{goal="Spread",reason="Held"} 2`,
		`node_load{group="g",node="a"} 0.8`, `node_threshold{bound="high",group="g"} 0.5`, `node_class{class="Hot",group="g",node="a"} 1`,
		`spread_violations{goal="Spread"} 3`, `paused{reason="HostsFailing"} 1`, `load_age_seconds `,
		`vm_cpu_wanted_cores 32`, `vm_cpu_unserved_cores 2`, `cycles_total{result="error"} 1`,
		`moves_total{action="Migrate",goal="Load",result="Failed"} 1`, `moves_total{action="Migrate",goal="Load",result="Succeeded"} 0`,
	} {
		if !strings.Contains(body, "\n"+prefix+line) {
			t.Errorf("no line begins %s", prefix+line)
		}
	}
	if strings.Contains(body, `"gone"`) {
		t.Error("a node that has gone still has a series")
	}
	telemetry.SetState(Standby)
	if strings.Contains(get(telemetry, "/metrics").Body.String(), "node_load") {
		t.Error("a standby still shows the load that it saw as leader")
	}
}

func TestProbes(t *testing.T) {
	if r := get(New(""), "/healthz"); r.Code != http.StatusServiceUnavailable || !strings.Contains(r.Body.String(), "wedged") {
		t.Errorf("/healthz gave %d %q, want 503 with the cause", r.Code, r.Body)
	}
	if r := get(New(""), "/readyz"); r.Code != http.StatusOK {
		t.Errorf("/readyz gave %d, want 200", r.Code)
	}
}
