package cycle

import (
	"context"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Approval is a person's order to make some moves, and no others.
type Approval struct {
	Moves []move.Move
	// tried holds the moves that have had their one try.
	tried []move.Move
}

// Plan implements Task: it plans those of the moves that still hold.
func (a *Approval) Plan(c *usage.Cluster, p policy.Policy, _ func() bool) *plan.Plan {
	return plan.Approved(c, p, a.Moves, a.tried)
}

// Run is Cycle.Run, until each move has been tried or no longer holds. A timeout of zero is no limit.
func (a *Approval) Run(ctx context.Context, c *Cycle, timeout time.Duration) (*Outcome, error) {
	return newRun(c, a, Options{UntilBalanced: true, Timeout: timeout}).withTaints(ctx)
}

func (*Approval) aim() string { return "the approved moves were made" }

func (a *Approval) passed(_ *run, pass *Pass) {
	for _, attempt := range pass.Attempts {
		if attempt.unavailable == nil {
			a.tried = append(a.tried, attempt.Move)
		}
	}
}

func (*Approval) unfinished(r *run, pass *Pass) (string, error) {
	return balancing{}.unfinished(r, pass)
}
