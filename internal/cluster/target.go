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

// target is what the target pod of a migration would need, but for its volumes.
type target struct {
	needs Needs
	key   key
	// modelKnown is unset if the guest has its host's CPU model, and the host does not say which that is.
	modelKnown bool
}

func (b *builder) predictTarget(w *Workload, migrations []*virtv1.VirtualMachineInstanceMigration) {
	vmi := w.VM.Instance
	inputs := targetInputs{pod: w.Pod, vmi: vmi, node: w.Node.Object, namespace: w.Namespace.object, kubeVirt: b.KubeVirt.object}
	for _, m := range migrations {
		if string(m.UID) == w.Pod.Labels[virtv1.MigrationJobLabel] {
			inputs.migration = m
		}
	}
	t := b.memo.targets.get(inputs, func() target { return b.renderTarget(w, inputs.migration) })
	if !t.modelKnown && !w.Fixed.Refused() {
		w.Fixed = move.Refuse(move.NotMigratable, "it uses its host's CPU model, and %s has no %s label", w.Node.Name, virtv1.HostModelCPULabel)
	}
	t.needs.Volumes, t.needs.Pinned = b.storage.confining(append(podClaims(w.Pod), vmiClaims(vmi)...)), b.KubeVirt.Pins
	w.Needs = b.internNeeds(t.needs, t.key)
}

// renderTarget follows KubeVirt, which renders the pod afresh from the VMI. The source pod is only a start.
func (b *builder) renderTarget(w *Workload, last *virtv1.VirtualMachineInstanceMigration) target {
	vmi := w.VM.Instance
	needs := Needs{Selector: withoutAddedSelector(w, last), Tolerations: slices.Concat(w.Pod.Spec.Tolerations, vmi.Spec.Tolerations)}
	if affinity := w.Affinity(); affinity != nil {
		needs.Affinity = affinity.NodeAffinity
	}
	if developer := b.KubeVirt.config.DeveloperConfiguration; developer != nil {
		maps.Copy(needs.Selector, developer.NodeSelectors)
	}
	maps.Copy(needs.Selector, vmi.Spec.NodeSelector)
	needs.Selector[virtv1.NodeSchedulable] = "true"
	modelKnown := addCPUNeeds(&needs, vmi, w.Node)
	return target{needs, needs.nodeKey(), modelKnown}
}

// withoutAddedSelector drops what the VM's last migration added to the pod's
// selector. That stays for the pod's life, but binds no later migration.
func withoutAddedSelector(w *Workload, last *virtv1.VirtualMachineInstanceMigration) map[string]string {
	pod := w.Pod
	selector := make(map[string]string, len(pod.Spec.NodeSelector)+4)
	maps.Copy(selector, pod.Spec.NodeSelector)
	delete(selector, corev1.LabelHostname)
	if _, migrated := pod.Labels[virtv1.MigrationJobLabel]; !migrated {
		return selector
	}
	added := func(key string) bool {
		if last == nil {
			return true // once the migration object is gone, any key that KubeVirt does not make may be one that it added
		}
		value, ok := last.Spec.AddedNodeSelector[key]
		return ok && value == selector[key]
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
