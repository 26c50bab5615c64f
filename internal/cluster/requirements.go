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

// nodeRequirements is a set of requirements that lacks the volumes and the pin.
type nodeRequirements struct {
	Requirements
	key string
}

// requirementsInterner hands out one value for equal requirements.
type requirementsInterner struct {
	all     []*Requirements
	byKey   map[string]*Requirements
	scratch key
}

func (in *requirementsInterner) intern(required *nodeRequirements, volumes []*corev1.PersistentVolume, pinned bool) *Requirements {
	k := append(in.scratch[:0], required.key...).flag(pinned)
	for _, volume := range volumes {
		k = k.strings(volume.Name) // not just its reach, since a refusal names it
	}
	in.scratch = k
	interned := in.byKey[string(k)]
	if interned == nil {
		interned = new(required.Requirements)
		interned.Index, interned.Volumes, interned.Pinned = len(in.all), volumes, pinned
		in.all, in.byKey[string(k)] = append(in.all, interned), interned
	}
	return interned
}
