package source

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

// vmiDocument also has what is newer than the KubeVirt types that we build with.
type vmiDocument struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     vmiSpec           `json:"spec"`
	Status   struct {
		virtv1.VirtualMachineInstanceStatus
		ChangedBlockTracking struct {
			BackupStatus *struct {
				Completed bool `json:"completed"`
			} `json:"backupStatus"`
		} `json:"changedBlockTracking"`
	} `json:"status"`
}

// vmiSpec sheds the UnmarshalJSON method, which reads the spec a second time to tidy DNS settings that we drop.
type vmiSpec virtv1.VirtualMachineInstanceSpec

func (d *vmiDocument) vmi() *cluster.VMI {
	backup := d.Status.ChangedBlockTracking.BackupStatus
	vmi := &cluster.VMI{BackingUp: backup != nil && !backup.Completed}
	vmi.ObjectMeta, vmi.Spec, vmi.Status = d.Metadata, virtv1.VirtualMachineInstanceSpec(d.Spec), d.Status.VirtualMachineInstanceStatus
	return vmi
}

func decodeVMI(d manifest.Document) (metav1.Object, error) {
	var document vmiDocument
	if err := d.Decode(&document); err != nil {
		return nil, err
	}
	return document.vmi(), nil
}

// vmiPage reads a page in one pass, to what customPage would give. It passes over what
// trimming drops, and the VMs share their equal parts. It leaves it to customPage to word an error.
func vmiPage(k *kind, body []byte) (page, error) {
	var list struct {
		Kind     string          `json:"kind"`
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []*vmiDocument  `json:"items"`
	}
	err := json.Unmarshal(body, &list, jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		skipped[[]metav1.ManagedFieldsEntry](), skipped[[]virtv1.Disk](), skipped[virtv1.Firmware](),
		skipped[[]virtv1.VirtualMachineInstanceNetworkInterface](), skipped[[]virtv1.VolumeStatus](),
		skipped[[]virtv1.VirtualMachineInstancePhaseTransitionTimestamp](),
		shared[*corev1.Affinity](), shared[[]corev1.Toleration](), shared[[]corev1.TopologySpreadConstraint](),
		shared[corev1.ResourceList](), shared[*virtv1.CPU](), shared[*virtv1.Memory](), shared[*virtv1.MemoryStatus](),
		shared[*virtv1.Features](), shared[[]virtv1.Network](), shared[[]virtv1.Interface](),
	)))
	if err != nil || list.Kind != k.name+"List" {
		return customPage(k, body)
	}
	p := page{next: list.Metadata.Continue, version: list.Metadata.ResourceVersion}
	for _, item := range list.Items {
		if item == nil {
			return customPage(k, body)
		}
		vmi := item.vmi()
		k.trim(vmi)
		p.objects = append(p.objects, vmi)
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
