package cluster

import (
	"slices"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// busyVM says what keeps a VM from migrating just now. Where nothing
// in the cluster will end that, the detail says what a person can do.
func (kv *KubeVirt) busyVM(vmi *object.VMI, pods []*object.Pod) move.Refusal {
	switch (vmi.Obstacles(pods) &^ (object.Lasting | object.Paused)).First() {
	case 0:
		return move.Refusal{}
	case object.ShuttingDown:
		return move.Refuse(move.NotRunning, "it is shutting down")
	case object.NotRunning:
		return move.Refuse(move.NotRunning, "its phase is %q", vmi.Status.Phase)
	case object.ExtraLauncher:
		other := pods[max(0, slices.IndexFunc(pods, func(pod *object.Pod) bool { return pod.Spec.NodeName != vmi.Status.NodeName }))]
		return move.Refuse(move.Busy, "it has %d unfinished launcher pods; if %s does not end, delete that pod", len(pods), other.Name)
	case object.NoLauncher:
		return move.Refuse(move.NotRunning, "no running launcher pod is in view on its node")
	case object.NotKnownMigratable:
		return move.Refuse(move.NotMigratable, "KubeVirt has not reported it as LiveMigratable")
	case object.BackupRunning:
		return move.Refuse(move.Busy, "a backup is running")
	case object.VolumesChanging:
		return kv.changingVolumes()
	default:
		return move.Refuse(move.Busy, "it cannot migrate just now")
	}
}

func (kv *KubeVirt) changingVolumes() move.Refusal {
	if kv.updatesByMigration() {
		return move.Refuse(move.Busy, "its volumes are being migrated")
	}
	// Any migration would now copy its disks too, which nobody has asked of us.
	return move.Refuse(move.Busy, "its volumes wait for a migration that KubeVirt will not start; "+
		"add LiveMigrate to workloadUpdateMethods, or migrate the VM yourself")
}

// updateConditions have KubeVirt migrate a VM, where it updates by migration. Any migration meets them.
var updateConditions = []virtv1.VirtualMachineInstanceConditionType{
	virtv1.VirtualMachineInstanceVCPUChange,
	virtv1.VirtualMachineInstanceMemoryChange,
	virtv1.VirtualMachineInstanceMigrationRequired,
}

// awaited says what someone else is about to do with the VM, or that it is paused. Balancing leaves it alone, and a drain does not wait.
func (kv *KubeVirt) awaited(vmi *object.VMI) move.Refusal {
	if vmi.Has(virtv1.VirtualMachineInstancePaused) {
		return move.Refuse(move.NotRunning, "it is paused")
	}
	if markedForEvacuation(vmi) {
		if vmi.Labels[wellknown.MachineNameLabel] != "" {
			return move.Refuse(move.Busy, "it is marked for evacuation, so Cluster API deletes it unless a drain migrates it first")
		}
		return move.Refuse(move.Busy, "it is marked for evacuation, which KubeVirt leaves to another controller; a drain migrates it")
	}
	if !kv.updatesByMigration() {
		return move.Refusal{}
	}
	if _, outdated := vmi.Labels[virtv1.OutdatedLauncherImageLabel]; outdated {
		return move.Refuse(move.Busy, "KubeVirt is about to migrate it, to update its launcher")
	}
	for _, condition := range updateConditions {
		if vmiHas(vmi, condition) {
			return move.Refuse(move.Busy, "KubeVirt is about to migrate it itself (%s)", condition)
		}
	}
	return move.Refusal{}
}

func markedForEvacuation(vmi *object.VMI) bool { return vmi.MarkedForEvacuation() }
