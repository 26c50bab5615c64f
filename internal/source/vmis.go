package source

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

// vmiDocument is all that we read of a VMI. Its backup status is newer than the KubeVirt types that we build with.
type vmiDocument struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Domain struct {
			CPU       *virtv1.CPU                 `json:"cpu"`
			Memory    *virtv1.Memory              `json:"memory"`
			Resources virtv1.ResourceRequirements `json:"resources"`
		} `json:"domain"`
		NodeSelector     nodeSelector                      `json:"nodeSelector"`
		Affinity         *corev1.Affinity                  `json:"affinity"`
		Tolerations      []corev1.Toleration               `json:"tolerations"`
		Spread           []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
		EvictionStrategy *virtv1.EvictionStrategy          `json:"evictionStrategy"`
		Volumes          []vmiVolume                       `json:"volumes"`
	} `json:"spec"`
	Status struct {
		Phase                virtv1.VirtualMachineInstancePhase           `json:"phase"`
		NodeName             string                                       `json:"nodeName"`
		EvacuationNodeName   string                                       `json:"evacuationNodeName"`
		Conditions           []vmiCondition                               `json:"conditions"`
		Memory               *virtv1.MemoryStatus                         `json:"memory"`
		MigrationState       *virtv1.VirtualMachineInstanceMigrationState `json:"migrationState"`
		MigratedVolumes      []virtv1.StorageMigratedVolumeInfo           `json:"migratedVolumes"`
		ChangedBlockTracking struct {
			BackupStatus *struct {
				Completed bool `json:"completed"`
			} `json:"backupStatus"`
		} `json:"changedBlockTracking"`
	} `json:"status"`
}

// nodeSelector has a type of its own, so that it can be shared where labels are not.
type nodeSelector map[string]string

type vmiVolume struct {
	Name       string                                    `json:"name"`
	Claim      *virtv1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
	DataVolume *virtv1.DataVolumeSource                  `json:"dataVolume"`
}

type vmiCondition struct {
	Type    virtv1.VirtualMachineInstanceConditionType `json:"type"`
	Status  corev1.ConditionStatus                     `json:"status"`
	Reason  string                                     `json:"reason"`
	Message string                                     `json:"message"`
}

func (d *vmiDocument) vmi() *cluster.VMI {
	spec, status := &d.Spec, &d.Status
	backup := status.ChangedBlockTracking.BackupStatus
	vmi := &cluster.VMI{BackingUp: backup != nil && !backup.Completed}
	vmi.ObjectMeta = d.Metadata
	vmi.Spec = virtv1.VirtualMachineInstanceSpec{
		Domain:       virtv1.DomainSpec{CPU: spec.Domain.CPU, Memory: spec.Domain.Memory, Resources: spec.Domain.Resources},
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
		TopologySpreadConstraints: spec.Spread, EvictionStrategy: spec.EvictionStrategy,
	}
	for _, v := range spec.Volumes {
		if v.Claim != nil || v.DataVolume != nil {
			source := virtv1.VolumeSource{PersistentVolumeClaim: v.Claim, DataVolume: v.DataVolume}
			vmi.Spec.Volumes = append(vmi.Spec.Volumes, virtv1.Volume{Name: v.Name, VolumeSource: source})
		}
	}
	vmi.Status = virtv1.VirtualMachineInstanceStatus{
		Phase: intern(status.Phase), NodeName: intern(status.NodeName), EvacuationNodeName: status.EvacuationNodeName,
		Memory: status.Memory, MigrationState: status.MigrationState, MigratedVolumes: status.MigratedVolumes,
		Conditions: slices.Grow(vmi.Status.Conditions, len(status.Conditions)),
	}
	for _, c := range status.Conditions {
		vmi.Status.Conditions = append(vmi.Status.Conditions,
			virtv1.VirtualMachineInstanceCondition{Type: intern(c.Type), Status: intern(c.Status), Reason: c.Reason, Message: c.Message})
	}
	return vmi
}

func trimVMI(vmi *cluster.VMI) { trimMigrationState(vmi.Status.MigrationState) }

func decodeVMI(d manifest.Document) (metav1.Object, error) {
	var document vmiDocument
	if err := d.Decode(&document); err != nil {
		return nil, err
	}
	return document.vmi(), nil
}

// vmiPage reads a page in one pass, to what customPage would give, and
// the VMs share their equal parts. It leaves it to customPage to word an error.
func vmiPage(k *kind, body []byte) (page, error) {
	var list struct {
		Kind     string          `json:"kind"`
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []*vmiDocument  `json:"items"`
	}
	err := json.Unmarshal(body, &list, jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		skipped[[]metav1.ManagedFieldsEntry](), shared[nodeSelector](),
		shared[*corev1.Affinity](), shared[[]corev1.Toleration](), shared[[]corev1.TopologySpreadConstraint](),
		shared[corev1.ResourceList](), shared[*virtv1.CPU](), shared[*virtv1.Memory](), shared[*virtv1.MemoryStatus](),
	)))
	if err != nil || list.Kind != k.name+"List" {
		return customPage(k, body)
	}
	p := page{next: list.Metadata.Continue, version: list.Metadata.ResourceVersion}
	for _, item := range list.Items {
		if item == nil {
			return customPage(k, body)
		}
		p.objects = append(p.objects, k.trim(item.vmi()))
	}
	return p, nil
}

func skipped[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *T) error {
		_, err := decoder.ReadValue()
		return err
	})
}

func shared[T any]() *json.Unmarshalers {
	var s shelf[T]
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		encoded, err := decoder.ReadValue()
		if err == nil {
			*into, err = s.get(encoded, func(encoded []byte) (value T, err error) {
				err = json.Unmarshal(encoded, &value)
				return value, err
			})
		}
		return err
	})
}
