package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// keptPerVM is how many of a VM's finished migrations KubeVirt keeps.
const keptPerVM = 5

// job is the controller's memory of one migration, which covers for stores that are behind.
type job struct {
	vm          types.NamespacedName
	object      *virtv1.VirtualMachineInstanceMigration // the newest version, seen or written
	targetPod   string
	sourceClaim string
	targetClaim *corev1.PersistentVolumeClaim
	notBefore   time.Time // of the next try at a target pod
	handedOff   bool
}

// state returns what a VMI says of this migration, or nil.
func (j *job) state(vmi *virtv1.VirtualMachineInstance) *virtv1.VirtualMachineInstanceMigrationState {
	if state := vmi.Status.MigrationState; state != nil && state.MigrationUID == j.object.UID {
		return state
	}
	return nil
}

func (j *job) hasCondition(kind virtv1.VirtualMachineInstanceMigrationConditionType) bool {
	return slices.ContainsFunc(j.object.Status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool { return c.Type == kind })
}

// migrate takes every migration one step further, oldest first.
func (m *Model) migrate(ctx context.Context) error {
	m.readMigrations()
	var errs error
	for _, j := range m.history {
		// A conflict means that the view was out of date; the next tick has a better one.
		if err := m.step(ctx, j); reconcile.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			errs = errors.Join(errs, fmt.Errorf("migration %s of %s: %w", j.object.Name, j.vm, err))
		}
	}
	return errs
}

func (m *Model) readMigrations() {
	revision := func(object metav1.Object) int { return reconcile.Revision(object.GetResourceVersion()) }
	objects := m.Migrations.List()
	slices.SortFunc(objects, func(a, b *virtv1.VirtualMachineInstanceMigration) int { return revision(a) - revision(b) })
	jobs := make(map[types.UID]*job, len(objects))
	for _, object := range objects {
		j := m.jobs[object.UID]
		if j == nil {
			j = &job{vm: kubevirt.VMOf(object), object: object}
			m.history = append(m.history, j)
		}
		if jobs[object.UID] = j; revision(object) > revision(j.object) {
			j.object = object
		}
	}
	m.jobs, m.history = jobs, slices.DeleteFunc(m.history, func(j *job) bool { return jobs[j.object.UID] == nil })
}

func (m *Model) step(ctx context.Context, j *job) error {
	vmi := m.VMIs.Get(j.vm)
	if vmi == nil {
		return m.orphan(ctx, j)
	}
	if j.object.IsFinal() {
		return m.finalize(ctx, j, vmi)
	}
	target, err := m.target(ctx, j)
	if err != nil {
		return err
	}
	switch state, deleted := j.state(vmi), j.object.DeletionTimestamp != nil; {
	case vmi.IsFinal(), state != nil && state.Failed:
		return m.fail(ctx, j)
	case deleted && !j.handedOff:
		if err := errors.Join(m.deletePod(ctx, target), m.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationAbortRequested)); err != nil {
			return err
		}
		return m.fail(ctx, j)
	case j.targetPod != "" && (target == nil || kubevirt.IsFinished(target)):
		return m.loseTarget(ctx, j)
	case deleted && !j.hasCondition(virtv1.VirtualMachineInstanceMigrationAbortRequested):
		return m.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationAbortRequested)
	}
	return m.advance(ctx, j, vmi, target)
}

// target returns nil before there is a target pod, and after it has gone.
func (m *Model) target(ctx context.Context, j *job) (*corev1.Pod, error) {
	if pod := m.Pods.Get(types.NamespacedName{Namespace: j.vm.Namespace, Name: j.targetPod}); pod != nil || j.targetPod == "" {
		return pod, nil
	}
	pod, err := m.Kube.CoreV1().Pods(j.vm.Namespace).Get(ctx, j.targetPod, metav1.GetOptions{})
	if err != nil {
		return nil, reconcile.IgnoreNotFound(err)
	}
	return pod, nil
}

// loseTarget fails a migration whose target pod has ended. The VMI is told only if no
// virt-handler has begun, which would notice by itself.
func (m *Model) loseTarget(ctx context.Context, j *job) error {
	err := m.updateVMI(ctx, j.vm, func(vmi *virtv1.VirtualMachineInstance) {
		if state := j.state(vmi); state != nil && state.TargetNodeAddress == "" {
			now := metav1.Now()
			state.Completed, state.Failed, state.StartTimestamp, state.EndTimestamp = true, true, &now, &now
			if m.version.AtLeast(kubevirt.V19) {
				state.FailureReason = "Target pod is down"
			}
		}
	})
	if err != nil {
		return err
	}
	return m.fail(ctx, j)
}

func (m *Model) fail(ctx context.Context, j *job) error {
	if err := m.dropTargetState(ctx, j); err != nil {
		return err
	}
	return m.setPhase(ctx, j, virtv1.MigrationFailed)
}

// orphan deletes the migration of a VMI that has vanished. Like KubeVirt it leaves the
// finalizer, so an unfinished migration lingers, and keeps its slot.
func (m *Model) orphan(ctx context.Context, j *job) error {
	if j.object.DeletionTimestamp != nil {
		return nil
	}
	if _, err := m.Virt.VirtualMachineInstances(j.vm.Namespace).Get(ctx, j.vm.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return m.Virt.VirtualMachineInstanceMigrations(j.vm.Namespace).Delete(ctx, j.object.Name, metav1.DeleteOptions{})
}

// finalize gives a finished migration the VMI's account of it, and releases it.
func (m *Model) finalize(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) error {
	if state := j.state(vmi); state != nil && !equality.Semantic.DeepEqual(state, j.object.Status.MigrationState) {
		return m.setStatus(ctx, j, func(status *virtv1.VirtualMachineInstanceMigrationStatus) { status.MigrationState = state })
	}
	object := j.object.DeepCopy()
	object.Finalizers = slices.DeleteFunc(object.Finalizers, func(f string) bool { return f == virtv1.VirtualMachineInstanceMigrationFinalizer })
	if len(object.Finalizers) == len(j.object.Finalizers) {
		return nil
	}
	object, err := m.Virt.VirtualMachineInstanceMigrations(j.vm.Namespace).Update(ctx, object, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	j.object = object
	return m.collect(ctx, j.vm)
}

// collect deletes a VM's oldest finished migrations, and from v1.9 the pod that each left behind.
func (m *Model) collect(ctx context.Context, vm types.NamespacedName) (err error) {
	finished := slices.DeleteFunc(slices.Clone(m.history), func(j *job) bool {
		return j.vm != vm || !j.object.IsFinal() || j.object.DeletionTimestamp != nil
	})
	for _, j := range finished[:max(0, len(finished)-keptPerVM)] {
		if state := j.object.Status.MigrationState; state != nil && state.Completed && m.version.AtLeast(kubevirt.V19) {
			left := types.NamespacedName{Namespace: vm.Namespace, Name: state.SourcePod}
			if state.Failed {
				left.Name = state.TargetPod
			}
			err = errors.Join(err, m.deletePod(ctx, m.Pods.Get(left)))
		}
		err = errors.Join(err, reconcile.IgnoreNotFound(m.Virt.VirtualMachineInstanceMigrations(vm.Namespace).Delete(ctx, j.object.Name, metav1.DeleteOptions{})))
	}
	return err
}

func (m *Model) setPhase(ctx context.Context, j *job, phase virtv1.VirtualMachineInstanceMigrationPhase) error {
	return m.setStatus(ctx, j, func(status *virtv1.VirtualMachineInstanceMigrationStatus) {
		status.Phase = phase
		status.PhaseTransitionTimestamps = append(status.PhaseTransitionTimestamps,
			virtv1.VirtualMachineInstanceMigrationPhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.Now()})
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool {
			return c.Type == virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota && phase == virtv1.MigrationScheduling
		})
		// Until its end, the migration itself names only the source pod.
		if vmi := m.VMIs.Get(j.vm); phase == virtv1.MigrationPending && vmi != nil {
			if source := m.Launcher(vmi); source != nil {
				status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{SourcePod: source.Name}
			}
		}
	})
}

func (m *Model) setCondition(ctx context.Context, j *job, kind virtv1.VirtualMachineInstanceMigrationConditionType) error {
	if j.hasCondition(kind) {
		return nil
	}
	return m.setStatus(ctx, j, func(status *virtv1.VirtualMachineInstanceMigrationStatus) {
		status.Conditions = append(status.Conditions, virtv1.VirtualMachineInstanceMigrationCondition{Type: kind, Status: corev1.ConditionTrue, LastProbeTime: metav1.Now()})
	})
}

func (m *Model) setStatus(ctx context.Context, j *job, change func(*virtv1.VirtualMachineInstanceMigrationStatus)) error {
	object := j.object.DeepCopy()
	change(&object.Status)
	object, err := m.Virt.VirtualMachineInstanceMigrations(j.vm.Namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	if err == nil {
		j.object = object
	}
	return err
}
