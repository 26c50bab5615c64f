package live

import (
	"context"
	"errors"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// fakeMigrator starts everything. Look gives followed, or err.
type fakeMigrator struct {
	followed, looked migrator.Status
	err              error
	asked            migrator.Request
}

func (f *fakeMigrator) Start(_ context.Context, r migrator.Request) (migrator.Status, error) {
	f.asked = r
	if r.Action == migrator.Evict {
		return migrator.Status{Request: r, Owner: "owner"}, nil
	}
	return migrator.Status{Request: r, Migration: "rebalance-db"}, nil
}

func (f *fakeMigrator) Look(_ context.Context, s migrator.Status) (migrator.Status, error) {
	f.looked = s
	return f.followed, f.err
}

func (*fakeMigrator) Prune(context.Context, string, string) error { return nil }

func started(t *testing.T, action move.Action) (*fakeMigrator, *mover, move.Record) {
	t.Helper()
	fake := &fakeMigrator{}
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
	fake.followed = migrator.Status{Result: migrator.Succeeded, Node: "b"}
	wantFollowed(t, m, r, move.Succeeded, "b")
	if got := fake.looked.Request; got.UID != "uid" || got.From != "a" || got.To != "b" {
		t.Errorf("looked for %+v, want what the record says", got)
	}
}

func TestAnEvictionIsFollowedWithoutWaiting(t *testing.T) {
	fake, m, r := started(t, move.Evict)
	wantFollowed(t, m, r, "", "")
	fake.followed = migrator.Status{Result: migrator.Returned, Node: "a"}
	wantFollowed(t, m, r, move.Returned, "a")
	if fake.looked.Owner != "owner" || len(m.evictions) > 0 {
		t.Errorf("looked for %+v and kept %v, want the owner's UID and nothing kept", fake.looked, m.evictions)
	}
}

func TestAnotherProcessResumesAnEviction(t *testing.T) {
	fake, _, r := started(t, move.Evict)
	m := newMover(fake)
	r.Owner = "Deployment/web"
	fake.err = errors.New("the API server is down")
	if got, err := m.Follow(t.Context(), r); err == nil || !got.UnderWay() {
		t.Errorf("got %+v and %v, want an error and the move still under way", got, err)
	}
	fake.err, fake.followed = nil, migrator.Status{Result: migrator.Succeeded, Node: "b"}
	wantFollowed(t, m, r, move.Succeeded, "b")
	if fake.looked.OwnerName != r.Owner {
		t.Errorf("looked for %+v, want the record's owner", fake.looked)
	}
}
