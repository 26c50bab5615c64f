package cluster

import (
	"maps"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// hostCPU holds the labels that a guest from this host asks of the next.
type hostCPU struct {
	vendor, model, features map[string]string
	// key is equal for equal CPUs, so it outlasts the heartbeats that replace a node's object.
	key unique.Handle[string]
}

func readHostCPU(node *corev1.Node) *hostCPU {
	cpu := &hostCPU{vendor: map[string]string{}, model: map[string]string{}, features: map[string]string{}}
	for label, value := range node.Labels {
		if strings.HasPrefix(label, virtv1.CPUModelVendorLabel) {
			cpu.vendor[label] = value
		} else if name, ok := strings.CutPrefix(label, virtv1.HostModelCPULabel); ok {
			cpu.model[virtv1.SupportedHostModelMigrationCPU+name] = value
		} else if name, ok := strings.CutPrefix(label, virtv1.HostModelRequiredFeaturesLabel); ok {
			cpu.features[virtv1.CPUFeatureLabel+name] = value
		}
	}
	cpu.key = unique.Make(string(key(nil).labels(cpu.vendor).labels(cpu.model).labels(cpu.features)))
	return cpu
}

// addCPUNeeds adds what the guest's CPU asks of a host, and reports whether that can be known.
func addCPUNeeds(needs *Needs, vmi *VMI, source *hostCPU) bool {
	cpu := valueOr(vmi.Spec.Domain.CPU, virtv1.CPU{})
	for _, feature := range cpu.Features {
		if feature.Policy == "forbid" {
			needs.Forbidden = append(needs.Forbidden, virtv1.CPUFeatureLabel+feature.Name)
		}
	}
	// Older KubeVirt would let a guest cross vendors, and the guest would not survive it.
	if !hasPrefixedKey(needs.Selector, virtv1.CPUModelVendorLabel) {
		maps.Copy(needs.Selector, source.vendor)
	}
	namedModel := hasPrefixedKey(needs.Selector, virtv1.CPUModelLabel)
	if cpu.Model != virtv1.CPUModeHostModel && (cpu.Model != "" || namedModel) {
		return true
	}
	needs.Forbidden = append(needs.Forbidden, virtv1.NodeHostModelIsObsoleteLabel)
	// A guest keeps the model of the host that it started on, which its first migration wrote into the pod.
	if hasPrefixedKey(needs.Selector, virtv1.SupportedHostModelMigrationCPU) {
		return true
	}
	maps.Copy(needs.Selector, source.features)
	maps.Copy(needs.Selector, source.model)
	return len(source.model) > 0
}

func hasPrefixedKey(set map[string]string, prefix string) bool {
	for key := range set {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}
