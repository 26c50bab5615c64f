package object

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Obstacles is a set of what keeps a VM from migrating. The planner and the
// migrator both go by it, so that no move is planned only to be skipped.
type Obstacles uint

// The obstacles, in the order in which they are reported.
const (
	NotMigratable Obstacles = 1 << iota
	// NameTooLong is for the label in which KubeVirt puts a VMI's name on each migration.
	NameTooLong
	ShuttingDown
	NotRunning
	// ExtraLauncher holds because KubeVirt would create no third pod.
	ExtraLauncher
	NoLauncher
	// Paused VMs free no CPU by moving, so only a drain migrates them.
	Paused
	NotKnownMigratable
	BackupRunning
	// VolumesChanging holds because any migration would copy the VM's disks too.
	VolumesChanging

	// Lasting are the obstacles that do not pass by themselves.
	Lasting = NotMigratable | NameTooLong
)

// First returns the first of the obstacles alone, or 0.
func (o Obstacles) First() Obstacles { return o & -o }

// Obstacles returns what keeps the VM from migrating, given its unfinished launchers.
func (vmi *VMI) Obstacles(launchers []*Pod) (found Obstacles) {
	note := func(obstacle Obstacles, holds bool) {
		if holds {
			found |= obstacle
		}
	}
	migratable := vmi.Condition(virtv1.VirtualMachineInstanceIsMigratable).Status
	note(NotMigratable, migratable == corev1.ConditionFalse)
	note(NameTooLong, len(vmi.Name) > validation.LabelValueMaxLength)
	note(ShuttingDown, vmi.DeletionTimestamp != nil)
	note(NotRunning, vmi.Status.Phase != virtv1.Running)
	note(ExtraLauncher, len(launchers) > 1)
	note(NoLauncher, len(launchers) == 0 || launchers[0].Spec.NodeName != vmi.Status.NodeName || launchers[0].DeletionTimestamp != nil)
	note(Paused, vmi.Has(virtv1.VirtualMachineInstancePaused))
	note(NotKnownMigratable, migratable != corev1.ConditionTrue)
	note(BackupRunning, vmi.BackingUp)
	note(VolumesChanging, len(vmi.Status.MigratedVolumes) > 0 || vmi.Has(virtv1.VirtualMachineInstanceVolumesChange))
	return found
}

// Condition returns the zero condition if the VM has none of that type.
func (vmi *VMI) Condition(kind virtv1.VirtualMachineInstanceConditionType) VMICondition {
	for _, c := range vmi.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return VMICondition{}
}

// Has reports whether the condition is true.
func (vmi *VMI) Has(kind virtv1.VirtualMachineInstanceConditionType) bool {
	return vmi.Condition(kind).Status == corev1.ConditionTrue
}

// MarkedForEvacuation passes over a mark that names a node which the VM has left.
func (vmi *VMI) MarkedForEvacuation() bool {
	return vmi.Status.EvacuationNodeName != "" && vmi.Status.EvacuationNodeName == vmi.Status.NodeName
}

// EvacuatedByKubeVirt reports whether KubeVirt itself migrates the VM when it has to leave its node.
// clusterWide is the strategy for VMs that name none.
func (vmi *VMI) EvacuatedByKubeVirt(clusterWide *virtv1.EvictionStrategy) bool {
	strategy := ptr.Deref(vmi.Spec.EvictionStrategy, ptr.Deref(clusterWide, virtv1.EvictionStrategyNone))
	return strategy == virtv1.EvictionStrategyLiveMigrate || strategy == virtv1.EvictionStrategyLiveMigrateIfPossible
}

// LauncherOf names the VMI that the pod may be a launcher of, or returns "". RunsIn has the last word.
func LauncherOf(pod *Pod) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case owner == nil && pod.Labels[virtv1.AppLabel] == wellknown.LauncherApp:
		return pod.Annotations[virtv1.DomainAnnotation]
	case owner != nil && owner.Kind == "VirtualMachineInstance":
		return owner.Name
	}
	return ""
}

// RunsIn reports whether the pod is one of the VM's launchers.
func (vmi *VMI) RunsIn(pod *Pod) bool {
	// A restarted VM keeps its name, while its last launcher may still be terminating.
	owner := metav1.GetControllerOfNoCopy(pod)
	return pod.Namespace == vmi.Namespace && LauncherOf(pod) == vmi.Name && (owner == nil || owner.UID == vmi.UID)
}
