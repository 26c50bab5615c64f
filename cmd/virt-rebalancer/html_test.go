package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

func TestWhichCommandsHaveAPage(t *testing.T) {
	api := serve(t, apiServer(nil))
	trace := file(t, "vm,vcpus,memory_gib,t0,t5\na,4,8,50,60\nb,4,8,20,30\n")
	for _, args := range [][]string{{"plan", api.kubeconfigFlag(t)}, {"capacity", api.kubeconfigFlag(t)}, {"simulate", "--nodes=2", "--trace", trace}} {
		run(t.Context(), "", append(args, "-o", "html")...).want(t, exitDone, "<!DOCTYPE html>", "</html>")
	}
	for _, command := range []string{"rebalance", "drain", "cleanup"} {
		run(t.Context(), "", command, api.kubeconfigFlag(t), "-o", "html").want(t, exitUsage, "only plan, maintain, history, simulate and capacity")
	}
}

func TestOnlyTheDefaultReportAddressMayBeTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = taken.Close() })
	var logs strings.Builder
	log := report.NewLogger(&logs, false, zap.WarnLevel)
	e := endpoint{flag: "report-bind-address", address: taken.Addr().String(), optional: true}
	if _, err := e.serve(http.NotFoundHandler(), log); err != nil || !strings.Contains(logs.String(), "--report-bind-address") {
		t.Errorf("by default: got %v, and the log %q", err, logs.String())
	}
	api := serve(t, apiServer(nil))
	run(t.Context(), "", "run", api.kubeconfigFlag(t), "--metrics-bind-address=0", "--report-bind-address", e.address).
		want(t, exitUsage, "--report-bind-address", "give another")
}

func TestThePageFollowsTheController(t *testing.T) {
	monitor := telemetry.New("test")
	monitor.Planned(&plan.Plan{Warnings: []string{"from the last cycle"}})
	page := &controllerPage{Observer: cycle.NopObserver{}, monitor: monitor, journal: history.Journal{Keep: time.Hour}, now: time.Now}
	record := move.Record{Action: move.Migrate, Namespace: "blue", Name: "db", Migration: "m", Started: time.Now()}
	page.Moved(record)
	page.journal.Refresh(history.Past{Now: time.Now()})
	record.Result, record.Ended = move.Succeeded, time.Now()
	page.Moved(record)
	page.journal.Refresh(history.Past{Now: time.Now(), Records: []move.Record{{Action: move.Evict, Namespace: "red", Name: "web", Started: time.Now()}}})
	for _, state := range []telemetry.State{telemetry.Predictive, telemetry.Paused, telemetry.Idle, telemetry.Standby} {
		monitor.SetState(state)
		got := httptest.NewRecorder()
		report.Handler(page.view).ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/", nil))
		body := got.Body.String()
		if !strings.Contains(body, "1 migration and 1 eviction in the last 1h: 1 succeeded, 1 under way.") {
			t.Errorf("%s: no history in %s", state, body)
		}
		if !strings.Contains(body, stateNotes[state]) || strings.Contains(body, "from the last cycle") != (state == telemetry.Predictive) {
			t.Errorf("%s: got %s", state, body)
		}
	}
}
