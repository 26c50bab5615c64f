package cycle

import (
	"context"
	"errors"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Cycle applies one policy to one cluster. Make it with New, and set the
// other fields before the first use. It is not safe for concurrent use.
type Cycle struct {
	World
	Policy policy.Policy
	// Planner decides what moves. New sets the one that serves every command.
	Planner  func(usage.Input, policy.Policy) *plan.Plan
	History  History
	Observer Observer
	// Namespace is the one that we run in.
	Namespace string
	// TaintsTaken says who else manages the load taints. If it is set, they are left alone.
	TaintsTaken string
	// KeepTaints is set where taints outlive the moves, and so are worth writing when nothing moves.
	KeepTaints bool
	// LoadRequired makes a failure of the load source a fault, and not only a warning.
	LoadRequired bool
	// Warnings, if set, is asked after each reading of the cluster for what to pass on to the plan.
	Warnings func() []string

	// marked holds the nodes that may carry compaction's taint.
	marked map[string]bool
	// taintsPassing is set while a one-shot run has taints on that it will take off.
	taintsPassing bool
	// saved is the history as it was last saved.
	saved records
	// idle is set while no move is known to be under way.
	idle bool
}

// New returns a cycle that keeps its history in memory and reports no progress.
func New(world World, p policy.Policy) *Cycle {
	return &Cycle{World: world, Policy: p, Planner: timedPlanner(world.Clock), History: &memory{}, Observer: silence{}, marked: map[string]bool{}}
}

func timedPlanner(clock Clock) func(usage.Input, policy.Policy) *plan.Plan {
	return func(in usage.Input, p policy.Policy) *plan.Plan {
		snapshot := usage.Build(in)
		deadline := clock.Now().Add(p.Limits.PlanningTime)
		return plan.MakeUntil(snapshot, p, func() bool { return p.Limits.PlanningTime > 0 && clock.Now().After(deadline) })
	}
}

// Pass is what one cycle planned and did.
type Pass struct {
	Plan *plan.Plan
	// Followed holds the moves that were under way before this cycle, as they now stand.
	Followed []move.Record
	// Settled holds the moves that got their receipt. A preview keeps and shows none.
	Settled []move.Record
	// Taints are the changes that were made.
	Taints []plan.TaintChange
	// Attempts are the moves of the first wave whose turn came.
	Attempts []Attempt
	// Faults went wrong without stopping the cycle. Each is among the plan's warnings too.
	Faults []error

	input      usage.Input
	loadFailed bool
}

// Attempt is a move and what became of it.
type Attempt struct {
	Move   move.Move
	Record move.Record
	// Began is false for a move that was skipped, or whose request was rejected.
	Began bool
}

func (p *Pass) fault(err error) {
	p.Faults = append(p.Faults, err)
	p.Plan.Warnings = append(p.Plan.Warnings, err.Error())
}

// Preview reads and plans. It writes nothing, not even history.
func (c *Cycle) Preview(ctx context.Context) (*Pass, error) {
	past, err := c.loadPast(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := c.Cluster.Objects(ctx)
	if err != nil {
		return nil, err
	}
	return c.plan(ctx, objects, past.asSeen(ownMigrations(objects), c.Clock.Now()))
}

// Once follows the moves under way, plans, makes the taints true and starts
// the first wave. It then prunes our old migrations. It waits for nothing, and acts whatever the policy's mode.
// The pass is nil only if no plan was made.
func (c *Cycle) Once(ctx context.Context) (pass *Pass, err error) {
	past, err := c.loadPast(ctx)
	if err != nil {
		return nil, err
	}
	var objects object.Lists
	var followed []move.Record
	blank := len(past) == 0
	defer func() {
		// A cycle with nothing to do writes nothing: it begins no history with what our migrations tell anyway.
		if blank && len(followed) == 0 && (pass == nil || len(pass.Attempts) == 0) {
			past = nil
		}
		if err = errors.Join(err, c.savePast(ctx, past)); err == nil {
			c.warnOfHistory(pass)
			c.prune(ctx, pass, objects, len(past) > 0)
		}
	}()

	if objects, err = c.Cluster.Objects(ctx); err != nil {
		return nil, err
	}
	past = past.with(ownMigrations(objects))
	followed, followErr := c.follow(ctx, past)
	if slices.ContainsFunc(followed, ended) {
		// The objects may still show a workload where it no longer is.
		if objects, err = c.Cluster.Objects(ctx); err != nil {
			return nil, err
		}
	}
	if pass, err = c.plan(ctx, objects, past); err != nil {
		return nil, err
	}
	pass.Followed = followed
	if followErr != nil {
		pass.Plan.Warnings = append(pass.Plan.Warnings, followErr.Error())
	}

	c.act(ctx, pass)
	c.announce(ctx, pass)
	for _, attempt := range pass.Attempts {
		past = append(past, attempt.Record)
	}
	return pass, ctx.Err()
}

// plan also adds the receipts that are due to past, in place, since they bear on the cost of moves.
func (c *Cycle) plan(ctx context.Context, objects object.Lists, past records) (*Pass, error) {
	in := usage.Input{Input: cluster.Input{
		Objects:     objects,
		Schedulers:  c.Policy.Schedulers,
		Namespace:   c.Namespace,
		TaintsTaken: c.TaintsTaken,
		Run:         cluster.Run{TaintsTemporary: c.taintsPassing},
	}}
	if c.Warnings != nil {
		in.Warnings = slices.Clone(c.Warnings())
	}
	pass := &Pass{}
	if c.Load != nil {
		readings, err := c.Load.Readings(ctx, objects.Nodes, c.Policy)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			in.Readings.Fault = err.Error()
			pass.loadFailed = true
			if c.LoadRequired {
				pass.Faults = append(pass.Faults, err)
			}
		} else {
			in.Readings = readings
		}
	}
	in.Now = c.Clock.Now()
	in.History = slices.Clone(past)
	draft, err := c.readWorkloads(ctx, &in)
	if err != nil {
		return nil, err
	}
	pass.Settled = past.settle(in, c.Policy.Windows.Short)
	in.History = slices.Clone(past)
	pass.input, pass.Plan = in, draft
	if draft == nil || len(pass.Settled) > 0 {
		pass.Plan = c.Planner(in, c.Policy)
	}
	warnOfUnread(pass.Plan, in.Readings)
	c.noteMarks(objects.Nodes)
	if pass.loadFailed || c.TaintsTaken != "" {
		// Load that cannot be read is no ground for taking a taint off a hot node.
		pass.Plan.Taints = onlyMarks(pass.Plan.Taints)
	}
	c.warnOfHistory(pass)
	c.Observer.Planned(pass.Plan)
	return pass, nil
}
