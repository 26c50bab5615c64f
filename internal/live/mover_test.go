package live

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// fakeMigrator starts everything. Follow gives followed, and Wait gives what comes through ends.
type fakeMigrator struct {
	followed migrator.Status
	ends     chan migrator.Status
	asked    migrator.Request
}

func (f *fakeMigrator) Start(_ context.Context, r migrator.Request) (migrator.Status, error) {
	f.asked = r
	if r.Action == migrator.Evict {
		return migrator.Status{Request: r, Owner: "owner"}, nil
	}
	return migrator.Status{Request: r, Migration: "rebalance-db"}, nil
}

func (f *fakeMigrator) Follow(context.Context, string, string) (migrator.Status, error) {
	return f.followed, nil
}

func (f *fakeMigrator) Wait(ctx context.Context, s migrator.Status, _ func(migrator.Status)) (migrator.Status, error) {
	select {
	case <-ctx.Done():
		return s, ctx.Err()
	case end, open := <-f.ends:
		if !open {
			return s, errors.New("the API server is down")
		}
		return end, nil
	}
}

func started(t *testing.T, action move.Action) (*fakeMigrator, *mover, move.Record) {
	t.Helper()
	fake := &fakeMigrator{ends: make(chan migrator.Status, 1)}
	m := newMover(fake)
	t.Cleanup(m.close)
	r, err := m.Start(t.Context(), move.Move{Action: action, Namespace: "ns", Name: "db", UID: "uid", From: "a", To: "b", Reason: "a is hot"})
	if err != nil || !r.UnderWay() {
		t.Fatalf("got %+v and %v, want a move under way", r, err)
	}
	return fake, m, r
}

func wantFollowed(t *testing.T, m *mover, r move.Record, result move.Result, landed string) {
	t.Helper()
	got, err := m.Follow(t.Context(), r)
	if err != nil || got.Result != result || got.Landed != landed || got.Name != r.Name || got.Migration != r.Migration {
		t.Errorf("got %+v and %v, want the same move with the result %q on %q", got, err, result, landed)
	}
}

func TestAMigrationsResultIsTranslated(t *testing.T) {
	fake, m, r := started(t, move.Migrate)
	if asked := fake.asked; asked.UID != "uid" || asked.To != "b" || asked.Unpinned || asked.Reason != "a is hot" || r.Migration == "" {
		t.Errorf("asked for %+v and recorded %+v, want a migration pinned to b", asked, r)
	}
	for theirs, ours := range map[migrator.Result]move.Result{
		"": "", migrator.Succeeded: move.Succeeded, migrator.Held: move.Stalled, migrator.Unschedulable: move.Unschedulable,
		migrator.Misplaced: move.Misplaced, migrator.Cancelled: move.Failed, "OfALaterVersion": move.Failed,
	} {
		fake.followed = migrator.Status{Request: fake.asked, Result: theirs}
		wantFollowed(t, m, r, ours, "")
	}
}

func TestADeletedMigrationIsJudgedByWhereTheVMIs(t *testing.T) {
	fake, m, r := started(t, move.Migrate)
	fake.followed = migrator.Status{Result: migrator.Vanished}
	fake.ends <- migrator.Status{Result: migrator.Succeeded, Node: "b"}
	wantFollowed(t, m, r, move.Succeeded, "b")
}

func TestAnEvictionIsFollowedWithoutWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, m, r := started(t, move.Evict)
		wantFollowed(t, m, r, "", "")
		fake.ends <- migrator.Status{Result: migrator.Returned, Node: "a"}
		synctest.Wait()
		wantFollowed(t, m, r, move.Returned, "a")
	})
}

func TestAnEvictionOutOfSightEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, m, r := started(t, move.Evict)
		close(fake.ends)
		synctest.Wait()
		wantFollowed(t, m, r, move.Failed, "")
		r.UID = "evicted by another process"
		wantFollowed(t, m, r, move.Failed, "")
	})
}
