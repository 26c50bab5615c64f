package report

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func samplePlan() *plan.Plan {
	band := &threshold.Band{Low: 0.5, High: 0.6}
	moved := func(action move.Action, name string, goal move.Goal, wave int, reason string) move.Move {
		return move.Move{Action: action, Namespace: "blue", Name: name, From: "host-1", To: "host-2", Goal: goal, Wave: wave, Reason: reason}
	}
	return &plan.Plan{
		Created: time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC),
		Moves: []move.Move{
			moved(move.Migrate, "workers-1", move.Spread, 1, "4 of the pool's 4 VMs are on host-1"),
			moved(move.Migrate, "workers-2", move.Spread, 1, "3 of the pool's 4 VMs are on host-1"),
			moved(move.Evict, "web-1", move.Load, 2, "host-1 is hot"),
			moved(move.Migrate, "db", move.Load, 2, "host-1 is hot"),
			moved(move.Migrate, "cache", move.Load, 3, "host-1 is hot"),
		},
		Blocked: []move.Blocked{{
			Namespace: "lab", Name: "gpu", Node: "host-1", Goal: move.Load,
			Problem: "host-1 is hot", Reason: move.NotMigratable, Detail: "it has a host device",
		}},
		Nodes: []plan.Node{
			{Name: "host-1", Class: threshold.Hot, ClassAfter: threshold.Middle, LoadBefore: 0.81, LoadAfter: 0.58, Thresholds: band},
			{Name: "host-2", Class: threshold.Cool, ClassAfter: threshold.Cool, LoadBefore: 0.19, LoadAfter: 0.42, Thresholds: band},
			{Name: "host-3", Class: threshold.Unknown, ClassAfter: threshold.Unknown, LoadBefore: 0.3, LoadAfter: 0.3},
		},
		Taints: []plan.TaintChange{{Node: "host-1", Add: []string{"nodeutilization.descheduler.openshift.io/overutilized"}, Remove: []string{}}},
		Pools: []plan.Pool{{
			Namespace: "blue", Name: "workers", Before: map[string]int{"host-1": 4}, After: map[string]int{"host-1": 2, "host-2": 2},
		}},
		Warnings: []string{"the load of host-3 is unknown"},
	}
}

func sampleOutcome() *cycle.Outcome {
	first, last := samplePlan(), samplePlan()
	for i, n := range last.Nodes {
		last.Nodes[i].Class, last.Nodes[i].LoadBefore = n.ClassAfter, n.LoadAfter+0.01
	}
	last.Pools[0].Before = map[string]int{"host-1": 3, "host-2": 1}
	attempt := func(i int, result move.Result, landed, detail string) cycle.Attempt {
		r := first.Moves[i].Record(first.Created)
		r.Result, r.Landed, r.Detail = result, landed, detail
		return cycle.Attempt{Move: first.Moves[i], Record: r, Began: result != move.Skipped}
	}
	return &cycle.Outcome{
		First: first, Last: last, Repeated: true, Taints: first.Taints, TaintsCleared: true, Warnings: first.Warnings,
		Attempts: []cycle.Attempt{
			attempt(0, move.Skipped, "", "it was busy at first"),
			attempt(0, move.Succeeded, "host-2", ""),
			attempt(1, move.Unschedulable, "", "the target pod did not start"),
			attempt(2, move.Skipped, "", "a budget forbids it"),
			attempt(3, "", "", ""),
		},
		Remaining: first.Moves[4:],
		Adopted:   []move.Record{{Action: move.Migrate, Namespace: "red", Name: "old", From: "host-3", To: "host-2", Started: first.Created}},
	}
}

func written(t *testing.T, format Format, d Printable) string {
	t.Helper()
	var out strings.Builder
	if err := format.Write(&out, d, false); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	for name, d := range map[string]*Document{
		"plan": OfPlan(samplePlan(), Preview), "run": OfOutcome(sampleOutcome()), "empty": OfPlan(&plan.Plan{}, Predictive),
	} {
		golden(t, name+".txt", written(t, Table, d))
		golden(t, name+".json", written(t, JSON, d))
	}
	golden(t, "plan.yaml", written(t, YAML, OfPlan(samplePlan(), DryRun)))
}

// The stored sample is never rewritten: every field in it must keep its name and meaning.
func TestAStoredPlanStillDecodes(t *testing.T) {
	stored, err := os.ReadFile("testdata/stored/v1alpha1.json")
	if err != nil {
		t.Fatal(err)
	}
	var got Document
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(OfOutcome(sampleOutcome()), &got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestColourChangesOnlyTheColour(t *testing.T) {
	d := OfOutcome(sampleOutcome())
	coloured := d.Text(true)
	if stripped := regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(coloured, ""); stripped == coloured || stripped != d.Text(false) {
		t.Errorf("got\n%s\nwant the plain table with colour codes", coloured)
	}
}

func TestALargeClusterShowsItsHotNodesAndEveryMove(t *testing.T) {
	p := &plan.Plan{}
	for i := range 500 {
		p.Nodes = append(p.Nodes, plan.Node{Name: fmt.Sprintf("host-%03d", i)})
		p.Blocked = append(p.Blocked, move.Blocked{Node: "host-000", Reason: move.Held})
	}
	for i := range 100 {
		p.Moves = append(p.Moves, move.Move{Action: move.Migrate, Name: fmt.Sprint("vm-", i), Wave: 1})
	}
	p.Nodes[499].ClassAfter = threshold.Hot
	text := OfPlan(p, Preview).Text(false)
	if lines := strings.Count(text, "\n"); lines > 150 || !strings.Contains(text, "host-499") || strings.Count(text, "/vm-") != 100 {
		t.Errorf("got %d lines, want at most 150, with host-499 and 100 moves:\n%s", lines, text)
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const hostile, escaped = "\x1b[2J\u009b\u202e", `\x1b[2J\u009b\u202e`
	p := samplePlan()
	p.Warnings[0], p.Moves[0].Name, p.Blocked[0].Detail, p.Nodes[0].Name = hostile, hostile, hostile, hostile
	var live, log strings.Builder
	NewLive(&live, false).Waiting(hostile)
	NewLogger(&log, false, zap.InfoLevel).Info(hostile)
	for name, text := range map[string]string{
		"table": OfPlan(p, Preview).Text(false), "progress": strings.TrimPrefix(live.String(), eraseLine), "log": log.String(),
	} {
		if strings.ContainsAny(text, "\x1b\u009b\u202e") || !strings.Contains(text, escaped) {
			t.Errorf("the %s is %q, want %s spelt out", name, text, escaped)
		}
	}
}

func TestProgress(t *testing.T) {
	play := func(o cycle.Observer) {
		p := samplePlan()
		o.Planned(p)
		o.Tainted(p.Taints[0])
		for _, a := range sampleOutcome().Attempts[1:3] {
			going := a.Move.Record(p.Created)
			o.Moved(going)
			o.Moved(going)
			o.Moved(a.Record)
		}
		o.Waiting("host-1 is settling")
		o.Waiting("host-1 is settling")
	}
	var terminal, pipe strings.Builder
	live := NewLive(&terminal, false)
	play(live)
	live.Close()
	golden(t, "progress-terminal.txt", strings.ReplaceAll(terminal.String(), eraseLine, "<erased>\n"))
	play(NewLog(NewLogger(&pipe, false, zap.InfoLevel)))
	golden(t, "progress-pipe.txt", regexp.MustCompile(`(?m)^\S+ `).ReplaceAllString(pipe.String(), ""))
}
