// Package maintenance takes hosts through maintenance in turn, and empties those that an annotation names.
// Both are made of the cycle's drains. All progress is kept on the Nodes, so any process can go on from it.
package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Campaign is a person's order to take hosts through maintenance in turn.
type Campaign struct {
	Cycle *cycle.Cycle
	Hosts Selection
	// MaxUnavailable is the most hosts of a turn. They share their value of TopologyKey.
	MaxUnavailable int
	TopologyKey    string
	// SkipBlocked leaves out the hosts that cannot be emptied.
	SkipBlocked bool
	Refill      bool
	// Work is done for each empty host, and for those of a turn at once. If it is nil, a reboot or an uncordon is awaited.
	Work func(ctx context.Context, node string) error
	// AwaitReboot is set for Work that may return before the host has gone down.
	AwaitReboot bool
	// Timeout bounds each wait, but those for Work and for a person.
	Timeout time.Duration
	// Lock keeps a second process from running the campaign too. It is nil where there is none.
	Lock cycle.Lock
	// Entered hears of each change of a host's phase. It may be nil.
	Entered func(Host)
}

// Result is what a run of a campaign planned and did.
type Result struct {
	// Rehearsal is the last plan of the whole campaign.
	Rehearsal *plan.Plan
	// Outcome is nil if the campaign was refused.
	Outcome *cycle.Outcome
	// Hosts are as the run left them.
	Hosts []Host
}

// run is one process's part of a campaign.
type run struct {
	*Campaign
	result Result
	hold   cycle.Turn
}

// Run rehearses the campaign and carries it out, or goes on with the one that is under way. The result is nil if no plan was made.
func (c *Campaign) Run(ctx context.Context) (*Result, error) {
	r := &run{Campaign: c}
	defer r.release()
	err := r.toEnd(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if r.result.Rehearsal == nil {
		return nil, err
	}
	if err != nil && !errors.Is(err, errTakenOver) && slices.ContainsFunc(r.result.Hosts, func(h Host) bool { return h.Phase.Unfinished() }) {
		err = fmt.Errorf("%w\n%srun the same command again to go on, or 'virt-rebalancer maintain --abort' to call it off", err, r.stillCordoned())
	}
	return &r.result, err
}

func (r *run) stillCordoned() string {
	if o := r.result.Outcome; o != nil && len(o.Cordoned) > 0 {
		return fmt.Sprintf("still cordoned: %s; ", list(o.Cordoned))
	}
	return ""
}

func (r *run) toEnd(ctx context.Context) error {
	if err := r.keepLock(ctx); err != nil {
		return err
	}
	for again := true; again; {
		rehearsed, err := r.rehearse(ctx, r.result.Outcome != nil)
		if rehearsed == nil {
			return err
		}
		r.result.Rehearsal, r.result.Hosts = rehearsed.Plan, Hosts(rehearsed.State.Objects.Nodes)
		// A turn that has begun is seen through, whatever becomes of the rest.
		if first := rehearsed.campaign.First; len(first) > 0 {
			r.begin()
			if err := r.turn(ctx, first, rehearsed.campaign.Nodes); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return err
		}
		r.begin()
		if again, err = r.turns(ctx, rehearsed); err != nil {
			return err
		}
	}
	return r.finish(ctx)
}

func (r *run) begin() {
	if made := r.result.Rehearsal; r.result.Outcome == nil {
		r.result.Outcome = &cycle.Outcome{First: made, Last: made, Repeated: true}
	}
	if r.hold.Unshared != nil {
		r.result.Outcome.Warn(r.hold.Unshared.Error())
	}
}

// turns goes through those of a rehearsal. If the cluster has changed so that a later one would be refused, it asks for another rehearsal.
func (r *run) turns(ctx context.Context, rehearsed *rehearsal) (again bool, err error) {
	made, later := rehearsed.Plan, slices.Clone(rehearsed.campaign.Nodes)
	for _, name := range later {
		phase := wellknown.Waiting
		if slices.Contains(made.LeftOut, name) {
			phase = wellknown.Skipped
		}
		if wellknown.PhaseOf(rehearsed.State.Node(name).Object) != phase {
			if err := r.enter(ctx, name, phase, record{}, nil); err != nil {
				return false, err
			}
		}
	}
	later = without(later, made.LeftOut)
	for i, t := range made.Turns {
		if len(t.Nodes) == 0 {
			continue
		}
		later = without(later, t.Nodes)
		if err := r.turn(ctx, t.Nodes, later); err != nil {
			if again = i > 0 && errors.Is(err, errRefused); again {
				err = nil
			}
			return again, err
		}
	}
	return false, nil
}

// finish takes the annotations off last, so that a run which is cut short is not taken for a new campaign.
func (r *run) finish(ctx context.Context) (err error) {
	if r.Refill {
		var outcome *cycle.Outcome
		if outcome, err = r.Cycle.Refill(ctx); ctx.Err() != nil {
			return err
		}
		if r.result.Outcome.Then(outcome); outcome != nil && outcome.Last.Vitals.Paused != "" {
			r.result.Outcome.Warn(refillHeld(outcome.Last.Vitals.Paused))
		}
		if err != nil {
			r.result.Outcome.Warn("the refill did not end well: " + err.Error())
		}
	}
	for _, h := range r.result.Hosts {
		if err := r.edit(ctx, h.Name, record{}.edit("")); err != nil {
			return err
		}
	}
	return nil
}

// Abort forgets the campaign that is under way, and returns its hosts as they were. It uncordons none, since it cannot know that they are well.
func (c *Campaign) Abort(ctx context.Context) ([]Host, error) {
	r := &run{Campaign: c}
	defer r.release()
	if err := r.keepLock(ctx); err != nil {
		return nil, err
	}
	objects, err := c.Cycle.Cluster.Objects(ctx)
	if err != nil {
		return nil, err
	}
	hosts := Hosts(objects.Nodes)
	// Those that are done come last, so that a campaign which is left in part takes none through again.
	for _, unfinished := range []bool{true, false} {
		for _, h := range hosts {
			if h.Phase.Unfinished() == unfinished {
				err = errors.Join(err, r.edit(ctx, h.Name, record{}.edit("")))
			}
		}
	}
	return hosts, err
}

// keepLock takes the lock, and again if it was lost, as it is when the API server's own host reboots.
func (r *run) keepLock(ctx context.Context) error {
	if r.Lock == nil || (r.hold.Context != nil && r.hold.Context.Err() == nil) {
		return nil
	}
	r.release()
	return r.Cycle.Retry().Do(ctx, func() (err error) {
		r.hold, err = r.Lock.Acquire(ctx, func(holder string) {
			r.Cycle.Observers.Waiting("the maintenance was last run by " + holder + ", which may have ended")
		})
		return err
	})
}

func (r *run) release() {
	if r.hold.End != nil {
		r.hold.End()
	}
	r.hold = cycle.Turn{}
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
