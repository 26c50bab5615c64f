package cycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const (
	pollInterval = time.Second
	// Each retry reads the whole cluster, so the pause between them grows.
	firstPause, longestPause = time.Second, 15 * time.Second
	// patience is how long a run tries without starting anything. It outlasts
	// the settling of readings over the default short window.
	patience = 10 * time.Minute
	// blindLimit is how long the moves under way may be out of sight, as during an API server's restart.
	blindLimit = 2 * time.Minute
	// maxRejectedWaves keeps a run that lacks a right from trying every VM in the cluster.
	maxRejectedWaves = 3
	// maxFruitlessWaves leaves room for a few VMs or destinations that are at fault themselves.
	maxFruitlessWaves = 5
	// ownerGrace is how long after an eviction's end its owner's disruption is put down to us.
	ownerGrace = time.Minute
)

// Options say how far a one-shot run goes.
type Options struct {
	// Wait follows the wave to its end.
	Wait bool
	// UntilBalanced repeats the cycle until the plan has no moves. It implies Wait.
	UntilBalanced bool
	// Timeout bounds the waiting and repeating. Zero is no limit.
	Timeout time.Duration
}

// Run is a one-shot run. However it ends, it takes our taints off, unless
// KeepTaints is set. A move that fails does not end it, but is an error at the
// end. The outcome is nil only if no plan was made.
func (c *Cycle) Run(ctx context.Context, opts Options) (*Outcome, error) {
	return c.newRun(opts).toEnd(ctx)
}

func (r *run) toEnd(ctx context.Context) (*Outcome, error) {
	err := r.cycles(ctx)
	r.taintsPassing, r.Policy.Cooldown = false, r.cooldown
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil && r.outcome.First != nil {
		err = fmt.Errorf("%w; %s", err, r.outcome.describeInFlight())
	}
	// A run that never saw the cluster has set no taint, and would only meet the same error again.
	if r.outcome.First == nil {
		return nil, err
	}
	r.outcome.findEmptied()
	if !r.KeepTaints {
		clearErr := r.ClearTaints(ctx)
		r.outcome.TaintsCleared = clearErr == nil
		err = errors.Join(err, clearErr)
	}
	return &r.outcome, errors.Join(err, r.outcome.err())
}

// ClearTaints takes our taints off, even if ctx is done.
func (c *Cycle) ClearTaints(ctx context.Context) error {
	lift := c.Tainter.Clear
	if c.TaintsTaken != "" {
		lift = c.LiftMarks
	}
	ctx, cancel := detached(ctx, clearTimeout)
	defer cancel()
	if err := lift(ctx); err != nil {
		return fmt.Errorf("take the soft taints off (the next run tries again): %w", err)
	}
	return nil
}

type run struct {
	*Cycle
	opts    Options
	outcome Outcome
	began   time.Time
	// aim says what a time-out came before.
	aim string
	// cooldown is the policy's own.
	cooldown policy.Cooldown
	// fruitless counts the waves in a row that got under way and had no success.
	fruitless int

	// These three count from the last progress.
	idleSince     time.Time
	pause         time.Duration
	rejectedWaves int
}

func (c *Cycle) newRun(opts Options) *run {
	r := &run{Cycle: c, opts: opts, began: c.Clock.Now(), aim: "the cluster was balanced", cooldown: c.Policy.Cooldown}
	r.outcome.Repeated = opts.UntilBalanced
	r.progressed()
	return r
}

func (r *run) progressed() {
	r.idleSince, r.pause, r.rejectedWaves = r.Clock.Now(), firstPause, 0
}

func (r *run) cycles(ctx context.Context) error {
	for {
		r.prepare()
		pass, err := r.Once(ctx)
		if pass == nil {
			return err
		}
		started := r.outcome.add(pass)
		if err != nil {
			return err
		}
		if !r.opts.Wait && !r.opts.UntilBalanced {
			r.warnOfUnsteeredMoves()
			return nil
		}
		moving := started > 0 || len(r.outcome.inFlight()) > 0
		if err := r.awaitMoves(ctx); err != nil || !r.opts.UntilBalanced {
			return err
		}
		if moving {
			r.progressed()
			err = cmp.Or(r.checkFruit(len(pass.Attempts)), r.checkTimeout(r.aim))
		} else if why := r.holdUp(pass); why != "" {
			err = r.waitOut(ctx, pass, why)
		} else {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// prepare tells the planner what only the run knows. However long that lasts, nothing moves twice in it.
func (r *run) prepare() {
	r.taintsPassing = !r.KeepTaints && len(r.outcome.Taints) > 0
	if elapsed := r.Clock.Now().Sub(r.began); elapsed > r.cooldown.Base {
		r.Policy.Cooldown.Base, r.Policy.Cooldown.Max = elapsed, max(elapsed, r.cooldown.Max)
	}
}

// checkFruit keeps a cluster in which migrations fail from having every VM tried.
func (r *run) checkFruit(attempts int) error {
	wave := r.outcome.Attempts[len(r.outcome.Attempts)-attempts:]
	if attempts == 0 || slices.ContainsFunc(wave, func(a Attempt) bool { return a.Record.Result == move.Succeeded }) {
		r.fruitless = 0
	} else if r.fruitless++; r.fruitless == maxFruitlessWaves {
		return fmt.Errorf("gave up after %d waves in which no move succeeded", maxFruitlessWaves)
	}
	return nil
}

func (r *run) warnOfUnsteeredMoves() {
	evicting := slices.ContainsFunc(r.outcome.inFlight(), func(m move.Record) bool { return m.Action == move.Evict })
	if evicting && len(r.outcome.Taints) > 0 && !r.KeepTaints {
		r.outcome.warn("the soft taints came off before the evicted pods were placed; use --wait or --keep-taints")
	}
}

// awaitMoves follows all moves at once, so that a stuck one is cancelled on time however long another takes.
func (r *run) awaitMoves(ctx context.Context) error {
	lastSeen := r.Clock.Now()
	for len(r.outcome.inFlight()) > 0 {
		if err := r.checkTimeout("the moves had ended"); err != nil {
			return err
		}
		if err := r.Clock.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		followed, err := r.Follow(ctx)
		r.outcome.update(followed)
		r.catchUp()
		if err == nil {
			lastSeen = r.Clock.Now()
		} else if r.Clock.Now().Sub(lastSeen) >= blindLimit {
			return fmt.Errorf("lost sight of the moves for %s: %w", blindLimit, err)
		}
	}
	return nil
}

// catchUp takes from the history the end of each move that another process, such as the controller beside a drain, saw first.
func (r *run) catchUp() {
	for _, m := range r.outcome.inFlight() {
		if i := slices.IndexFunc(r.saved, func(s move.Record) bool { return ended(s) && keyOf(s) == keyOf(m) }); i >= 0 {
			r.outcome.update(r.saved[i : i+1])
			r.Observer.Moved(r.saved[i])
		}
	}
}

func (r *run) checkTimeout(before string) error {
	if r.opts.Timeout > 0 && r.Clock.Now().Sub(r.began) >= r.opts.Timeout {
		return fmt.Errorf("the --timeout of %s passed before %s", r.opts.Timeout, before)
	}
	return nil
}

// holdUp says why a cycle that started nothing is worth repeating, or returns "" if the work is done.
func (r *run) holdUp(pass *Pass) string {
	if len(pass.Attempts) > 0 {
		first := pass.Attempts[0].Record
		return fmt.Sprintf("%s/%s could not start: %s", first.Namespace, first.Name, first.Detail)
	}
	if len(pass.Plan.Moves) > 0 {
		return "moves remain, but other migrations hold the slots or an evacuation waits for one"
	}
	ours := r.outcome.records()
	for _, blocked := range pass.Plan.Blocked {
		if slices.ContainsFunc(ours, func(m move.Record) bool { return r.causes(m, blocked) }) {
			return fmt.Sprintf("%s on %s: %s", blocked.Reason, blocked.Node, blocked.Detail)
		}
	}
	return ""
}

// causes reports whether work is blocked only for now, in the wake of a move of this run.
func (r *run) causes(m move.Record, blocked move.Blocked) bool {
	if m.Result == move.Skipped {
		return false
	}
	if blocked.Reason == move.Settling {
		return slices.Contains([]string{m.From, m.To, m.Landed}, blocked.Node)
	}
	return blocked.Reason == move.OwnerDisrupted && m.Action == move.Evict &&
		m.Namespace == blocked.Namespace && r.Clock.Now().Sub(m.Ended) < ownerGrace
}

// waitOut pauses before the next try, or gives up.
func (r *run) waitOut(ctx context.Context, pass *Pass, why string) error {
	if slices.ContainsFunc(pass.Attempts, func(a Attempt) bool { return a.Record.Failed() }) {
		if r.rejectedWaves++; r.rejectedWaves == maxRejectedWaves {
			return fmt.Errorf("gave up after %d waves that were all rejected: %s", maxRejectedWaves, why)
		}
	}
	if r.Clock.Now().Sub(r.idleSince) >= max(patience, 2*r.Policy.Windows.Short) {
		return fmt.Errorf("gave up after %s without a move: %s", r.Clock.Now().Sub(r.idleSince).Round(time.Minute), why)
	}
	if err := r.checkTimeout(r.aim); err != nil {
		return fmt.Errorf("%w: %s", err, why)
	}
	r.Observer.Waiting(why)
	pause := r.pause
	r.pause = min(2*pause, longestPause)
	return r.Clock.Sleep(ctx, pause)
}
