package live

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// lookTimeout keeps a connection that has gone silent from holding a run for ever.
const lookTimeout = 30 * time.Second

var results = map[migrator.Result]move.Result{
	migrator.Succeeded:     move.Succeeded,
	migrator.Skipped:       move.Skipped,
	migrator.Misplaced:     move.Misplaced,
	migrator.Failed:        move.Failed,
	migrator.Unschedulable: move.Unschedulable,
	migrator.Held:          move.Stalled,
	migrator.Cancelled:     move.Failed,
	migrator.Vanished:      move.Failed,
	migrator.Returned:      move.Returned,
	migrator.NotReplaced:   move.Failed,
}

type starter interface {
	Start(ctx context.Context, r migrator.Request) (migrator.Status, error)
	Follow(ctx context.Context, namespace, name string) (migrator.Status, error)
	Wait(ctx context.Context, s migrator.Status, progress func(migrator.Status)) (migrator.Status, error)
}

// mover is the cycle.Mover of a real cluster. A migration is followed by its
// object. An eviction leaves none, so each is watched from its start until close.
type mover struct {
	migrator  starter
	evictions map[types.UID]<-chan migrator.Status
	lifetime  context.Context
	stop      context.CancelFunc
	watchers  sync.WaitGroup
}

func newMover(m starter) *mover {
	lifetime, stop := context.WithCancel(context.Background())
	return &mover{migrator: m, evictions: map[types.UID]<-chan migrator.Status{}, lifetime: lifetime, stop: stop}
}

func (m *mover) close() {
	m.stop()
	m.watchers.Wait()
}

func (m *mover) Start(ctx context.Context, planned move.Move) (move.Record, error) {
	s, err := m.migrator.Start(ctx, migrator.Request{
		Action: migrator.Action(planned.Action), Namespace: planned.Namespace, Name: planned.Name, UID: planned.UID,
		From: planned.From, To: planned.To, Unpinned: planned.Unpinned, Goal: string(planned.Goal), Reason: planned.Reason,
	})
	if err != nil {
		return move.Record{}, err
	}
	if planned.Action == move.Evict && !s.Done() {
		m.watch(s)
	}
	r := cycle.RecordOf(planned, s.Started)
	r.Migration = s.Migration
	return updated(r, s), nil
}

func (m *mover) watch(eviction migrator.Status) {
	end := make(chan migrator.Status, 1)
	m.evictions[eviction.Request.UID] = end
	m.watchers.Go(func() {
		s, err := m.migrator.Wait(m.lifetime, eviction, nil)
		if err != nil {
			s = lost(err.Error())
		}
		end <- s
	})
}

func lost(why string) migrator.Status {
	return migrator.Status{Result: migrator.NotReplaced, Detail: "lost sight of its replacement: " + why, Ended: time.Now()}
}

func (m *mover) Follow(ctx context.Context, r move.Record) (move.Record, error) {
	if r.Action == move.Evict {
		return m.followEviction(r), nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	s, err := m.migrator.Follow(ctx, r.Namespace, r.Migration)
	if err == nil && s.Request.Name == "" {
		// The migration is gone. Told what it was for, Wait judges at once by where the VM is.
		s, err = m.migrator.Wait(ctx, migrator.Status{Migration: r.Migration, Started: r.Started, Request: migrator.Request{
			Action: migrator.Migrate, Namespace: r.Namespace, Name: r.Name, UID: r.UID, From: r.From, To: r.To, Goal: string(r.Goal),
		}}, nil)
	}
	if err != nil {
		return r, err
	}
	return updated(r, s), nil
}

func (m *mover) followEviction(r move.Record) move.Record {
	end, watched := m.evictions[r.UID]
	if !watched {
		return updated(r, lost("another process evicted it"))
	}
	select {
	case s := <-end:
		delete(m.evictions, r.UID)
		return updated(r, s)
	default:
		return r
	}
}

func updated(r move.Record, s migrator.Status) move.Record {
	if s.Done() {
		// A result that a later version stored must still end the move.
		r.Result = cmp.Or(results[s.Result], move.Failed)
		r.Ended, r.Landed, r.Detail = s.Ended, s.Node, s.Detail
	}
	return r
}
