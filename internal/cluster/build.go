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
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// builder holds the look-up tables that only building needs.
type builder struct {
	*Snapshot
	in   Input
	memo *Memo

	resources  map[corev1.ResourceName]Resource
	spelling   key
	byHostname map[string]*Node
	families   map[familyKey]*Family
	needs      map[string]*Needs
	terms      map[string]*Term
	topologies map[string]*Topology
	demands    map[string]*demand
	numbered   map[*demand]*numbered
	targets    map[string]*target
	launches   launches
	storage    storage
	schedulers map[string]*Scheduler
	// slotsAllFree is set while no migration holds one of KubeVirt's slots.
	slotsAllFree bool
	// defaultNodeSelector is OpenShift's.
	defaultNodeSelector string
	// policies are sorted by name.
	policies []*migrationsv1.MigrationPolicy
	// lastNamespace is likely to be the next object's too.
	lastNamespace *Namespace
	workloadPool  pool[Workload]
}

// Layout is the part of a snapshot that load has no bearing on. The snapshots
// that are built on one layout share their nodes and workloads, so only the latest holds.
type Layout struct{ snapshot Snapshot }

// Build indexes the input. What makes no sense in it, such as a pod on a node
// that is gone, is left out or left alone, never guessed at.
func Build(in Input) *Snapshot {
	if in.Layout == nil {
		in.Layout = LayOut(in)
	}
	s := new(in.Layout.snapshot)
	s.Past, s.Warnings = in.Past, slices.Concat(in.Warnings, s.Warnings)
	meter{s, in}.addLoad()
	return s
}

// LayOut does most of Build's work, for an input whose readings are not complete yet.
func LayOut(in Input) *Layout {
	b := &builder{
		Snapshot: &Snapshot{
			Now:           in.Now,
			Past:          in.Past,
			TaintsTaken:   in.TaintsTaken,
			TaintsPassing: in.TaintsPassing,
			Resources:     []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods},
			Workloads:     make([]*Workload, 0, len(in.Objects.Pods)),
			nodes:         make(map[string]*Node, len(in.Objects.Nodes)),
			namespaces:    map[string]*Namespace{},
		},
		memo:       in.Memo.begin(),
		in:         in,
		resources:  map[corev1.ResourceName]Resource{corev1.ResourceCPU: CPU, corev1.ResourceMemory: Memory, corev1.ResourcePods: Pods},
		byHostname: map[string]*Node{},
		families:   map[familyKey]*Family{},
		needs:      map[string]*Needs{},
		terms:      map[string]*Term{},
		topologies: map[string]*Topology{},
		demands:    map[string]*demand{},
		numbered:   map[*demand]*numbered{},
		targets:    map[string]*target{},
		launches:   indexLaunches(in.Objects.VMIs),
		storage:    indexStorage(in.Objects),
		policies:   sortedByName(in.Objects.MigrationPolicies),
	}
	b.defaultNodeSelector = in.Objects.openShiftScheduler().Spec.DefaultNodeSelector
	b.addNodes()
	b.addAttachLimits()
	b.addSchedulers()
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
	b.memo.end()
	return &Layout{*b.Snapshot}
}

func (b *builder) addNamespaces() {
	for _, object := range b.in.Objects.Namespaces {
		ns := b.namespace(object.Name)
		ns.Held, ns.admission = wellknown.Held(object), readAdmission(object.Annotations, b.defaultNodeSelector)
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
	if b.lastNamespace != nil && b.lastNamespace.Name == name {
		return b.lastNamespace
	}
	if b.namespaces[name] == nil {
		b.namespaces[name] = &Namespace{
			Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}, admission: readAdmission(nil, b.defaultNodeSelector),
		}
	}
	b.lastNamespace = b.namespaces[name]
	return b.lastNamespace
}

func (b *builder) indexWorkloads() {
	for _, w := range b.Workloads {
		w.Namespace.Workloads = append(w.Namespace.Workloads, w)
	}
	b.Workloads = b.Workloads[:0]
	for _, name := range slices.Sorted(maps.Keys(b.namespaces)) {
		workloads := b.namespaces[name].Workloads
		slices.SortFunc(workloads, func(x, y *Workload) int {
			if order := strings.Compare(x.Name, y.Name); order != 0 {
				return order
			}
			return cmp.Compare(x.Action(), y.Action())
		})
		b.Workloads = append(b.Workloads, workloads...)
	}
	for i, w := range b.Workloads {
		w.Index, w.size = i, size(w)
		w.Node.Workloads, w.Node.size = append(w.Node.Workloads, w), w.Node.size.Plus(w.size)
		if w.Family != nil && !w.Leaving {
			w.Family.Members = append(w.Family.Members, w)
		}
	}
}

func (s *Snapshot) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}
