package report

import (
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

var morning = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

// samplePast has a move of each outcome. Every text from the cluster ends in mark.
func samplePast(mark string) history.Past {
	moved := func(name string, hoursAgo time.Duration, result move.Result) move.Record {
		started := morning.Add(-hoursAgo * time.Hour)
		return move.Record{
			Action: move.Migrate, Namespace: "blue", Name: name + mark, From: "host-1" + mark, To: "host-2", Goal: move.Load,
			Reason: "host-1 is hot" + mark, Started: started, Ended: started.Add(50 * time.Second), Result: result,
		}
	}
	loads := func(from, to float64) move.Loads {
		return move.Loads{From: move.HostLoad{CPU: from, Memory: from / 2}, To: move.HostLoad{CPU: to, Memory: to / 2}}
	}
	prediction := move.Prediction{Made: morning, Known: true, Before: loads(0.8, 0.2), After: loads(0.56, 0.44), CPUDelay: 0.12}
	measured, failed, older, fresh := moved("db", 8, move.Succeeded), moved("cache", 7, move.Failed), moved("web", 6, move.Succeeded), moved("queue", 1, move.Succeeded)
	measured.Prediction, measured.Receipt = prediction, &move.Receipt{Loads: new(loads(0.58, 0.42)), CPUDelay: new(0.01), Seconds: new(42.0), LaterMoves: 1}
	failed.Detail = "the target pod did not start" + mark
	older.Action, older.Namespace, older.Reason, older.To, older.Ended = move.Evict, "red", "", "host-3", time.Time{}
	fresh.Prediction, fresh.Reason, fresh.OwnReason = prediction, "it makes room for red/big", "it makes room for another VM"
	going := moved("app", 0, "")
	going.Ended = time.Time{}
	return history.PastOf([]move.Record{moved("old", 20, move.Succeeded), measured, failed, older, fresh, going}, morning)
}

func TestHistoryGolden(t *testing.T) {
	h := OfPast(samplePast(""), 12*time.Hour, HistoryFilter{})
	golden(t, "history.txt", written(t, Table, h))
	golden(t, "history.json", written(t, JSON, h))
}

func TestAHistoryIsNarrowed(t *testing.T) {
	for filter, want := range map[HistoryFilter]int{
		{Namespace: "blue"}: 4, {VM: "db"}: 1, {VM: "blue/db"}: 1, {VM: "red/db"}: 0, {VM: "web"}: 0, {Node: "host-3"}: 1, {Node: "host-1"}: 5,
	} {
		if got := len(OfPast(samplePast(""), 12*time.Hour, filter).Moves); got != want {
			t.Errorf("%+v: got %d moves, want %d", filter, got, want)
		}
	}
	for _, format := range []Format{Table, JSON, YAML, HTML} {
		if text := written(t, format, OfPast(samplePast(""), 12*time.Hour, HistoryFilter{Namespace: "blue"})); strings.Contains(text, "red/") {
			t.Errorf("%s names another tenant's workload:\n%s", format, text)
		}
	}
}

func TestAHistorySaysWhenItReachesPastWhatIsKept(t *testing.T) {
	long := samplePast("")
	long.Oldest = morning.Add(-72 * time.Hour)
	for name, c := range map[string]struct {
		past     history.Past
		hours    time.Duration
		warnings int
	}{"a day": {samplePast(""), 24, 0}, "two days": {samplePast(""), 48, 1}, "a long cooldown window": {long, 48, 0}} {
		if got := OfPast(c.past, c.hours*time.Hour, HistoryFilter{}).Warnings; len(got) != c.warnings {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
