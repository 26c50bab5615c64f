package reconcile

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
)

const (
	// Tick is how often something that waits is looked at again.
	Tick    = 50 * time.Millisecond
	workers = 16
)

// Queue holds the objects that need a look.
type Queue struct {
	workqueue.TypedRateLimitingInterface[types.NamespacedName]
}

// NewQueue returns an empty queue.
func NewQueue() Queue {
	return Queue{workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](Tick, time.Second))}
}

// Run works the queue off until the context ends. A failure is tried again, and reported unless
// it only means that a store was behind.
func (q Queue) Run(ctx context.Context, work func(context.Context, types.NamespacedName) error, report func(error)) {
	context.AfterFunc(ctx, q.ShutDown)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for key, done := q.Get(); !done; key, done = q.Get() {
				err := IgnoreNotFound(work(ctx, key))
				q.finish(key, err)
				if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
					report(err)
				}
			}
		})
	}
	running.Wait()
}

func (q Queue) finish(key types.NamespacedName, err error) {
	if err == nil {
		q.Forget(key)
	} else {
		q.AddRateLimited(key)
	}
	q.Done(key)
}

// IgnoreNotFound returns nil for an error that says that an object does not exist.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
