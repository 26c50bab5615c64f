package cycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// aftermath is how long after a move's end a disrupted owner or a busy VM is put down to that move.
const aftermath = time.Minute

// Run is a one-shot run towards the policy's goals. However it ends, it takes the soft taints off, unless
// KeepTaints is set. A move that fails does not end it, but is an error at the end. The outcome is nil only if no plan was made.
func (c *Cycle) Run(ctx context.Context, opts Options) (*Outcome, error) {
	return newRun(c, balancing{Balance{}}, opts).withTaints(ctx)
}

// balancing is the job of a task that is done when its plan has no moves.
type balancing struct{ Task }

func (balancing) aim() string { return "the cluster was balanced" }

func (balancing) passed(*run, *Pass) {}

func (balancing) unfinished(r *run, pass *Pass) (why string, err error) {
	switch {
	case len(pass.Plan.Automatic()) > 0:
		return "moves remain, but other migrations hold the slots or an evacuation waits for one", nil
	case pass.Plan.Vitals.OutOfTime:
		return "planning ran out of time before it found a move", nil
	}
	own, now := r.outcome.records(), r.cycle.Clock.Now()
	for _, blocked := range pass.Plan.Blocked {
		if slices.ContainsFunc(own, func(m move.Record) bool { return causes(m, blocked, now) }) {
			return fmt.Sprintf("%s on %s: %s", blocked.Reason, cmp.Or(blocked.Node, blocked.Name), blocked.Detail), nil
		}
	}
	return "", nil
}

// causes reports whether work is blocked only for now, in the aftermath of a move.
func causes(m move.Record, blocked move.Blocked, now time.Time) bool {
	recent := m.Namespace == blocked.Namespace && now.Sub(m.Ended) < aftermath
	switch {
	case m.Room.Name != "" && m.Room.Namespace == blocked.Namespace && m.Room.Name == blocked.Name:
		// The scheduler is given a moment to place the VM, while the room is still kept.
		return now.Sub(m.Ended) < aftermath && (blocked.Reason == move.Busy || blocked.Reason == move.AwaitsScheduler)
	case blocked.Reason == move.Busy:
		return recent && m.Name == blocked.Name
	case m.Result == move.Skipped:
		return false
	case blocked.Reason == move.Settling:
		// For a workload, the node that is settling is a destination.
		return blocked.Name != "" || slices.Contains([]string{m.From, m.To, m.Landed}, blocked.Node)
	}
	return blocked.Reason == move.OwnerDisrupted && m.Action == move.Evict && recent
}
