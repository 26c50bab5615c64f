package kubevirt

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// handler plays the virt-handlers of all nodes, and the launchers' processes.
type handler struct {
	objects  *Objects
	faults   *faults
	copyTime time.Duration
	queue    reconcile.Queue

	mu       sync.Mutex
	expected map[types.NamespacedName]virtv1.VirtualMachineInstanceStatus
	copying  map[types.UID]time.Time // by migration; a status keeps only whole seconds
}

func newHandler(objects *Objects, faults *faults, copyTime time.Duration) *handler {
	return &handler{
		objects: objects, faults: faults, copyTime: copyTime,
		expected: map[types.NamespacedName]virtv1.VirtualMachineInstanceStatus{}, copying: map[types.UID]time.Time{},
	}
}

// expect says what to report of a VM as it boots.
func (h *handler) expect(vm types.NamespacedName, status virtv1.VirtualMachineInstanceStatus) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.expected[vm] = status
}

func (h *handler) watch() (_ reconcile.Queue, err error) {
	h.queue, err = h.objects.QueueVMs()
	return h.queue, err
}

func (h *handler) sync(ctx context.Context, vm types.NamespacedName) error {
	vmi := h.objects.VMIs.Get(vm)
	if vmi == nil || !vmi.IsScheduled() && !vmi.IsRunning() {
		return nil
	}
	up := IsUp(h.objects.Launcher(vmi))
	switch {
	case vmi.DeletionTimestamp != nil:
		return h.write(ctx, vmi, vmi.Status.NodeName, func(vmi *virtv1.VirtualMachineInstance) { enter(vmi, virtv1.Succeeded) })
	case vmi.IsScheduled() && up:
		return h.boot(ctx, vmi)
	case vmi.IsScheduled():
		return nil
	case !up:
		return h.write(ctx, vmi, vmi.Status.NodeName, func(vmi *virtv1.VirtualMachineInstance) { enter(vmi, virtv1.Failed) })
	case metav1.HasLabel(vmi.ObjectMeta, virtv1.MigrationTargetNodeNameLabel) && vmi.Status.MigrationState != nil:
		return h.migrate(ctx, vmi)
	}
	return h.write(ctx, vmi, vmi.Status.NodeName, mountHotplugged)
}

func (h *handler) boot(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
	h.mu.Lock()
	expected := h.expected[reconcile.Key(vmi)]
	h.mu.Unlock()
	booted, err := Booted(vmi, expected)
	if err != nil {
		return err
	}
	return h.write(ctx, vmi, vmi.Status.NodeName, func(vmi *virtv1.VirtualMachineInstance) { vmi.Status = booted.Status })
}

// Booted returns a VMI as virt-handler reports it once its guest runs. What is set in extra is
// added, or takes the place of the usual.
func Booted(vmi *virtv1.VirtualMachineInstance, extra virtv1.VirtualMachineInstanceStatus) (*virtv1.VirtualMachineInstance, error) {
	vmi = vmi.DeepCopy()
	status := &vmi.Status
	status.SelinuxContext, status.MigrationMethod, status.Machine = "none", virtv1.LiveMigration, &virtv1.Machine{Type: MachineType}
	if asked := vmi.Spec.Domain.Machine; asked != nil && asked.Type != MachineAlias {
		status.Machine.Type = asked.Type
	}
	migratable := virtv1.VirtualMachineInstanceCondition{Type: virtv1.VirtualMachineInstanceIsMigratable, Status: corev1.ConditionTrue}
	for _, condition := range append([]virtv1.VirtualMachineInstanceCondition{migratable}, extra.Conditions...) {
		removeCondition(vmi, condition.Type)
		status.Conditions = append(status.Conditions, condition)
	}
	extra.Conditions, extra.RuntimeUser = nil, status.RuntimeUser
	fields, err := json.Marshal(extra)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(fields, status)
	enter(vmi, virtv1.Running)
	return vmi, err
}

func mountHotplugged(vmi *virtv1.VirtualMachineInstance) {
	for i, volume := range vmi.Status.VolumeStatus {
		if volume.Phase == virtv1.HotplugVolumeAttachedToNode {
			vmi.Status.VolumeStatus[i].Phase = virtv1.VolumeReady
		}
	}
}

func enter(vmi *virtv1.VirtualMachineInstance, phase virtv1.VirtualMachineInstancePhase) {
	vmi.Status.Phase = phase
	vmi.Status.PhaseTransitionTimestamps = append(vmi.Status.PhaseTransitionTimestamps,
		virtv1.VirtualMachineInstancePhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.Now()})
}

func removeCondition(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) {
	vmi.Status.Conditions = slices.DeleteFunc(vmi.Status.Conditions, func(c virtv1.VirtualMachineInstanceCondition) bool { return c.Type == kind })
}
