package cycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Applied is what a cycle did.
type Applied struct {
	// Followed holds the moves that were under way before, as they now stand.
	Followed []move.Record
	// Taints are the changes that were made.
	Taints []plan.TaintChange
	// Attempts are the moves of the first wave whose turn came.
	Attempts []Attempt
	// Postponed are those that the cluster, as it was just before the wave, left for a new plan.
	Postponed []plan.Skip
	// Faults went wrong without stopping the cycle. Each is among the Warnings too.
	Faults   []error
	Warnings []string
}

// Attempt is a move and what became of it.
type Attempt struct {
	Move   move.Move
	Record move.Record
	// Began is false for a move that was skipped, or whose request was rejected.
	Began bool

	// unavailable is the error of an API server that could not take the request for now.
	unavailable error
}

// applier is one call of Apply.
type applier struct {
	cycle   *Cycle
	state   *State
	plan    *plan.Plan
	history records
	done    Applied
	// untainted is set if a taint could not be changed.
	untainted bool
}

// Apply sets a plan's taints and starts its first wave. It also follows the moves
// that were under way, stores the history, and prunes old migrations. It waits for no move.
func (c *Cycle) Apply(ctx context.Context, state *State, made *plan.Plan) (Applied, error) {
	a := &applier{cycle: c, state: state, plan: made, history: slices.Clone(state.stored).with(ownMigrations(state.Objects))}
	// Only the mover can be sure of a pod's replacement, and the next eviction must not start without one.
	a.follow(ctx, move.Evict)
	starts := len(made.FirstWave()) > 0
	var err error
	if starts || c.KeepTaints {
		err = a.taint(ctx)
	}
	if starts && err == nil && ctx.Err() == nil {
		err = a.startWave(ctx)
	}
	// Following may cancel a migration. That comes after the wave, which is then the one that a preview shows.
	a.follow(ctx, move.Migrate)
	a.announce(ctx)
	// A cycle with nothing to do writes nothing: it begins no history with what the migrations tell anyway.
	if len(state.stored)+len(a.done.Followed)+len(a.done.Attempts) == 0 {
		a.history = nil
	}
	if err = errors.Join(err, c.saveHistory(ctx, a.history), ctx.Err()); err == nil {
		a.done.Warnings = append(a.done.Warnings, c.historyWarnings()...)
		a.warn(c.prune(ctx, state.Objects, len(a.history) > 0))
	}
	return a.done, err
}

func (a *applier) warn(err error) {
	if err != nil {
		a.done.Warnings = append(a.done.Warnings, err.Error())
	}
}

// follow leaves out the moves that this call has started.
func (a *applier) follow(ctx context.Context, action move.Action) {
	followed, err := a.cycle.follow(ctx, a.history, func(r move.Record) bool {
		return r.Action == action && !slices.ContainsFunc(a.done.Attempts, func(own Attempt) bool { return keyOf(own.Record) == keyOf(r) })
	})
	a.done.Followed = append(a.done.Followed, followed...)
	a.warn(err)
}

// taint returns an error only if the API server is out of reach, which the next cycle may find mended.
func (a *applier) taint(ctx context.Context) error {
	var failures []error
	for _, change := range a.plan.Taints {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the caller sees the context's end for itself
		}
		if err := a.cycle.taint(ctx, change); outOfReach(err) {
			return err
		} else if err != nil {
			failures = append(failures, err)
			continue
		}
		a.cycle.Observers.tell(func(o Observer) { o.Tainted(change) })
		a.done.Taints = append(a.done.Taints, change)
	}
	if a.untainted = len(failures) > 0; a.untainted && ctx.Err() == nil {
		// A missing right fails on every node alike, so one cause speaks for all.
		fault := fmt.Errorf("set soft taints: %d of %d nodes failed, the first with: %w", len(failures), len(a.plan.Taints), failures[0])
		a.done.Faults = append(a.done.Faults, fault)
		a.warn(fault)
	}
	return nil
}

// startWave looks at the cluster again and starts what still holds. It does both in one turn at the
// lock, and stores the moves before the turn ends, so that whoever comes next sees them.
func (a *applier) startWave(ctx context.Context) error {
	turn, err := a.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.End()
	now, err := a.lookAgain(turn.Context)
	if err != nil {
		return err
	}
	steps, postponed := a.cycle.confirm(a.plan, a.state.Cluster, now)
	a.done.Postponed = postponed
	for _, step := range steps {
		if turn.Context.Err() != nil {
			a.warn(context.Cause(turn.Context))
			break
		}
		if why := a.paused(turn.Context, step.Moves[0]); why != "" {
			a.done.Postponed = append(a.done.Postponed, plan.Skip{Move: step.Moves[0], Reason: move.Paused, Detail: why})
			continue
		}
		attempt := a.start(turn.Context, step)
		a.cycle.Observers.tell(func(o Observer) { o.Moved(attempt.Record) })
		a.done.Attempts, a.history = append(a.done.Attempts, attempt), append(a.history, attempt.Record)
	}
	if len(a.done.Attempts) == 0 {
		return nil
	}
	return a.cycle.saveHistory(ctx, a.history)
}

// paused is asked before every move, since a wave may take longer to start than a pause may take to hold. Doubt counts as a pause.
func (a *applier) paused(ctx context.Context, m move.Move) (why string) {
	if a.cycle.Pauses == nil || m.Traits.Ordered {
		return ""
	}
	switch order, err := a.cycle.Pauses.Paused(ctx); {
	case err != nil:
		return err.Error()
	case order != nil:
		return order.String()
	}
	return ""
}

func (a *applier) takeTurn(ctx context.Context) (Turn, error) {
	if a.cycle.Lock == nil {
		return Turn{Context: ctx, End: func() {}}, nil
	}
	turn, err := a.cycle.Lock.Acquire(ctx, func(holder string) {
		a.cycle.Observers.Waiting(holder + " is starting moves")
	})
	a.warn(turn.Unshared)
	return turn, err
}

// lookAgain returns the cluster as it is now, with the load that the plan was made from.
func (a *applier) lookAgain(ctx context.Context) (*usage.Cluster, error) {
	stored, err := a.cycle.loadHistory(ctx)
	if err != nil {
		return nil, err
	}
	in := a.state.Input
	if in.Objects, err = a.cycle.Cluster.Objects(ctx); err != nil {
		return nil, err
	}
	a.history = a.history.merged(stored)
	in.Now, in.History = a.cycle.Clock.Now(), a.history.withMigrationsIn(in.Objects)
	return usage.Measure(a.cycle.layouts.Build(in), a.state.Readings), nil
}

func (a *applier) start(ctx context.Context, step move.Step) Attempt {
	m := step.Moves[0]
	notStarted := func(result move.Result, detail string) Attempt {
		r := m.Record(a.cycle.Clock.Now())
		r.Ended, r.Result, r.Detail = r.Started, result, detail
		return Attempt{Move: m, Record: r}
	}
	// Without its mark, a node would be filled again as fast as it is emptied.
	if pinned := m.Action == move.Migrate && !m.Unpinned; a.untainted && (!pinned || m.Traits.EmptiesNodes) {
		return notStarted(move.Skipped, "the soft taints that steer it could not be set")
	}
	// Were the request cut off, nobody could say whether the move had begun.
	ctx, cancel := detached(ctx, writeTimeout)
	defer cancel()
	r, err := a.cycle.Mover.Start(ctx, m)
	switch {
	case outOfReach(err):
		attempt := notStarted(move.Skipped, err.Error())
		attempt.unavailable = err
		return attempt
	case err != nil:
		return notStarted(move.Failed, err.Error())
	case r.Result == move.Skipped:
		return Attempt{Move: m, Record: r}
	}
	r.Prediction, r.Then = m.Prediction, step.Second()
	return Attempt{Move: m, Record: r, Began: true}
}
