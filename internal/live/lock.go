package live

import (
	"context"
	"errors"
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

// serverClock tells the API server's time, which is the one that the objects' timestamps are in.
type serverClock struct {
	cycle.WallClock
	clients kube.Clients
}

func (c serverClock) Now() time.Time { return c.clients.Now() }
