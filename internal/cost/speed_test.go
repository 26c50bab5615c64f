package cost

import (
	"math"
	"slices"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func migrated(n int, gib int64, seconds float64) []move.Record {
	return slices.Repeat([]move.Record{{
		Action: move.Migrate, Result: move.Succeeded,
		Prediction: move.Prediction{UsedBytes: gib * gibibyte}, Receipt: &move.Receipt{Seconds: &seconds},
	}}, n)
}

func TestMeasuredSpeedPricesMigrations(t *testing.T) {
	throttled := migrated(3, 8, 133)
	for i := range throttled {
		throttled[i].Prediction.Throttled = true
	}
	// No copies means too dirty.
	for name, tc := range map[string]struct {
		past             []move.Record
		dirtyMiB, copies float64
	}{
		"nothing measured":               {nil, 512, 2},
		"too few to tell":                {migrated(2, 8, 133), 512, 2},
		"small VMs are all set-up":       {migrated(9, 1, 12), 512, 2},
		"throttled by KubeVirt":          {throttled, 512, 2},
		"set-up is taken off":            {migrated(3, 8, 13), 512, 2},
		"a slow network":                 {migrated(3, 8, 37), 128, 2},
		"too slow for this VM":           {migrated(3, 8, 37), 512, 0},
		"one outlier":                    {slices.Concat(migrated(2, 8, 37), migrated(1, 8, 900)), 128, 2},
		"old ones are forgotten":         {slices.Concat(migrated(30, 8, 900), migrated(8, 8, 37)), 128, 2},
		"a fast network":                 {migrated(3, 40, 25), 512, 4.0 / 3},
		"but no faster than it was told": {migrated(3, 40, 25), 1500, 0},
	} {
		t.Run(name, func(t *testing.T) {
			in := fixture.Input(fixture.Nodes("a"), fixture.VM("db").On("a"), fixture.Readings().Node("a", 0.5, 0.5).VM("db", "a", 1, 2).Dirtying(tc.dirtyMiB*mebibyte))
			in.History = tc.past
			snapshot := usage.Build(in)
			prices := policy.Default().Cost
			m, w, got := New(snapshot, prices), snapshot.Workloads[0], 0.0
			if !m.TooDirty(w).Refused() {
				got = m.Of(w) / (prices.PerGiB * m.Memory(w) / gibibyte)
			}
			if math.Abs(got-tc.copies) > 1e-9 {
				t.Errorf("priced at %v copies, want %v", got, tc.copies)
			}
		})
	}
}
