package object

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// VMI is what we read of a VirtualMachineInstance, under the API's own names.
// Some of its fields are newer than the KubeVirt types that we build with.
type VMI struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              VMISpec   `json:"spec"`
	Status            VMIStatus `json:"status"`
	// BackingUp is set while status.changedBlockTracking.backupStatus shows an unfinished backup.
	BackingUp bool `json:"backingUp,omitempty"`
}

// VMISpec is a VM's size and its rules of placement.
type VMISpec struct {
	Architecture              string                            `json:"architecture,omitempty"`
	Domain                    VMIDomain                         `json:"domain"`
	NodeSelector              NodeSelector                      `json:"nodeSelector,omitempty"`
	Affinity                  *corev1.Affinity                  `json:"affinity,omitempty"`
	Tolerations               []corev1.Toleration               `json:"tolerations,omitempty"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	EvictionStrategy          *virtv1.EvictionStrategy          `json:"evictionStrategy,omitempty"`
	Volumes                   []VMIVolume                       `json:"volumes,omitempty"`
	LivenessProbe             VMIProbe                          `json:"livenessProbe,omitzero"`
	ReadinessProbe            VMIProbe                          `json:"readinessProbe,omitzero"`
}

// NodeSelector holds the labels that a node must have.
type NodeSelector map[string]string

// Present stands for an object of which only the presence is read.
type Present struct{}

// VMIProbe costs memory if it runs a command.
type VMIProbe struct {
	Exec *Present `json:"exec,omitempty"`
}

// VMIDomain is what decides the size of a VM's launcher.
type VMIDomain struct {
	CPU       *virtv1.CPU                 `json:"cpu,omitempty"`
	Memory    *VMIMemory                  `json:"memory,omitempty"`
	Resources virtv1.ResourceRequirements `json:"resources,omitzero"`
	IOThreads *virtv1.DiskIOThreads       `json:"ioThreads,omitempty"`
	Devices   VMIDevices                  `json:"devices,omitzero"`
}

// VMIMemory is the guest's memory, and what its owner reserves beside it.
type VMIMemory struct {
	Guest            *resource.Quantity `json:"guest,omitempty"`
	Hugepages        *virtv1.Hugepages  `json:"hugepages,omitempty"`
	ReservedOverhead struct {
		AddedOverhead *resource.Quantity `json:"addedOverhead,omitempty"`
	} `json:"reservedOverhead,omitzero"`
}

// VMIDevices are the devices that add to a launcher's memory.
type VMIDevices struct {
	AutoattachGraphicsDevice *bool             `json:"autoattachGraphicsDevice,omitempty"`
	TPM                      *virtv1.TPMDevice `json:"tpm,omitempty"`
	Interfaces               []VMIInterface    `json:"interfaces,omitempty"`
	GPUs                     []Present         `json:"gpus,omitempty"`
	HostDevices              []Present         `json:"hostDevices,omitempty"`
}

// VMIInterface is empty for the bindings that cost no memory.
type VMIInterface struct {
	SRIOV        *Present              `json:"sriov,omitempty"`
	PasstBinding *Present              `json:"passtBinding,omitempty"`
	Binding      *virtv1.PluginBinding `json:"binding,omitempty"`
}

// VMIVolume has no source unless a claim stands behind it, or it costs memory.
type VMIVolume struct {
	Name                  string                                    `json:"name"`
	PersistentVolumeClaim *virtv1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim,omitempty"`
	DataVolume            *virtv1.DataVolumeSource                  `json:"dataVolume,omitempty"`
	DownwardMetrics       *Present                                  `json:"downwardMetrics,omitempty"`
}

// VMIStatus says where a VM is, and whether it may move.
type VMIStatus struct {
	Phase              virtv1.VirtualMachineInstancePhase           `json:"phase,omitempty"`
	NodeName           string                                       `json:"nodeName,omitempty"`
	EvacuationNodeName string                                       `json:"evacuationNodeName,omitempty"`
	Conditions         []VMICondition                               `json:"conditions,omitempty"`
	Machine            *virtv1.Machine                              `json:"machine,omitempty"`
	Memory             *virtv1.MemoryStatus                         `json:"memory,omitempty"`
	MigrationState     *virtv1.VirtualMachineInstanceMigrationState `json:"migrationState,omitempty"`
	MigratedVolumes    []virtv1.StorageMigratedVolumeInfo           `json:"migratedVolumes,omitempty"`
}

// VMICondition leaves out the times.
type VMICondition struct {
	Type    virtv1.VirtualMachineInstanceConditionType `json:"type"`
	Status  corev1.ConditionStatus                     `json:"status"`
	Reason  string                                     `json:"reason,omitempty"`
	Message string                                     `json:"message,omitempty"`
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
			Architecture: spec.Architecture, Domain: newDomain(&spec.Domain), NodeSelector: spec.NodeSelector, Affinity: spec.Affinity,
			Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints, EvictionStrategy: spec.EvictionStrategy,
			LivenessProbe: newProbe(spec.LivenessProbe), ReadinessProbe: newProbe(spec.ReadinessProbe),
		},
		Status: VMIStatus{
			Phase: status.Phase, NodeName: status.NodeName, EvacuationNodeName: status.EvacuationNodeName, Machine: status.Machine,
			Memory: status.Memory, MigrationState: status.MigrationState, MigratedVolumes: status.MigratedVolumes,
		},
	}
	for _, v := range spec.Volumes {
		vmi.Spec.Volumes = append(vmi.Spec.Volumes, VMIVolume{v.Name, v.PersistentVolumeClaim, v.DataVolume, presence(v.DownwardMetrics)})
	}
	for _, c := range status.Conditions {
		vmi.Status.Conditions = append(vmi.Status.Conditions, VMICondition{c.Type, c.Status, c.Reason, c.Message})
	}
	return vmi
}

func newDomain(from *virtv1.DomainSpec) VMIDomain {
	domain := VMIDomain{CPU: from.CPU, Resources: from.Resources, IOThreads: from.IOThreads}
	if from.Memory != nil {
		domain.Memory = &VMIMemory{Guest: from.Memory.Guest, Hugepages: from.Memory.Hugepages}
	}
	devices := &domain.Devices
	devices.AutoattachGraphicsDevice, devices.TPM = from.Devices.AutoattachGraphicsDevice, from.Devices.TPM
	devices.GPUs = append(devices.GPUs, make([]Present, len(from.Devices.GPUs))...)
	devices.HostDevices = append(devices.HostDevices, make([]Present, len(from.Devices.HostDevices))...)
	for _, nic := range from.Devices.Interfaces {
		devices.Interfaces = append(devices.Interfaces, VMIInterface{SRIOV: presence(nic.SRIOV), Binding: nic.Binding})
	}
	return domain
}

func newProbe(from *virtv1.Probe) VMIProbe {
	if from == nil {
		return VMIProbe{}
	}
	return VMIProbe{Exec: presence(from.Exec)}
}

func presence[T any](object *T) *Present {
	if object == nil {
		return nil
	}
	return &Present{}
}
