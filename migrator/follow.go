package migrator

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
)

// follower sees migrations to their end, and cancels those that should not go on.
type follower struct {
	*client
	events *recorder
}

// Follow takes one look at one of our migrations, without waiting. It records an end that
// is new. It cancels a migration that has not got past Scheduling within Options.Patience,
// or whose destination has been closed before then.
//
// If the migration itself is gone, so is its record: the result is Vanished, First is
// false, and of the request only the action and the namespace are known.
func (m *Migrator) Follow(ctx context.Context, namespace, name string) (Status, error) {
	return m.follower.withMigration(ctx, "follow", namespace, name, m.follower.follow)
}

// withMigration runs step on a fresh copy of one of our migrations, and again if it changed meanwhile.
func (f *follower) withMigration(ctx context.Context, verb, namespace, name string,
	step func(context.Context, *migration) (Status, error),
) (Status, error) {
	f.syncClock(ctx)
	s := Status{Request: Request{Action: Migrate, Namespace: namespace}, Migration: name}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		vmim, err := f.migrations(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if _, ours := RequestOf(vmim); !ours {
			return ErrNotOurs
		}
		s, err = step(ctx, vmim)
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return s.with(ending{Result: Vanished, Detail: "the migration was deleted", Time: f.now()}), nil
	case err != nil:
		return s, fmt.Errorf("%s migration %s/%s: %w", verb, namespace, name, err)
	}
	return s, nil
}

func (f *follower) follow(ctx context.Context, vmim *migration) (Status, error) {
	s, err := f.observe(ctx, vmim)
	if err == nil && s.Result == Vanished {
		err = f.release(ctx, vmim.Namespace, vmim.Name)
	}
	return s, err
}

func (f *follower) observe(ctx context.Context, vmim *migration) (Status, error) {
	s := statusOf(vmim)
	if s.Done() {
		return s, nil
	}
	vmi, err := f.liveVM(ctx, s.Request)
	if err != nil {
		return s, err
	}
	deleted := vmim.DeletionTimestamp != nil
	switch {
	case s.Phase == virtv1.MigrationSucceeded:
		return f.finish(ctx, vmim, landing(s.Request, vmim, vmi))
	case vmi == nil && cancellable(s.Phase) && !deleted:
		// Left alone, it would move the next VM to bear this name.
		return f.cancel(ctx, vmim, vmGone)
	case vmi == nil, vmi.DeletionTimestamp != nil && (s.Phase == virtv1.MigrationFailed || (deleted && cancellable(s.Phase))):
		return f.finish(ctx, vmim, vmGone)
	case deleted && (cancellable(s.Phase) || s.Phase == virtv1.MigrationFailed):
		return f.finish(ctx, vmim, ending{Result: Cancelled, Detail: "someone else deleted the migration"})
	case s.Phase == virtv1.MigrationFailed:
		return f.finish(ctx, vmim, ending{Result: Failed, Detail: failureMessage(vmim, vmi)})
	case !cancellable(s.Phase):
		return s, nil
	case f.overdue(vmim):
		return f.cancelStuck(ctx, vmim)
	}
	return f.watchDestination(ctx, vmim)
}

// overdue goes by the API server's stamp, since the starter's clock may have been wrong. The starter's
// stamp can only ask for more patience: that spares a caller's own migrations if its Clock is ahead.
func (f *follower) overdue(vmim *migration) bool {
	if stamped, ok := starterStamp(vmim); ok {
		if age := f.opts.Clock.Since(stamped); age >= 0 && age < f.opts.Patience {
			return false
		}
	}
	return f.opts.Clock.Since(startOf(vmim)) >= f.opts.Patience
}

// finish records the end. Of all who try, the API server lets one succeed.
func (f *follower) finish(ctx context.Context, vmim *migration, e ending) (Status, error) {
	s := statusOf(vmim)
	e.Time = f.now()
	// A process that was down may see the end long after it came.
	for _, t := range vmim.Status.PhaseTransitionTimestamps {
		if vmim.IsFinal() && t.Phase == vmim.Status.Phase {
			e.Time = t.PhaseTransitionTimestamp.UTC()
		}
	}
	if _, err := f.storeEnding(ctx, vmim, endedKey, e); err != nil {
		return s, err
	}
	s = s.with(e)
	s.First = f.events.announceEnd(ctx, s)
	return s, nil
}

// account returns what KubeVirt says of this migration. The VM's state may be of another one.
func account(vmim *migration, vmi *virtv1.VirtualMachineInstance) (targetNode, failure string) {
	if state := vmim.Status.MigrationState; state != nil {
		targetNode, failure = state.TargetNode, state.FailureReason
	}
	if vmi == nil {
		return targetNode, failure
	}
	if state := vmi.Status.MigrationState; state != nil && state.MigrationUID == vmim.UID {
		return cmp.Or(targetNode, state.TargetNode), cmp.Or(failure, state.FailureReason)
	}
	return targetNode, failure
}

func landing(r Request, vmim *migration, vmi *virtv1.VirtualMachineInstance) ending {
	// The VM may have moved on since, so its present node is the last resort.
	node, _ := account(vmim, vmi)
	if node == "" && vmi != nil {
		node = vmi.Status.NodeName
	}
	switch {
	case node == "":
		return vmGone
	case !r.pinned() || node == r.To:
		return ending{Result: Succeeded, Node: node}
	}
	detail := fmt.Sprintf("it landed on %s instead of %s", node, r.To)
	if len(vmim.Spec.AddedNodeSelector) == 0 {
		detail += ": KubeVirt dropped addedNodeSelector, which needs v1.6 or later"
	}
	return ending{Result: Misplaced, Detail: detail, Node: node}
}

func failureMessage(vmim *migration, vmi *virtv1.VirtualMachineInstance) string {
	_, message := account(vmim, vmi)
	return cmp.Or(message, conditionMessage(vmim), "KubeVirt gave no reason; see the Events of migration "+vmim.Name)
}
