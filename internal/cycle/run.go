package cycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	pollInterval = time.Second
	// Each retry reads the whole cluster, so the pause between them grows.
	firstPause, longestPause = time.Second, 15 * time.Second
	// patience is how long a run tries without starting anything. It outlasts
	// the settling of readings over the default short window.
	patience = 10 * time.Minute
	// outageLimit is how long the API server may be out of reach, as during its restart.
	outageLimit = 2 * time.Minute
	// maxRejectedWaves keeps a run that lacks a right from trying every VM in the cluster.
	maxRejectedWaves = 3
	// maxFailedWaves leaves room for a few VMs or destinations that are at fault themselves.
	maxFailedWaves = 5
	// maxReplans is how often a run of one wave plans afresh because the cluster has changed under it.
	maxReplans = 3
)

// Options say how far a one-shot run goes.
type Options struct {
	// Wait follows the wave to its end, and then makes the second move of each step that it began.
	Wait bool
	// UntilBalanced repeats the cycle until the plan has no moves. It implies Wait.
	UntilBalanced bool
	// Timeout bounds the waiting and repeating. Zero is no limit.
	Timeout time.Duration
	// Patience is how long it tries without starting anything. Zero is the usual.
	Patience time.Duration
}

// job is a task that a run repeats until it is done.
type job interface {
	Task
	// aim completes "the time-out passed before".
	aim() string
	// passed hears of each cycle.
	passed(r *run, pass *Pass)
	// unfinished says what a cycle that started nothing has to wait for, or returns "" if the job is done. An error ends the run.
	unfinished(r *run, pass *Pass) (why string, err error)
}

// run is the one loop behind balancing, approved plans and drains.
type run struct {
	cycle   *Cycle
	job     job
	opts    Options
	outcome Outcome
	began   time.Time
	// failedWaves counts the waves in a row that got under way and had no success.
	failedWaves int
	// These three count from the last progress.
	idleSince     time.Time
	pause         time.Duration
	rejectedWaves int
}

func newRun(c *Cycle, j job, opts Options) *run {
	r := &run{cycle: c, job: j, opts: opts, began: c.Clock.Now(), outcome: Outcome{Repeated: opts.UntilBalanced}}
	r.progressed()
	return r
}

func (r *run) progressed() {
	r.idleSince, r.pause, r.rejectedWaves = r.cycle.Clock.Now(), firstPause, 0
}

func (r *run) since(t time.Time) time.Duration { return r.cycle.Clock.Now().Sub(t) }

// toEnd does the job, or says why it stopped.
func (r *run) toEnd(ctx context.Context) error {
	work := r.oneWave
	if r.opts.UntilBalanced {
		work = r.repeat
	}
	switch err := work(ctx); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return context.Cause(ctx)
	case ctx.Err() != nil:
		return errors.New("interrupted")
	default:
		return err
	}
}

// withTaints is toEnd for a job that sets soft taints.
func (r *run) withTaints(ctx context.Context) (*Outcome, error) {
	err := r.toEnd(ctx)
	// A run that never saw the cluster has set no taint, and would only meet the same error again.
	if r.outcome.First == nil {
		return nil, err
	}
	if err != nil {
		err = fmt.Errorf("%w; %s", err, r.outcome.describeInFlight())
	}
	r.outcome.findEmptied()
	if !r.cycle.KeepTaints {
		clearErr := insist(ctx, r.cycle.Clock, func() error { return r.cycle.ClearTaints(ctx) })
		r.outcome.TaintsCleared = clearErr == nil
		err = errors.Join(err, clearErr)
	}
	return &r.outcome, errors.Join(err, r.outcome.err())
}

// known is what the planner cannot see in the cluster.
func (r *run) known() cluster.Run {
	return cluster.Run{Started: r.began, TaintsTemporary: !r.cycle.KeepTaints && len(r.outcome.Taints) > 0}
}

// pass makes one cycle, and tries again while the API server is out of reach.
func (r *run) pass(ctx context.Context) (pass *Pass, started int, err error) {
	for failingSince := r.cycle.Clock.Now(); ; {
		if pass, err = r.cycle.once(ctx, r.job, r.known()); pass != nil {
			started = r.outcome.add(pass)
			r.job.passed(r, pass)
		}
		if !r.cycle.Retry().worthwhile(err) || !r.opts.UntilBalanced || ctx.Err() != nil || r.since(failingSince) >= outageLimit || r.timedOut() {
			return pass, started, err
		}
		if err := r.wait(ctx, err.Error()); err != nil {
			return nil, 0, err
		}
	}
}

func (r *run) oneWave(ctx context.Context) error {
	pass, started, err := r.pass(ctx)
	for replans := 0; err == nil && started == 0 && len(pass.Postponed) > 0 && replans < maxReplans && !r.timedOut(); replans++ {
		pass, started, err = r.pass(ctx)
	}
	if err != nil {
		return err
	}
	r.outcome.warnOfPostponed(pass.Postponed)
	if !r.opts.Wait {
		r.outcome.warnOfUnfollowed(r.cycle.KeepTaints)
		return nil
	}
	if err := r.awaitMoves(ctx); err != nil {
		return err
	}
	return r.finishSteps(ctx)
}

// finishSteps makes the second move of each step whose first has succeeded.
func (r *run) finishSteps(ctx context.Context) error {
	rest := &Approval{}
	for _, record := range r.outcome.records() {
		if record.Then != nil && record.Result == move.Succeeded {
			rest.Moves = append(rest.Moves, *record.Then)
		}
	}
	if len(rest.Moves) == 0 {
		return nil
	}
	last, remaining := r.outcome.Last, r.outcome.Remaining
	r.job, r.opts.UntilBalanced = rest, true
	err := r.repeat(ctx)
	r.outcome.Last, r.outcome.Remaining = last, untried(remaining, r.outcome.Attempts)
	return err
}

func (r *run) repeat(ctx context.Context) error {
	for {
		pass, started, err := r.pass(ctx)
		if err != nil {
			return err
		}
		// A move that ended after the plan was made may have left more to do.
		if started > 0 || len(r.outcome.inFlight()) > 0 || slices.ContainsFunc(pass.Followed, ended) {
			if err := r.finishWave(ctx, pass); err != nil {
				return err
			}
			if r.timedOut() {
				return r.lastLook(ctx)
			}
			continue
		}
		why, err := r.unfinished(pass)
		if why == "" {
			return err
		}
		if err := r.waitOut(ctx, pass, why); err != nil {
			return err
		}
	}
}

func (r *run) unfinished(pass *Pass) (why string, err error) {
	why, err = r.job.unfinished(r, pass)
	switch {
	case len(pass.Attempts) > 0:
		first := pass.Attempts[0].Record
		return fmt.Sprintf("%s/%s could not start: %s", first.Namespace, first.Name, first.Detail), nil
	case len(pass.Postponed) > 0:
		return describePostponed(pass.Postponed[0]), nil
	}
	return why, err
}

// finishWave also keeps a cluster in which migrations fail from having every VM tried.
func (r *run) finishWave(ctx context.Context, pass *Pass) error {
	if err := r.awaitMoves(ctx); err != nil {
		return err
	}
	r.progressed()
	wave := r.outcome.Attempts[len(r.outcome.Attempts)-len(pass.Attempts):]
	if len(wave) == 0 || slices.ContainsFunc(wave, func(a Attempt) bool { return a.Record.Result == move.Succeeded }) {
		r.failedWaves = 0
	} else if r.failedWaves++; r.failedWaves == maxFailedWaves {
		return fmt.Errorf("gave up after %d waves in which no move succeeded", maxFailedWaves)
	}
	return nil
}

// lastLook starts nothing. A wave that finished the job is no time-out, however late it ended.
func (r *run) lastLook(ctx context.Context) error {
	pass, err := r.cycle.preview(ctx, r.job, r.known())
	if err != nil {
		return errors.Join(r.timeoutError(r.job.aim()), err)
	}
	r.outcome.add(pass)
	why, err := r.unfinished(pass)
	if why != "" {
		return r.timeoutError(r.job.aim())
	}
	return err
}

// awaitMoves follows all moves at once, so that a stuck one is cancelled on time however long another takes.
func (r *run) awaitMoves(ctx context.Context) error {
	lastSeen := r.cycle.Clock.Now()
	for len(r.outcome.inFlight()) > 0 {
		if r.timedOut() {
			return r.timeoutError("the moves had ended")
		}
		if err := r.cycle.Clock.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		followed, err := r.cycle.Follow(ctx)
		r.outcome.update(followed)
		r.catchUp()
		if err == nil {
			lastSeen = r.cycle.Clock.Now()
		} else if r.since(lastSeen) >= outageLimit {
			return fmt.Errorf("lost sight of the moves for %s: %w", outageLimit, err)
		}
	}
	return nil
}

// catchUp takes from the history the end of each move that another process, such as the controller beside a drain, saw first.
func (r *run) catchUp() {
	saved := r.cycle.saved
	for _, m := range r.outcome.inFlight() {
		if i := slices.IndexFunc(saved, func(s move.Record) bool { return ended(s) && keyOf(s) == keyOf(m) }); i >= 0 {
			r.outcome.update(saved[i : i+1])
			r.cycle.Observers.tell(func(o Observer) { o.Moved(saved[i]) })
		}
	}
}

func (r *run) timedOut() bool { return r.opts.Timeout > 0 && r.since(r.began) >= r.opts.Timeout }

func (r *run) timeoutError(before string) error {
	return fmt.Errorf("the --timeout of %s passed before %s", r.opts.Timeout, before)
}

// waitOut pauses before the next try, or gives up.
func (r *run) waitOut(ctx context.Context, pass *Pass, why string) error {
	if slices.ContainsFunc(pass.Attempts, func(a Attempt) bool { return a.Record.Failed() }) {
		if r.rejectedWaves++; r.rejectedWaves == maxRejectedWaves {
			return fmt.Errorf("gave up after %d waves that were all rejected: %s", maxRejectedWaves, why)
		}
	}
	if idle := r.since(r.idleSince); idle >= cmp.Or(r.opts.Patience, max(patience, 2*r.cycle.Policy.Windows.Short)) {
		return fmt.Errorf("gave up after %s without a move: %s", idle.Round(time.Second), why)
	}
	if err := r.wait(ctx, why); err != nil || !r.timedOut() {
		return err
	}
	return fmt.Errorf("%w: %s", r.timeoutError(r.job.aim()), why)
}

// wait does not sleep past the time-out.
func (r *run) wait(ctx context.Context, why string) error {
	r.cycle.Observers.Waiting(why)
	pause := r.pause
	if r.pause = min(2*pause, longestPause); r.opts.Timeout > 0 {
		pause = min(pause, r.opts.Timeout-r.since(r.began))
	}
	return r.cycle.Clock.Sleep(ctx, pause)
}
