package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// PastQuery says how much of the past to read.
type PastQuery struct {
	// Namespace, if set, is the only one whose moves are returned, and whose objects are read.
	Namespace string
	// StoredOnly does without the migration objects, unless a stored move is under way.
	StoredOnly bool
}

func (q PastQuery) narrow(records []move.Record) []move.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r move.Record) bool { return q.Namespace != "" && r.Namespace != q.Namespace })
}

// Past returns virt-rebalancer's moves as they really ended. It only reads, and looks at a pod or a VM only for a move that nobody followed.
func (s *Site) Past(ctx context.Context, q PastQuery) (history.Past, error) {
	if s.api == nil {
		past, err := s.savedPast(ctx)
		past.Records = q.narrow(past.Records)
		return past, err
	}
	stored, warnings, storedErr := history.Read(ctx, s.api.Kube.CoreV1(), s.Namespace)
	if storedErr != nil {
		storedErr = fmt.Errorf("get the ConfigMap %s/%s at %s: %w", s.Namespace, history.Name, s.api.Host, redact.Error(storedErr))
		if !apierrors.IsForbidden(storedErr) {
			return history.Past{}, storedErr
		}
		warnings = append(warnings, "only the migrations that are still in the cluster are shown, without receipts: "+storedErr.Error())
	}
	past := history.PastOf(stored, s.api.Now())
	past.Records, past.Warnings = q.narrow(stored), warnings
	if q.StoredOnly && !slices.ContainsFunc(past.Records, move.Record.UnderWay) {
		return past, nil
	}
	migrations, err := s.api.Migrations(ctx, q.Namespace, migrator.Selector)
	if err == nil {
		past.Records, err = s.api.recall(ctx, past.Records, migrations, past.Now)
	}
	switch {
	case err == nil:
	case storedErr != nil || ctx.Err() != nil:
		return history.Past{}, errors.Join(storedErr, err)
	default:
		past.Warnings = append(past.Warnings, "a move that is shown as under way may have ended: "+err.Error())
	}
	return past, nil
}

// recall ends the records by the objects. One whose objects could not be read stays under way.
func (s *server) recall(ctx context.Context, stored []move.Record, migrations []*virtv1.VirtualMachineInstanceMigration, now time.Time) ([]move.Record, error) {
	objects, listed := object.Lists{Migrations: migrations}, map[string]bool{}
	var known, unknown []move.Record
	var fault error
	for _, r := range stored {
		// After a fault, each further request could take as long to fail.
		if r.UnderWay() && fault == nil {
			fault = s.addTraces(ctx, r, &objects, listed)
		}
		if r.UnderWay() && fault != nil && !hasMigration(migrations, r) {
			unknown = append(unknown, r)
		} else {
			known = append(known, r)
		}
	}
	all := append(cycle.Recall(known, objects, now), unknown...)
	slices.SortStableFunc(all, func(a, b move.Record) int { return a.Started.Compare(b.Started) })
	return all, fault
}

// addTraces reads what shows how a move ended, where no migration does. Listed holds the namespaces whose pods have been read.
func (s *server) addTraces(ctx context.Context, r move.Record, into *object.Lists, listed map[string]bool) error {
	switch {
	case r.Action == move.Evict && !listed[r.Namespace]:
		pods, err := s.PodsIn(ctx, r.Namespace)
		into.Pods, listed[r.Namespace] = append(into.Pods, pods...), true
		return err
	case r.Action == move.Migrate && !hasMigration(into.Migrations, r):
		vmis, err := s.Whereabouts(ctx, r.Namespace, r.Name)
		into.VMIs = append(into.VMIs, vmis...)
		return err
	}
	return nil
}

func hasMigration(all []*virtv1.VirtualMachineInstanceMigration, r move.Record) bool {
	return slices.ContainsFunc(all, func(m *virtv1.VirtualMachineInstanceMigration) bool {
		return m.Namespace == r.Namespace && m.Name == r.Migration
	})
}

// withoutEndsAt drops the ends that a reading gave its own time, for want of the real one.
func withoutEndsAt(reading time.Time, records []move.Record) []move.Record {
	records = slices.Clone(records)
	for i, r := range records {
		if r.Ended.Equal(reading) {
			records[i].Ended = time.Time{}
		}
	}
	return records
}

func (s *Site) savedPast(ctx context.Context) (history.Past, error) {
	switch file, err := s.snapshot(ctx); {
	case err != nil:
		return history.Past{}, err
	case file != nil:
		return history.PastOf(withoutEndsAt(file.Taken, file.History), file.Taken), nil
	}
	objects, _, err := s.objects.Objects(ctx)
	now := time.Now()
	return history.Past{Now: now, Records: cycle.Recall(nil, objects, now), Warnings: []string{
		"kubectl's output has no history, so only the migrations in it are shown; 'virt-rebalancer snapshot' saves the history too",
	}}, err
}
