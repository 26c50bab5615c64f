package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

// Prefixes of the labels that KubeVirt puts on nodes.
const (
	VendorLabel          = "cpu-vendor.node.kubevirt.io/"
	ModelLabel           = "cpu-model.node.kubevirt.io/"
	MigrationModelLabel  = "cpu-model-migration.node.kubevirt.io/"
	HostModelLabel       = "host-model-cpu.node.kubevirt.io/"
	FeatureLabel         = "cpu-feature.node.kubevirt.io/"
	RequiredFeatureLabel = "host-model-required-features.node.kubevirt.io/"
	MachineTypeLabel     = "machine-type.node.kubevirt.io/"
)

const (
	// MachineAlias is the machine type that a VM asks for.
	MachineAlias = "q35"
	// MachineType is what MachineAlias resolves to.
	MachineType = "pc-q35-rhel9.8.0"
	// LauncherImage is that of launchers until an upgrade.
	LauncherImage = "images.example/virt-launcher:installed"
	// StateClaimLabel names the VM whose TPM and EFI state a claim holds.
	StateClaimLabel = "persistent-state-for"
)

// Devices are the extended resources that every launcher requests one of.
var Devices = []corev1.ResourceName{"devices.kubevirt.io/kvm", "devices.kubevirt.io/tun", "devices.kubevirt.io/vhost-net"}

// IsLauncher says whether a pod runs, or ran, a VM.
func IsLauncher(pod *corev1.Pod) bool { return pod.Labels[virtv1.AppLabel] == "virt-launcher" }

// IsFinished says whether a pod's processes have ended for good.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsUp says whether a pod exists and runs, and has not been told to end.
func IsUp(pod *corev1.Pod) bool {
	return pod != nil && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

// IsUnschedulable says whether the scheduler has found no node for a pod.
func IsUnschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

func vmIn(launcher *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: launcher.Namespace, Name: launcher.Annotations[virtv1.DomainAnnotation]}
}

// VMOf names the VM that a migration moves.
func VMOf(migration *virtv1.VirtualMachineInstanceMigration) types.NamespacedName {
	return types.NamespacedName{Namespace: migration.Namespace, Name: migration.Spec.VMIName}
}

// HasCondition says whether a condition of a VMI is true.
func HasCondition(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) bool {
	return slices.ContainsFunc(vmi.Status.Conditions, func(c virtv1.VirtualMachineInstanceCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

// VCPUs returns the number of a VM's virtual CPUs.
func VCPUs(vmi *virtv1.VirtualMachineInstance) int64 {
	cpu := vmi.Spec.Domain.CPU
	if cpu == nil {
		return 1
	}
	return int64(max(1, cpu.Sockets) * max(1, cpu.Cores) * max(1, cpu.Threads))
}

// GuestMemory returns the bytes of memory that a VM is configured with.
func GuestMemory(vmi *virtv1.VirtualMachineInstance) int64 {
	if memory := vmi.Spec.Domain.Memory; memory != nil && memory.Guest != nil {
		return memory.Guest.Value()
	}
	return vmi.Spec.Domain.Resources.Requests.Memory().Value()
}
