package cluster

import corev1 "k8s.io/api/core/v1"

// Requirements are what a workload asks of a node, whatever else runs there. Workloads
// with equal requirements share one value, and so one answer for each node.
type Requirements struct {
	Index       int
	Selector    map[string]string
	Affinity    *corev1.NodeAffinity
	Tolerations []corev1.Toleration
	// Forbidden lists labels that the node must not have.
	Forbidden []string
	// Passthrough is the CPU of its present host, if the guest sees that as it is. KubeVirt does not check it.
	Passthrough *HostCPU
	// CPULabels are those that keep the guest alive, and that KubeVirt leaves out of the selector.
	CPULabels map[string]string
	// Volumes are those that only some nodes can reach.
	Volumes []*corev1.PersistentVolume
	// Pinned is set if a move names its destination, so that the scheduler has no choice.
	Pinned bool
}

func (b *builder) internRequirements(w *nodeRequirements, volumes []*corev1.PersistentVolume, pinned bool) *Requirements {
	k := append(b.spelling[:0], w.key...).flag(pinned)
	for _, volume := range volumes {
		k = k.strings(volume.Name) // not just its reach, since a refusal names it
	}
	b.spelling = k
	interned := b.requirements[string(k)]
	if interned == nil {
		interned = new(w.Requirements)
		interned.Index, interned.Volumes, interned.Pinned = len(b.Requirements), volumes, pinned
		b.Requirements, b.requirements[string(k)] = append(b.Requirements, interned), interned
	}
	return interned
}
