package kubevirt

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// migrate takes a migration that has been handed off one step further.
func (h *handler) migrate(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
	vm, state := reconcile.Key(vmi), vmi.Status.MigrationState
	target := h.objects.Pods.Get(types.NamespacedName{Namespace: vm.Namespace, Name: state.TargetPod})
	// Neither a fault's end nor the time that passes is an event.
	h.queue.AddAfter(vm, reconcile.Tick)
	switch fault := h.faults.of(vm); {
	case state.Failed:
		return h.finish(ctx, vmi, state.TargetPod, corev1.PodFailed, func(*virtv1.VirtualMachineInstance) {})
	case vmi.Status.NodeName == state.TargetNode:
		return h.finish(ctx, vmi, state.SourcePod, corev1.PodSucceeded, complete)
	case state.TargetNodeAddress == "":
		// If the target pod goes before this step, it is for virt-controller to notice.
		if fault == HoldPreparingTarget || !IsUp(target) {
			return nil
		}
		return h.write(ctx, vmi, state.TargetNode, listen)
	case !IsUp(target):
		return h.fail(ctx, vmi, "the target pod went away")
	case state.StartTimestamp != nil:
		return h.copyMemory(ctx, vmi, fault)
	case fault == HoldTargetReady:
		return nil
	}
	return h.write(ctx, vmi, state.SourceNode, func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Status.MigrationState.StartTimestamp, vmi.Status.MigrationState.Mode = new(metav1.Now()), virtv1.MigrationPreCopy
	})
}

func (h *handler) copyMemory(ctx context.Context, vmi *virtv1.VirtualMachineInstance, fault Fault) error {
	state := vmi.Status.MigrationState
	perGiB := ptr.Deref(ptr.Deref(state.MigrationConfiguration, virtv1.MigrationConfiguration{}).CompletionTimeoutPerGiB, 0)
	timeout := time.Duration(max(1, GuestMemory(vmi)>>30)*perGiB) * time.Second
	switch elapsed := h.timeCopying(state.MigrationUID); {
	case state.AbortRequested:
		return h.fail(ctx, vmi, "aborted")
	case timeout > 0 && elapsed > timeout:
		return h.fail(ctx, vmi, "the copy did not complete in time")
	case elapsed < h.copyTime || fault == HoldRunning:
		return nil
	case fault == Fail:
		return h.fail(ctx, vmi, "the connection to the target was lost")
	}
	return h.write(ctx, vmi, state.TargetNode, land)
}

func (h *handler) timeCopying(migration types.UID) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.copying[migration].IsZero() {
		h.copying[migration] = time.Now()
	}
	return time.Since(h.copying[migration])
}

// listen gives an address that nothing dials.
func listen(vmi *virtv1.VirtualMachineInstance) {
	state := vmi.Status.MigrationState
	state.TargetNodeAddress, state.TargetDirectMigrationNodePorts = "127.0.0.1", map[string]int{"49152": 0}
}

func land(vmi *virtv1.VirtualMachineInstance) {
	state, now := vmi.Status.MigrationState, metav1.Now()
	state.TargetNodeDomainDetected, state.TargetNodeDomainReadyTimestamp, state.EndTimestamp = true, &now, &now
	vmi.Status.NodeName, vmi.Labels[virtv1.NodeNameLabel] = state.TargetNode, state.TargetNode
	vmi.Status.EvacuationNodeName, vmi.Status.LauncherContainerImageVersion = "", ""
	delete(vmi.Labels, virtv1.OutdatedLauncherImageLabel)
}

// complete also plugs in the CPUs and memory that waited for a larger pod.
func complete(vmi *virtv1.VirtualMachineInstance) {
	vmi.Status.MigrationState.Completed = true
	if cpu := vmi.Spec.Domain.CPU; HasCondition(vmi, virtv1.VirtualMachineInstanceVCPUChange) {
		vmi.Status.CurrentCPUTopology = &virtv1.CPUTopology{Sockets: cpu.Sockets, Cores: cpu.Cores, Threads: cpu.Threads}
		removeCondition(vmi, virtv1.VirtualMachineInstanceVCPUChange)
	}
	if memory := vmi.Spec.Domain.Memory; HasCondition(vmi, virtv1.VirtualMachineInstanceMemoryChange) {
		vmi.Status.Memory.GuestRequested, vmi.Status.Memory.GuestCurrent = memory.Guest, memory.Guest
		removeCondition(vmi, virtv1.VirtualMachineInstanceMemoryChange)
	}
	delete(vmi.Labels, virtv1.VirtualMachinePodCPULimitsLabel)
	delete(vmi.Labels, virtv1.VirtualMachinePodMemoryRequestsLabel)
}

// fail says both failed and completed, as virt-handler does.
func (h *handler) fail(ctx context.Context, vmi *virtv1.VirtualMachineInstance, why string) error {
	return h.write(ctx, vmi, vmi.Status.NodeName, func(vmi *virtv1.VirtualMachineInstance) {
		state := vmi.Status.MigrationState
		state.Completed, state.Failed, state.FailureReason, state.EndTimestamp = true, true, why, new(metav1.Now())
		if state.AbortRequested {
			state.AbortStatus = virtv1.MigrationAbortSucceeded
		}
	})
}

// finish ends the process of the launcher that has no guest, and leaves its pod. Then the
// target's virt-handler lets go of the migration.
func (h *handler) finish(ctx context.Context, vmi *virtv1.VirtualMachineInstance, pod string, phase corev1.PodPhase, last func(*virtv1.VirtualMachineInstance)) error {
	patch := fmt.Appendf(nil, `{"status":{"phase":%q,"containerStatuses":null,"initContainerStatuses":null,
		"conditions":[{"type":"Ready","status":"False","reason":"PodCompleted"}]}}`, phase)
	_, err := h.objects.Kube.CoreV1().Pods(vmi.Namespace).Patch(ctx, pod, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	if reconcile.IgnoreNotFound(err) != nil {
		return err
	}
	return h.write(ctx, vmi, vmi.Status.MigrationState.TargetNode, func(vmi *virtv1.VirtualMachineInstance) {
		last(vmi)
		delete(vmi.Labels, virtv1.MigrationTargetNodeNameLabel)
	})
}
