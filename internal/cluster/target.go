package cluster

import (
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// target is what the target pod of a migration would need, but for its volumes.
type target struct {
	wish
	// modelKnown is unset if the guest has its host's CPU model, and the host does not say which that is.
	modelKnown bool
}

// targetInputs are all that a target follows from.
type targetInputs struct {
	pod       *Pod
	vmi       *VMI
	cpu       unique.Handle[string]
	namespace *corev1.Namespace
	kubeVirt  *virtv1.KubeVirt
	migration *virtv1.VirtualMachineInstanceMigration
}

func (b *builder) predictTarget(w *Workload, migrations []*virtv1.VirtualMachineInstanceMigration) {
	vmi := w.VM.Instance
	inputs := targetInputs{pod: w.Pod, vmi: vmi, cpu: w.Node.cpu.key, namespace: w.Namespace.object, kubeVirt: b.KubeVirt.object}
	for _, m := range migrations {
		if string(m.UID) == w.Pod.Labels[virtv1.MigrationJobLabel] {
			inputs.migration = m
		}
	}
	t := b.memo.targets.get(inputs, func() *target { return b.renderTarget(w, inputs.migration) })
	if !t.modelKnown && !w.Fixed.Refused() {
		w.Fixed = move.Refuse(move.NotMigratable, "it uses its host's CPU model, and %s has no %s label", w.Node.Name, virtv1.HostModelCPULabel)
	}
	w.Needs = b.internNeeds(&t.wish, b.storage.confining(append(podClaims(w.Pod), vmiClaims(vmi)...)), b.KubeVirt.Pins)
}

// renderTarget follows KubeVirt, which renders the pod afresh from the VMI. The source pod is only a start.
func (b *builder) renderTarget(w *Workload, last *virtv1.VirtualMachineInstanceMigration) *target {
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
	modelKnown := addCPUNeeds(&needs, vmi, w.Node.cpu)
	wished := b.spelling[:0].needs(&needs)
	b.spelling = wished.flag(modelKnown)
	t := b.targets[string(b.spelling)]
	if t == nil {
		t = &target{wish{needs, string(wished)}, modelKnown}
		b.targets[string(b.spelling)] = t
	}
	return t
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
	maps.DeleteFunc(selector, func(key, _ string) bool {
		return !wellknown.IsKubeVirtSelectorKey(key) && !w.Namespace.imposed.Has(key) && added(key)
	})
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
