// Package lock is the one lock through which all who start moves take turns.
//
// It is a Lease that exists only while it is held. The Lease is in kube-system,
// so that it needs nothing installed and is the same for every state namespace.
package lock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
)

// Namespace and Name are those of the Lease. The process that runs a rolling maintenance holds another, of the name Maintenance.
const (
	Namespace   = metav1.NamespaceSystem
	Name        = "virt-rebalancer-moves"
	Maintenance = "virt-rebalancer-maintenance"
)

// LeaseDuration is how long after its last renewal a Lease may be taken over.
const LeaseDuration = 15 * time.Second

const (
	// A holder gives up renewDeadline after its last renewal, well before anyone takes over at LeaseDuration.
	renewDeadline  = 10 * time.Second
	renewInterval  = 2 * time.Second
	releaseTimeout = 3 * time.Second

	// A waiter looks twice as often each time that another is served first, and a
	// process that has just had its turn stays away until every waiter has looked.
	slowestPoll = 400 * time.Millisecond
	fastestPoll = 25 * time.Millisecond
	pollJitter  = 0.25
	yieldTime   = 2 * slowestPoll
)

// ErrForbidden is wrapped in the error of a user who lacks the right to the Lease.
var ErrForbidden = errors.New("this user may not take turns with others who start moves; " +
	"grant get, create, update and delete on the Lease " + Namespace + "/" + Name)

var errLost = errors.New("lost the lock")

// HeldError names a holder that was seen to be alive.
type HeldError struct{ Holder string }

func (e HeldError) Error() string { return e.Holder + " holds it" }

// Lock is safe for concurrent use. It is not reentrant.
type Lock struct {
	leases coordinationclient.LeaseInterface
	name   string
	// queues is set if a living holder is waited for.
	queues   bool
	released atomic.Pointer[time.Time]
	// unreleased is a turn whose Lease the API server could not delete.
	unreleased atomic.Pointer[turn]
}

// New returns a Lock. It makes no request.
func New(leases coordinationclient.LeasesGetter) *Lock {
	return &Lock{leases: leases.Leases(Namespace), name: Name, queues: true}
}

// ForMaintenance is New for the Lease of a rolling maintenance. That is held for hours, so
// Acquire waits only for a holder that may have died, and otherwise returns a HeldError.
func ForMaintenance(leases coordinationclient.LeasesGetter) *Lock {
	return &Lock{leases: leases.Leases(Namespace), name: Maintenance}
}

// Acquire waits for the lock, and calls waiting once, unless it is nil, if someone else holds it.
// held ends when ctx does, or when the lock cannot be renewed in time.
// release must be called even then. It takes 3 s at most, and may be called again.
func (l *Lock) Acquire(ctx context.Context, waiting func(holder string)) (held context.Context, release func(), err error) {
	host, _ := os.Hostname() // the random part is what makes it unique
	t := &turn{leases: l.leases, name: l.name, queues: l.queues, identity: host + "_" + rand.Text()[:8]}
	l.Tidy(ctx)
	if last := l.released.Load(); last != nil {
		sleep(ctx, yieldTime-time.Since(*last))
	}
	if err := t.await(ctx, waiting); err != nil {
		if apierrors.IsForbidden(err) {
			return nil, nil, fmt.Errorf("%w: %w", ErrForbidden, err)
		}
		l.release(ctx, t) // a write whose answer was lost may have gone through
		return nil, nil, fmt.Errorf("take the lock %s/%s: %w", Namespace, l.name, err)
	}
	held, end := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { end(t.keep(held)) })
	return held, sync.OnceFunc(func() {
		end(nil)
		renewing.Wait()
		l.release(ctx, t)
		l.released.Store(new(time.Now()))
	}), nil
}

// Tidy deletes a Lease that was left behind in an outage. It makes no request if there is none.
func (l *Lock) Tidy(ctx context.Context) {
	if t := l.unreleased.Swap(nil); t != nil {
		l.release(ctx, t)
	}
}

// release drops its errors: a Lease that is left behind runs out. A server that hangs is not waited for twice.
func (l *Lock) release(ctx context.Context, t *turn) {
	if err := t.release(ctx); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		l.unreleased.Store(t)
	}
}

// turn is one wait for the lock, and the hold that follows.
type turn struct {
	leases         coordinationclient.LeaseInterface
	name, identity string
	queues         bool
	// wrote is set once a write has been sent, and renewed is when the last one that succeeded was sent.
	wrote   bool
	renewed time.Time
}

func (t *turn) await(ctx context.Context, waiting func(holder string)) error {
	var (
		version, holder string
		unchangedSince  time.Time
		poll            = slowestPoll
	)
	for ctx.Err() == nil {
		lease, err := t.get(ctx)
		if err != nil {
			return err
		}
		// The Lease's own times are from another clock, so only a version that stays the same shows it abandoned.
		renewed := lease.ResourceVersion != version
		if renewed {
			version, unchangedSince = lease.ResourceVersion, time.Now()
		}
		switch current := holderOf(lease); {
		case current == "" || current == t.identity || time.Since(unchangedSince) >= LeaseDuration:
			if err := t.write(ctx, lease); !overtaken(lease, err) {
				return err
			}
			sleep(ctx, fastestPoll)
			continue
		case holder == "":
			if holder = current; waiting != nil {
				waiting(holder)
			}
		case renewed && !t.queues:
			return HeldError{current}
		case holder != current:
			holder, poll = current, max(poll/2, fastestPoll)
		}
		sleep(ctx, wait.Jitter(poll, pollJitter))
	}
	return ctx.Err()
}

// keep renews the Lease until ctx ends, or says why it could not.
func (t *turn) keep(ctx context.Context) error {
	for {
		term, cancel := context.WithDeadline(ctx, t.renewed.Add(renewDeadline))
		err := t.renew(term)
		cancel()
		if err != nil {
			return err
		}
	}
}

func (t *turn) renew(term context.Context) error {
	for sleep(term, renewInterval) {
		lease, err := t.get(term)
		switch {
		case err != nil:
		case holderOf(lease) != t.identity:
			return fmt.Errorf("%w %s/%s: it was deleted or taken over", errLost, Namespace, t.name)
		case t.write(term, lease) == nil:
			return nil
		}
	}
	return fmt.Errorf("%w %s/%s: it could not be renewed for %s", errLost, Namespace, t.name, renewDeadline)
}

func (t *turn) release(ctx context.Context) error {
	if !t.wrote {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := t.get(ctx)
		if err != nil || holderOf(lease) != t.identity {
			return err
		}
		return t.leases.Delete(ctx, t.name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &lease.UID, ResourceVersion: &lease.ResourceVersion},
		})
	})
}

// get returns a Lease without a version if there is none.
func (t *turn) get(ctx context.Context) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	lease, err := t.leases.Get(ctx, t.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
			Namespace: Namespace, Name: t.name, Labels: map[string]string{"app.kubernetes.io/managed-by": "virt-rebalancer"},
		}}, nil
	}
	return lease, err
}

// write also creates by PUT, because RBAC can limit that to one name, unlike a POST.
func (t *turn) write(ctx context.Context, lease *coordinationv1.Lease) error {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline)
	defer cancel()
	sent := time.Now()
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: &t.identity, LeaseDurationSeconds: new(int32(LeaseDuration / time.Second)), RenewTime: new(metav1.NewMicroTime(sent)),
	}
	t.wrote = true
	_, err := t.leases.Update(ctx, lease, metav1.UpdateOptions{})
	if err == nil {
		t.renewed = sent
	}
	return err
}

// overtaken reports whether someone else wrote first. A PUT without a version is invalid once the Lease exists.
func overtaken(sent *coordinationv1.Lease, err error) bool {
	if cause, ok := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid); ok {
		return sent.ResourceVersion == "" && cause.Field == "metadata.resourceVersion"
	}
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// sleep reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
