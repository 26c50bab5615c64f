package controller

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

// taintsAnnotation is on the Lease while soft taints of ours may be on the nodes. It outlives a crash.
const taintsAnnotation = "virt-rebalancer.io/tainting"

// Election says how replicas choose the one that acts.
type Election struct {
	Enabled                                   bool
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

func (e Election) check() error {
	// A Lease counts in whole seconds.
	if e.RetryPeriod <= 0 || float64(e.RenewDeadline) <= leaderelection.JitterFactor*float64(e.RetryPeriod) ||
		e.LeaseDuration.Truncate(time.Second) <= e.RenewDeadline {
		return fmt.Errorf("the lease duration (%s), in whole seconds, must be above the renew deadline (%s), "+
			"that above 1.2 times the retry period (%s), and that above zero", e.LeaseDuration, e.RenewDeadline, e.RetryPeriod)
	}
	return nil
}

// lease is the elector's client. It adds our annotations to each renewal, and sees a loss before the elector does.
type lease struct {
	coordinationclient.LeaseInterface
	election            Election
	namespace, identity string
	reached             atomic.Bool
	// foreign is set if the Lease was not ours when it was last read or written.
	foreign atomic.Bool
	// tainting is set while soft taints of ours, or of the leader before us, may be on the nodes.
	tainting atomic.Bool

	mu     sync.Mutex
	status api.PolicyStatus
	// expiry ends the term unless it is renewed. It is nil outside a term.
	expiry *time.Timer
}

func newLease(client coordinationclient.LeaseInterface, namespace string, election Election) (*lease, error) {
	host, _ := os.Hostname() // the random part is what makes it unique
	return &lease{LeaseInterface: client, election: election, namespace: namespace, identity: host + "_" + rand.Text()[:8]}, election.check()
}

func (l *lease) Leases(string) coordinationclient.LeaseInterface { return l }

func (l *lease) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, l.election.RenewDeadline)
	defer cancel()
	object, err := l.LeaseInterface.Get(ctx, name, options)
	if err != nil {
		return object, err
	}
	l.reached.Store(true)
	l.foreign.Store(!l.ours(object))
	if l.election.Enabled && !l.ours(object) {
		l.tainting.Store(object.Annotations[taintsAnnotation] == "true")
		l.expireIn(0)
	}
	return object, nil
}

func (l *lease) Create(ctx context.Context, object *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	created, err := l.write(ctx, object, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return l.LeaseInterface.Create(ctx, object, options)
	})
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; create that namespace, or name another with --state-namespace", err)
	}
	return created, err
}

func (l *lease) Update(ctx context.Context, object *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	// On its way out, the elector reads the Lease and blanks it, without a look at who holds it by now.
	if !l.ours(object) && l.foreign.Load() {
		return object, nil
	}
	return l.write(ctx, object, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return l.LeaseInterface.Update(ctx, object, options)
	})
}

func (l *lease) write(
	ctx context.Context, object *coordinationv1.Lease, send func(context.Context) (*coordinationv1.Lease, error),
) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, l.election.RenewDeadline)
	defer cancel()
	l.mu.Lock()
	status := l.status
	l.mu.Unlock()
	encoded, _ := json.Marshal(status) // it has no value that JSON lacks
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, kube.StateAnnotation, status.State)
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, kube.StatusAnnotation, string(encoded))
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, taintsAnnotation, fmt.Sprint(l.tainting.Load()))
	metav1.SetMetaDataLabel(&object.ObjectMeta, "app.kubernetes.io/managed-by", "virt-rebalancer")
	sent := time.Now()
	written, err := send(ctx)
	if err == nil {
		l.reached.Store(true)
		l.foreign.Store(!l.ours(object))
		l.expireIn(l.election.RenewDeadline - time.Since(sent))
	}
	return written, err
}

func (l *lease) ours(object *coordinationv1.Lease) bool {
	return object.Spec.HolderIdentity != nil && *object.Spec.HolderIdentity == l.identity
}

func (l *lease) expireIn(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expiry != nil {
		l.expiry.Reset(d)
	}
}

func (l *lease) setExpiry(expiry *time.Timer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expiry != nil {
		l.expiry.Stop()
	}
	l.expiry = expiry
}

// announce puts the status on the Lease with its next renewal.
func (l *lease) announce(status api.PolicyStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status = status
}

// hold waits for the Lease, and calls work with a context that ends when it is lost.
// The Lease is renewed until work has returned, even after ctx is done, and then given up.
func (l *lease) hold(ctx context.Context, work func(term context.Context) error) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: kube.LeaseName},
			Client:    l, LockConfig: resourcelock.ResourceLockConfig{Identity: l.identity},
		},
		LeaseDuration: l.election.LeaseDuration, RenewDeadline: l.election.RenewDeadline, RetryPeriod: l.election.RetryPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("set up leader election: %w", err)
	}
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { elector.Run(campaign) })
	defer running.Wait()
	defer resign()

	select {
	case <-ctx.Done():
		return nil
	case term := <-won:
		term, end := context.WithCancel(term)
		defer end()
		l.setExpiry(time.AfterFunc(l.election.RenewDeadline, end))
		defer l.setExpiry(nil)
		return work(term)
	}
}

// advertise holds the Lease if it can, only so that one-shot runs see a controller that does not elect.
func (l *lease) advertise(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(klog.NewContext(context.WithoutCancel(ctx), klog.Logger{}))
	var running sync.WaitGroup
	running.Go(func() {
		for err := error(nil); err == nil && ctx.Err() == nil; {
			err = l.hold(ctx, func(term context.Context) error {
				select {
				case <-term.Done():
				case <-ctx.Done():
				}
				return nil
			})
		}
	})
	return func() { cancel(); running.Wait() }
}
