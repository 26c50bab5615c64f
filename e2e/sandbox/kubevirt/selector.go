package kubevirt

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
)

// Prefixes of the labels that KubeVirt puts on nodes.
const (
	VendorLabel          = "cpu-vendor.node.kubevirt.io/"
	ModelLabel           = "cpu-model.node.kubevirt.io/"
	MigrationModelLabel  = "cpu-model-migration.node.kubevirt.io/"
	HostModelLabel       = "host-model-cpu.node.kubevirt.io/"
	FeatureLabel         = "cpu-feature.node.kubevirt.io/"
	RequiredFeatureLabel = "host-model-required-features.node.kubevirt.io/"
	MachineTypeLabel     = "machine-type.node.kubevirt.io/"
)

func cpuOf(vmi *virtv1.VirtualMachineInstance) *virtv1.CPU {
	return cmp.Or(vmi.Spec.Domain.CPU, &virtv1.CPU{})
}

func usesHostModel(vmi *virtv1.VirtualMachineInstance) bool {
	return cmp.Or(cpuOf(vmi).Model, virtv1.CPUModeHostModel) == virtv1.CPUModeHostModel
}

func (m *Model) nodeSelector(vmi *virtv1.VirtualMachineInstance) labels.Set {
	selector := labels.Merge(vmi.Spec.NodeSelector, labels.Set{
		virtv1.NodeSchedulable: "true", corev1.LabelArchStable: cmp.Or(vmi.Spec.Architecture, "amd64"),
	})
	if developer := m.configuration().DeveloperConfiguration; developer != nil {
		maps.Copy(selector, developer.NodeSelectors)
	}
	if machine := cmp.Or(vmi.Status.Machine, vmi.Spec.Domain.Machine); machine != nil {
		selector[MachineTypeLabel+machine.Type] = "true"
	}
	cpu := cpuOf(vmi)
	if !usesHostModel(vmi) && cpu.Model != virtv1.CPUModeHostPassthrough {
		selector[ModelLabel+cpu.Model] = "true"
	}
	for _, feature := range cpu.Features {
		if cmp.Or(feature.Policy, "require") == "require" {
			selector[FeatureLabel+feature.Name] = "true"
		}
	}
	if cpu.DedicatedCPUPlacement {
		selector["cpumanager"] = "true"
	}
	if hints := vmi.Status.TopologyHints; hints != nil && hints.TSCFrequency != nil {
		selector[fmt.Sprint("scheduling.node.kubevirt.io/tsc-frequency-", *hints.TSCFrequency)] = "true"
	}
	return selector
}

// hostModelSelector keeps a guest on CPUs like the one that it booted on. The first migration
// reads that from the node, and later ones from the pod before. It returns nil if neither says.
func hostModelSelector(source *corev1.Pod, node *corev1.Node) labels.Set {
	selector := labels.Merge(withPrefix(source.Spec.NodeSelector, FeatureLabel), withPrefix(source.Spec.NodeSelector, MigrationModelLabel))
	if len(selector) > 0 {
		return selector
	}
	for key, value := range withPrefix(node.Labels, HostModelLabel) {
		selector[MigrationModelLabel+strings.TrimPrefix(key, HostModelLabel)] = value
	}
	if len(selector) == 0 {
		return nil
	}
	for key, value := range withPrefix(node.Labels, RequiredFeatureLabel) {
		selector[FeatureLabel+strings.TrimPrefix(key, RequiredFeatureLabel)] = value
	}
	return selector
}

func forbiddenLabels(vmi *virtv1.VirtualMachineInstance) []string {
	var forbidden []string
	if usesHostModel(vmi) {
		forbidden = append(forbidden, "node-labeller.kubevirt.io/obsolete-host-model")
	}
	for _, feature := range cpuOf(vmi).Features {
		if feature.Policy == "forbid" {
			forbidden = append(forbidden, FeatureLabel+feature.Name)
		}
	}
	return forbidden
}

func avoidLabel(affinity *corev1.Affinity, label string) {
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := &affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = cmp.Or(*required, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}})
	for i := range (*required).NodeSelectorTerms {
		term := &(*required).NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpDoesNotExist})
	}
}
