package source

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// VMIDocument also has the backup status, which is newer than the imported KubeVirt types.
type VMIDocument struct {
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

// VMI returns the decoded object, not yet trimmed.
func (d *VMIDocument) VMI() *object.VMI {
	backup := d.Status.ChangedBlockTracking.BackupStatus
	return &object.VMI{ObjectMeta: d.Metadata, Spec: d.Spec, Status: d.Status.VMIStatus, BackingUp: backup != nil && !backup.Completed}
}

func trimVMI(vmi *object.VMI) {
	unread := func(v object.VMIVolume) bool { return v == object.VMIVolume{Name: v.Name} }
	vmi.Spec.Volumes = append([]object.VMIVolume(nil), slices.DeleteFunc(vmi.Spec.Volumes, unread)...)
	vmi.Status.Phase, vmi.Status.NodeName = Intern(vmi.Status.Phase), Intern(vmi.Status.NodeName)
	trimMigrationState(vmi.Status.MigrationState)
}

func decodeVMI(d manifest.Document) (metav1.Object, error) {
	var document VMIDocument
	if err := d.Decode(&document); err != nil {
		return nil, err
	}
	return document.VMI(), nil
}
