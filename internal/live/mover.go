package live

import (
	"cmp"
	"context"
	"maps"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// lookTimeout keeps a connection that has gone silent from holding a run for ever.
const lookTimeout = 30 * time.Second

// evictionMemory bounds what is kept of evictions whose end another process saw first.
const evictionMemory = time.Hour

var results = map[migrator.Result]move.Result{
	migrator.Succeeded:     move.Succeeded,
	migrator.Skipped:       move.Skipped,
	migrator.Misplaced:     move.Misplaced,
	migrator.Failed:        move.Failed,
	migrator.Unschedulable: move.Unschedulable,
	migrator.Held:          move.Stalled,
	migrator.Withdrawn:     move.Skipped,
	migrator.Cancelled:     move.Failed,
	migrator.Vanished:      move.Failed,
	migrator.Returned:      move.Returned,
	migrator.NotReplaced:   move.Failed,
}

type starter interface {
	Start(ctx context.Context, r migrator.Request) (migrator.Status, error)
	Look(ctx context.Context, s migrator.Status) (migrator.Status, error)
	Prune(ctx context.Context, namespace, name string) error
}

// mover is the cycle.Mover and cycle.Pruner of a real cluster. It can follow any move from its record.
type mover struct {
	migrator starter
	// policy is the session's, which a controller changes.
	policy *policy.Policy
	// evictions are those that this process started. They know the owner's pods
	// of that moment, which tells the replacement more surely than a clock does.
	evictions map[types.UID]migrator.Status
}

func newMover(m starter) *mover {
	return &mover{migrator: m, policy: &policy.Policy{}, evictions: map[types.UID]migrator.Status{}}
}

// close forgets the evictions under way. They go on, and can be followed from their records.
func (m *mover) close() { clear(m.evictions) }

func (m *mover) Start(ctx context.Context, planned move.Move) (move.Record, error) {
	s, err := m.migrator.Start(ctx, migrator.Request{
		Action: migrator.Action(planned.Action), Namespace: planned.Namespace, Name: planned.Name, UID: planned.UID,
		From: planned.From, To: planned.To, Unpinned: planned.Unpinned, Goal: string(planned.Goal), Reason: planned.OwnReason(),
		GracePeriod: m.grace(planned.Action), DrainTaint: planned.DrainTaint,
		MayReturn: planned.Traits.InPlace, WaitsForHost: planned.Traits.WaitsForHost, EvenPaused: planned.Traits.Ordered,
	})
	if err != nil {
		return move.Record{}, err
	}
	if planned.Action == move.Evict && !s.Done() {
		maps.DeleteFunc(m.evictions, func(_ types.UID, old migrator.Status) bool { return s.Started.Sub(old.Started) > evictionMemory })
		m.evictions[planned.UID] = s
	}
	r := planned.Record(s.Started)
	r.Migration = s.Migration
	return updated(r, s), nil
}

// grace rounds up, since 0 seconds would kill the pod at once.
func (m *mover) grace(action move.Action) (seconds *int64) {
	if action != move.Evict || m.policy.GracePeriod == nil {
		return nil
	}
	return new(int64(math.Ceil(m.policy.GracePeriod.Seconds())))
}

func (m *mover) Follow(ctx context.Context, r move.Record) (move.Record, error) {
	s, known := m.evictions[r.UID]
	if !known {
		s = resumed(r)
		s.Request.GracePeriod = m.grace(r.Action)
	}
	s, err := m.migrator.Look(ctx, s)
	if err != nil {
		return r, err
	}
	if s.Done() {
		delete(m.evictions, r.UID)
	}
	return updated(r, s), nil
}

func resumed(r move.Record) migrator.Status {
	s := migrator.Status{Migration: r.Migration, OwnerName: r.Owner, Started: r.Started, Request: migrator.Request{
		Action: migrator.Action(r.Action), Namespace: r.Namespace, Name: r.Name, UID: r.UID, From: r.From, To: r.To, Goal: string(r.Goal),
		MayReturn: r.MayReturn,
	}}
	if r.Migration == "" && r.Owner == "" {
		s.Result, s.Detail, s.Ended = migrator.NotReplaced, "its record names no owner whose replacement could be looked for", r.Started
	}
	return s
}

func (m *mover) Prune(ctx context.Context, namespace, name string) error {
	return m.migrator.Prune(ctx, namespace, name)
}

func updated(r move.Record, s migrator.Status) move.Record {
	if s.Done() {
		// A result that a later version stored must still end the move.
		r.Result = cmp.Or(results[s.Result], move.Failed)
		r.Ended, r.Landed, r.Detail = s.Ended, s.Node, s.Detail
	}
	// Whoever owns a VM may delete it at any time, and nothing is to blame.
	if s.VMGone {
		r.Result = move.Skipped
	}
	return r
}
