// Package migrator makes a request true: a live migration for a VM, an eviction for a pod.
//
// It never stops a VM. It evicts no pod that a VM depends on, a failed migration has no
// fallback, and it cancels only its own migrations, and only up to the phase Scheduling.
//
// A Migrator holds nothing that matters. All that it knows of a migration is on the
// VirtualMachineInstanceMigration, so any process can follow what another has started.
//
// It needs get and list on nodes and pods; get on namespaces and virtualmachineinstances;
// create on pods/eviction and events; and create, get, list, patch and delete on
// virtualmachineinstancemigrations. Without list on kubevirts, it leaves alone a VM that is
// marked for evacuation and names no eviction strategy.
package migrator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"kubevirt.io/client-go/kubevirt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/serverclock"
)

var (
	// ErrNotOurs refuses a migration that this package did not create.
	ErrNotOurs = errors.New("it was not created by virt-rebalancer")
	// ErrTooLate refuses to cancel a migration that is past Scheduling.
	ErrTooLate = errors.New("a migration may be cancelled only up to Scheduling")
	// ErrUnfinished refuses to prune a migration that has not ended.
	ErrUnfinished = errors.New("it has not finished")
)

// Options tune a Migrator. Zero values select the defaults.
type Options struct {
	// Clock should tell the API server's time, since the ages of its objects are measured with it.
	// The default is the real clock, corrected by the date on a request for /version once a minute.
	Clock clock.Clock
	// Patience is how long a migration may take to get past Scheduling, and how long Wait
	// bears with an API server that keeps failing. The default is 90 seconds.
	Patience time.Duration
	// ReplacementTimeout is how long an evicted pod's replacement may take to become Ready,
	// besides any grace period in the request. The default is 5 minutes.
	ReplacementTimeout time.Duration
	// PollInterval is the pause between two looks in Wait. The default is 1 second.
	PollInterval time.Duration
}

// Migrator starts and follows moves. It is safe for concurrent use.
type Migrator struct {
	*client
	events   *recorder
	starter  *starter
	follower *follower
	evictor  *evictor
}

// New returns a Migrator. It does not use virt for pods.
func New(kube kubernetes.Interface, virt kubevirt.Interface, opts Options) *Migrator {
	var serverClock *serverclock.Clock
	if opts.Clock == nil {
		serverClock = &serverclock.Clock{}
		opts.Clock = serverClock
	}
	if opts.Patience <= 0 {
		opts.Patience = 90 * time.Second
	}
	if opts.ReplacementTimeout <= 0 {
		opts.ReplacementTimeout = 5 * time.Minute
	}
	if opts.PollInterval <= 0 {
		opts.PollInterval = time.Second
	}
	c := &client{kube: kube, virt: virt, opts: opts, serverClock: serverClock}
	checks, events := &checker{c}, &recorder{c}
	finder := &podFinder{client: c, scans: map[types.UID]scan{}}
	return &Migrator{
		client: c, events: events,
		starter: &starter{c, checks, events}, follower: &follower{c, events}, evictor: &evictor{c, checks, events, finder},
	}
}

// Start checks r against the live cluster and sets it going, without waiting for its end.
// A request that no longer holds, or that KubeVirt or a disruption budget turns down, is no
// error: its result is Skipped. Repeating a request whose migration is still in flight
// returns that migration, so Start may be retried after an error.
func (m *Migrator) Start(ctx context.Context, r Request) (Status, error) {
	s, err := m.start(ctx, r)
	var why refusal
	switch {
	case errors.As(err, &why):
		now := m.now()
		return Status{Request: r, Result: Skipped, Detail: string(why), Started: now, Ended: now, First: true}, nil
	case err != nil:
		return Status{Request: r}, fmt.Errorf("move %s/%s: %w", r.Namespace, r.Name, err)
	}
	return s, nil
}

func (m *Migrator) start(ctx context.Context, r Request) (Status, error) {
	if err := errors.Join(r.validate(), ctx.Err()); err != nil {
		return Status{}, err
	}
	m.syncClock(ctx)
	if r.Action == Evict {
		return m.evictor.evict(ctx, r)
	}
	return m.starter.migrate(ctx, r)
}

// refusal says why a request no longer holds. Start turns it into the result Skipped.
type refusal string

func (r refusal) Error() string { return string(r) }

// afterthought bounds a call that records what has happened already, and so must outlive ctx.
func afterthought(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := 5 * time.Second
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		limit = time.Second // the caller is late already, and the server likely hangs
	}
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}
