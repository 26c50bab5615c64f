package wellknown

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// The values of the label kubevirt.io on the pods that serve a VM.
const (
	LauncherApp = "virt-launcher"
	HotplugApp  = "hotplug-disk"
	exporterApp = "virt-exporter"
)

const (
	// DrainTaint has KubeVirt evacuate a node, unless its configuration names another taint.
	DrainTaint = "kubevirt.io/drain"
	// CPUManagerLabel marks a node whose kubelet pins cores.
	CPUManagerLabel = "kubevirt.io/cpumanager"
	// OldCPUManagerLabel is what CPUManagerLabel was before v1.8.
	OldCPUManagerLabel = "cpumanager"
	// StateClaimPrefix begins the name of the claim that holds a VM's TPM and EFI state.
	StateClaimPrefix = "persistent-state-for-"
	// ComputeContainer is the launcher's container in which the guest runs.
	ComputeContainer = "compute"
	// CDIWorkerAnnotation marks a pod that fills a VM's disk.
	CDIWorkerAnnotation = "cdi.kubevirt.io/storage.createdByController"
)

// IsKubeVirtSelectorKey reports whether KubeVirt itself may put the key in a launcher's node selector.
func IsKubeVirtSelectorKey(key string) bool {
	return strings.Contains(key, "kubevirt.io/") || key == corev1.LabelArchStable || key == OldCPUManagerLabel
}

// PinsCores reports whether the node's kubelet runs the static CPU manager.
func PinsCores(node metav1.Object) bool {
	return node.GetLabels()[CPUManagerLabel] == "true" || node.GetLabels()[OldCPUManagerLabel] == "true"
}

// LeftoverPod names the launcher that a finished migration leaves behind, or returns "". From
// v1.9 on, KubeVirt deletes that pod when it collects the migration, and at no other time.
func LeftoverPod(vmim *virtv1.VirtualMachineInstanceMigration) string {
	switch state := vmim.Status.MigrationState; {
	case state == nil || !vmim.IsFinal():
		return ""
	case vmim.Status.Phase == virtv1.MigrationFailed:
		return state.TargetPod
	default:
		return state.SourcePod
	}
}

// SignOfVM names what shows a pod to be a launcher, hotplug, CDI or export pod, or returns "".
// One sign is enough, since the others may have been edited away.
func SignOfVM(pod metav1.Object) string {
	labels := pod.GetLabels()
	if app := labels[virtv1.AppLabel]; app == LauncherApp || app == HotplugApp || app == exporterApp {
		return "the label " + virtv1.AppLabel + "=" + app
	}
	if labels["app"] == "containerized-data-importer" {
		return "the label app=containerized-data-importer"
	}
	for _, label := range []string{virtv1.CreatedByLabel, virtv1.MigrationJobLabel} {
		if _, labelled := labels[label]; labelled {
			return "the label " + label
		}
	}
	if worker := labels["cdi.kubevirt.io"]; slices.Contains([]string{"importer", "cdi-upload-server", "cdi-clone-source"}, worker) {
		return "the label cdi.kubevirt.io=" + worker
	}
	for _, annotation := range []string{virtv1.DomainAnnotation, CDIWorkerAnnotation} {
		if Annotated(pod, annotation) {
			return "the annotation " + annotation
		}
	}
	return signOfVMAmong(pod.GetOwnerReferences())
}

// A hotplug pod is owned by its launcher, and a CDI worker by the claim that it fills.
func signOfVMAmong(owners []metav1.OwnerReference) string {
	for _, owner := range owners {
		switch owner.Kind {
		case "VirtualMachineInstance", "VirtualMachine", "VirtualMachineExport", "DataVolume", "PersistentVolumeClaim":
			return "an owner of kind " + owner.Kind
		case "Pod":
			if strings.HasPrefix(owner.Name, LauncherApp+"-") {
				return "the owner " + owner.Name
			}
		}
	}
	return ""
}
