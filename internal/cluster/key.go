package cluster

import (
	"encoding/binary"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// key encodes a value so that equal values, and only those, get equal bytes.
// A field named scratch is a buffer for one, which saves an allocation for each look-up.
type key []byte

func (k key) number(n int64) key { return binary.AppendVarint(k, n) }

func (k key) flag(set bool) key { return strconv.AppendBool(k, set) }

func (k key) strings(values ...string) key {
	k = k.number(int64(len(values)))
	for _, value := range values {
		k = append(k.number(int64(len(value))), value...)
	}
	return k
}

func (k key) labels(set map[string]string) key {
	names := make([]string, 0, 8)
	for name := range set {
		names = append(names, name)
	}
	slices.Sort(names)
	k = k.number(int64(len(names)))
	for _, name := range names {
		k = k.strings(name, set[name])
	}
	return k
}

func (k key) message(m interface{ Marshal() ([]byte, error) }) key {
	data, _ := m.Marshal() // encoding an API type into a fresh buffer cannot fail
	return append(k.number(int64(len(data))), data...)
}

// requirements leaves out the volumes and the pin.
func (k key) requirements(requirements *Requirements) key {
	k = k.labels(requirements.Selector).labels(requirements.CPULabels).strings(requirements.Forbidden...).flag(requirements.Affinity != nil)
	if requirements.Affinity != nil {
		k = k.message(requirements.Affinity)
	}
	if k = k.flag(requirements.Passthrough != nil); requirements.Passthrough != nil {
		k = k.strings(requirements.Passthrough.key.Value())
	}
	return k.tolerations(requirements.Tolerations)
}

func (k key) tolerations(list []corev1.Toleration) key {
	k = k.number(int64(len(list)))
	for _, t := range list {
		k = k.strings(t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
	return k
}
