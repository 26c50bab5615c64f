package kubevirt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
)

// KubeVirt's defaults.
const (
	parallelPerCluster      = 5
	parallelPerSource       = 2
	completionSecondsPerGiB = 150
	unschedulableTimeout    = 300 * time.Second
	pendingTimeout          = 900 * time.Second
)

// advance moves a healthy migration to its next phase, if the time has come. Every step may
// be repeated, since the write that ends it can fail.
func (m *Model) advance(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) error {
	switch j.object.Status.Phase {
	case virtv1.MigrationPhaseUnset:
		return m.setPhase(ctx, j, virtv1.MigrationPending)
	case virtv1.MigrationPending:
		return m.createTarget(ctx, j, vmi)
	default:
	}
	target, err := m.target(ctx, j)
	if ignoreNotFound(err) != nil {
		return err
	}
	if err != nil || target.DeletionTimestamp != nil || finished(target) {
		return m.fail(ctx, j, "the target pod went away")
	}
	j.To = target.Spec.NodeName
	switch j.object.Status.Phase {
	case virtv1.MigrationScheduling:
		return m.awaitTarget(ctx, j, target)
	case virtv1.MigrationScheduled:
		return m.handOff(ctx, j)
	case virtv1.MigrationPreparingTarget:
		return m.setPhase(ctx, j, virtv1.MigrationTargetReady)
	case virtv1.MigrationTargetReady:
		j.copying = time.Now()
		j.state.StartTimestamp = new(metav1.Now())
		return m.publish(ctx, j, virtv1.MigrationRunning)
	default:
		return m.copyMemory(ctx, j, vmi)
	}
}

func (m *Model) target(ctx context.Context, j *job) (*corev1.Pod, error) {
	if pod := lookUp[corev1.Pod](m.pods, j.VM.Namespace, j.targetPod); pod != nil {
		return pod, nil
	}
	return m.kube.CoreV1().Pods(j.VM.Namespace).Get(ctx, j.targetPod, metav1.GetOptions{})
}

func (m *Model) limits() *virtv1.MigrationConfiguration {
	return cmp.Or(m.configuration().MigrationConfiguration, &virtv1.MigrationConfiguration{})
}

func (m *Model) hasSlot(source string) bool {
	total, bySource := m.count((*job).holdsSlot)
	return total < int(ptr.Deref(m.limits().ParallelMigrationsPerCluster, parallelPerCluster)) &&
		bySource[source] < int(ptr.Deref(m.limits().ParallelOutboundMigrationsPerNode, parallelPerSource))
}

// createTarget leaves the migration Pending, for ever if need be, until it can have a pod.
func (m *Model) createTarget(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) error {
	if j.targetPod != "" {
		return m.setPhase(ctx, j, virtv1.MigrationScheduling)
	}
	j.From = vmi.Status.NodeName
	pods, node := m.liveLaunchers(vmi), lookUp[corev1.Node](m.nodes, "", j.From)
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Labels[virtv1.MigrationJobLabel] == string(j.object.UID) })
	if m.faults[j.VM] == HoldPending || !vmi.IsRunning() || node == nil || len(pods) != 1 || pods[0].Spec.NodeName != j.From || !m.hasSlot(j.From) {
		return nil
	}
	pod := m.renderTarget(j.object, vmi, pods[0], node)
	if pod == nil {
		return nil
	}
	if m.faults[j.VM] == NeverSchedule {
		pod.Spec.NodeSelector["sandbox.test/no-such-node"] = "true"
	}
	_, err := m.kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "quota") {
		return m.setCondition(ctx, j, virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota)
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the target pod: %w", err)
	}
	j.sourcePod, j.targetPod, j.targetMade = pods[0].Name, pod.Name, time.Now()
	return m.setPhase(ctx, j, virtv1.MigrationScheduling)
}

func (m *Model) awaitTarget(ctx context.Context, j *job, target *corev1.Pod) error {
	unschedulable := slices.ContainsFunc(target.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
	overdue := func(annotation string, timeout time.Duration) bool {
		if seconds, err := strconv.Atoi(j.object.Annotations[annotation]); err == nil {
			timeout = time.Duration(seconds) * time.Second
		}
		return time.Since(j.targetMade) >= timeout
	}
	switch {
	case target.Status.Phase == corev1.PodRunning:
		return m.setPhase(ctx, j, virtv1.MigrationScheduled)
	case unschedulable && overdue("kubevirt.io/migrationUnschedulablePodTimeoutSeconds", unschedulableTimeout):
		return m.fail(ctx, j, "the target pod stayed unschedulable")
	case overdue("kubevirt.io/migrationPendingPodTimeoutSeconds", pendingTimeout):
		return m.fail(ctx, j, "the target pod stayed pending")
	}
	return nil
}

func (m *Model) handOff(ctx context.Context, j *job) error {
	j.state = &virtv1.VirtualMachineInstanceMigrationState{
		MigrationUID: j.object.UID, Mode: virtv1.MigrationPreCopy,
		SourceNode: j.From, SourcePod: j.sourcePod, TargetNode: j.To, TargetPod: j.targetPod,
	}
	return m.publish(ctx, j, virtv1.MigrationPreparingTarget)
}

func (m *Model) copyMemory(ctx context.Context, j *job, vmi *virtv1.VirtualMachineInstance) error {
	gib := max(1, GuestMemory(vmi)>>30)
	timeout := time.Duration(gib*ptr.Deref(m.limits().CompletionTimeoutPerGiB, completionSecondsPerGiB)) * time.Second
	switch elapsed := time.Since(j.copying); {
	case j.Aborted:
		j.state.AbortRequested, j.state.AbortStatus = true, virtv1.MigrationAbortSucceeded
		return m.fail(ctx, j, "aborted")
	case timeout > 0 && elapsed > timeout:
		return m.fail(ctx, j, "the copy did not complete in time")
	case elapsed < m.options.CopyTime || m.faults[j.VM] == HoldRunning:
		return nil
	case m.faults[j.VM] == Fail:
		return m.fail(ctx, j, "the connection to the target was lost")
	}
	j.landed = true
	return m.succeed(ctx, j)
}

func (m *Model) succeed(ctx context.Context, j *job) error {
	j.state.Completed, j.state.EndTimestamp = true, new(metav1.Now())
	err := m.updateVMI(ctx, j.VM, func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Status.NodeName, vmi.Status.EvacuationNodeName, vmi.Status.MigrationState = j.To, "", j.state
		metav1.SetMetaDataLabel(&vmi.ObjectMeta, virtv1.NodeNameLabel, j.To)
	})
	if err != nil {
		return err
	}
	label := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, virtv1.NodeNameLabel, j.To)
	if _, err := m.kube.CoreV1().Pods(j.VM.Namespace).Patch(ctx, j.targetPod, types.MergePatchType, label, metav1.PatchOptions{}); ignoreNotFound(err) != nil {
		return err
	}
	if err := m.exit(ctx, j.VM.Namespace, j.sourcePod, corev1.PodSucceeded); err != nil {
		return err
	}
	return m.setPhase(ctx, j, virtv1.MigrationSucceeded)
}

// fail ends a migration. Before the hand-off its target pod is deleted and the VMI never hears
// of it; afterwards the pod stays behind, and the VMI says both completed and failed.
func (m *Model) fail(ctx context.Context, j *job, why string) error {
	j.Failure = why
	if j.state != nil {
		j.state.Completed, j.state.Failed, j.state.FailureReason, j.state.EndTimestamp = true, true, why, new(metav1.Now())
		if err := m.exit(ctx, j.VM.Namespace, j.targetPod, corev1.PodFailed); err != nil {
			return err
		}
		return m.publish(ctx, j, virtv1.MigrationFailed)
	}
	if j.targetPod != "" {
		if err := m.kube.CoreV1().Pods(j.VM.Namespace).Delete(ctx, j.targetPod, metav1.DeleteOptions{}); ignoreNotFound(err) != nil {
			return err
		}
	}
	return m.setPhase(ctx, j, virtv1.MigrationFailed)
}

// publish shows the migration's state on the VMI, and then enters a phase.
func (m *Model) publish(ctx context.Context, j *job, phase virtv1.VirtualMachineInstanceMigrationPhase) error {
	if err := m.updateVMI(ctx, j.VM, func(vmi *virtv1.VirtualMachineInstance) { vmi.Status.MigrationState = j.state }); err != nil {
		return err
	}
	return m.setPhase(ctx, j, phase)
}

// exit ends a launcher's process and leaves its pod.
func (m *Model) exit(ctx context.Context, namespace, pod string, phase corev1.PodPhase) error {
	patch := fmt.Appendf(nil, `{"status":{"phase":%q,"containerStatuses":null,"conditions":[{"type":"Ready","status":"False","reason":"PodCompleted"}]}}`, phase)
	_, err := m.kube.CoreV1().Pods(namespace).Patch(ctx, pod, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return ignoreNotFound(err)
}
