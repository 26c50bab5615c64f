package fit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// zoneSeparator joins the zones of a regional volume in one label value.
const zoneSeparator = "__"

// unreachableVolume names the first of the volumes that the node cannot reach.
func unreachableVolume(volumes []*corev1.PersistentVolume, node *corev1.Node) string {
	for _, volume := range volumes {
		if !meetsAffinity(volume, node) || !inZone(volume, node) {
			return volume.Name
		}
	}
	return ""
}

// inZone checks the labels by which older volumes name their zone. A node without any such label passes.
func inZone(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	zoned, matches := false, true
	for key, current := range cluster.ZoneLabels {
		value, labelled := node.Labels[key]
		zoned = zoned || labelled
		if !labelled {
			value = node.Labels[current]
		}
		if zones, bound := volume.Labels[key]; bound && !slices.Contains(strings.Split(zones, zoneSeparator), value) {
			matches = false
		}
	}
	return matches || !zoned
}

// meetsAffinity goes by the node's labels alone, as the scheduler does for a volume.
func meetsAffinity(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return true
	}
	met, _ := corev1helpers.MatchNodeSelectorTerms(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}}, affinity.Required)
	return met // terms that cannot be read match nothing
}
