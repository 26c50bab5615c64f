package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/recommendation"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

const (
	// tick is how soon a move's end is noticed. It also keeps a burst of news to one cycle.
	tick = time.Second
	// idleLook is how soon an edit or another balancer is noticed while there is nothing to do. Whatever is done follows a fresh look.
	idleLook = 5 * time.Second
	// retryPause keeps a cycle that fails from being repeated on every tick.
	retryPause = 5 * time.Second
	// resignTimeout keeps a shutdown within the usual grace period of a pod.
	resignTimeout = 25 * time.Second
)

// A leader is one term of a controller. Its caches are filled anew, so they show all that the last leader did.
type leader struct {
	*Controller
	session *live.Session
	watch   *kube.Watch
	close   func()

	state  state
	status status
	// objects are as last read.
	objects         kube.ClusterPolicy
	recommendations *recommendation.Publisher
	// due is when the next cycle runs.
	due time.Time
	// restUntil is when the next step runs even with nothing to do.
	restUntil time.Time
	// failing is set from a cycle that failed until one succeeds.
	failing bool
	// moving is set while moves of ours may be under way.
	moving bool
	// untaint is set until the soft taints have come off.
	untaint bool

	drains                      drains
	assessor                    assessor
	faults, warnings, predicted digest
}

func (c *Controller) newLeader(ctx context.Context) *leader {
	l := &leader{Controller: c, moving: c.lease.tainting.Load()}
	l.recommendations = recommendation.NewPublisher(recommendation.NewStore(c.Site.Clients().Dynamic))
	l.session, l.watch, l.close = c.Site.Attend(ctx)
	l.session.Nodes = cachedNodes{l.session.Nodes, l.watch}
	l.session.Observers = cycle.Observers{cacheObserver{watch: l.watch}, c.Progress, c.Monitor}
	return l
}

// lead works until the process is told to stop, or the term ends. Only in the first case does it tidy up.
func (c *Controller) lead(process, term context.Context) error {
	ctx, cancel := context.WithCancel(term)
	defer cancel()
	defer context.AfterFunc(process, cancel)()
	l := c.newLeader(ctx)
	defer l.close()
	for ctx.Err() == nil {
		if !l.resting() {
			l.watchedStep(ctx)
		}
		select {
		case <-ctx.Done():
		case <-time.After(tick):
		}
	}
	if term.Err() != nil {
		return nil
	}
	return l.resign(term)
}

// resting reports whether a step would only ask the API server the same again.
func (l *leader) resting() bool {
	now := time.Now()
	cycleDue := l.state.plans() && !now.Before(l.due)
	return now.Before(l.restUntil) && !l.moving && !cycleDue && len(l.watch.News()) == 0
}

func (l *leader) watchedStep(ctx context.Context) {
	l.busySince.Store(new(time.Now()))
	defer l.busySince.Store(nil)
	limited, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := l.step(limited)
	if l.restUntil = (time.Time{}); err == nil {
		l.restUntil = time.Now().Add(idleLook)
	}
	if err != nil && ctx.Err() == nil {
		l.faults.update(l.Log.Error, err.Error())
	} else if !l.failing {
		l.faults = digest{}
	}
}

// step does all that is due. Nothing is done on a config or another balancer that could not be looked at.
func (l *leader) step(ctx context.Context) error {
	began := time.Now()
	next, err := l.look(ctx)
	l.status.blind = nil
	if err != nil {
		if ctx.Err() == nil {
			l.status.blind = err
			l.lease.announce(l.policyStatus(api.PolicyStatus{}, 0))
		}
		if ctx.Err() == nil && !began.Before(l.due) {
			l.Monitor.Cycled(time.Since(began), err)
			l.due = began.Add(retryPause)
		}
		return err
	}
	l.take(next)
	return errors.Join(
		l.clearTaints(ctx),
		l.writeConditions(ctx, l.objects.KubeDescheduler, l.config.condition(), l.state.condition()),
		l.work(ctx),
		l.publishStatus(ctx),
	)
}

// look reads the config, any pause, the approvals and what OpenShift's descheduler is doing, and returns the state that follows.
func (l *leader) look(ctx context.Context) (state, error) {
	if err := l.readConfig(ctx); err != nil {
		return state{}, err
	}
	// Without the right to this, no cycle can read the cluster either, and that says so.
	order, err := l.Site.Paused(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return state{}, err
	}
	descheduler, err := l.session.LookForDescheduler(ctx)
	if err != nil {
		return state{}, err
	}
	next := stateOf(&l.config, order, descheduler)
	// In any state, the status names the open plan. Only acting depends on it, so a fault here never delays a stop.
	approved, err := l.recommendations.Look(ctx, next.acts() && l.config.policy.HasMode(policy.Manual))
	if err != nil && next.acts() {
		return state{}, err
	}
	if approved {
		l.due = time.Time{}
	}
	return next, nil
}

func (l *leader) readConfig(ctx context.Context) error {
	files, unreadable := l.Files(ctx)
	// With files to go by, it does without the right to an object that it has never seen.
	read := func(get func(context.Context) (*unstructured.Unstructured, error), last *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		object, err := get(ctx)
		if apierrors.IsForbidden(err) && len(files) > 0 && last == nil {
			return nil, nil
		}
		return object, err
	}
	kubeDescheduler, err := read(l.Site.KubeDescheduler, l.objects.KubeDescheduler)
	if err != nil {
		return err
	}
	rebalancePolicy, err := read(l.Site.RebalancePolicy, l.objects.RebalancePolicy)
	if err != nil {
		return err
	}
	l.objects = kube.ClusterPolicy{KubeDescheduler: kubeDescheduler, RebalancePolicy: rebalancePolicy}
	tainted := l.config.wantsSoftTaints()
	if l.config.update(l.objects, files, unreadable) {
		l.edited()
		// A cycle would take them off too, but not while Prometheus is down.
		l.untaint = l.untaint || tainted && !l.config.wantsSoftTaints() && l.lease.tainting.Load()
	}
	return nil
}

func (l *leader) edited() {
	l.Monitor.SetConfigValid(l.config.fault == nil)
	if l.config.fault != nil {
		l.Log.Error("the config is invalid: " + l.config.condition().message)
		l.event(cmp.Or(l.objects.RebalancePolicy, l.objects.KubeDescheduler), corev1.EventTypeWarning, l.config.condition())
		return
	}
	l.due = time.Time{}
	if p := l.config.policy; p != nil {
		l.Log.Info("read the config", zap.String("mode", string(p.Mode)), zap.Duration("interval", p.Interval), zap.Strings("from", p.Sources))
	}
}

// take changes the state. Taints that nobody keeps up would steer the scheduler wrongly for ever, so they come off.
func (l *leader) take(s state) {
	if s == l.state {
		return
	}
	l.state, l.due = s, time.Time{}
	switch {
	case s.acts():
		l.untaint = false
		l.lease.tainting.Store(true)
	case s.metric == telemetry.Paused:
		l.untaint = false
	default:
		l.untaint = s.metric == telemetry.Idle || l.lease.tainting.Load()
	}
	l.lease.announce(l.policyStatus(api.PolicyStatus{}, 0))
	l.Monitor.SetState(s.metric)
	l.Log.Info(s.message, zap.String("state", s.reason))
	if s.metric == telemetry.Yielding {
		l.event(cmp.Or(l.objects.KubeDescheduler, l.objects.RebalancePolicy), corev1.EventTypeWarning, s.condition())
	}
}

func (l *leader) clearTaints(ctx context.Context) error {
	if !l.untaint || l.DryRun {
		return nil
	}
	if l.session.TaintsTaken != "" {
		return l.liftMarks(ctx)
	}
	defer l.watch.Untainted()
	// Unlike the cycle's ClearTaints, this stops when the Lease is lost.
	if err := l.session.Tainter.Clear(ctx); err != nil {
		return fmt.Errorf("take the soft taints off: %w", err)
	}
	l.untaint = false
	l.lease.tainting.Store(l.state.acts())
	return nil
}

// liftMarks is for when the load taints are another's. While we act, the cycles keep compaction's taint up.
func (l *leader) liftMarks(ctx context.Context) error {
	if l.state.acts() {
		return nil
	}
	if err := l.session.LiftMarks(ctx); err != nil {
		return fmt.Errorf("take compaction's taint off: %w", err)
	}
	return nil
}

// work follows our moves in any state, so that a stuck one is cancelled, and runs a cycle if one is due.
func (l *leader) work(ctx context.Context) error {
	var followErr error
	if l.moving {
		var followed []move.Record
		followed, followErr = l.session.Follow(ctx)
		if followErr == nil {
			l.status.moving(followed)
		}
		l.moving = followErr != nil || slices.ContainsFunc(followed, move.Record.UnderWay)
		if slices.ContainsFunc(followed, func(r move.Record) bool { return !r.UnderWay() }) {
			l.due, l.drains.due = time.Time{}, time.Time{}
		}
	}
	select {
	case <-l.watch.News():
		l.due, l.drains.due = time.Time{}, time.Time{}
	default:
	}
	// A drain comes first, and so gets the slots.
	followErr = errors.Join(followErr, l.drainAnnotated(ctx))
	if !l.state.plans() || time.Now().Before(l.due) {
		return followErr
	}
	began := time.Now()
	pass, err := l.cycle(ctx)
	l.due, l.failing = began.Add(l.config.policy.Interval), err != nil
	if err != nil || len(pass.Postponed) > 0 {
		l.due = time.Now().Add(min(retryPause, l.config.policy.Interval))
	}
	outcome := err
	if pass != nil {
		l.warnings.update(l.Log.Warn, slices.Concat(pass.Plan.Warnings, pass.Warnings)...)
		l.assessor.offer(pass.State, l.session.Policy, l.Monitor.Assessed)
		outcome = errors.Join(err, pass.Err())
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		l.Monitor.Cycled(time.Since(began), outcome)
		l.status.cycled(pass, outcome, l.session.Clock.Now())
	}
	return errors.Join(followErr, err)
}

func (l *leader) cycle(ctx context.Context) (*cycle.Pass, error) {
	l.session.Configure(ctx, *l.config.policy, l.Prometheus, l.config.warnings)
	if l.state == predictive {
		pass, err := l.session.Preview(ctx, cycle.Balance{})
		if pass != nil {
			l.predicted.update(l.Log.Info, predictions(pass.Plan)...)
		}
		return pass, err
	}
	task := l.recommendations.Task()
	pass, err := l.session.Once(ctx, task)
	if pass == nil {
		return nil, err
	}
	l.moving = slices.ContainsFunc(pass.Records(), move.Record.UnderWay)
	task.Pending.Recommended = nil
	err = errors.Join(err, l.recommendations.Publish(ctx, pass, func() *plan.Plan { return l.session.Plan(pass.State, task) }))
	l.Monitor.SetRecommendation(l.recommendations.Open())
	return pass, err
}

// resign takes our taints off, since there may be no successor. If there is one, its first cycle sets them again.
func (l *leader) resign(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, resignTimeout)
	defer cancel()
	l.take(stopped)
	if l.untaint {
		// The term may have been too short for a look.
		if _, err := l.session.LookForDescheduler(ctx); err != nil {
			return fmt.Errorf("%w; the soft taints stay on until the next leader, or 'virt-rebalancer cleanup', takes them off", err)
		}
	}
	err := l.clearTaints(ctx)
	if object, readErr := l.Site.KubeDescheduler(ctx); readErr == nil {
		if err := l.writeConditions(ctx, object, stopped.condition()); err != nil {
			l.Log.Warn(err.Error())
		}
	}
	// After an edit since the last step, the write would meet a conflict, and no step follows to repeat it.
	if err := errors.Join(l.readConfig(ctx), l.publishStatus(ctx)); err != nil {
		l.Log.Warn(err.Error())
	}
	return err
}
