package sim

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func TestAReusedLayoutGivesTheSamePlan(t *testing.T) {
	onSeeds(t, 40, map[string]int{"reused with moves": 10, "rebuilt": 10}, func(t *testing.T, d *dice) map[string]bool {
		p, seen := newPlay(t, d.ailingCluster(), d.broadPolicy()), map[string]bool{}
		var last *cycle.State
		for round := range 12 {
			run := p.cycle.Preview
			if round%3 == 2 {
				run = p.cycle.Once
			}
			pass, err := run(t.Context(), cycle.Balance{})
			p.must(err)
			state := pass.State
			fresh := plan.Make(usage.Build(usage.Input{Input: state.Input, Readings: state.Readings}), p.cycle.Policy)
			want, err := json.MarshalIndent(fresh, "", " ")
			p.must(err)
			got, err := json.MarshalIndent(pass.Plan, "", " ")
			p.must(err)
			if diff := cmp.Diff(string(want), string(got)); diff != "" {
				t.Fatalf("round %d (-built afresh +got):\n%s", round, diff)
			}
			if reused := last != nil && last.Hosts == state.Hosts; reused && len(fresh.Moves) > 0 {
				seen["reused with moves"] = true
			} else if !reused && last != nil {
				seen["rebuilt"] = true
			}
			last = state
			p.sleep(pick(d, time.Second, time.Minute, 20*time.Minute))
		}
		return seen
	})
}
