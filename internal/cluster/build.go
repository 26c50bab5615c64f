package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// builder holds the look-up tables that only building needs.
type builder struct {
	*Snapshot
	in   Input
	memo *Memo

	resources  map[corev1.ResourceName]Resource
	spelling   key
	byHostname map[string]*Node
	namespaces map[string]*Namespace
	families   map[familyKey]*Family
	needs      map[string]*Needs
	terms      map[string]*Term
	topologies map[string]*Topology
	// launchers holds each VM's pods, finished ones too, by the VM's name.
	launchers map[types.NamespacedName][]*corev1.Pod
	storage   storage
}

// Build indexes the input. What makes no sense in it, such as a pod on a node
// that is gone, is left out or left alone, never guessed at.
func Build(in Input) *Snapshot {
	b := &builder{
		Snapshot: &Snapshot{
			Now:           in.Now,
			Past:          in.Past,
			TaintsTaken:   in.TaintsTaken,
			TaintsPassing: in.TaintsPassing,
			Warnings:      slices.Clone(in.Warnings),
			Resources:     []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods},
			nodes:         map[string]*Node{},
		},
		memo:       in.Memo.begin(),
		in:         in,
		resources:  map[corev1.ResourceName]Resource{corev1.ResourceCPU: CPU, corev1.ResourceMemory: Memory, corev1.ResourcePods: Pods},
		byHostname: map[string]*Node{},
		namespaces: map[string]*Namespace{},
		families:   map[familyKey]*Family{},
		needs:      map[string]*Needs{},
		terms:      map[string]*Term{},
		topologies: map[string]*Topology{},
		launchers:  make(map[types.NamespacedName][]*corev1.Pod, len(in.Objects.VMIs)),
		storage:    indexStorage(in.Objects),
	}
	b.addNodes()
	b.Hosts, b.Zones = b.topology(corev1.LabelHostname), b.topology(corev1.LabelTopologyZone)
	b.addNamespaces()
	b.addPriorityClasses()
	b.addKubeVirt()
	b.addPods()
	b.addVMs()
	b.indexWorkloads()
	b.markVital()
	b.heedAutoscalers()
	b.addHyperShift()
	b.addTerms()
	b.addLoad()
	return b.Snapshot
}

func (b *builder) addNamespaces() {
	for _, object := range b.in.Objects.Namespaces {
		ns := b.namespace(object.Name)
		ns.object = object
		ns.Held, ns.imposed = held(object), imposedSelector(object)
		if object.Labels != nil {
			ns.Labels = object.Labels
		}
	}
	for _, quota := range sortedByName(b.in.Objects.Quotas) {
		ns := b.namespace(quota.Namespace)
		ns.Quotas = append(ns.Quotas, quota)
	}
	b.addBudgets()
	b.addServices()
}

func (b *builder) addPriorityClasses() {
	b.PriorityClasses = map[string]int32{}
	for _, class := range b.in.Objects.PriorityClasses {
		b.PriorityClasses[class.Name] = class.Value
	}
}

// namespace returns the namespace, which a dump need not list for it to exist.
func (b *builder) namespace(name string) *Namespace {
	if b.namespaces[name] == nil {
		b.namespaces[name] = &Namespace{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}
	}
	return b.namespaces[name]
}

func (b *builder) indexWorkloads() {
	for _, w := range b.Workloads {
		w.Namespace.Workloads = append(w.Namespace.Workloads, w)
	}
	b.Workloads = b.Workloads[:0]
	for _, name := range slices.Sorted(maps.Keys(b.namespaces)) {
		workloads := b.namespaces[name].Workloads
		slices.SortFunc(workloads, func(x, y *Workload) int {
			return cmp.Or(strings.Compare(x.Name, y.Name), cmp.Compare(x.Action(), y.Action()))
		})
		b.Workloads = append(b.Workloads, workloads...)
	}
	for i, w := range b.Workloads {
		w.Index = i
		if w.Family != nil && !w.Leaving {
			w.Family.Members = append(w.Family.Members, w)
		}
	}
}

func (b *builder) warnf(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

func held(object metav1.Object) bool { return annotated(object, HoldAnnotation) }

func annotated(object metav1.Object, key string) bool {
	_, ok := object.GetAnnotations()[key]
	return ok
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// sortedByName sorts within each namespace, with the names at hand, as a large cluster's objects are far apart in memory.
func sortedByName[T metav1.Object](objects []T) []T {
	type named struct {
		name   string
		object T
	}
	byNamespace := map[string][]named{}
	for _, object := range objects {
		byNamespace[object.GetNamespace()] = append(byNamespace[object.GetNamespace()], named{object.GetName(), object})
	}
	sorted := make([]T, 0, len(objects))
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		slices.SortFunc(byNamespace[namespace], func(x, y named) int { return strings.Compare(x.name, y.name) })
		for _, n := range byNamespace[namespace] {
			sorted = append(sorted, n.object)
		}
	}
	return sorted
}
