package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// admission is what is added to a namespace's new pods.
type admission struct {
	// projectSelector is OpenShift's, for the namespace or else for the cluster.
	projectSelector labels.Set
	// namespaceSelector is added only where an admission plugin is on, so it counts only on a pod that has it.
	namespaceSelector labels.Set
	// onEveryLauncher holds the part of the selector that all of several launchers share.
	onEveryLauncher labels.Set
	// requirements are those of a required node affinity that all of several launchers have, and none of their VMIs.
	requirements []corev1.NodeSelectorRequirement
	tolerations  []corev1.Toleration
	// key is equal for equal values.
	key unique.Handle[string]
}

// readAdmission passes over a value that cannot be parsed, as no pod is admitted under it.
func readAdmission(annotations map[string]string, clusterSelector string) admission {
	project, own := annotations[wellknown.ProjectNodeSelectorAnnotation]
	if !own {
		project = clusterSelector
	}
	a := admission{projectSelector: parseSelector(project), namespaceSelector: parseSelector(annotations[wellknown.NodeSelectorAnnotation])}
	if text := annotations[wellknown.DefaultTolerationsAnnotation]; text != "" && json.Unmarshal([]byte(text), &a.tolerations) != nil {
		a.tolerations = nil
	}
	return a
}

func parseSelector(text string) labels.Set {
	set, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		return nil
	}
	return set
}

// compareLaunchers completes the admission of each namespace that has VMs. The VMs are sorted by namespace.
func (x *namespaceIndex) compareLaunchers(vms []vmPods) {
	for len(vms) > 0 {
		ns := x.get(vms[0].vmi.Namespace)
		end := slices.IndexFunc(vms, func(vm vmPods) bool { return vm.vmi.Namespace != ns.Name })
		if end < 0 {
			end = len(vms)
		}
		a := &ns.admission
		a.onEveryLauncher, a.requirements, vms = sharedSelector(vms[:end]), sharedRequirements(vms[:end]), vms[end:]
		x.scratch = x.scratch[:0].labels(a.projectSelector).labels(a.namespaceSelector).labels(a.onEveryLauncher).tolerations(a.tolerations)
		for i := range a.requirements {
			x.scratch = x.scratch.message(&a.requirements[i])
		}
		a.key = unique.Make(string(x.scratch))
	}
}

func sharedSelector(vms []vmPods) (shared labels.Set) {
	seen := 0
	for _, vm := range vms {
		i := slices.IndexFunc(vm.pods, func(pod *object.Pod) bool { return !finished(pod) })
		if i < 0 {
			continue
		}
		selector := vm.pods[i].Spec.NodeSelector
		if seen++; seen == 1 {
			shared = maps.Clone(selector)
		}
		maps.DeleteFunc(shared, func(key, value string) bool {
			own, has := selector[key]
			return !has || own != value || wellknown.IsKubeVirtSelectorKey(key)
		})
		if len(shared) == 0 {
			return nil
		}
	}
	if seen < 2 {
		return nil
	}
	return shared
}

func sharedRequirements(vms []vmPods) (shared []corev1.NodeSelectorRequirement) {
	seen := 0
	for _, vm := range vms {
		i := slices.IndexFunc(vm.pods, func(pod *object.Pod) bool { return !finished(pod) })
		if i < 0 {
			continue
		}
		terms, own := requiredNodes(vm.pods[i].Spec.Affinity), requiredNodes(vm.vmi.Spec.Affinity)
		if len(terms) == 0 {
			return nil
		}
		if seen++; seen == 1 {
			shared = slices.Clone(terms[0].MatchExpressions)
		}
		shared = slices.DeleteFunc(shared, func(r corev1.NodeSelectorRequirement) bool {
			lacks := func(t corev1.NodeSelectorTerm) bool {
				return !slices.ContainsFunc(t.MatchExpressions, func(other corev1.NodeSelectorRequirement) bool { return reflect.DeepEqual(r, other) })
			}
			// Where the VMI asks about the same label, its author has the last word.
			asks := func(t corev1.NodeSelectorTerm) bool {
				return slices.ContainsFunc(t.MatchExpressions, func(other corev1.NodeSelectorRequirement) bool { return r.Key == other.Key })
			}
			return wellknown.IsKubeVirtSelectorKey(r.Key) || slices.ContainsFunc(terms, lacks) || slices.ContainsFunc(own, asks)
		})
		if len(shared) == 0 {
			return nil
		}
	}
	if seen < 2 {
		return nil
	}
	return shared
}

func requiredNodes(affinity *corev1.Affinity) []corev1.NodeSelectorTerm {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// withRequirements returns a VM's node affinity with what a webhook most likely adds to it.
func (a *admission) withRequirements(own *corev1.NodeAffinity) *corev1.NodeAffinity {
	if len(a.requirements) == 0 {
		return own
	}
	affinity := cmp.Or(own.DeepCopy(), &corev1.NodeAffinity{})
	if affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	}
	terms := affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions, a.requirements...)
	}
	return affinity
}

// addsToleration reports whether one of Kubernetes' admission plugins accounts for a toleration of the pod.
func (a *admission) addsToleration(pod *object.Pod, t corev1.Toleration) bool {
	requestsIt := func(c corev1.Container) bool {
		_, requested := c.Resources.Requests[corev1.ResourceName(t.Key)]
		return requested
	}
	return wellknown.IsToleratedByDefault(t.Key) || slices.ContainsFunc(pod.Spec.Containers, requestsIt) ||
		slices.ContainsFunc(a.tolerations, func(other corev1.Toleration) bool { return t.MatchToleration(&other) })
}
