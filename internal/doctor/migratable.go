package doctor

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// migrationFixes are by the reason of KubeVirt's LiveMigratable condition.
var migrationFixes = map[string]string{
	virtv1.VirtualMachineInstanceReasonDisksNotMigratable:      "put their disks on ReadWriteMany volumes",
	virtv1.VirtualMachineInstanceReasonInterfaceNotMigratable:  "bind their pod network with masquerade, and restart them",
	virtv1.VirtualMachineInstanceReasonHostDeviceNotMigratable: "detach their host devices or GPUs, or accept that they stay",
	virtv1.VirtualMachineInstanceReasonCPUModeNotMigratable:    "give them a named CPU model or host-model, and restart them",
}

func checkMigratable(e *exam) (found Findings) {
	// KubeVirt's message may name a VM's own volume, so VMs are grouped by its reason.
	stuck, example, total := map[string][]string{}, map[string]string{}, 0
	for _, w := range e.vms {
		if !e.Policy.Namespaces.Allows(w.Namespace.Name) {
			continue
		}
		total++
		if w.Unmovable.Refused() {
			reason := w.Unmovable.Detail()
			if c := w.VM.Instance.Condition(virtv1.VirtualMachineInstanceIsMigratable); c.Status == corev1.ConditionFalse {
				reason = c.Reason
			}
			if stuck[reason] = append(stuck[reason], w.String()); len(stuck[reason]) == 1 {
				example[reason] = w.Unmovable.Detail()
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(stuck)) {
		fix, known := migrationFixes[reason]
		if !known {
			fix = "remove that cause and restart them, or accept that they stay: the others are balanced around them"
		}
		message := fmt.Sprintf("%d of %s cannot migrate (%s)", len(stuck[reason]), count(total, "VM"), example[reason])
		found = append(found, warning(message, fix).about(stuck[reason]))
	}
	return found.or(fine("nothing bars the live migration of the %s in the policy's namespaces", count(total, "VM")))
}
