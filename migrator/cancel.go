package migrator

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
)

// Cancel stops one of our migrations. Past Scheduling it returns ErrTooLate and changes nothing.
func (m *Migrator) Cancel(ctx context.Context, namespace, name string) (Status, error) {
	return m.follower.withMigration(ctx, "cancel", namespace, name, func(ctx context.Context, vmim *migration) (Status, error) {
		if vmim.DeletionTimestamp != nil && cancelledInTime(vmim) {
			return m.follower.follow(ctx, vmim)
		}
		return m.follower.cancel(ctx, vmim, ending{Result: Cancelled, Detail: "cancelled on request"})
	})
}

// Prune deletes one of our migrations that has finished, or has outlived its VMI; for any other it
// returns ErrUnfinished or ErrNotOurs. An end that nobody has seen yet gets its Event first.
//
// KubeVirt deletes the pod that a migration leaves behind only when it collects the migration
// itself. So a migration that is pruned while that pod exists strands it until the VM stops.
func (m *Migrator) Prune(ctx context.Context, namespace, name string) error {
	_, err := m.follower.withMigration(ctx, "prune", namespace, name, func(ctx context.Context, vmim *migration) (Status, error) {
		orphaned, err := m.follower.orphaned(ctx, vmim)
		if err != nil || (!orphaned && !vmim.IsFinal()) {
			return statusOf(vmim), cmp.Or(err, ErrUnfinished)
		}
		s, err := m.follower.observe(ctx, vmim)
		if err != nil {
			return s, err
		}
		if orphaned {
			return s, m.follower.release(ctx, namespace, name)
		}
		// A finished migration stays finished, so any version of it may go.
		return s, m.migrations(namespace).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(vmim.UID)))
	})
	return err
}

// cancellable is false once an abort could reach the running migration:
// in post-copy that would lose the guest.
func cancellable(phase virtv1.VirtualMachineInstanceMigrationPhase) bool {
	return phase == virtv1.MigrationPhaseUnset || phase == virtv1.MigrationPending || phase == virtv1.MigrationScheduling
}

// cancelledInTime reports whether the migration was deleted and never got past Scheduling.
func cancelledInTime(vmim *migration) bool {
	early := func(phase virtv1.VirtualMachineInstanceMigrationPhase) bool {
		return cancellable(phase) || phase == virtv1.MigrationFailed
	}
	for _, t := range vmim.Status.PhaseTransitionTimestamps {
		if !early(t.Phase) {
			return false
		}
	}
	return vmim.DeletionTimestamp != nil && early(vmim.Status.Phase)
}

// cancel deletes the migration, provided that it has not changed since it was read.
// It notes why beforehand, for those who see the object while its finalizer keeps it.
func (f *follower) cancel(ctx context.Context, vmim *migration, e ending) (Status, error) {
	s := statusOf(vmim)
	if !cancellable(s.Phase) {
		return s, fmt.Errorf("it is %s, and %w", s.Phase, ErrTooLate)
	}
	e.Time = f.now()
	noted, err := f.storeEnding(ctx, vmim, cancelKey, e)
	if err != nil {
		return s, err
	}
	err = f.migrations(vmim.Namespace).Delete(ctx, vmim.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &vmim.UID, ResourceVersion: &noted.ResourceVersion},
	})
	if err != nil {
		return s, err
	}
	s = s.with(e)
	s.First = f.events.announceEnd(ctx, s)
	return s, nil
}

func (f *follower) cancelStuck(ctx context.Context, vmim *migration) (Status, error) {
	targets, err := f.targetPods(ctx, vmim)
	if err != nil {
		return statusOf(vmim), err
	}
	e := f.blame(vmim, targets)
	e.Detail = fmt.Sprintf("cancelled after %s: %s", f.opts.Patience, e.Detail)
	return f.cancel(ctx, vmim, e)
}

func (f *follower) targetPods(ctx context.Context, vmim *migration) ([]corev1.Pod, error) {
	return f.pods(ctx, vmim.Namespace, labels.Set{virtv1.MigrationJobLabel: string(vmim.UID)})
}

// blame tells a destination that cannot take the VM from a migration that never had its turn.
func (f *follower) blame(vmim *migration, targets []corev1.Pod) ending {
	if len(targets) == 0 && vmim.Status.Phase != virtv1.MigrationScheduling {
		why := cmp.Or(conditionMessage(vmim), "a backup may be running, or no migration slot free")
		return ending{Result: Held, Detail: "KubeVirt created no target pod: " + why}
	}
	for i := range targets {
		pod := &targets[i]
		if c := podCondition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
			return ending{Result: Unschedulable, Detail: "the target pod was not scheduled: " + cmp.Or(c.Message, c.Reason)}
		}
		if f.opts.Clock.Since(pod.CreationTimestamp.Time) < f.opts.Patience/2 {
			return ending{Result: Held, Detail: "KubeVirt created the target pod too late"}
		}
	}
	return ending{Result: Unschedulable, Detail: "the target pod did not start"}
}

// conditionMessage returns what KubeVirt says is wrong with a migration, if anything.
func conditionMessage(vmim *migration) string {
	for _, c := range vmim.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			return cmp.Or(c.Message, string(c.Type))
		}
	}
	return ""
}
