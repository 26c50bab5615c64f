package migrator

import (
	"context"
	"errors"
	"time"
)

// lookTimeout keeps a connection that has gone silent from holding Wait for ever.
const lookTimeout = 30 * time.Second

var errNeverStarted = errors.New("wait for a move that was never started")

func (s Status) neverStarted() bool {
	return !s.Done() && s.Migration == "" && s.Owner == "" && s.OwnerName == ""
}

// Wait follows a move to its end, from a Status that Start or Follow returned. For a pod the
// end is its replacement being Ready. It calls progress, unless nil, with every change.
//
// It gives up when the API server has kept failing for Options.Patience, or when ctx ends.
// It then returns the last Status with the error, and cancels nothing.
func (m *Migrator) Wait(ctx context.Context, s Status, progress func(Status)) (Status, error) {
	if s.neverStarted() {
		return s, errNeverStarted
	}
	if !s.Done() {
		m.syncClock(ctx)
	}
	lastAnswer := m.opts.Clock.Now()
	for !s.Done() {
		if err := ctx.Err(); err != nil {
			return s, err
		}
		next, err := m.Look(ctx, s)
		switch {
		case err == nil:
			if progress != nil && (next.Done() || next.Phase != s.Phase || next.Node != s.Node) {
				progress(next)
			}
			s, lastAnswer = next, m.opts.Clock.Now()
		case errors.Is(err, ErrNotOurs) || m.opts.Clock.Since(lastAnswer) >= m.opts.Patience:
			return s, err
		}
		if !s.Done() {
			m.pause(ctx)
		}
	}
	return s, nil
}

func (m *Migrator) pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-m.opts.Clock.After(m.opts.PollInterval):
	}
}

// Look is one step of Wait: it brings s up to date, without waiting. To resume a move that
// another process started, give its Request, Started, and Migration or OwnerName.
func (m *Migrator) Look(ctx context.Context, s Status) (Status, error) {
	switch {
	case s.Done():
		return s, nil
	case s.neverStarted():
		return s, errNeverStarted
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if s.Migration == "" {
		m.syncClock(ctx)
		return m.evictor.followEviction(ctx, s)
	}
	next, err := m.Follow(ctx, s.Request.Namespace, s.Migration)
	if err != nil || next.Request.Name != "" {
		return next, err
	}
	// The record went with the migration, but s still knows what was asked for.
	vmi, err := m.liveVM(ctx, s.Request)
	if err != nil {
		return s, err
	}
	e := ending{Result: Vanished, Detail: next.Detail, Time: next.Ended}
	if vmi == nil || vmi.DeletionTimestamp != nil {
		e.Detail, e.VMGone = vmGone.Detail, true
	} else if node := vmi.Status.NodeName; node != s.Request.From {
		e.Node = node
		if node == s.Request.To || s.Request.Unpinned {
			e.Result = Succeeded
		}
	}
	s = s.with(e)
	s.First = m.events.announceEnd(ctx, s)
	return s, nil
}
