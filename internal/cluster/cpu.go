package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// HostCPU is a host's processor, as KubeVirt's labels describe it.
type HostCPU struct {
	// Model is empty where the labels do not say, as on arm64.
	Model string

	// vendor, model and required hold the labels that a guest from this host asks of the next.
	vendor, model, required map[string]string
	// features are all that the CPU has, sorted.
	features []string
	// key is equal for equal CPUs, so it outlasts the heartbeats that replace a node's object.
	key unique.Handle[string]
}

// Like reports whether a guest would see no difference between the two.
func (c *HostCPU) Like(other *HostCPU) bool { return c.key == other.key }

// ListsFeatures reports whether the labels name any feature of it.
func (c *HostCPU) ListsFeatures() bool { return len(c.features) > 0 }

// Difference names a feature that only one of two CPUs has, or returns "".
func (c *HostCPU) Difference(other *HostCPU) string {
	for _, feature := range slices.Concat(c.features, other.features) {
		if slices.Contains(c.features, feature) != slices.Contains(other.features, feature) {
			return feature
		}
	}
	return ""
}

func readHostCPU(node *corev1.Node) *HostCPU {
	cpu := &HostCPU{vendor: map[string]string{}, model: map[string]string{}, required: map[string]string{}}
	for label, value := range node.Labels {
		if strings.HasPrefix(label, virtv1.CPUModelVendorLabel) {
			cpu.vendor[label] = value
		} else if name, ok := strings.CutPrefix(label, virtv1.HostModelCPULabel); ok {
			cpu.Model, cpu.model[virtv1.SupportedHostModelMigrationCPU+name] = max(cpu.Model, name), value
		} else if name, ok := strings.CutPrefix(label, virtv1.HostModelRequiredFeaturesLabel); ok {
			cpu.required[virtv1.CPUFeatureLabel+name], cpu.features = value, append(cpu.features, name)
		} else if name, ok := strings.CutPrefix(label, virtv1.CPUFeatureLabel); ok && value == "true" {
			cpu.features = append(cpu.features, name)
		}
	}
	slices.Sort(cpu.features)
	cpu.features = slices.Compact(cpu.features)
	cpu.key = unique.Make(string(key(nil).labels(cpu.vendor).labels(cpu.model).labels(cpu.required).strings(cpu.features...)))
	return cpu
}

// guestModel returns the guest's CPU model or mode. Where the VMI does not say, the pod shows a named default.
func guestModel(vmi *object.VMI, selector map[string]string) string {
	fallback := virtv1.CPUModeHostModel
	if vmi.Spec.Architecture == "arm64" {
		fallback = virtv1.CPUModeHostPassthrough
	} else if hasPrefixedKey(selector, virtv1.CPUModelLabel) {
		fallback = ""
	}
	return cmp.Or(valueOr(vmi.Spec.Domain.CPU, virtv1.CPU{}).Model, fallback)
}

// addCPUSelector adds what KubeVirt takes from the source host.
func addCPUSelector(selector map[string]string, vmi *object.VMI, source *HostCPU, selectsVendor bool) {
	if selectsVendor && !hasPrefixedKey(selector, virtv1.CPUModelVendorLabel) {
		maps.Copy(selector, source.vendor)
	}
	// A guest keeps the model of the host that it started on, which its first migration wrote into the pod.
	inherited := hasPrefixedKey(selector, virtv1.SupportedHostModelMigrationCPU) || hasPrefixedKey(selector, virtv1.CPUFeatureLabel)
	if guestModel(vmi, selector) == virtv1.CPUModeHostModel && !inherited {
		source.addTo(selector)
	}
}

func (c *HostCPU) addTo(selector map[string]string) {
	maps.Copy(selector, c.required)
	maps.Copy(selector, c.model)
}

// addCPURequirements adds what the guest's CPU asks of a host beyond KubeVirt's selector, and reports whether that can be known.
func addCPURequirements(required *Requirements, vmi *object.VMI, source *HostCPU) bool {
	for _, feature := range valueOr(vmi.Spec.Domain.CPU, virtv1.CPU{}).Features {
		if feature.Policy == "forbid" {
			required.Forbidden = append(required.Forbidden, virtv1.CPUFeatureLabel+feature.Name)
		}
	}
	// Older KubeVirt lets a guest cross vendors, which it would not survive.
	required.CPULabels = map[string]string{}
	if !hasPrefixedKey(required.Selector, virtv1.CPUModelVendorLabel) {
		maps.Copy(required.CPULabels, source.vendor)
	}
	switch guestModel(vmi, required.Selector) {
	case virtv1.CPUModeHostPassthrough:
		required.Passthrough = source
	case virtv1.CPUModeHostModel:
		required.Forbidden = append(required.Forbidden, virtv1.NodeHostModelIsObsoleteLabel)
		// KubeVirt takes a feature that the VM asks for as the trace of an earlier migration, and then checks no model.
		if !hasPrefixedKey(required.Selector, virtv1.SupportedHostModelMigrationCPU) {
			source.addTo(required.CPULabels)
			return source.Model != ""
		}
	}
	return true
}

func hasPrefixedKey(set map[string]string, prefix string) bool {
	for key := range set {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// FirstSelector returns the node selector of a VM's launcher, without what keeps
// a migrated guest to the CPU of the host on which it started.
func (w *Workload) FirstSelector() map[string]string {
	return withoutInheritedCPU(w.Pod.Spec.NodeSelector, w.VM.Instance)
}

func withoutInheritedCPU(selector map[string]string, vmi *object.VMI) map[string]string {
	selector = maps.Clone(selector)
	hostModel := hasPrefixedKey(selector, virtv1.SupportedHostModelMigrationCPU)
	asked := valueOr(vmi.Spec.Domain.CPU, virtv1.CPU{}).Features
	maps.DeleteFunc(selector, func(key, _ string) bool {
		if _, written := vmi.Spec.NodeSelector[key]; written {
			return false
		}
		if feature, ok := strings.CutPrefix(key, virtv1.CPUFeatureLabel); ok {
			return hostModel && !slices.ContainsFunc(asked, func(f virtv1.CPUFeature) bool { return f.Name == feature })
		}
		return strings.HasPrefix(key, virtv1.SupportedHostModelMigrationCPU) || strings.HasPrefix(key, virtv1.CPUModelVendorLabel)
	})
	return selector
}
