package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

func TestApproval(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.PiledPools(), sandbox.Options{})
	planning := r.start("plan")
	planned := planning.wait(0).Moves
	var saved map[string]json.RawMessage
	var entries []json.RawMessage
	must(t, json.Unmarshal(planning.stdout.Bytes(), &saved))
	must(t, json.Unmarshal(saved["moves"], &entries))

	// One more move off a host than a wave can hold is left in the file.
	var kept []json.RawMessage
	want := maps.Clone(r.startHosts)
	for i, m := range planned {
		if m.From == planned[0].From && len(kept) <= sourceLimit {
			kept, want[m.key()] = append(kept, entries[i]), m.To
		}
	}
	var err error
	saved["moves"], err = json.Marshal(kept)
	must(t, err)
	data, err := json.Marshal(saved)
	must(t, err)
	file := filepath.Join(t.TempDir(), "plan.json")
	must(t, os.WriteFile(file, data, 0o600))

	made := r.start("rebalance", "--plan", file).finish(0).Moves
	if len(made) != sourceLimit+1 || made[sourceLimit].Wave != 2 {
		t.Fatalf("want %d moves in two waves, got %+v", sourceLimit+1, made)
	}
	sandbox.Await(t, "only the approved moves to show", func() bool { return cmp.Equal(want, r.Placement()) })

	// The same file is stale now.
	stale := r.start("rebalance", "--plan", file)
	if moves := stale.finish(0).Moves; len(moves) > 0 || strings.Count(stale.stdout.String(), "it is no longer on") != len(kept) {
		t.Errorf("want every move skipped with its reason, got %+v", moves)
	}
	for i := range r.reported {
		r.reported[i].Reason = "it is in a plan that was approved" // a file's own words could name another tenant
	}
	r.checkPromises()
}
