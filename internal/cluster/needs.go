package cluster

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Needs are what a workload asks of a node, whatever else runs there. Workloads
// with equal needs share one value, and so one answer for each node.
type Needs struct {
	Index       int
	Selector    map[string]string
	Affinity    *corev1.NodeAffinity
	Tolerations []corev1.Toleration
	// Forbidden lists labels that the node must not have.
	Forbidden []string
	// Volumes are those that only some nodes can reach.
	Volumes []*corev1.PersistentVolume
	// Pinned is set if a move names its destination, so that the scheduler has no choice.
	Pinned bool
}

func (b *builder) podNeeds(pod *corev1.Pod) Needs {
	needs := Needs{
		Selector:    pod.Spec.NodeSelector,
		Tolerations: pod.Spec.Tolerations,
		Volumes:     b.storage.confining(podClaims(pod)),
	}
	if pod.Spec.Affinity != nil {
		needs.Affinity = pod.Spec.Affinity.NodeAffinity
	}
	return needs
}

// nodeKey spells out all of the needs but the volumes and the pin.
func (needs *Needs) nodeKey() key {
	k := key(nil).labels(needs.Selector).strings(needs.Forbidden...)
	if needs.Affinity != nil {
		k = k.message(needs.Affinity)
	}
	for _, t := range needs.Tolerations {
		k = k.strings(t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
	return k
}

func (b *builder) internNeeds(needs Needs, nodeKey key) *Needs {
	k := append(b.spelling[:0], nodeKey...).flag(needs.Pinned)
	for _, volume := range needs.Volumes {
		k = k.strings(volume.Name) // not just its reach, since a refusal names it
	}
	b.spelling = k
	interned := b.needs[string(k)]
	if interned == nil {
		interned = new(needs)
		interned.Index = len(b.Needs)
		b.Needs, b.needs[string(k)] = append(b.Needs, interned), interned
	}
	return interned
}

// key spells out a value so that equal values, and only those, get equal bytes.
type key []byte

func (k key) number(n int) key { return append(strconv.AppendInt(k, int64(n), 10), ',') }

func (k key) flag(set bool) key { return strconv.AppendBool(k, set) }

func (k key) strings(values ...string) key {
	for _, value := range values {
		k = append(k.number(len(value)), value...)
	}
	return append(k, ';')
}

func (k key) labels(set map[string]string) key {
	if len(set) > 0 {
		for _, name := range slices.Sorted(maps.Keys(set)) {
			k = k.strings(name, set[name])
		}
	}
	return append(k, '}')
}

func (k key) message(m interface{ Marshal() ([]byte, error) }) key {
	data, _ := m.Marshal() // encoding an API type into a fresh buffer cannot fail
	return append(k.number(len(data)), data...)
}
