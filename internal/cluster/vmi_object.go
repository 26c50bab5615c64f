package cluster

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// VMI is what we read of a VirtualMachineInstance, under the API's own names.
type VMI struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              VMISpec   `json:"spec"`
	Status            VMIStatus `json:"status"`
	// BackingUp is set while status.changedBlockTracking.backupStatus shows an unfinished backup.
	BackingUp bool `json:"-"`
}

// VMISpec is a VM's size and its rules of placement.
type VMISpec struct {
	Domain                    VMIDomain                         `json:"domain"`
	NodeSelector              NodeSelector                      `json:"nodeSelector"`
	Affinity                  *corev1.Affinity                  `json:"affinity"`
	Tolerations               []corev1.Toleration               `json:"tolerations"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	EvictionStrategy          *virtv1.EvictionStrategy          `json:"evictionStrategy"`
	Volumes                   []VMIVolume                       `json:"volumes"`
}

// NodeSelector holds the labels that a node must have.
type NodeSelector map[string]string

// VMIDomain is a VM's size.
type VMIDomain struct {
	CPU       *virtv1.CPU                 `json:"cpu"`
	Memory    *virtv1.Memory              `json:"memory"`
	Resources virtv1.ResourceRequirements `json:"resources"`
}

// VMIVolume has neither source unless a claim stands behind it.
type VMIVolume struct {
	Name                  string                                    `json:"name"`
	PersistentVolumeClaim *virtv1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
	DataVolume            *virtv1.DataVolumeSource                  `json:"dataVolume"`
}

// VMIStatus says where a VM is, and whether it may move.
type VMIStatus struct {
	Phase              virtv1.VirtualMachineInstancePhase           `json:"phase"`
	NodeName           string                                       `json:"nodeName"`
	EvacuationNodeName string                                       `json:"evacuationNodeName"`
	Conditions         []VMICondition                               `json:"conditions"`
	Memory             *virtv1.MemoryStatus                         `json:"memory"`
	MigrationState     *virtv1.VirtualMachineInstanceMigrationState `json:"migrationState"`
	MigratedVolumes    []virtv1.StorageMigratedVolumeInfo           `json:"migratedVolumes"`
}

// VMICondition leaves out the times.
type VMICondition struct {
	Type    virtv1.VirtualMachineInstanceConditionType `json:"type"`
	Status  corev1.ConditionStatus                     `json:"status"`
	Reason  string                                     `json:"reason"`
	Message string                                     `json:"message"`
}

// IsFinal reports whether the VM has stopped for good.
func (vmi *VMI) IsFinal() bool {
	return vmi.Status.Phase == virtv1.Failed || vmi.Status.Phase == virtv1.Succeeded
}

// NewVMI returns what we read of an API object, with which it shares its maps and lists.
func NewVMI(object *virtv1.VirtualMachineInstance) *VMI {
	spec, status := &object.Spec, &object.Status
	vmi := &VMI{
		ObjectMeta: object.ObjectMeta,
		Spec: VMISpec{
			Domain: VMIDomain{spec.Domain.CPU, spec.Domain.Memory, spec.Domain.Resources}, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints, EvictionStrategy: spec.EvictionStrategy,
		},
		Status: VMIStatus{
			Phase: status.Phase, NodeName: status.NodeName, EvacuationNodeName: status.EvacuationNodeName,
			Memory: status.Memory, MigrationState: status.MigrationState, MigratedVolumes: status.MigratedVolumes,
		},
	}
	for _, v := range spec.Volumes {
		vmi.Spec.Volumes = append(vmi.Spec.Volumes, VMIVolume{v.Name, v.PersistentVolumeClaim, v.DataVolume})
	}
	for _, c := range status.Conditions {
		vmi.Status.Conditions = append(vmi.Status.Conditions, VMICondition{c.Type, c.Status, c.Reason, c.Message})
	}
	return vmi
}
