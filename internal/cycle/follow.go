package cycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Follow looks once at every move under way, cancels those that are stuck, and
// returns them all as they now stand, with or without an error. Where the
// last call of it or of Apply left nothing under way, it makes no request.
func (c *Cycle) Follow(ctx context.Context) ([]move.Record, error) {
	if c.idle {
		return nil, nil
	}
	history, err := c.loadHistory(ctx)
	if err != nil {
		return nil, err
	}
	followed, err := c.follow(ctx, history, func(move.Record) bool { return true })
	return followed, errors.Join(err, c.saveHistory(ctx, history))
}

// follow brings some of the history up to date, in place. A move that cannot be looked at stays under way.
func (c *Cycle) follow(ctx context.Context, history records, which func(move.Record) bool) ([]move.Record, error) {
	var followed []move.Record
	var failures []error
	for i, r := range history {
		if !r.UnderWay() || !which(r) {
			continue
		}
		if now, err := c.Mover.Follow(ctx, r); err != nil {
			failures = append(failures, fmt.Errorf("follow %s/%s: %w", r.Namespace, r.Name, err))
		} else {
			history[i] = now
			c.Observers.tell(func(o Observer) { o.Moved(now) })
		}
		followed = append(followed, history[i])
	}
	return followed, errors.Join(failures...)
}
