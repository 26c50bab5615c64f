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

// demandInputs are all that a demand follows from.
type demandInputs struct {
	template *object.PodTemplate
	state    *object.PodState
	// resizing is the pod itself, where its conditions say which size counts.
	resizing *object.Pod
}

// indexedDemand is a demand with the indexes of one snapshot, so it cannot be cached.
type indexedDemand struct {
	*demand
	requests Requests
	// requirements is set once a pod without a confining volume has asked.
	requirements *Requirements
}

// demandReader reads what pods ask of a node, once for all that ask the same.
type demandReader struct {
	storage      storage
	resources    *resourceIndex
	requirements *requirementsInterner

	cache   *generationCache[demandInputs, *demand]
	byKey   map[string]*demand
	indexed map[*demand]*indexedDemand
	scratch key
}

func (r *demandReader) of(pod *object.Pod) *indexedDemand {
	inputs := demandInputs{pod.Spec.PodTemplate, pod.Status.PodState, nil}
	if slices.ContainsFunc(pod.Status.Conditions, func(c object.PodCondition) bool { return c.Type == corev1.PodResizePending }) {
		inputs.resizing = pod
	}
	d := r.cache.get(inputs, func() *demand { return r.read(pod) })
	n := r.indexed[d]
	if n == nil {
		n = &indexedDemand{demand: d, requests: slices.Clip(append(r.resources.amounts(d.amounts), Amount{Pods, 1}))}
		r.indexed[d] = n
	}
	return n
}

func (r *demandReader) read(pod *object.Pod) *demand {
	amounts, ports, pinned := podRequests(pod), hostPorts(pod), pinnedCores(pod)
	required := Requirements{Selector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		required.Affinity = pod.Spec.Affinity.NodeAffinity
	}
	k := r.scratch[:0].requirements(&required)
	shared := len(k)
	k = k.number(int64(pinned))
	for _, a := range amounts {
		k = k.strings(string(a.name)).number(a.quantity)
	}
	for i := range ports {
		k = k.flag(true).message(&ports[i])
	}
	r.scratch = k
	d := r.byKey[string(k)]
	if d == nil {
		whole := string(k)
		d = &demand{amounts, ports, nodeRequirements{required, whole[:shared]}, pinned}
		r.byKey[whole] = d
	}
	return d
}

func (r *demandReader) podRequirements(w *Workload, d *indexedDemand) *Requirements {
	volumes := r.storage.confining(podClaims(w.Pod))
	// A replacement gets today's project selector, though the pod is older than that.
	if project := w.Namespace.admission.projectSelector; len(project) > 0 && !hasLabels(d.nodeRequirements.Selector, project) {
		required := d.nodeRequirements.Requirements
		required.Selector = labels.Merge(required.Selector, project)
		return r.requirements.intern(&nodeRequirements{required, string(key(nil).requirements(&required))}, volumes, false)
	}
	if len(volumes) > 0 {
		return r.requirements.intern(&d.nodeRequirements, volumes, false)
	}
	if d.requirements == nil {
		d.requirements = r.requirements.intern(&d.nodeRequirements, nil, false)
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
