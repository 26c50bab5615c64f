package source

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Field numbers from Kubernetes' generated.proto files, which never change.
const (
	listMetadata, listItems = 1, 2
	entryKey                = 1

	podMetadata, podSpec, podStatus = 1, 2, 3

	metaLabels, metaAnnotations, metaOwners, metaManagedFields = 11, 12, 13, 17

	specVolumes, specContainers, specNodeName, specInitContainers = 1, 2, 10, 20

	volumeSource = 2

	statusContainers, statusInitContainers, statusEphemeralContainers = 8, 10, 13

	containerState, stateRunning = 2, 2
)

// These lists spare the decoding of what trimPod drops, and must hold all that it keeps.
var (
	// ActiveDeadlineSeconds, nodeSelector, affinity, tolerations, priorityClassName, priority,
	// preemptionPolicy, overhead, topologySpreadConstraints, resourceClaims and resources.
	specKept = []protowire.Number{5, 7, 18, 22, 24, 25, 31, 32, 33, 39, 40}
	// Name, image, ports, resources and restartPolicy.
	containerKept = []protowire.Number{1, 2, 6, 8, 24}
	// Phase, conditions, reason, startTime, qosClass, nominatedNodeName, allocatedResources and resources.
	statusKept = []protowire.Number{1, 2, 4, 7, 9, 11, 19, 20}
	// Name, ready, restartCount, allocatedResources and resources.
	containerStatusKept = []protowire.Number{1, 4, 5, 10, 11}
	// Secret, downwardAPI, configMap and projected.
	configSources = []protowire.Number{6, 16, 19, 26}
)

// A podReader decodes a pod from protobuf to just what decoding and trimming it would give.
// But it passes over the bulk unread, and pods share the parts in which they are equal.
type podReader struct {
	mu sync.Mutex
	wire
	labels, annotations shelf[map[string]string]
	owners              shelf[[]metav1.OwnerReference]
	volumes, specs      shelf[*corev1.PodSpec]
	containers          shelf[*corev1.PodSpec]
	statuses            shelf[*corev1.PodStatus]

	parts podParts
	// scratch holds one container, or its status.
	scratch []byte
	// conditions is where a pod's are gathered, so that it keeps no spare room for them.
	conditions []corev1.PodCondition
}

// podParts are messages that hold one pod between them.
type podParts struct {
	meta, labels, annotations, owners   []byte
	nodeName, spec, volumes, containers []byte
	status, containerStatuses           []byte
}

func (p *podParts) reset() {
	for _, part := range []*[]byte{
		&p.meta, &p.labels, &p.annotations, &p.owners, &p.nodeName, &p.spec, &p.volumes, &p.containers, &p.status, &p.containerStatuses,
	} {
		*part = (*part)[:0]
	}
}

func (r *podReader) page(list []byte) (page, error) {
	var (
		w        wire
		metadata metav1.ListMeta
		objects  []metav1.Object
	)
	for f := range w.fields(list) {
		switch f.number {
		case listMetadata:
			w.note(metadata.Unmarshal(f.body))
		case listItems:
			pod, err := r.read(f.body)
			w.note(err)
			objects = append(objects, pod)
		default:
		}
	}
	return page{objects, metadata.Continue, metadata.ResourceVersion}, w.err
}

func (r *podReader) read(message []byte) (*corev1.Pod, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = nil
	r.parts.reset()
	r.splitMetadata(r.body(message, podMetadata))
	r.splitSpec(r.body(message, podSpec))
	r.splitStatus(r.body(message, podStatus))

	pod := new(corev1.Pod)
	pod.Status.Conditions = r.conditions[:0]
	r.note(pod.ObjectMeta.Unmarshal(r.parts.meta))
	r.note(pod.Spec.Unmarshal(r.parts.nodeName))
	r.note(pod.Status.Unmarshal(r.parts.status))
	r.conditions = pod.Status.Conditions
	trimMetadata(pod)
	trimPod(pod) // before it has parts that others may be reading
	r.share(pod)
	return pod, r.err
}

func (r *podReader) splitMetadata(message []byte) {
	p := &r.parts
	for f := range r.fields(message) {
		switch f.number {
		case metaManagedFields:
		case metaLabels:
			p.labels = append(p.labels, f.whole...)
		case metaAnnotations:
			if keepsAnnotation(string(r.body(f.body, entryKey))) {
				p.annotations = append(p.annotations, f.whole...)
			}
		case metaOwners:
			p.owners = append(p.owners, f.whole...)
		default:
			p.meta = append(p.meta, f.whole...)
		}
	}
}

func (r *podReader) splitSpec(message []byte) {
	p := &r.parts
	for f := range r.fields(message) {
		switch f.number {
		case specVolumes:
			if source, _ := firstField(r.body(f.body, volumeSource)); !slices.Contains(configSources, source.number) {
				p.volumes = append(p.volumes, f.whole...)
			}
		case specContainers, specInitContainers:
			r.scratch = r.only(r.scratch[:0], f.body, containerKept...)
			p.containers = appendMessage(p.containers, f.number, r.scratch)
		case specNodeName:
			p.nodeName = append(p.nodeName, f.whole...)
		default:
			p.spec = f.appendIf(p.spec, specKept)
		}
	}
}

func (r *podReader) splitStatus(message []byte) {
	p := &r.parts
	for f := range r.fields(message) {
		switch f.number {
		case statusContainers, statusInitContainers, statusEphemeralContainers:
			r.scratch = r.only(r.scratch[:0], f.body, containerStatusKept...)
			// Without the time since when they run, healthy replicas have equal statuses.
			if state := r.body(f.body, containerState); r.body(state, stateRunning) == nil {
				r.scratch = appendMessage(r.scratch, containerState, state)
			}
			p.containerStatuses = appendMessage(p.containerStatuses, f.number, r.scratch)
		default:
			p.status = f.appendIf(p.status, statusKept)
		}
	}
}

func (r *podReader) share(pod *corev1.Pod) {
	w, p := &r.wire, &r.parts
	pod.Labels = part(w, &r.labels, p.labels, func(m *metav1.ObjectMeta) map[string]string { return internKeys(m.Labels) })
	pod.Annotations = part(w, &r.annotations, p.annotations, func(m *metav1.ObjectMeta) map[string]string { return internKeys(m.Annotations) })
	pod.OwnerReferences = part(w, &r.owners, p.owners, func(m *metav1.ObjectMeta) []metav1.OwnerReference { return trimOwners(m.OwnerReferences) })

	trimmed := func(s *corev1.PodSpec) *corev1.PodSpec { return new(trimPodSpec(s)) }
	spec, containers := *part(w, &r.specs, p.spec, trimmed), part(w, &r.containers, p.containers, trimmed)
	spec.NodeName, spec.Volumes = pod.Spec.NodeName, part(w, &r.volumes, p.volumes, trimmed).Volumes
	spec.Containers, spec.InitContainers = containers.Containers, containers.InitContainers
	pod.Spec = spec

	status := &pod.Status
	shared := part(w, &r.statuses, p.containerStatuses, func(s *corev1.PodStatus) *corev1.PodStatus { return new(trimPodStatus(s)) })
	status.ContainerStatuses, status.InitContainerStatuses = shared.ContainerStatuses, shared.InitContainerStatuses
	status.EphemeralContainerStatuses = shared.EphemeralContainerStatuses
}

// part returns what pick takes from a message of type M, which is decoded only if the shelf lacks it.
func part[T, M any, P interface {
	*M
	Unmarshal([]byte) error
}](w *wire, s *shelf[T], message []byte, pick func(P) T) T {
	value, err := s.get(message, func(message []byte) (T, error) {
		decoded := P(new(M))
		err := decoded.Unmarshal(message)
		return pick(decoded), err
	})
	w.note(err)
	return value
}
