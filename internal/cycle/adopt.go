package cycle

import (
	"cmp"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// ownMigrations returns a record of each migration that virt-rebalancer made, in this process or another.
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

func recordOfMigration(vmim *virtv1.VirtualMachineInstanceMigration, request migrator.Request) move.Record {
	r := move.Record{
		Action: move.Migrate, Namespace: request.Namespace, Name: request.Name, UID: request.UID,
		Goal: move.Goal(request.Goal), From: request.From, To: request.To, Reason: request.Reason,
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
