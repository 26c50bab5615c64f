package kube

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// Field numbers from Kubernetes' generated.proto files, which never change.
const (
	listMetadata, listItems = 1, 2
	entryKey                = 1

	podMetadata, podSpec, podStatus = 1, 2, 3

	metaLabels, metaAnnotations, metaOwners, metaManagedFields = 11, 12, 13, 17

	specVolumes, specContainers, specNodeName, specInitContainers = 1, 2, 10, 20

	volumeSource = 2

	statusConditions, statusStartTime                                 = 2, 7
	statusContainers, statusInitContainers, statusEphemeralContainers = 8, 10, 13

	containerState, stateRunning = 2, 2
)

// These lists spare the decoding of what an object.Pod lacks, and must hold all that it has.
var (
	// ActiveDeadlineSeconds, nodeSelector, affinity, schedulerName, tolerations, priorityClassName,
	// priority, preemptionPolicy, overhead, topologySpreadConstraints, resourceClaims and resources.
	specKept = []protowire.Number{5, 7, 18, 19, 22, 24, 25, 31, 32, 33, 39, 40}
	// Name, image, ports, resources and restartPolicy.
	containerKept = []protowire.Number{1, 2, 6, 8, 24}
	// Phase, reason, qosClass, nominatedNodeName, allocatedResources and resources.
	stateKept = []protowire.Number{1, 4, 9, 11, 19, 20}
	// Name, ready, restartCount, allocatedResources and resources.
	containerStatusKept = []protowire.Number{1, 4, 5, 10, 11}
	// Secret, downwardAPI, configMap and projected.
	configSources = []protowire.Number{6, 16, 19, 26}
)

// A podReader decodes a pod from protobuf to just what decoding and trimming it would give.
// But it passes over the bulk unread, and pods share the parts in which they are equal.
// BenchmarkList shows what that saves.
type podReader struct {
	mu sync.Mutex
	wire
	labels, annotations interner[map[string]string]
	owners              interner[[]metav1.OwnerReference]
	volumes             interner[[]corev1.Volume]
	templates           interner[*object.PodTemplate]
	states              interner[*object.PodState]

	parts podParts
	// scratch holds one container, or its status.
	scratch []byte
	// times is where a pod's start time and conditions are decoded.
	times corev1.PodStatus
}

// podParts are messages that hold one pod between them.
type podParts struct {
	meta, labels, annotations, owners []byte
	volumes, template, times, state   []byte
	// nodeName is no message, but the bare name.
	nodeName []byte
}

func (p *podParts) reset() {
	for _, part := range []*[]byte{&p.meta, &p.labels, &p.annotations, &p.owners, &p.volumes, &p.template, &p.times, &p.state, &p.nodeName} {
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

func (r *podReader) read(message []byte) (*object.Pod, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = nil
	r.parts.reset()
	r.splitMetadata(r.body(message, podMetadata))
	r.splitSpec(r.body(message, podSpec))
	r.splitStatus(r.body(message, podStatus))

	pod := new(object.Pod)
	r.note(pod.Unmarshal(r.parts.meta))
	source.TrimMetadata(pod) // before it has parts that others may be reading
	pod.Spec.NodeName = source.Intern(string(r.parts.nodeName))
	r.times = corev1.PodStatus{Conditions: r.times.Conditions[:0]}
	r.note(r.times.Unmarshal(r.parts.times))
	pod.Status.StartTime, pod.Status.Conditions = r.times.StartTime, object.NewPodConditions(source.TrimPodStatus(&r.times).Conditions)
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
			if source.KeepsAnnotation(string(r.body(f.body, entryKey))) {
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
			p.template = appendMessage(p.template, f.number, r.scratch)
		case specNodeName:
			p.nodeName = append(p.nodeName, f.body...)
		default:
			p.template = f.appendIf(p.template, specKept)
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
			p.state = appendMessage(p.state, f.number, r.scratch)
		case statusConditions, statusStartTime:
			p.times = append(p.times, f.whole...)
		default:
			p.state = f.appendIf(p.state, stateKept)
		}
	}
}

func (r *podReader) share(pod *object.Pod) {
	w, p := &r.wire, &r.parts
	pod.Labels = part(w, &r.labels, p.labels, func(m *metav1.ObjectMeta) map[string]string { return source.InternKeys(m.Labels) })
	pod.Annotations = part(w, &r.annotations, p.annotations, func(m *metav1.ObjectMeta) map[string]string { return source.InternKeys(m.Annotations) })
	pod.OwnerReferences = part(w, &r.owners, p.owners, func(m *metav1.ObjectMeta) []metav1.OwnerReference { return source.TrimOwners(m.OwnerReferences) })
	pod.Spec.Volumes = part(w, &r.volumes, p.volumes, func(s *corev1.PodSpec) []corev1.Volume { return source.TrimPodSpec(s).Volumes })
	pod.Spec.PodTemplate = part(w, &r.templates, p.template, func(s *corev1.PodSpec) *object.PodTemplate { return object.NewPodTemplate(source.TrimPodSpec(s)) })
	pod.Status.PodState = part(w, &r.states, p.state, func(s *corev1.PodStatus) *object.PodState { return object.NewPodState(source.TrimPodStatus(s)) })
}

// part returns what pick takes from a message of type M, which is decoded only if the interner lacks it.
func part[T, M any, P interface {
	*M
	Unmarshal([]byte) error
}](w *wire, s *interner[T], message []byte, pick func(P) T) T {
	value, err := s.get(message, func(message []byte) (T, error) {
		decoded := P(new(M))
		err := decoded.Unmarshal(message)
		return pick(decoded), err
	})
	w.note(err)
	return value
}
