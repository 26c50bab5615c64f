package source

import (
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

var (
	// keptDomains are those whose annotations stay, subdomains included.
	keptDomains = []string{
		"kubevirt.io", "virt-rebalancer.io", "descheduler.alpha.kubernetes.io",
		"cluster-autoscaler.kubernetes.io", "karpenter.sh",
	}
	keptAnnotations = []string{
		corev1.MirrorPodAnnotationKey, "kubernetes.io/config.source",
		wellknown.ProjectNodeSelectorAnnotation, wellknown.NodeSelectorAnnotation, wellknown.DefaultTolerationsAnnotation,
		wellknown.FixedQuotaAnnotation,
		wellknown.DeleteMachineAnnotation, wellknown.MachinePoolAnnotation,
	}
)

// KeepsAnnotation reports whether trimming keeps the annotation.
func KeepsAnnotation(key string) bool {
	if key == virtv1.IgnitionAnnotation { // a guest's whole first-boot config, secrets included
		return false
	}
	domain, _, _ := strings.Cut(key, "/")
	return slices.Contains(keptAnnotations, key) || slices.ContainsFunc(keptDomains, func(kept string) bool {
		sub, ok := strings.CutSuffix(domain, kept)
		return ok && (sub == "" || strings.HasSuffix(sub, "."))
	})
}

// TrimMetadata drops the metadata that placement never reads.
func TrimMetadata(object metav1.Object) {
	var kept map[string]string // a new map, since one that is deleted from never shrinks
	for key, value := range object.GetAnnotations() {
		if KeepsAnnotation(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[Intern(key)] = value
		}
	}
	object.SetAnnotations(kept)
	object.SetLabels(InternKeys(object.GetLabels()))
	object.SetNamespace(Intern(object.GetNamespace()))
	object.SetOwnerReferences(TrimOwners(object.GetOwnerReferences()))
	object.SetGenerateName("")
	object.SetFinalizers(nil)
	object.SetManagedFields(nil)
}

// TrimOwners reduces each reference, in place, to what identifies the owner.
func TrimOwners(owners []metav1.OwnerReference) []metav1.OwnerReference {
	for i, o := range owners {
		owners[i] = metav1.OwnerReference{Kind: Intern(o.Kind), Name: o.Name, UID: o.UID, Controller: o.Controller}
	}
	return owners
}

// Intern lets the objects share a word that many have.
func Intern[S ~string](word S) S {
	if word == "" {
		return ""
	}
	return S(unique.Make(string(word)).Value())
}

// InternKeys returns a copy of set that shares its keys with other objects.
func InternKeys(set map[string]string) map[string]string {
	if len(set) == 0 {
		return nil
	}
	interned := make(map[string]string, len(set))
	for key, value := range set {
		if value == "true" { // as are most of the hundreds of labels that KubeVirt gives a node
			value = "true"
		}
		interned[Intern(key)] = value
	}
	return interned
}

func trimNode(node *corev1.Node) {
	s := &node.Status
	s.VolumesInUse, s.VolumesAttached, s.RuntimeHandlers = nil, nil, nil
	for _, image := range s.Images {
		for i := range image.Names {
			image.Names[i] = Intern(image.Names[i])
		}
	}
}

func trimCSINode(node *storagev1.CSINode) {
	for i, driver := range node.Spec.Drivers {
		node.Spec.Drivers[i] = storagev1.CSINodeDriver{Name: Intern(driver.Name), Allocatable: driver.Allocatable}
	}
}

func empty[T any](value *T) {
	if value != nil {
		*value = *new(T)
	}
}

func trimVolume(volume *corev1.PersistentVolume) {
	empty(volume.Spec.FlexVolume)
	if csi := volume.Spec.CSI; csi != nil {
		*csi = corev1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
	}
	volume.Spec.MountOptions = nil
}

func trimService(service *corev1.Service) {
	service.Spec, service.Status = corev1.ServiceSpec{Selector: service.Spec.Selector}, corev1.ServiceStatus{}
}

func trimMigration(migration *virtv1.VirtualMachineInstanceMigration) {
	trimMigrationState(migration.Status.MigrationState)
}

func trimMigrationState(state *virtv1.VirtualMachineInstanceMigrationState) {
	if state != nil {
		state.TargetNodeTopology, state.TargetCPUSet, state.TargetDirectMigrationNodePorts = "", nil, nil
	}
}

func trimKubeVirt(kv *virtv1.KubeVirt) {
	kv.Spec.CustomizeComponents = virtv1.CustomizeComponents{}
	kv.Status.Generations, kv.Status.ObservedDeploymentConfig, kv.Status.TargetDeploymentConfig = nil, "", ""
}
