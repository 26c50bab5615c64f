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

	specVolumes, specContainers, specInitContainers             = 1, 2, 20
	specNodeSelector, specAffinity, specTolerations, specSpread = 7, 18, 22, 33

	volumeSource = 2

	statusContainers, statusInitContainers = 8, 10
)

var (
	// Name, image, ports, resources and restartPolicy.
	containerKept = []protowire.Number{1, 2, 6, 8, 24}
	// Name, state, lastState, ready, restartCount and started.
	containerStatusKept = []protowire.Number{1, 2, 3, 4, 5, 9}
	// AllocatedResources and resources.
	containerStatusShared = []protowire.Number{10, 11}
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
	volumes             shelf[[]corev1.Volume]
	containers, rules   shelf[*corev1.PodSpec]
	resources           shelf[*corev1.ContainerStatus]

	parts podParts
	// scratch holds one container, or its status.
	scratch []byte
	// conditions is where a pod's are gathered, so that it keeps no spare room for them.
	conditions []corev1.PodCondition
}

// podParts are messages that hold one pod between them.
type podParts struct {
	meta, labels, annotations, owners []byte
	spec, volumes, containers, rules  []byte
	status                            []byte
}

func (p *podParts) reset() {
	for _, part := range []*[]byte{&p.meta, &p.labels, &p.annotations, &p.owners, &p.spec, &p.volumes, &p.containers, &p.rules, &p.status} {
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
	pod := new(corev1.Pod)
	r.splitMetadata(r.body(message, podMetadata))
	r.splitSpec(r.body(message, podSpec))
	r.note(pod.ObjectMeta.Unmarshal(r.parts.meta))
	r.note(pod.Spec.Unmarshal(r.parts.spec))
	r.readStatus(&pod.Status, r.body(message, podStatus))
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
			p.containers = protowire.AppendBytes(protowire.AppendTag(p.containers, f.number, protowire.BytesType), r.scratch)
		case specNodeSelector, specAffinity, specTolerations, specSpread:
			p.rules = append(p.rules, f.whole...)
		default:
			p.spec = append(p.spec, f.whole...)
		}
	}
}

func (r *podReader) readStatus(status *corev1.PodStatus, message []byte) {
	for f := range r.fields(message) {
		switch f.number {
		case statusContainers:
			status.ContainerStatuses = append(status.ContainerStatuses, r.containerStatus(f.body))
		case statusInitContainers:
			status.InitContainerStatuses = append(status.InitContainerStatuses, r.containerStatus(f.body))
		default:
			r.parts.status = append(r.parts.status, f.whole...)
		}
	}
	status.Conditions = r.conditions[:0]
	r.note(status.Unmarshal(r.parts.status))
	r.conditions, status.Conditions = status.Conditions, append([]corev1.PodCondition(nil), status.Conditions...)
}

func (r *podReader) containerStatus(message []byte) (status corev1.ContainerStatus) {
	r.scratch = r.only(r.scratch[:0], message, containerStatusKept...)
	r.note(status.Unmarshal(r.scratch))
	r.scratch = r.only(r.scratch[:0], message, containerStatusShared...)
	shared := part(&r.wire, &r.resources, r.scratch, func(s *corev1.ContainerStatus) *corev1.ContainerStatus { return s })
	status.Resources, status.AllocatedResources = shared.Resources, shared.AllocatedResources
	return status
}

func (r *podReader) share(pod *corev1.Pod) {
	w, p, spec := &r.wire, &r.parts, &pod.Spec
	pod.Labels = part(w, &r.labels, p.labels, func(m *metav1.ObjectMeta) map[string]string { return m.Labels })
	pod.Annotations = part(w, &r.annotations, p.annotations, func(m *metav1.ObjectMeta) map[string]string { return m.Annotations })
	pod.OwnerReferences = part(w, &r.owners, p.owners, func(m *metav1.ObjectMeta) []metav1.OwnerReference { return m.OwnerReferences })
	spec.Volumes = part(w, &r.volumes, p.volumes, func(s *corev1.PodSpec) []corev1.Volume { return slices.Clip(trimPodVolumes(s.Volumes)) })

	whole := func(s *corev1.PodSpec) *corev1.PodSpec { return s }
	containers, rules := part(w, &r.containers, p.containers, whole), part(w, &r.rules, p.rules, whole)
	spec.Containers, spec.InitContainers = slices.Clip(containers.Containers), slices.Clip(containers.InitContainers)
	spec.NodeSelector, spec.Affinity = rules.NodeSelector, rules.Affinity
	spec.Tolerations, spec.TopologySpreadConstraints = slices.Clip(rules.Tolerations), slices.Clip(rules.TopologySpreadConstraints)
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
