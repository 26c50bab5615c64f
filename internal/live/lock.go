package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

// movesLock is the cycle.Lock of a real cluster.
type movesLock struct{ lease *lock.Lock }

// Acquire goes on without the Lease for a user who may not have it, since that right was not always needed.
func (l movesLock) Acquire(ctx context.Context, waiting func(holder string)) (cycle.Turn, error) {
	held, release, err := l.lease.Acquire(ctx, waiting)
	if errors.Is(err, lock.ErrForbidden) {
		return cycle.Turn{Context: ctx, End: func() {}, Unshared: lock.ErrForbidden}, nil
	}
	return cycle.Turn{Context: held, End: release}, err
}

// maintenanceLock is held for as long as a process runs a rolling maintenance.
type maintenanceLock struct{ lease *lock.Lock }

// MaintenanceLock returns the lock of a running cluster's rolling maintenance.
func (s *Session) MaintenanceLock() cycle.Lock {
	return maintenanceLock{lock.ForMaintenance(s.site.api.Kube.CoordinationV1())}
}

// Acquire waits only until the Lease of a process that has died would have run out.
func (l maintenanceLock) Acquire(ctx context.Context, waiting func(holder string)) (cycle.Turn, error) {
	held, release, err := l.lease.Acquire(ctx, waiting)
	var other lock.HeldError
	switch {
	case errors.Is(err, lock.ErrForbidden):
		return cycle.Turn{Context: ctx, End: func() {}, Unshared: fmt.Errorf("nothing keeps a second process from running this maintenance too; "+
			"grant get, create, update and delete on the Lease %s/%s", lock.Namespace, lock.Maintenance)}, nil
	case errors.As(err, &other):
		return cycle.Turn{}, fmt.Errorf("%s is running a maintenance; let it end, or stop it there", other.Holder)
	}
	return cycle.Turn{Context: held, End: release}, err
}

// serverClock tells the API server's time, which is the one that the objects' timestamps are in.
type serverClock struct {
	cycle.WallClock
	clients kube.Clients
}

func (c serverClock) Now() time.Time { return c.clients.Now() }
