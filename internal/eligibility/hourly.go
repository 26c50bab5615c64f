package eligibility

import (
	"math"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// hourly is what counts against the hourly budget of migrations.
type hourly struct {
	// started holds the starts of virt-rebalancer's migrations within the last hour, oldest first.
	started []time.Time
	planned int
}

// spendsBudget holds for a migration that failed too, for it cost as much, but not for one that was never made.
func spendsBudget(r move.Record) bool {
	return r.Action == move.Migrate && r.Goal != move.Drain && r.Migration != "" && r.Result != move.Skipped
}

func lastHour(records []move.Record, now time.Time) (h hourly) {
	for _, r := range records {
		if spendsBudget(r) && now.Sub(r.Started) < time.Hour {
			h.started = append(h.started, r.Started)
		}
	}
	slices.SortFunc(h.started, time.Time.Compare)
	return h
}

// MigrationsInLastHour counts those that virt-rebalancer started, without the plan's own.
func (c *Checker) MigrationsInLastHour() int { return len(c.hourly.started) }

// MigrationsLeft is how many more the plan may hold.
func (c *Checker) MigrationsLeft() int {
	if budget := c.policy.Limits.MigrationsPerHour; budget != nil {
		return max(0, *budget-len(c.hourly.started)-c.hourly.planned)
	}
	return math.MaxInt
}

func overHourlyBudget(c *Checker, w *cluster.Workload, _ *Request) move.Refusal {
	if w.VM == nil || c.MigrationsLeft() > 0 {
		return move.Refusal{}
	}
	budget, started := *c.policy.Limits.MigrationsPerHour, c.hourly.started
	switch {
	case budget == 0:
		return move.Refuse(move.HourlyBudgetSpent, "an hourly budget of 0 allows no migration")
	case len(started) < budget:
		return move.Refuse(move.HourlyBudgetSpent, "this plan takes what is left of the hourly budget of %d", budget)
	}
	return move.Refuse(move.HourlyBudgetSpent, "the hourly budget of %d is spent; the next migration may start in %s",
		budget, between(c.ledger.Now, started[len(started)-budget].Add(time.Hour)))
}
