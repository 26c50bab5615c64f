package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Attachment is a volume that counts against a node's limit for its CSI driver.
type Attachment struct {
	Driver, Volume string
}

// CSIDriver names the driver that attaches a volume, an in-tree one's successor included, or returns "".
func CSIDriver(volume *corev1.PersistentVolume) string {
	switch source := &volume.Spec.PersistentVolumeSource; {
	case source.CSI != nil:
		return source.CSI.Driver
	case source.AWSElasticBlockStore != nil:
		return "ebs.csi.aws.com"
	case source.GCEPersistentDisk != nil:
		return "pd.csi.storage.gke.io"
	case source.AzureDisk != nil:
		return "disk.csi.azure.com"
	case source.Cinder != nil:
		return "cinder.csi.openstack.org"
	case source.VsphereVolume != nil:
		return "csi.vsphere.vmware.com"
	}
	return ""
}

func (b *builder) addAttachLimits() {
	for _, obj := range b.Objects.CSINodes {
		for _, driver := range obj.Spec.Drivers {
			n := b.nodes[obj.Name]
			if n == nil || driver.Allocatable == nil || driver.Allocatable.Count == nil {
				continue
			}
			if n.AttachLimits == nil {
				n.AttachLimits = map[string]int{}
			}
			n.AttachLimits[driver.Name], b.storage.limited[driver.Name] = int(*driver.Allocatable.Count), true
		}
	}
}

// attachments lists the volumes behind the claims and the pod's ephemeral ones, if some node limits their driver.
func (s storage) attachments(pod *object.Pod, claims []types.NamespacedName) (attached []Attachment) {
	if len(s.limited) == 0 {
		return nil
	}
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.Ephemeral != nil {
			claims = append(slices.Clip(claims), types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name + "-" + v.Name})
		}
	}
	for _, name := range claims {
		if volume := s.volumeOf(name); volume != nil {
			if a := (Attachment{CSIDriver(volume), volume.Name}); s.limited[a.Driver] && !slices.Contains(attached, a) {
				attached = append(attached, a)
			}
		}
	}
	return attached
}
