package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

// keptPerVM is how many of a VM's finished migrations KubeVirt keeps.
const keptPerVM = 5

// job is the controller's memory of one migration.
type job struct {
	Migration
	object               *virtv1.VirtualMachineInstanceMigration // the newest version, seen or written
	sourcePod, targetPod string
	targetMade, copying  time.Time
	state                *virtv1.VirtualMachineInstanceMigrationState // set at the hand-off
	landed               bool                                         // the guest runs on the target
	gone                 bool                                         // the object no longer exists
}

func (j *job) holdsSlot() bool { return j.targetPod != "" && !j.gone && !j.object.IsFinal() }

// migrate takes every migration one step further, oldest first.
func (m *Model) migrate(ctx context.Context) error {
	m.observeMigrations()
	m.recordPeaks()
	var errs error
	for _, j := range m.history {
		if j.gone {
			continue
		}
		// A conflict means that the view was out of date; the next tick has a better one.
		if err := m.step(ctx, j); ignoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			errs = errors.Join(errs, fmt.Errorf("migration %s of %s: %w", j.Name, j.VM, err))
		}
	}
	return errs
}

func (m *Model) observeMigrations() {
	objects := list[virtv1.VirtualMachineInstanceMigration](m.migrations)
	slices.SortFunc(objects, func(a, b *virtv1.VirtualMachineInstanceMigration) int { return revision(a) - revision(b) })
	for _, j := range m.history {
		j.gone = true
	}
	for _, object := range objects {
		j := m.jobs[object.UID]
		if j == nil {
			j = m.admit(object)
		}
		j.gone = false
		if revision(object) > revision(j.object) {
			j.object = object
		}
	}
	for _, j := range m.history {
		if j.gone && j.Ended.IsZero() {
			j.Phase, j.Failure, j.Ended = virtv1.MigrationFailed, "its finalizer was removed", time.Now()
		}
	}
}

func revision(object metav1.Object) int {
	n, _ := strconv.Atoi(object.GetResourceVersion()) // always a number with etcd
	return n
}

func (m *Model) admit(object *virtv1.VirtualMachineInstanceMigration) *job {
	j := &job{object: object, Migration: Migration{
		Name:       object.Name,
		VM:         types.NamespacedName{Namespace: object.Namespace, Name: object.Spec.VMIName},
		Asked:      object.Spec.AddedNodeSelector[corev1.LabelHostname],
		Evacuation: metav1.HasAnnotation(object.ObjectMeta, virtv1.EvacuationMigrationAnnotation),
		Started:    time.Now(),
	}}
	if vmi := m.VMI(j.VM); vmi != nil {
		j.From = vmi.Status.NodeName
	}
	m.jobs[object.UID] = j
	m.history = append(m.history, j)
	return j
}

func (m *Model) step(ctx context.Context, j *job) error {
	vmi := m.VMI(j.VM)
	switch {
	case j.object.IsFinal() && slices.Contains(j.object.Finalizers, virtv1.VirtualMachineInstanceMigrationFinalizer):
		return m.finalize(ctx, j)
	case vmi == nil:
		return m.orphan(ctx, j)
	case j.object.IsFinal():
		return nil
	case j.landed:
		return m.succeed(ctx, j)
	case j.Failure != "":
		return m.fail(ctx, j, j.Failure)
	case vmi.IsFinal():
		return m.fail(ctx, j, "the VM stopped")
	case j.object.DeletionTimestamp != nil && !j.Aborted:
		return m.cancel(ctx, j)
	}
	return m.advance(ctx, j, vmi)
}

func (m *Model) cancel(ctx context.Context, j *job) error {
	j.Cancelled = true
	if j.state == nil {
		return m.fail(ctx, j, "cancelled")
	}
	if err := m.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationAbortRequested); err != nil {
		return err
	}
	j.Aborted = true
	return nil
}

// orphan deletes the migration of a VM that has vanished. Like KubeVirt it leaves the
// finalizer, so an unfinished migration lingers, and keeps its slot.
func (m *Model) orphan(ctx context.Context, j *job) error {
	if j.object.DeletionTimestamp != nil && !j.Ended.IsZero() {
		return nil
	}
	if _, err := m.virt.VirtualMachineInstances(j.VM.Namespace).Get(ctx, j.VM.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	if j.Ended.IsZero() {
		j.Phase, j.Failure, j.Ended = virtv1.MigrationFailed, "the VM vanished", time.Now()
	}
	return m.virt.VirtualMachineInstanceMigrations(j.VM.Namespace).Delete(ctx, j.Name, metav1.DeleteOptions{})
}

// finalize releases a finished migration, and deletes the VM's oldest ones.
func (m *Model) finalize(ctx context.Context, j *job) error {
	client := m.virt.VirtualMachineInstanceMigrations(j.VM.Namespace)
	object := j.object.DeepCopy()
	object.Finalizers = slices.DeleteFunc(object.Finalizers, func(f string) bool { return f == virtv1.VirtualMachineInstanceMigrationFinalizer })
	object, err := client.Update(ctx, object, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	j.object = object
	kept := 0
	for _, old := range slices.Backward(m.history) {
		if old.VM != j.VM || old.gone || !old.object.IsFinal() {
			continue
		}
		if kept++; kept > keptPerVM {
			err = errors.Join(err, ignoreNotFound(client.Delete(ctx, old.Name, metav1.DeleteOptions{})))
		}
	}
	return err
}

func (m *Model) setPhase(ctx context.Context, j *job, phase virtv1.VirtualMachineInstanceMigrationPhase) error {
	status := j.object.Status.DeepCopy()
	status.Phase, status.MigrationState = phase, j.state
	status.PhaseTransitionTimestamps = append(status.PhaseTransitionTimestamps,
		virtv1.VirtualMachineInstanceMigrationPhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.Now()})
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool {
		return c.Type == virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota && phase == virtv1.MigrationScheduling
	})
	if err := m.setStatus(ctx, j, status); err != nil {
		return err
	}
	if j.Phase = phase; j.object.IsFinal() {
		j.Ended = time.Now()
	}
	return nil
}

func (m *Model) setCondition(ctx context.Context, j *job, kind virtv1.VirtualMachineInstanceMigrationConditionType) error {
	status := j.object.Status.DeepCopy()
	if slices.ContainsFunc(status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool { return c.Type == kind }) {
		return nil
	}
	status.Conditions = append(status.Conditions, virtv1.VirtualMachineInstanceMigrationCondition{
		Type: kind, Status: corev1.ConditionTrue, LastProbeTime: metav1.Now(), LastTransitionTime: metav1.Now(),
	})
	return m.setStatus(ctx, j, status)
}

func (m *Model) setStatus(ctx context.Context, j *job, status *virtv1.VirtualMachineInstanceMigrationStatus) error {
	object := j.object.DeepCopy()
	object.Status = *status
	object, err := m.virt.VirtualMachineInstanceMigrations(j.VM.Namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	if err == nil {
		j.object = object
	}
	return err
}
