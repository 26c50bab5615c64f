package cycle

import (
	"context"
	"errors"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Cycle applies one policy to one cluster. Make it with New, and set the
// other fields before the first use. It is not safe for concurrent use.
type Cycle struct {
	World
	Policy    policy.Policy
	History   History
	Observers Observers
	// Namespace is the one that virt-rebalancer runs in.
	Namespace string
	// TaintsTaken says who else manages the load taints. If it is set, they are left alone.
	TaintsTaken string
	// KeepTaints is set where taints outlive the moves, and so are worth writing when nothing moves.
	KeepTaints bool
	// LoadRequired makes a failure of the load source a fault, and not only a warning.
	LoadRequired bool
	// Warnings, if set, is asked after each reading of the cluster for what to pass on to the plan.
	Warnings func() []string

	layouts cluster.Layouts
	// confirm is a field for the tests, whose plans have no cluster behind them.
	confirm func(p *plan.Plan, planned, now *usage.Cluster) ([]move.Step, []plan.Skip)
	// marked holds the nodes that may carry compaction's taint.
	marked map[string]bool
	// saved is the history as it was last saved.
	saved records
	// idle is set while no move is known to be under way.
	idle bool
	// answered is set once the cluster has been read.
	answered bool
}

// New returns a cycle that keeps its history in memory and reports no progress.
func New(world World, p policy.Policy) *Cycle {
	return &Cycle{World: world, Policy: p, History: &memory{}, confirm: (*plan.Plan).Confirm, marked: map[string]bool{}}
}

// Task is what a plan is made for.
type Task interface {
	Plan(c *usage.Cluster, p policy.Policy, timeIsUp func() bool) *plan.Plan
}

// Balance is the task of reaching the policy's goals.
type Balance struct{ Pending plan.Pending }

// Plan implements Task.
func (b Balance) Plan(c *usage.Cluster, p policy.Policy, timeIsUp func() bool) *plan.Plan {
	return plan.MakeUntil(c, p, b.Pending, timeIsUp)
}

// Plan plans a task from a state, within the policy's time budget. It does no I/O.
func (c *Cycle) Plan(state *State, task Task) *plan.Plan {
	budget := c.Policy.Limits.PlanningTime
	deadline := c.Clock.Now().Add(budget)
	return task.Plan(state.Cluster, c.Policy, func() bool { return budget > 0 && c.Clock.Now().After(deadline) })
}

// Pass is what one cycle read, planned and did.
type Pass struct {
	State *State
	Plan  *plan.Plan
	// Applied is empty after a preview.
	Applied
}

// Err joins what went wrong without stopping the cycle.
func (p *Pass) Err() error { return errors.Join(p.State.Fault, errors.Join(p.Faults...)) }

// Records returns the history as the cycle has left it.
func (p *Pass) Records() []move.Record {
	known := slices.Clone(p.Followed)
	for _, attempt := range p.Attempts {
		known = append(known, attempt.Record)
	}
	return records(known).with(p.State.History)
}

// Preview reads and plans. It writes nothing, not even history.
func (c *Cycle) Preview(ctx context.Context, task Task) (*Pass, error) {
	return c.preview(ctx, task, cluster.Run{})
}

func (c *Cycle) preview(ctx context.Context, task Task, run cluster.Run) (*Pass, error) {
	state, err := c.read(ctx, run)
	if err != nil {
		return nil, err
	}
	made := c.Plan(state, task)
	c.Observers.tell(func(o Observer) { o.Planned(made) })
	return &Pass{State: state, Plan: made}, nil
}

// Once reads, plans and applies. It waits for no move, and acts whatever the policy's mode.
// The pass is nil only if no plan was made.
func (c *Cycle) Once(ctx context.Context, task Task) (*Pass, error) {
	return c.once(ctx, task, cluster.Run{})
}

func (c *Cycle) once(ctx context.Context, task Task, run cluster.Run) (*Pass, error) {
	pass, err := c.preview(ctx, task, run)
	if err != nil {
		return nil, err
	}
	pass.Applied, err = c.Apply(ctx, pass.State, pass.Plan)
	return pass, err
}
