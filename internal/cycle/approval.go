package cycle

import (
	"context"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Approval is a person's order to make some moves, and no others. Make it with NewApproval.
type Approval struct {
	cycle *Cycle
	moves []move.Move
	// outcome holds the moves that have had their one try.
	outcome *Outcome
	// seen is the cluster as the latest plan found it.
	seen *usage.Cluster
}

// NewApproval takes the cycle over: from now on, it plans only those of the moves that still hold.
func NewApproval(c *Cycle, moves []move.Move) *Approval {
	a := &Approval{cycle: c, moves: moves, outcome: &Outcome{}}
	c.Planner = a.plan
	return a
}

func (a *Approval) plan(in usage.Input, p policy.Policy) *plan.Plan {
	var tried []move.Move
	for _, attempt := range a.outcome.Attempts {
		tried = append(tried, attempt.Move)
	}
	a.seen = usage.Build(in)
	return plan.Approved(a.seen, p, a.moves, tried)
}

// Check writes nothing. It returns plan.ErrEvictsVM if the cluster shows that one of the evictions is of a VM.
func (a *Approval) Check(ctx context.Context) error {
	if _, err := a.cycle.Preview(ctx); err != nil {
		return err
	}
	return plan.CheckEvictions(a.seen, a.moves)
}

// Run is Cycle.Run, until each move has been tried or no longer holds. A timeout of zero is no limit.
func (a *Approval) Run(ctx context.Context, timeout time.Duration) (*Outcome, error) {
	r := a.cycle.newRun(Options{UntilBalanced: true, Timeout: timeout})
	a.outcome, r.aim = &r.outcome, "the approved moves were made"
	return r.toEnd(ctx)
}
