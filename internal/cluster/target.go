package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// predictTarget works out what the target pod of a migration would need.
// KubeVirt renders it afresh from the VMI, so the source pod is only a start.
func (b *builder) predictTarget(w *Workload, migrations []*virtv1.VirtualMachineInstanceMigration) {
	vmi := w.VM.Instance
	needs := Needs{
		Selector:    withoutAddedSelector(w, migrations),
		Tolerations: slices.Concat(w.Pod.Spec.Tolerations, vmi.Spec.Tolerations),
		Volumes:     b.storage.confining(append(podClaims(w.Pod), vmiClaims(vmi)...)),
		Pinned:      b.KubeVirt.Pins,
	}
	if affinity := w.Affinity(); affinity != nil {
		needs.Affinity = affinity.NodeAffinity
	}
	if developer := b.KubeVirt.config.DeveloperConfiguration; developer != nil {
		maps.Copy(needs.Selector, developer.NodeSelectors)
	}
	maps.Copy(needs.Selector, vmi.Spec.NodeSelector)
	needs.Selector[virtv1.NodeSchedulable] = "true"
	if !addCPUNeeds(&needs, vmi, w.Node) && !w.Fixed.Refused() {
		w.Fixed = move.Refuse(move.NotMigratable, "it uses its host's CPU model, and %s has no %s label", w.Node.Name, virtv1.HostModelCPULabel)
	}
	w.Needs = b.internNeeds(needs)
}

// withoutAddedSelector drops what the VM's last migration added to the pod's
// selector. That stays for the pod's life, but binds no later migration.
func withoutAddedSelector(w *Workload, migrations []*virtv1.VirtualMachineInstanceMigration) map[string]string {
	pod := w.Pod
	selector := make(map[string]string, len(pod.Spec.NodeSelector)+4)
	maps.Copy(selector, pod.Spec.NodeSelector)
	delete(selector, corev1.LabelHostname)
	job, migrated := pod.Labels[virtv1.MigrationJobLabel]
	if !migrated {
		return selector
	}
	// Once the migration object is gone, any key that KubeVirt does not make may be one that it added.
	added := func(string) bool { return true }
	for _, m := range migrations {
		if string(m.UID) == job {
			added = func(key string) bool {
				value, ok := m.Spec.AddedNodeSelector[key]
				return ok && value == selector[key]
			}
		}
	}
	maps.DeleteFunc(selector, func(key, _ string) bool { return !generatedKey(key) && !w.Namespace.imposed.Has(key) && added(key) })
	return selector
}

// imposedSelector returns what admission may add to the node selector of the namespace's pods.
func imposedSelector(ns *corev1.Namespace) labels.Set {
	var imposed labels.Set
	for _, annotation := range []string{"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"} {
		if set, err := labels.ConvertSelectorToLabelsMap(ns.Annotations[annotation]); err == nil {
			imposed = labels.Merge(imposed, set)
		}
	}
	return imposed
}

func generatedKey(key string) bool {
	return strings.Contains(key, "kubevirt.io/") || key == corev1.LabelArchStable || key == "cpumanager"
}

// addCPUNeeds adds what the guest's CPU asks of a host, and reports whether that can be known.
func addCPUNeeds(needs *Needs, vmi *VMI, source *Node) bool {
	cpu := valueOr(vmi.Spec.Domain.CPU, virtv1.CPU{})
	for _, feature := range cpu.Features {
		if feature.Policy == "forbid" {
			needs.Forbidden = append(needs.Forbidden, virtv1.CPUFeatureLabel+feature.Name)
		}
	}
	// Older KubeVirt would let a guest cross vendors, and the guest would not survive it.
	if !hasPrefixedKey(needs.Selector, virtv1.CPUModelVendorLabel) {
		translateLabels(needs.Selector, source, virtv1.CPUModelVendorLabel, virtv1.CPUModelVendorLabel)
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
	translateLabels(needs.Selector, source, virtv1.HostModelRequiredFeaturesLabel, virtv1.CPUFeatureLabel)
	return translateLabels(needs.Selector, source, virtv1.HostModelCPULabel, virtv1.SupportedHostModelMigrationCPU)
}

// translateLabels requires, for each label of the source under one prefix, the same name under another.
func translateLabels(selector map[string]string, source *Node, from, to string) (found bool) {
	for key, value := range source.Object.Labels {
		if name, ok := strings.CutPrefix(key, from); ok {
			selector[to+name], found = value, true
		}
	}
	return found
}

func hasPrefixedKey(set map[string]string, prefix string) bool {
	for key := range set {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// Affinity returns the affinity that the workload's next pod would have, or nil.
func (w *Workload) Affinity() *corev1.Affinity {
	if w.VM != nil && w.VM.Instance.Spec.Affinity != nil {
		return w.VM.Instance.Spec.Affinity
	}
	return w.Pod.Spec.Affinity
}

// SpreadConstraints returns the topology spread constraints that the workload's next pod would have.
func (w *Workload) SpreadConstraints() []corev1.TopologySpreadConstraint {
	if w.VM != nil && len(w.VM.Instance.Spec.TopologySpreadConstraints) > 0 {
		return w.VM.Instance.Spec.TopologySpreadConstraints
	}
	return w.Pod.Spec.TopologySpreadConstraints
}
