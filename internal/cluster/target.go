package cluster

import (
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// target is where the target pod of a migration could go, but for its volumes.
type target struct {
	// selector is the one that KubeVirt would render. The requirements add what keeps the guest safe.
	selector map[string]string
	nodeRequirements
	// boot is for a pod that starts the VM afresh.
	boot nodeRequirements
	// modelKnown is unset if the guest has its host's CPU model, and the host does not say which that is.
	modelKnown bool
}

// targetInputs are all that a target follows from.
type targetInputs struct {
	pod       *object.Pod
	vmi       *object.VMI
	cpu       unique.Handle[string]
	admission unique.Handle[string]
	kubeVirt  *virtv1.KubeVirt
	migration *virtv1.VirtualMachineInstanceMigration
}

// targetPredictor works out the target pod that KubeVirt would make for a VM's next migration.
type targetPredictor struct {
	kubeVirt     *KubeVirt
	storage      storage
	resources    *resourceIndex
	requirements *requirementsInterner

	cache   *generationCache[targetInputs, *target]
	byKey   map[string]*target
	scratch key
}

// predict works out the VM's next pod. KubeVirt renders that afresh, from the VMI and its own
// configuration as they are now, so the source pod lends only what cannot change and what admission added.
func (p *targetPredictor) predict(w *Workload, migrations []*virtv1.VirtualMachineInstanceMigration) {
	vmi := w.VM.Instance
	inputs := targetInputs{pod: w.Pod, vmi: vmi, cpu: w.Node.CPU.key, admission: w.Namespace.admission.key, kubeVirt: p.kubeVirt.object}
	for _, m := range migrations {
		if string(m.UID) == w.Pod.Labels[virtv1.MigrationJobLabel] {
			inputs.migration = m
		}
	}
	t := p.cache.get(inputs, func() *target { return p.render(w, inputs.migration) })
	if !t.modelKnown && !w.Unmovable.Refused() {
		w.Unmovable = move.Refuse(move.NotMigratable, "it uses its host's CPU model, and %s has no %s label", w.Node.Name, virtv1.HostModelCPULabel)
	}
	w.VM.target = t
	p.size(w)

	claims := append(podClaims(w.Pod), vmiClaims(vmi)...)
	w.Attachments = p.storage.attachments(w.Pod, claims)
	volumes := p.storage.confining(claims)
	w.VM.Boot = p.requirements.intern(&t.boot, volumes, false)
	// Only a migration gets a new claim for the state.
	if w.VM.StateClaim = p.storage.unsharedState(w.Pod); w.VM.StateClaim != nil {
		volumes = p.storage.confining(slices.DeleteFunc(claims, func(name types.NamespacedName) bool { return name == nameOf(w.VM.StateClaim) }))
	}
	w.Requirements = p.requirements.intern(&t.nodeRequirements, volumes, p.kubeVirt.Pins)
}

func (p *targetPredictor) render(w *Workload, last *virtv1.VirtualMachineInstanceMigration) *target {
	vmi := w.VM.Instance
	selector := p.nodeSelector(w, last)
	required := Requirements{Selector: maps.Clone(selector), Tolerations: targetTolerations(w)}
	if affinity := w.Affinity(); affinity != nil {
		required.Affinity = affinity.NodeAffinity
	}
	required.Affinity = w.Namespace.admission.withRequirements(required.Affinity)
	modelKnown := addCPURequirements(&required, vmi, w.Node.CPU)
	shared := p.scratch[:0].requirements(&required)
	first := bootSelector(w, selector)
	p.scratch = shared.flag(modelKnown).labels(selector).labels(first)
	t := p.byKey[string(p.scratch)]
	if t == nil {
		boot := required
		boot.Selector, boot.Passthrough, boot.CPULabels = first, nil, nil
		t = &target{selector, nodeRequirements{required, string(shared)}, nodeRequirements{boot, string(key(nil).requirements(&boot))}, modelKnown}
		p.byKey[string(p.scratch)] = t
	}
	return t
}

// bootSelector is that of a target pod, without what the guest has taken from its host. The machine
// type is the launcher's, which is the VM's own alias until a migration has resolved it.
func bootSelector(w *Workload, target map[string]string) map[string]string {
	selector := withoutInheritedCPU(target, w.VM.Instance)
	maps.DeleteFunc(selector, isMachineType)
	for key, value := range w.Pod.Spec.NodeSelector {
		if isMachineType(key, value) {
			selector[key] = value
		}
	}
	return selector
}

func isMachineType(key, _ string) bool {
	return strings.HasPrefix(key, virtv1.SupportedMachineTypeLabel)
}

func (p *targetPredictor) nodeSelector(w *Workload, last *virtv1.VirtualMachineInstanceMigration) map[string]string {
	vmi := w.VM.Instance
	written := labels.Merge(p.kubeVirt.developer().NodeSelectors, labels.Set(vmi.Spec.NodeSelector))
	// A key that the pod lacks shows that the selectors have been edited since it was made.
	edited := !hasLabels(w.Pod.Spec.NodeSelector, written)
	selector := make(map[string]string, len(w.Pod.Spec.NodeSelector)+4)
	for key, value := range w.Pod.Spec.NodeSelector {
		if wellknown.IsKubeVirtSelectorKey(key) || addedByAdmission(w, key, edited, last) {
			selector[key] = value
		}
	}
	maps.Copy(selector, w.Namespace.admission.projectSelector)
	maps.Copy(selector, written)
	selector[virtv1.NodeSchedulable] = "true"
	p.kubeVirt.updateOwnKeys(selector, vmi)
	addCPUSelector(selector, vmi, w.Node.CPU, p.kubeVirt.selectsVendor())
	return selector
}

// addedByAdmission judges a key of the source pod's selector. It may also have come from
// the last migration's addedNodeSelector, or from a selector that has been edited since.
func addedByAdmission(w *Workload, key string, edited bool, last *virtv1.VirtualMachineInstanceMigration) bool {
	_, migrated := w.Pod.Labels[virtv1.MigrationJobLabel]
	admission := &w.Namespace.admission
	switch {
	case key == corev1.LabelHostname:
		return false
	case admission.namespaceSelector.Has(key):
		return true
	case edited, last != nil && hasLabels(last.Spec.AddedNodeSelector, labels.Set{key: w.Pod.Spec.NodeSelector[key]}):
		return false
	case admission.onEveryLauncher.Has(key):
		return true // a webhook's, most likely, and to keep it only narrows the choice
	}
	return (!migrated || last != nil) && !updatedLive(w.VM.Instance)
}

// updatedLive reports whether edits of the VM's placement reach its VMI, but not its pod.
func updatedLive(vmi *object.VMI) bool {
	owner := metav1.GetControllerOfNoCopy(vmi)
	return owner != nil && owner.Kind == "VirtualMachine"
}

// updateOwnKeys replaces those of KubeVirt's keys that differ from one pod of a VM to the next.
func (kv *KubeVirt) updateOwnKeys(selector map[string]string, vmi *object.VMI) {
	// The first pod selects an alias such as q35, and later ones the type that the guest booted with.
	selectsType := kv.atLeast(selectsMachineType) || hasPrefixedKey(selector, virtv1.SupportedMachineTypeLabel)
	if machine := vmi.Status.Machine; machine != nil && machine.Type != "" && selectsType {
		maps.DeleteFunc(selector, isMachineType)
		selector[virtv1.SupportedMachineTypeLabel+machine.Type] = "true"
	}
	_, old := selector[wellknown.OldCPUManagerLabel]
	if _, own := vmi.Spec.NodeSelector[wellknown.OldCPUManagerLabel]; old && !own && kv.atLeast(renamesCPUManager) {
		delete(selector, wellknown.OldCPUManagerLabel)
		selector[wellknown.CPUManagerLabel] = "true"
	}
}

// targetTolerations leaves out a toleration of unknown origin. It may have been taken off the VM since its pod was made.
func targetTolerations(w *Workload) []corev1.Toleration {
	tolerations := slices.Clone(w.VM.Instance.Spec.Tolerations)
	for _, t := range w.Pod.Spec.Tolerations {
		matches := func(other corev1.Toleration) bool { return t.MatchToleration(&other) }
		if !slices.ContainsFunc(tolerations, matches) && w.Namespace.admission.addsToleration(w.Pod, t) {
			tolerations = append(tolerations, t)
		}
	}
	return tolerations
}

// NextPod returns the pod that a move would make, as far as placement and quotas go.
func (w *Workload) NextPod() *object.Pod {
	if w.VM == nil {
		return w.Pod
	}
	template := *w.Pod.Spec.PodTemplate
	template.NodeSelector, template.Tolerations, template.Affinity = w.VM.target.selector, w.Requirements.Tolerations, w.Affinity()
	if i := computeIndex(w.Pod); w.VM.size != nil {
		template.Containers = slices.Clone(template.Containers)
		template.Containers[i].Resources = w.VM.size.over(template.Containers[i].Resources)
	}
	return &object.Pod{ObjectMeta: w.Pod.ObjectMeta, Spec: object.PodSpec{PodTemplate: &template}, Status: object.PodStatus{PodState: &object.PodState{}}}
}

// Affinity returns the affinity that the workload's next pod would have, or nil.
func (w *Workload) Affinity() *corev1.Affinity {
	if w.VM != nil && (w.VM.Instance.Spec.Affinity != nil || updatedLive(w.VM.Instance)) {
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
