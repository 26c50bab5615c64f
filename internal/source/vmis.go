package source

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// vmiDocument also has the backup status, which is newer than the KubeVirt types that we build with.
type vmiDocument struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     object.VMISpec    `json:"spec"`
	Status   struct {
		object.VMIStatus
		ChangedBlockTracking struct {
			BackupStatus *struct {
				Completed bool `json:"completed"`
			} `json:"backupStatus"`
		} `json:"changedBlockTracking"`
	} `json:"status"`
}

func (d *vmiDocument) vmi() *object.VMI {
	backup := d.Status.ChangedBlockTracking.BackupStatus
	return &object.VMI{ObjectMeta: d.Metadata, Spec: d.Spec, Status: d.Status.VMIStatus, BackingUp: backup != nil && !backup.Completed}
}

func trimVMI(vmi *object.VMI) {
	unread := func(v object.VMIVolume) bool { return v == object.VMIVolume{Name: v.Name} }
	vmi.Spec.Volumes = append([]object.VMIVolume(nil), slices.DeleteFunc(vmi.Spec.Volumes, unread)...)
	vmi.Status.Phase, vmi.Status.NodeName = intern(vmi.Status.Phase), intern(vmi.Status.NodeName)
	trimMigrationState(vmi.Status.MigrationState)
}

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
		skipped[[]metav1.ManagedFieldsEntry](), shared[object.NodeSelector](), shared[[]object.VMICondition](),
		shared[*corev1.Affinity](), shared[[]corev1.Toleration](), shared[[]corev1.TopologySpreadConstraint](),
		shared[corev1.ResourceList](), shared[*virtv1.CPU](), shared[*object.VMIMemory](), shared[*virtv1.MemoryStatus](),
		shared[object.VMIDevices](), shared[*virtv1.Machine](),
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
	var s interner[T]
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
