package recommendation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

const (
	// A plan that has been closed is kept for keepFor, and only the newest mostKept of them.
	keepFor, mostKept = 24 * time.Hour, 10
	// decidingTime is how long a plan of which a part has been made is not replaced only because there is more to do.
	decidingTime = 15 * time.Minute
)

// Publisher keeps at most one RebalancePlan open, and true to the controller's cycles. It is not safe for concurrent use.
type Publisher struct {
	store Store
	plans []*api.RebalancePlan
	// listed is set once a list has been asked for.
	listed bool
	// unserved is set while the cluster lacks the CRD.
	unserved bool
}

// NewPublisher makes no request.
func NewPublisher(store Store) *Publisher { return &Publisher{store: store} }

// Look reads the plans, and reports whether an approval has changed. Unless the policy may need one, it
// reads only while there are plans to close or prune, and does without the right to.
func (p *Publisher) Look(ctx context.Context, needed bool) (changed bool, err error) {
	if !needed && p.listed && len(p.plans) == 0 {
		return false, nil
	}
	plans, err := p.store.List(ctx)
	if p.unserved = errors.Is(err, ErrNoCRD); p.unserved || (!needed && apierrors.IsForbidden(err)) {
		err = nil
	}
	if err != nil {
		return false, err
	}
	before, after := p.Open(), newestOpen(plans)
	p.plans, p.listed = plans, true
	return (before == nil) != (after == nil) || (after != nil && (after.UID != before.UID || after.Generation != before.Generation)), nil
}

// Open returns the plan that can be approved, or nil.
func (p *Publisher) Open() *api.RebalancePlan { return newestOpen(p.plans) }

// Task returns that of the next cycle: the approved moves, the automatic ones, and a check of those that wait.
func (p *Publisher) Task() cycle.Balance {
	if open := p.Open(); open != nil {
		return cycle.Balance{Pending: pendingIn(open)}
	}
	return cycle.Balance{}
}

// Publish notes a cycle's progress in the open plan, replaces that if it no longer holds, and prunes the old ones.
// fresh plans the cycle's state again, without regard to the open plan.
func (p *Publisher) Publish(ctx context.Context, pass *cycle.Pass, fresh func() *plan.Plan) error {
	moves := recommended(pass.Plan)
	if p.unserved && len(moves) > 0 {
		return fmt.Errorf("%d moves need approval, but %w", len(moves), ErrNoCRD)
	}
	if open := p.Open(); open != nil {
		now := progressOf(open, pass)
		phase, message := now.phase(), ""
		if phase == api.Pending {
			if message, moves = whyReplaced(open, now, pass, fresh); message != "" {
				phase = api.Replaced
			}
		}
		if err := p.setStatus(ctx, open, now.status(open.Status, phase, message, pass.State.Now)); err != nil {
			return err
		}
	}
	if p.Open() == nil && len(moves) > 0 {
		if err := p.create(ctx, moves, pass); err != nil {
			return err
		}
	}
	return p.prune(ctx, pass.State.Now)
}

// whyReplaced returns "" while the plan holds, and otherwise the moves that take its place.
func whyReplaced(open *api.RebalancePlan, now progress, pass *cycle.Pass, fresh func() *plan.Plan) (why string, moves []move.Move) {
	waiting := pendingIn(open).Recommended
	deciding := len(waiting) < len(open.Moves) && pass.State.Now.Sub(open.Status.Since.Time) < decidingTime
	if why = now.stale; why == "" && !deciding && open.Status.Phase != api.Running && !within(recommended(pass.Plan), waiting) {
		why = "there is more to do than it holds"
	}
	if why == "" {
		return "", nil
	}
	// A plan that would only be made again stays, so that it does not change its name under an approver's hands.
	if moves = recommended(fresh()); within(moves, waiting) && within(waiting, moves) {
		return "", nil
	}
	return why, moves
}

func (p *Publisher) create(ctx context.Context, moves []move.Move, pass *cycle.Pass) error {
	created, err := p.store.create(ctx, moves)
	if err != nil {
		return err
	}
	p.plans = append(p.plans, created)
	var now progress
	for _, m := range moves {
		now.moves = append(now.moves, api.MoveStatus{Name: m.Workload(), State: api.Waiting})
	}
	return p.setStatus(ctx, created, now.status(api.PlanStatus{}, api.Pending, "", pass.State.Now))
}

// setStatus writes only a change. After a conflict, which is an approval, the next look brings the newer version.
func (p *Publisher) setStatus(ctx context.Context, of *api.RebalancePlan, status api.PlanStatus) error {
	if equality.Semantic.DeepEqual(of.Status, status) {
		return nil
	}
	written, err := p.store.setStatus(ctx, *of, status)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	if err == nil {
		p.plans[slices.Index(p.plans, of)] = written
	}
	return err
}

// prune also closes any plan that a newer one has left open.
func (p *Publisher) prune(ctx context.Context, now time.Time) error {
	current := p.Open()
	for i, old := range slices.Backward(slices.Clone(p.plans)) {
		switch {
		case old == current || old.DeletionTimestamp != nil:
		case old.Open():
			status := old.Status
			status.Phase, status.Since, status.Message = api.Replaced, metav1.NewTime(now), "a newer plan has taken its place"
			if err := p.setStatus(ctx, old, status); err != nil {
				return err
			}
		case now.Sub(old.Status.Since.Time) > keepFor || len(p.plans)-i > mostKept+1:
			if err := p.store.Delete(ctx, old.Name); err != nil {
				return err
			}
			p.plans = slices.Delete(p.plans, i, i+1)
		}
	}
	return nil
}
