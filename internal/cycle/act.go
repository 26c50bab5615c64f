package cycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

const (
	// writeTimeout bounds a write that has to finish although the caller has given up.
	writeTimeout = 30 * time.Second
	// clearTimeout allows for two requests to each of a few thousand nodes.
	clearTimeout = 2 * time.Minute
)

// detached returns a context that only the limit ends.
func detached(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}

func (c *Cycle) act(ctx context.Context, pass *Pass) {
	wave := pass.Plan.FirstWave()
	if len(wave) == 0 && !c.KeepTaints {
		return
	}
	tainted := c.taint(ctx, pass)
	for _, m := range wave {
		if ctx.Err() != nil {
			return
		}
		var attempt Attempt
		// Without its mark, a node would be filled again as fast as it is emptied.
		if pinned := m.Action == move.Migrate && !m.Unpinned; tainted || (pinned && m.Goal != move.Compact) {
			attempt = c.start(ctx, m)
		} else {
			attempt = c.notStarted(m, move.Skipped, "the soft taints that steer it could not be set")
		}
		c.Observer.Moved(attempt.Record)
		pass.Attempts = append(pass.Attempts, attempt)
	}
}

// taint makes the plan's taint changes, and reports whether all were made.
func (c *Cycle) taint(ctx context.Context, pass *Pass) bool {
	var failures []error
	for _, change := range pass.Plan.Taints {
		if ctx.Err() != nil {
			return false
		}
		if err := c.apply(ctx, change); err != nil {
			failures = append(failures, err)
			continue
		}
		c.Observer.Tainted(change)
		pass.Taints = append(pass.Taints, change)
	}
	if len(failures) > 0 && ctx.Err() == nil {
		// A missing right fails on every node alike, so one cause speaks for all.
		pass.fault(fmt.Errorf("set soft taints: %d of %d nodes failed, the first with: %w",
			len(failures), len(pass.Plan.Taints), failures[0]))
	}
	return len(failures) == 0
}

func (c *Cycle) apply(ctx context.Context, change plan.TaintChange) error {
	// Were the request cut off, the taint could arrive after we had cleared them all.
	ctx, cancel := detached(ctx, writeTimeout)
	defer cancel()
	if slices.Contains(change.Add, mark) {
		c.marked[change.Node] = true
	}
	return c.Tainter.Apply(ctx, change)
}

func (c *Cycle) start(ctx context.Context, m move.Move) Attempt {
	// Were the request cut off, nobody could say whether the move had begun.
	ctx, cancel := detached(ctx, writeTimeout)
	defer cancel()
	r, err := c.Mover.Start(ctx, m)
	if err != nil {
		return c.notStarted(m, move.Failed, err.Error())
	}
	if r.Result != move.Skipped {
		r.Prediction = m.Prediction
	}
	return Attempt{Move: m, Record: r, Began: r.Result != move.Skipped}
}

func (c *Cycle) notStarted(m move.Move, result move.Result, detail string) Attempt {
	r := RecordOf(m, c.Clock.Now())
	r.Ended, r.Result, r.Detail = r.Started, result, detail
	return Attempt{Move: m, Record: r}
}

// RecordOf returns the record of a move that has just got under way.
func RecordOf(m move.Move, started time.Time) move.Record {
	return move.Record{
		Action: m.Action, Namespace: m.Namespace, Name: m.Name, UID: m.UID, Owner: m.Owner,
		Goal: m.Goal, From: m.From, To: m.To, Started: started,
	}
}

// Follow looks once at every move under way, cancels those that are stuck, and
// returns them all as they now stand, with or without an error. Where the
// last call of it or of Once left nothing under way, it makes no request.
func (c *Cycle) Follow(ctx context.Context) ([]move.Record, error) {
	if c.idle {
		return nil, nil
	}
	past, err := c.loadPast(ctx)
	if err != nil {
		return nil, err
	}
	followed, err := c.follow(ctx, past)
	return followed, errors.Join(err, c.savePast(ctx, past))
}

// follow brings past up to date in place. A move that cannot be looked at stays under way.
func (c *Cycle) follow(ctx context.Context, past records) ([]move.Record, error) {
	var followed []move.Record
	var failures []error
	for i, r := range past {
		if !r.UnderWay() {
			continue
		}
		if now, err := c.Mover.Follow(ctx, r); err != nil {
			failures = append(failures, fmt.Errorf("follow %s/%s: %w", r.Namespace, r.Name, err))
		} else {
			past[i] = now
			c.Observer.Moved(now)
		}
		followed = append(followed, past[i])
	}
	return followed, errors.Join(failures...)
}
