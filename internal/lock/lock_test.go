package lock

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

var resource = coordinationv1.Resource("leases")

// server keeps one Lease as an API server does. The end-to-end tests hold the lock against a real one.
type server struct {
	coordinationclient.LeaseInterface
	hung, down, forbidden atomic.Bool
	// afterWrite, if set, gives the answer to a write that went through.
	afterWrite func() error

	mu      sync.Mutex
	lease   *coordinationv1.Lease
	version int
}

func (s *server) Leases(string) coordinationclient.LeaseInterface { return s }

func (s *server) Get(ctx context.Context, _ string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	if s.hung.Load() {
		<-ctx.Done()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.down.Load():
		return nil, apierrors.NewServiceUnavailable("restarting")
	case s.forbidden.Load():
		return nil, apierrors.NewForbidden(resource, Name, errors.New("no role"))
	case s.lease == nil && ctx.Err() == nil:
		return nil, apierrors.NewNotFound(resource, Name)
	}
	return s.lease.DeepCopy(), ctx.Err()
}

func (s *server) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.lease != nil && lease.ResourceVersion == "":
		return nil, apierrors.NewInvalid(schema.GroupKind{}, Name, field.ErrorList{field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "")})
	case lease.ResourceVersion != "" && (s.lease == nil || lease.ResourceVersion != s.lease.ResourceVersion):
		return nil, apierrors.NewConflict(resource, Name, errors.New("modified"))
	}
	s.store(lease.DeepCopy())
	if s.afterWrite != nil {
		return nil, s.afterWrite()
	}
	return s.lease.DeepCopy(), nil
}

func (s *server) Delete(_ context.Context, _ string, options metav1.DeleteOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lease == nil || *options.Preconditions.ResourceVersion != s.lease.ResourceVersion {
		return apierrors.NewConflict(resource, Name, errors.New("modified"))
	}
	s.lease = nil
	return nil
}

func (s *server) store(lease *coordinationv1.Lease) {
	s.version++
	s.lease, lease.ResourceVersion = lease, strconv.Itoa(s.version)
}

func (s *server) giveTo(holder string, skew time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(&coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: new(metav1.NewMicroTime(time.Now().Add(skew)))}})
}

func acquire(ctx context.Context, t *testing.T, l *Lock, waiting func(string)) (context.Context, func()) {
	t.Helper()
	held, release, err := l.Acquire(ctx, waiting)
	if err != nil {
		t.Fatal(err)
	}
	return held, release
}

func TestGreedyHoldersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, turns := &server{}, make([]int, 4)
		end := time.Now().Add(10 * time.Minute)
		var inside atomic.Int32
		var all sync.WaitGroup
		for i := range turns {
			all.Go(func() {
				for l := New(s); time.Now().Before(end); turns[i]++ {
					_, release := acquire(t.Context(), t, l, nil)
					if inside.Add(1) > 1 {
						t.Error("two hold the lock")
					}
					time.Sleep(3 * time.Second)
					inside.Add(-1)
					release()
				}
			})
		}
		all.Wait()
		if slices.Min(turns) < slices.Max(turns)/2 || s.lease != nil {
			t.Errorf("the turns were %v, and %v is left", turns, s.lease)
		}
	})
}

func TestOnlyAnAbandonedLockIsTakenOver(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			s, began := &server{}, time.Now()
			s.giveTo("other", skew)
			time.AfterFunc(10*time.Second, func() { s.giveTo("other", skew) })
			var told []string
			_, release := acquire(t.Context(), t, New(s), func(holder string) { told = append(told, holder) })
			defer release()
			if waited := time.Since(began); waited < 25*time.Second || waited > 27*time.Second || !slices.Equal(told, []string{"other"}) {
				t.Errorf("with a skew of %s, waited %s for %q", skew, waited, told)
			}
		})
	}
}

func TestAHolderThatCannotRenewStopsBeforeATakeover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		held, release := acquire(t.Context(), t, New(s), nil)
		if !sleep(held, time.Minute) {
			t.Fatal(context.Cause(held))
		}
		s.hung.Store(true)
		if sleep(held, renewDeadline+time.Millisecond) || !errors.Is(context.Cause(held), errLost) {
			t.Errorf("got %v, want the lock lost", context.Cause(held))
		}
		began := time.Now()
		if release(); time.Since(began) > releaseTimeout {
			t.Errorf("release took %s", time.Since(began))
		}
	})
}

func TestASuccessorsLeaseIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		held, release := acquire(t.Context(), t, New(s), nil)
		s.giveTo("successor", 0)
		alive := sleep(held, 2*renewInterval)
		if release(); alive || s.lease == nil || holderOf(s.lease) != "successor" {
			t.Errorf("still held: %t, and the Lease is %v", alive, s.lease)
		}
	})
}

func TestAnInterruptLeavesNoLease(t *testing.T) {
	s := &server{}
	ctx, interrupt := context.WithCancel(t.Context())
	held, release := acquire(ctx, t, New(s), nil)
	interrupt()
	<-held.Done()
	if release(); s.lease != nil {
		t.Errorf("after a release, %v is left", s.lease)
	}

	ctx, interrupt = context.WithCancel(t.Context())
	defer interrupt()
	s.afterWrite = func() error { interrupt(); return ctx.Err() }
	if _, _, err := New(s).Acquire(ctx, nil); !errors.Is(err, context.Canceled) || s.lease != nil {
		t.Errorf("after a lost answer, got %v, and %v is left", err, s.lease)
	}
}

func TestALeaseLeftInAnOutageGoesAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		l := New(s)
		for range 2 {
			_, release := acquire(t.Context(), t, l, func(string) { t.Error("it waits for itself") })
			s.down.Store(true)
			release()
			s.down.Store(false)
		}
		if l.Tidy(t.Context()); s.lease != nil {
			t.Errorf("%v is left", s.lease)
		}
	})
}

func TestAMissingRightIsNamed(t *testing.T) {
	s := &server{}
	s.forbidden.Store(true)
	if _, _, err := New(s).Acquire(t.Context(), nil); !errors.Is(err, ErrForbidden) {
		t.Errorf("got %v", err)
	}
}

func TestAMaintenanceWaitsOnlyForADeadHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &server{}, time.Now()
		_, release := acquire(t.Context(), t, ForMaintenance(s), nil)
		_, _, err := ForMaintenance(s).Acquire(t.Context(), nil)
		if waited := time.Since(began); !errors.As(err, &HeldError{}) || waited > 2*renewInterval {
			t.Errorf("beside a living holder, got %v after %s", err, waited)
		}
		release()

		s.giveTo("dead", 0)
		began = time.Now()
		_, release = acquire(t.Context(), t, ForMaintenance(s), nil)
		defer release()
		if waited := time.Since(began); waited < LeaseDuration {
			t.Errorf("it took the Lease over after %s", waited)
		}
	})
}
