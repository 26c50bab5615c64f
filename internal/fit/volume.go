package fit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// zoneSeparator joins the zones of a regional volume in one label value.
const zoneSeparator = "__"

// unreachableVolume names the first of the volumes that the node cannot reach.
func unreachableVolume(volumes []*corev1.PersistentVolume, node *corev1.Node) string {
	for _, volume := range volumes {
		if volumehelper.CheckNodeAffinity(volume, node.Labels) != nil || !inZone(volume, node) {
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
