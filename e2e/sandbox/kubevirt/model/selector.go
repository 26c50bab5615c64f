package model

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func cpuOf(vmi *virtv1.VirtualMachineInstance) *virtv1.CPU {
	return cmp.Or(vmi.Spec.Domain.CPU, &virtv1.CPU{})
}

func usesHostModel(vmi *virtv1.VirtualMachineInstance) bool {
	return cmp.Or(cpuOf(vmi).Model, virtv1.CPUModeHostModel) == virtv1.CPUModeHostModel
}

func (r *renderer) nodeSelector(vmi *virtv1.VirtualMachineInstance) labels.Set {
	selector := labels.Set{virtv1.NodeSchedulable: "true", corev1.LabelArchStable: cmp.Or(vmi.Spec.Architecture, "amd64")}
	maps.Copy(selector, r.config.developer().NodeSelectors)
	maps.Copy(selector, vmi.Spec.NodeSelector)
	if machine := cmp.Or(vmi.Status.Machine, vmi.Spec.Domain.Machine); machine != nil {
		selector[kubevirt.MachineTypeLabel+machine.Type] = "true"
	}
	cpu := cpuOf(vmi)
	if !usesHostModel(vmi) && cpu.Model != virtv1.CPUModeHostPassthrough {
		selector[kubevirt.ModelLabel+cpu.Model] = "true"
	}
	for _, feature := range cpu.Features {
		if cmp.Or(feature.Policy, "require") == "require" {
			selector[kubevirt.FeatureLabel+feature.Name] = "true"
		}
	}
	if cpu.DedicatedCPUPlacement {
		selector[r.cpuManagerLabel()] = "true"
	}
	if hints := vmi.Status.TopologyHints; hints != nil && hints.TSCFrequency != nil {
		selector[fmt.Sprint("scheduling.node.kubevirt.io/tsc-frequency-", *hints.TSCFrequency)] = "true"
	}
	return selector
}

func (r *renderer) cpuManagerLabel() string {
	if r.config.version.AtLeast("v1.8") {
		return "kubevirt.io/cpumanager"
	}
	return "cpumanager"
}

// hostModelSelector keeps a guest on CPUs like the one that it booted on. The first migration
// reads that from the node, and later ones from the pod before. It returns nil if neither says.
func hostModelSelector(source *corev1.Pod, node *corev1.Node) labels.Set {
	selector := labels.Merge(withPrefix(source.Spec.NodeSelector, kubevirt.FeatureLabel), withPrefix(source.Spec.NodeSelector, kubevirt.MigrationModelLabel))
	if len(selector) > 0 {
		return selector
	}
	for key, value := range withPrefix(node.Labels, kubevirt.HostModelLabel) {
		selector[kubevirt.MigrationModelLabel+strings.TrimPrefix(key, kubevirt.HostModelLabel)] = value
	}
	if len(selector) == 0 {
		return nil
	}
	for key, value := range withPrefix(node.Labels, kubevirt.RequiredFeatureLabel) {
		selector[kubevirt.FeatureLabel+strings.TrimPrefix(key, kubevirt.RequiredFeatureLabel)] = value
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
			forbidden = append(forbidden, kubevirt.FeatureLabel+feature.Name)
		}
	}
	return forbidden
}

// require adds to every term of the required node affinity.
func require(affinity *corev1.Affinity, requirement corev1.NodeSelectorRequirement) {
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := &affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = cmp.Or(*required, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}})
	for i := range (*required).NodeSelectorTerms {
		term := &(*required).NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, requirement)
	}
}

func withPrefix(set labels.Set, prefix string) labels.Set {
	found := labels.Set{}
	for key, value := range set {
		if strings.HasPrefix(key, prefix) {
			found[key] = value
		}
	}
	return found
}
