package cycle

import (
	"context"
	"errors"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

type refill struct{}

func (refill) Plan(c *usage.Cluster, p policy.Policy, _ func() bool) *plan.Plan {
	return plan.Refill(c, p)
}

// Refill evens the nodes out after a rolling maintenance. It changes no taint. The outcome is nil only if no plan was made.
func (c *Cycle) Refill(ctx context.Context) (*Outcome, error) {
	r := newRun(c, balancing{refill{}}, Options{UntilBalanced: true})
	err := r.toEnd(ctx)
	if r.outcome.First == nil {
		return nil, err
	}
	return &r.outcome, errors.Join(err, r.outcome.err())
}
