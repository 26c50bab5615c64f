package model

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// KubeVirt's defaults.
const (
	unschedulableTimeout = 300 * time.Second
	pendingTimeout       = 900 * time.Second
)

// advance moves a healthy migration to its next phase, if the time has come. From the hand-off
// on, it only follows what virt-handler writes to the VMI.
func (c *migrationController) advance(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance, target *corev1.Pod) error {
	state := j.state(vmi)
	switch phase := j.object.Status.Phase; {
	case phase == virtv1.MigrationPhaseUnset:
		return c.jobs.setPhase(ctx, j, virtv1.MigrationPending)
	case phase == virtv1.MigrationPending:
		return c.leavePending(ctx, j, vmi, target)
	case phase == virtv1.MigrationScheduling && kubevirt.IsUp(target):
		return c.jobs.setPhase(ctx, j, virtv1.MigrationScheduled)
	case phase == virtv1.MigrationScheduling:
		return c.timeOut(ctx, j, target)
	case !j.handedOff:
		return c.handOff(ctx, j, vmi, target)
	case state == nil:
		return nil
	default:
		return c.follow(ctx, j, state)
	}
}

func (c *migrationController) follow(ctx context.Context, j *job, state *virtv1.VirtualMachineInstanceMigrationState) error {
	switch phase := j.object.Status.Phase; {
	case phase == virtv1.MigrationScheduled:
		return c.jobs.setPhase(ctx, j, virtv1.MigrationPreparingTarget)
	case phase == virtv1.MigrationPreparingTarget && state.TargetNodeAddress != "":
		return c.jobs.setPhase(ctx, j, virtv1.MigrationTargetReady)
	case phase == virtv1.MigrationTargetReady && state.StartTimestamp != nil:
		return c.jobs.setPhase(ctx, j, virtv1.MigrationRunning)
	case phase == virtv1.MigrationRunning && state.Completed:
		if err := c.handOverState(ctx, j); err != nil {
			return err
		}
		return c.jobs.setPhase(ctx, j, virtv1.MigrationSucceeded)
	case phase == virtv1.MigrationRunning && j.object.DeletionTimestamp != nil && !state.AbortRequested:
		return c.api.updateVMI(ctx, j.vm, func(vmi *virtv1.VirtualMachineInstance) { vmi.Status.MigrationState.AbortRequested = true })
	}
	return nil
}

// leavePending keeps a migration with hotplugged volumes Pending until its target pod runs, and
// has an attachment pod.
func (c *migrationController) leavePending(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance, target *corev1.Pod) error {
	switch {
	case target == nil:
		return c.createTarget(ctx, j, vmi)
	case len(claims(vmi, true)) == 0:
	case !kubevirt.IsUp(target):
		return c.timeOut(ctx, j, target)
	default:
		if attachment, err := c.api.attach(ctx, vmi, target, c.config.launcherImage()); !kubevirt.IsUp(attachment) {
			return err
		}
	}
	return c.jobs.setPhase(ctx, j, virtv1.MigrationScheduling)
}

// createTarget leaves the migration without a pod, for ever if need be, until it can have one.
func (c *migrationController) createTarget(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) error {
	source, node := c.api.Launcher(vmi), c.api.Nodes.Get(types.NamespacedName{Name: vmi.Status.NodeName})
	others := slices.DeleteFunc(c.api.liveLaunchers(vmi), func(pod *corev1.Pod) bool {
		return pod == source || pod.Labels[virtv1.MigrationJobLabel] == string(j.object.UID)
	})
	if !vmi.IsRunning() || vmi.DeletionTimestamp != nil || !kubevirt.IsUp(source) || node == nil || len(others) > 0 ||
		c.jobs.freeSlots(node.Name) <= 0 || time.Now().Before(j.notBefore) || c.jobs.backsOff(j) {
		return nil
	}
	j.notBefore = time.Now().Add(4 * reconcile.Tick)
	pod, err := c.renderTarget(ctx, j, vmi)
	if err != nil || !c.render.makeTarget(pod, j.object, vmi, source, node) {
		return err
	}
	switch _, err := c.api.Kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); {
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota"): // KubeVirt goes by this text too
		return c.jobs.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota)
	case apierrors.IsForbidden(err):
		return nil
	case err != nil && !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("create the target pod: %w", err)
	}
	j.targetPod = pod.Name
	return c.leavePending(ctx, j, vmi, pod)
}

func (c *migrationController) renderTarget(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) (*corev1.Pod, error) {
	quotas, err := c.api.Kube.CoreV1().ResourceQuotas(vmi.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	if !hasState(vmi) {
		return c.render.launcher(vmi, j.object.UID, quotas.Items, ""), nil
	}
	claim, err := c.api.stateClaim(ctx, vmi, labels.Set{virtv1.MigrationNameLabel: j.object.Name})
	if err != nil {
		return nil, err
	}
	j.sourceClaim, j.targetClaim = shownState(vmi), claim
	return c.render.launcher(vmi, j.object.UID, quotas.Items, claim.Name), nil
}

// timeOut deletes a target pod that has been Pending for too long, which fails the migration.
func (c *migrationController) timeOut(ctx context.Context, j *job, target *corev1.Pod) error {
	overdue := func(annotation string, timeout time.Duration) bool {
		if seconds, err := strconv.Atoi(j.object.Annotations[annotation]); err == nil {
			timeout = time.Duration(seconds) * time.Second
		}
		return target.Status.Phase == corev1.PodPending && time.Since(target.CreationTimestamp.Time) >= timeout
	}
	if kubevirt.IsUnschedulable(target) && overdue(virtv1.MigrationUnschedulablePodTimeoutSecondsAnnotation, unschedulableTimeout) ||
		overdue(virtv1.MigrationPendingPodTimeoutSecondsAnnotation, pendingTimeout) {
		return c.api.deletePod(ctx, target)
	}
	return nil
}

// handOff passes the migration to the target's virt-handler.
func (c *migrationController) handOff(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance, target *corev1.Pod) error {
	source := c.api.Launcher(vmi)
	if source == nil || !kubevirt.IsUp(target) {
		return nil
	}
	state := &virtv1.VirtualMachineInstanceMigrationState{
		MigrationUID: j.object.UID, SourceNode: vmi.Status.NodeName, SourcePod: source.Name, TargetNode: target.Spec.NodeName, TargetPod: target.Name,
	}
	if err := c.applyPolicy(ctx, state, vmi); err != nil {
		return err
	}
	err := c.api.updateVMI(ctx, j.vm, func(vmi *virtv1.VirtualMachineInstance) {
		if j.state(vmi) == nil {
			vmi.Status.MigrationState, vmi.Labels[virtv1.MigrationTargetNodeNameLabel] = state, state.TargetNode
		}
	})
	if j.handedOff = err == nil; apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
