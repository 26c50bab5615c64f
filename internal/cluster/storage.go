package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// storage links pods to their persistent volumes.
type storage struct {
	claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	users   map[types.NamespacedName]int
	// limited holds the CSI drivers for which some node has a limit.
	limited map[string]bool
}

func indexStorage(objects object.Lists) storage {
	s := storage{
		claims:  make(map[types.NamespacedName]*corev1.PersistentVolumeClaim, len(objects.Claims)),
		volumes: make(map[string]*corev1.PersistentVolume, len(objects.Volumes)),
		users:   map[types.NamespacedName]int{},
		limited: map[string]bool{},
	}
	for _, claim := range objects.Claims {
		s.claims[nameOf(claim)] = claim
	}
	for _, volume := range objects.Volumes {
		s.volumes[volume.Name] = volume
	}
	for _, pod := range objects.Pods {
		if !finished(pod) {
			for _, claim := range podClaims(pod) {
				s.users[claim]++
			}
		}
	}
	return s
}

// podClaims lists the claims that a replacement would use too. Ephemeral volumes are made afresh.
func podClaims(pod *object.Pod) []types.NamespacedName {
	var claims []types.NamespacedName
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			if claim := (types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}); !slices.Contains(claims, claim) {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// UnknownStorageClass stands for the class of a claim that is not in view.
const UnknownStorageClass = "?"

func (s storage) classes(pod *object.Pod) []string {
	var classes []string
	for _, name := range podClaims(pod) {
		if claim := s.claims[name]; claim != nil {
			classes = append(classes, valueOr(claim.Spec.StorageClassName, ""))
		} else {
			classes = append(classes, UnknownStorageClass)
		}
	}
	return classes
}

// vmiClaims includes hotplugged disks, which the launcher does not list.
func vmiClaims(vmi *object.VMI) []types.NamespacedName {
	var claims []types.NamespacedName
	for i := range vmi.Spec.Volumes {
		switch v := &vmi.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			claims = append(claims, types.NamespacedName{Namespace: vmi.Namespace, Name: v.PersistentVolumeClaim.ClaimName})
		case v.DataVolume != nil:
			claims = append(claims, types.NamespacedName{Namespace: vmi.Namespace, Name: v.DataVolume.Name})
		}
	}
	return claims
}

// unsharedState returns the claim of a launcher's TPM and EFI state, unless the target pod can share it.
func (s storage) unsharedState(launcher *object.Pod) *corev1.PersistentVolumeClaim {
	for _, name := range podClaims(launcher) {
		if claim := s.claims[name]; claim != nil && strings.HasPrefix(name.Name, wellknown.StateClaimPrefix) && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) {
			return claim
		}
	}
	return nil
}

// volumeOf returns nil for a claim that is not bound, or not in view.
func (s storage) volumeOf(name types.NamespacedName) *corev1.PersistentVolume {
	if claim := s.claims[name]; claim != nil {
		return s.volumes[claim.Spec.VolumeName]
	}
	return nil
}

// unbound names a claim of the pod that has no volume. It is empty also where no claim at all is in view.
func (s storage) unbound(pod *object.Pod) string {
	for _, name := range podClaims(pod) {
		if claim := s.claims[name]; len(s.claims) > 0 && (claim == nil || claim.Spec.VolumeName == "") {
			return name.Name
		}
	}
	return ""
}

// confining returns the volumes behind the claims that only some nodes can reach.
func (s storage) confining(claims []types.NamespacedName) []*corev1.PersistentVolume {
	var volumes []*corev1.PersistentVolume
	for _, name := range claims {
		volume := s.volumeOf(name)
		if volume != nil && (volume.Spec.NodeAffinity != nil || zoned(volume)) && !slices.Contains(volumes, volume) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// ZoneLabels maps each label by which older volumes name their zone or region to its current name.
var ZoneLabels = map[string]string{
	corev1.LabelTopologyZone:            corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion:          corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaZone:   corev1.LabelTopologyZone,
	corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

func zoned(volume *corev1.PersistentVolume) bool {
	for key := range volume.Labels {
		if ZoneLabels[key] != "" {
			return true
		}
	}
	return false
}

// sharedExclusiveClaim names a claim that another pod would keep attached to the old node.
func (s storage) sharedExclusiveClaim(pod *object.Pod) string {
	for _, name := range podClaims(pod) {
		claim := s.claims[name]
		if claim != nil && s.users[name] > 1 && slices.Equal(claim.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}) {
			return name.Name
		}
	}
	return ""
}
