package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// followTemplate gives a running VMI the edits of its VM that need no restart. They reach only
// the next pod, so further sockets and memory wait for a migration.
func (c *vmiController) followTemplate(vmi *virtv1.VirtualMachineInstance) {
	vm, state := c.vms.Get(reconcile.Key(vmi)), vmi.Status.MigrationState
	if vm == nil || !metav1.IsControlledBy(vmi, vm) || state != nil && state.StartTimestamp != nil && state.EndTimestamp == nil {
		return
	}
	want, spec := vm.Spec.Template.Spec.DeepCopy(), &vmi.Spec
	spec.NodeSelector, spec.Affinity, spec.Tolerations = want.NodeSelector, want.Affinity, want.Tolerations
	if cpu, now := want.Domain.CPU, spec.Domain.CPU; cpu != nil && now != nil && cpu.Sockets > now.Sockets && cpu.Sockets <= now.MaxSockets {
		now.Sockets = cpu.Sockets
		raise(vmi, virtv1.VirtualMachineInstanceVCPUChange)
	}
	if memory, now := want.Domain.Memory, spec.Domain.Memory; vmi.Status.Memory != nil && memory != nil && memory.Guest != nil &&
		memory.Guest.Cmp(*now.Guest) > 0 && memory.Guest.Cmp(*now.MaxGuest) <= 0 && vmi.IsMigratable() {
		now.Guest = memory.Guest
		raise(vmi, virtv1.VirtualMachineInstanceMemoryChange)
	}
	if c.config.hasGate("DeclarativeHotplugVolumes") {
		plugVolumes(spec, want)
	}
}

func plugVolumes(spec, want *virtv1.VirtualMachineInstanceSpec) {
	for _, volume := range want.Volumes {
		if _, hotplugged := claimOf(volume); !hotplugged || slices.ContainsFunc(spec.Volumes, func(v virtv1.Volume) bool { return v.Name == volume.Name }) {
			continue
		}
		spec.Volumes = append(spec.Volumes, volume)
		for _, disk := range want.Domain.Devices.Disks {
			if disk.Name == volume.Name {
				spec.Domain.Devices.Disks = append(spec.Domain.Devices.Disks, disk)
			}
		}
	}
}

func raise(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) {
	if !kubevirt.HasCondition(vmi, kind) {
		vmi.Status.Conditions = append(vmi.Status.Conditions,
			virtv1.VirtualMachineInstanceCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}
}
