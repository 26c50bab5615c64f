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

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// builder holds the look-up tables that only building needs.
type builder struct {
	*Snapshot
	cache *Cache

	resources    map[corev1.ResourceName]Resource
	spelling     key
	byHostname   map[string]*Node
	ownerGroups  map[ownerGroupKey]*OwnerGroup
	requirements map[string]*Requirements
	terms        map[string]*Term
	topologies   map[string]*Topology
	demands      map[string]*demand
	numbered     map[*demand]*numbered
	targets      map[string]*target
	vms          vmIndex
	storage      storage
	schedulers   map[string]*Scheduler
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

// Build indexes the input. What makes no sense in it, such as a pod on a node
// that is gone, is left out or left alone, never guessed at.
func Build(in Input) *Snapshot { return (*Cache)(nil).Build(in) }

// Build gives what the function Build gives, and is quicker for a cluster that it has seen.
func (c *Cache) Build(in Input) *Snapshot {
	b := &builder{
		Snapshot: &Snapshot{
			Input:      in,
			Warnings:   slices.Clone(in.Warnings),
			Resources:  []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods},
			Workloads:  make([]*Workload, 0, len(in.Objects.Pods)),
			nodes:      make(map[string]*Node, len(in.Objects.Nodes)),
			namespaces: map[string]*Namespace{},
		},
		cache:        c.begin(),
		resources:    map[corev1.ResourceName]Resource{corev1.ResourceCPU: CPU, corev1.ResourceMemory: Memory, corev1.ResourcePods: Pods},
		byHostname:   map[string]*Node{},
		ownerGroups:  map[ownerGroupKey]*OwnerGroup{},
		requirements: map[string]*Requirements{},
		terms:        map[string]*Term{},
		topologies:   map[string]*Topology{},
		demands:      map[string]*demand{},
		numbered:     map[*demand]*numbered{},
		targets:      map[string]*target{},
		vms:          indexVMs(in.Objects.VMIs),
		storage:      indexStorage(in.Objects),
		policies:     object.SortedByName(in.Objects.MigrationPolicies),
	}
	b.defaultNodeSelector = openShiftScheduler(&in.Objects).Spec.DefaultNodeSelector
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
	b.cache.end()
	return b.Snapshot
}

func (b *builder) addNamespaces() {
	for _, obj := range b.Objects.Namespaces {
		ns := b.namespace(obj.Name)
		ns.Held, ns.admission = wellknown.Held(obj), readAdmission(obj.Annotations, b.defaultNodeSelector)
		if obj.Labels != nil {
			ns.Labels = obj.Labels
		}
	}
	for _, quota := range object.SortedByName(b.Objects.Quotas) {
		ns := b.namespace(quota.Namespace)
		ns.Quotas = append(ns.Quotas, quota)
	}
	b.addBudgets()
	b.addServices()
}

func (b *builder) addPriorityClasses() {
	b.PriorityClasses = map[string]int32{}
	for _, class := range b.Objects.PriorityClasses {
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
		w.Index, w.Node.Workloads = i, append(w.Node.Workloads, w)
		if w.OwnerGroup != nil && !w.Terminating {
			w.OwnerGroup.Members = append(w.OwnerGroup.Members, w)
		}
	}
}

func (s *Snapshot) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func nameOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
