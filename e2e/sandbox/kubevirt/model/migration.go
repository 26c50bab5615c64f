package model

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// migrationController takes migrations through their phases.
type migrationController struct {
	api    *client
	config *clusterConfig
	render *renderer
	jobs   *jobStore
}

// sync takes every migration one step further, oldest first.
func (c *migrationController) sync(ctx context.Context) error {
	c.jobs.refresh()
	var errs error
	for _, j := range c.jobs.all {
		// A conflict means that the view was out of date; the next tick has a better one.
		if err := c.step(ctx, j); reconcile.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			errs = errors.Join(errs, fmt.Errorf("migration %s of %s: %w", j.object.Name, j.vm, err))
		}
	}
	return errs
}

func (c *migrationController) step(ctx context.Context, j *job) error {
	vmi := c.api.VMIs.Get(j.vm)
	if vmi == nil {
		return c.orphan(ctx, j)
	}
	if j.object.IsFinal() {
		return c.finalize(ctx, j, vmi)
	}
	target, err := c.target(ctx, j)
	if err != nil {
		return err
	}
	switch state, deleted := j.state(vmi), j.object.DeletionTimestamp != nil; {
	case vmi.IsFinal(), state != nil && state.Failed:
		return c.fail(ctx, j)
	case deleted && !j.handedOff:
		if err := errors.Join(c.api.deletePod(ctx, target), c.jobs.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationAbortRequested)); err != nil {
			return err
		}
		return c.fail(ctx, j)
	case j.targetPod != "" && (target == nil || kubevirt.IsFinished(target)):
		return c.loseTarget(ctx, j)
	case deleted && !j.hasCondition(virtv1.VirtualMachineInstanceMigrationAbortRequested):
		return c.jobs.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationAbortRequested)
	}
	return c.advance(ctx, j, vmi, target)
}

// target returns nil before there is a target pod, and after it has gone.
func (c *migrationController) target(ctx context.Context, j *job) (*corev1.Pod, error) {
	if pod := c.api.Pods.Get(types.NamespacedName{Namespace: j.vm.Namespace, Name: j.targetPod}); pod != nil || j.targetPod == "" {
		return pod, nil
	}
	pod, err := c.api.Kube.CoreV1().Pods(j.vm.Namespace).Get(ctx, j.targetPod, metav1.GetOptions{})
	if err != nil {
		return nil, reconcile.IgnoreNotFound(err)
	}
	return pod, nil
}

// loseTarget fails a migration whose target pod has ended. The VMI is told only if no
// virt-handler has begun, which would notice by itself.
func (c *migrationController) loseTarget(ctx context.Context, j *job) error {
	err := c.api.updateVMI(ctx, j.vm, func(vmi *virtv1.VirtualMachineInstance) {
		if state := j.state(vmi); state != nil && state.TargetNodeAddress == "" {
			now := metav1.Now()
			state.Completed, state.Failed, state.StartTimestamp, state.EndTimestamp = true, true, &now, &now
			if c.config.version.AtLeast(kubevirt.V19) {
				state.FailureReason = "Target pod is down"
			}
		}
	})
	if err != nil {
		return err
	}
	return c.fail(ctx, j)
}

func (c *migrationController) fail(ctx context.Context, j *job) error {
	if err := c.dropTargetState(ctx, j); err != nil {
		return err
	}
	return c.jobs.setPhase(ctx, j, virtv1.MigrationFailed)
}

// orphan deletes the migration of a VMI that has vanished. Like KubeVirt it leaves the
// finalizer, so an unfinished migration lingers, and keeps its slot.
func (c *migrationController) orphan(ctx context.Context, j *job) error {
	if j.object.DeletionTimestamp != nil {
		return nil
	}
	if _, err := c.api.Virt.VirtualMachineInstances(j.vm.Namespace).Get(ctx, j.vm.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return c.api.Virt.VirtualMachineInstanceMigrations(j.vm.Namespace).Delete(ctx, j.object.Name, metav1.DeleteOptions{})
}

// finalize gives a finished migration the VMI's account of it, and releases it.
func (c *migrationController) finalize(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) error {
	if state := j.state(vmi); state != nil && !equality.Semantic.DeepEqual(state, j.object.Status.MigrationState) {
		return c.jobs.setStatus(ctx, j, func(status *virtv1.VirtualMachineInstanceMigrationStatus) { status.MigrationState = state })
	}
	object := j.object.DeepCopy()
	object.Finalizers = slices.DeleteFunc(object.Finalizers, func(f string) bool { return f == virtv1.VirtualMachineInstanceMigrationFinalizer })
	if len(object.Finalizers) == len(j.object.Finalizers) {
		return nil
	}
	object, err := c.api.Virt.VirtualMachineInstanceMigrations(j.vm.Namespace).Update(ctx, object, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	j.object = object
	return c.collect(ctx, j.vm)
}

// collect deletes a VM's oldest finished migrations, and from v1.9 the pod that each left behind.
func (c *migrationController) collect(ctx context.Context, vm types.NamespacedName) (err error) {
	finished := slices.DeleteFunc(slices.Clone(c.jobs.all), func(j *job) bool {
		return j.vm != vm || !j.object.IsFinal() || j.object.DeletionTimestamp != nil
	})
	for _, j := range finished[:max(0, len(finished)-keptPerVM)] {
		if state := j.object.Status.MigrationState; state != nil && state.Completed && c.config.version.AtLeast(kubevirt.V19) {
			left := types.NamespacedName{Namespace: vm.Namespace, Name: state.SourcePod}
			if state.Failed {
				left.Name = state.TargetPod
			}
			err = errors.Join(err, c.api.deletePod(ctx, c.api.Pods.Get(left)))
		}
		err = errors.Join(err, reconcile.IgnoreNotFound(c.api.Virt.VirtualMachineInstanceMigrations(vm.Namespace).Delete(ctx, j.object.Name, metav1.DeleteOptions{})))
	}
	return err
}
