package cycle

import (
	"cmp"
	"slices"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// ownMigrations returns a record of each migration that we made, in this process or another.
// They are all the history there is where none can be stored.
func ownMigrations(objects object.Lists) []move.Record {
	var found []move.Record
	for _, vmim := range objects.Migrations {
		if request, ours := migrator.RequestOf(vmim); ours {
			found = append(found, recordOfMigration(vmim, request))
		}
	}
	return found
}

// overdue is how long after its start a move that has left no trace is surely over.
const overdue = 5 * time.Minute

// asSeen stands in for following the moves, which may write. A run that did not
// wait leaves records under way, and a preview must not count them so for ever.
func (rs records) asSeen(found []move.Record, now time.Time) records {
	current := make(map[moveKey]bool, len(found))
	for _, r := range found {
		current[keyOf(r)] = true
	}
	rs = slices.DeleteFunc(rs, func(r move.Record) bool { return r.UnderWay() && current[keyOf(r)] })
	for i, r := range rs {
		if r.UnderWay() && now.Sub(r.Started) >= overdue {
			rs[i].Result, rs[i].Ended, rs[i].Landed = move.Succeeded, r.Started.Add(overdue), r.To
		}
	}
	return rs.with(found)
}

func recordOfMigration(vmim *virtv1.VirtualMachineInstanceMigration, request migrator.Request) move.Record {
	r := move.Record{
		Action: move.Migrate, Namespace: request.Namespace, Name: request.Name, UID: request.UID,
		Goal: move.Goal(request.Goal), From: request.From, To: request.To,
		Migration: vmim.Name, Started: vmim.CreationTimestamp.UTC(),
	}
	if !vmim.IsFinal() {
		return r
	}
	state := cmp.Or(vmim.Status.MigrationState, &virtv1.VirtualMachineInstanceMigrationState{})
	r.Ended = endOf(vmim)
	if vmim.Status.Phase == virtv1.MigrationFailed {
		r.Result, r.Detail = move.Failed, cmp.Or(state.FailureReason, "KubeVirt gave the migration up")
		return r
	}
	r.Result, r.Landed = move.Succeeded, cmp.Or(state.TargetNode, request.To)
	if !request.Unpinned && r.Landed != r.To {
		r.Result, r.Detail = move.Misplaced, "it landed on "+r.Landed+" instead of "+r.To
	}
	return r
}

// endOf returns the latest time on record, since KubeVirt does not always note the last phase.
func endOf(vmim *virtv1.VirtualMachineInstanceMigration) time.Time {
	end := vmim.CreationTimestamp.Time
	for _, t := range vmim.Status.PhaseTransitionTimestamps {
		if t.PhaseTransitionTimestamp.After(end) {
			end = t.PhaseTransitionTimestamp.Time
		}
	}
	if state := vmim.Status.MigrationState; state != nil && state.EndTimestamp != nil && state.EndTimestamp.After(end) {
		end = state.EndTimestamp.Time
	}
	return end.UTC()
}
