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

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// builder turns nodes, pods and VMIs into a snapshot's nodes and workloads.
type builder struct {
	*Snapshot
	cache *Cache

	vms            vmIndex
	storage        storage
	byHostname     map[string]*Node
	schedulers     schedulerIndex
	resources      *resourceIndex
	namespaceIndex *namespaceIndex
	ownerGroups    *ownerGroupIndex
	requirements   *requirementsInterner

	demands    *demandReader
	targets    *targetPredictor
	migrations *migrationTracker
	policies   *migrationPolicies

	workloadPool pool[Workload]
}

// Build indexes the input. What makes no sense in it, such as a pod on a node
// that is gone, is left out or left alone, never guessed at.
func Build(in Input) *Snapshot { return (*Cache)(nil).Build(in) }

// Build gives what the function Build gives, and is quicker for a cluster that it has seen.
func (c *Cache) Build(in Input) *Snapshot {
	b := newBuilder(in, c.begin())
	b.addNodes()
	b.addAttachLimits()
	b.schedulers = indexSchedulers(&b.Input, b.Nodes)
	topologies := newTopologyIndex(b.Nodes)
	b.Hosts, b.Zones = topologies.get(corev1.LabelHostname), topologies.get(corev1.LabelTopologyZone)
	b.namespaceIndex.read(&b.Objects)
	b.addPriorityClasses()
	b.addKubeVirt()
	b.addPods()
	b.addVMs()
	b.indexWorkloads()
	b.markVital()
	b.readAutoscalerMarks()
	b.addHyperShift()
	b.Terms = newTermBuilder(b.namespaceIndex, topologies).build(b.Workloads, b.Unscheduled)
	b.Resources, b.Requirements = b.resources.names, b.requirements.all
	b.cache.end()
	return b.Snapshot
}

func newBuilder(in Input, cache *Cache) *builder {
	namespaces := newNamespaceIndex(openShiftScheduler(&in.Objects).Spec.DefaultNodeSelector)
	clock := &clock{now: in.Now}
	b := &builder{
		Snapshot: &Snapshot{
			Input:      in,
			Warnings:   slices.Clone(in.Warnings),
			Workloads:  make([]*Workload, 0, len(in.Objects.Pods)),
			nodes:      make(map[string]*Node, len(in.Objects.Nodes)),
			namespaces: namespaces.byName,
			clock:      clock,
		},
		cache:          cache,
		vms:            indexVMs(in.Objects.VMIs),
		storage:        indexStorage(in.Objects),
		byHostname:     map[string]*Node{},
		resources:      newResourceIndex(),
		namespaceIndex: namespaces,
		ownerGroups:    &ownerGroupIndex{clock: clock, namespaces: namespaces, byKey: map[ownerGroupKey]*OwnerGroup{}},
		requirements:   &requirementsInterner{byKey: map[string]*Requirements{}},
	}
	b.demands = &demandReader{
		storage: b.storage, resources: b.resources, requirements: b.requirements,
		cache: &cache.demands, byKey: map[string]*demand{}, indexed: map[*demand]*indexedDemand{},
	}
	b.targets = &targetPredictor{
		kubeVirt: &b.KubeVirt, storage: b.storage, resources: b.resources, requirements: b.requirements,
		cache: &cache.targets, byKey: map[string]*target{},
	}
	b.migrations = &migrationTracker{
		clock: clock, kubeVirt: &b.KubeVirt, nodes: b.nodes, byHostname: b.byHostname, warnf: b.warnf,
		slotsAllFree: !slices.ContainsFunc(in.Objects.Migrations, holdsSlot),
	}
	b.policies = &migrationPolicies{kubeVirt: &b.KubeVirt, namespaces: namespaces, sorted: object.SortedByName(in.Objects.MigrationPolicies)}
	return b
}

func (b *builder) addPriorityClasses() {
	b.PriorityClasses = map[string]int32{}
	for _, class := range b.Objects.PriorityClasses {
		b.PriorityClasses[class.Name] = class.Value
	}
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
	for i, u := range b.Unscheduled {
		u.Index = len(b.Workloads) + i
	}
}

func (s *Snapshot) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func nameOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}
