package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Namespace is a namespace and the limits that bind moves within it.
type Namespace struct {
	Name   string
	Labels map[string]string
	Held   bool
	// Workloads are sorted by name.
	Workloads []*Workload
	Quotas    []*corev1.ResourceQuota
	Budgets   []*Budget
	// ControlPlane is the hosted control plane that lives here, or nil.
	ControlPlane *OwnerGroup
	// HasPods is set if the input has any here, workload or not.
	HasPods bool

	admission admission
	byLabel   map[string]map[string][]*Workload
	// services are sorted by name.
	services []*Service
}

// Find is Snapshot.Find within the namespace, without the finished pods.
func (ns *Namespace) Find(action move.Action, name string) *Workload {
	i, _ := slices.BinarySearchFunc(ns.Workloads, name, func(w *Workload, name string) int { return strings.Compare(w.Name, name) })
	for ; i < len(ns.Workloads) && ns.Workloads[i].Name == name; i++ {
		if ns.Workloads[i].Action() == action {
			return ns.Workloads[i]
		}
	}
	return nil
}

// namespaceIndex holds the namespaces while a snapshot is built.
type namespaceIndex struct {
	// defaultNodeSelector is OpenShift's.
	defaultNodeSelector string

	byName map[string]*Namespace
	// last is likely to be the next object's too.
	last    *Namespace
	scratch key
}

func newNamespaceIndex(defaultNodeSelector string) *namespaceIndex {
	return &namespaceIndex{defaultNodeSelector: defaultNodeSelector, byName: map[string]*Namespace{}}
}

func (x *namespaceIndex) read(objects *object.Lists) {
	for _, obj := range objects.Namespaces {
		ns := x.get(obj.Name)
		ns.Held, ns.admission = wellknown.Held(obj), readAdmission(obj.Annotations, x.defaultNodeSelector)
		if obj.Labels != nil {
			ns.Labels = obj.Labels
		}
	}
	for _, quota := range object.SortedByName(objects.Quotas) {
		ns := x.get(quota.Namespace)
		ns.Quotas = append(ns.Quotas, quota)
	}
	x.addBudgets(objects.Budgets)
	x.addServices(objects.Services)
}

// get returns the namespace, which a dump need not list for it to exist.
func (x *namespaceIndex) get(name string) *Namespace {
	if x.last != nil && x.last.Name == name {
		return x.last
	}
	if x.byName[name] == nil {
		x.byName[name] = &Namespace{
			Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}, admission: readAdmission(nil, x.defaultNodeSelector),
		}
	}
	x.last = x.byName[name]
	return x.last
}
