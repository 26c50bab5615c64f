package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// demand is what a pod asks of a node, but for its volumes. Pods that ask the same share one.
type demand struct {
	amounts          []namedAmount
	ports            []corev1.ContainerPort
	nodeRequirements nodeRequirements
	pinnedCores      float64
}

// nodeRequirements is a set of requirements that lacks the volumes and the pin.
type nodeRequirements struct {
	Requirements
	key string
}

// demandInputs are all that a demand follows from.
type demandInputs struct {
	template *object.PodTemplate
	state    *object.PodState
	// resizing is the pod itself, where its conditions say which size counts.
	resizing *object.Pod
}

// numbered is a demand in the terms of one snapshot.
type numbered struct {
	*demand
	requests Requests
	// requirements is set once a pod without a confining volume has asked.
	requirements *Requirements
}

func (b *builder) demandOf(pod *object.Pod) *numbered {
	inputs := demandInputs{pod.Spec.PodTemplate, pod.Status.PodState, nil}
	if slices.ContainsFunc(pod.Status.Conditions, func(c object.PodCondition) bool { return c.Type == corev1.PodResizePending }) {
		inputs.resizing = pod
	}
	d := b.cache.demands.get(inputs, func() *demand { return b.readDemand(pod) })
	n := b.numbered[d]
	if n == nil {
		n = &numbered{demand: d, requests: slices.Clip(append(b.amounts(d.amounts), Amount{Pods, 1}))}
		b.numbered[d] = n
	}
	return n
}

func (b *builder) readDemand(pod *object.Pod) *demand {
	amounts, ports, pinned := podRequests(pod), hostPorts(pod), pinnedCores(pod)
	required := Requirements{Selector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		required.Affinity = pod.Spec.Affinity.NodeAffinity
	}
	k := b.spelling[:0].requirements(&required)
	shared := len(k)
	k = k.number(int64(pinned))
	for _, a := range amounts {
		k = k.strings(string(a.name)).number(a.quantity)
	}
	for i := range ports {
		k = k.flag(true).message(&ports[i])
	}
	b.spelling = k
	d := b.demands[string(k)]
	if d == nil {
		whole := string(k)
		d = &demand{amounts, ports, nodeRequirements{required, whole[:shared]}, pinned}
		b.demands[whole] = d
	}
	return d
}

func (b *builder) podRequirements(w *Workload, d *numbered) *Requirements {
	volumes := b.storage.confining(podClaims(w.Pod))
	// A replacement gets today's project selector, though the pod is older than that.
	if project := w.Namespace.admission.projectSelector; len(project) > 0 && !hasLabels(d.nodeRequirements.Selector, project) {
		required := d.nodeRequirements.Requirements
		required.Selector = labels.Merge(required.Selector, project)
		return b.internRequirements(&nodeRequirements{required, string(key(nil).requirements(&required))}, volumes, false)
	}
	if len(volumes) > 0 {
		return b.internRequirements(&d.nodeRequirements, volumes, false)
	}
	if d.requirements == nil {
		d.requirements = b.internRequirements(&d.nodeRequirements, nil, false)
	}
	return d.requirements
}

func hostPorts(pod *object.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	add := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
				ports = append(ports, port)
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}
