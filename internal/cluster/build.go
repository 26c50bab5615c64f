package cluster

import (
	"cmp"
	"fmt"
	"slices"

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
		launchers:  map[types.NamespacedName][]*corev1.Pod{},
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
	slices.SortFunc(b.Workloads, func(x, y *Workload) int {
		if x.Namespace != y.Namespace {
			return cmp.Compare(x.Namespace.Name, y.Namespace.Name)
		}
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Action(), y.Action()))
	})
	for i, w := range b.Workloads {
		w.Index = i
		w.Namespace.Workloads = append(w.Namespace.Workloads, w)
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

func sortedByName[T metav1.Object](objects []T) []T {
	sorted := slices.Clone(objects)
	slices.SortFunc(sorted, func(x, y T) int {
		if order := cmp.Compare(x.GetNamespace(), y.GetNamespace()); order != 0 {
			return order
		}
		return cmp.Compare(x.GetName(), y.GetName())
	})
	return sorted
}
