package cluster

import (
	"cmp"
	"slices"
	"strings"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// launcherIndex finds a namespace's workloads by the names of launchers and their VMs.
type launcherIndex struct {
	// byPod holds the VMs.
	byPod map[string]*Workload
	// strays are the launchers whose VMI is not in view, by its name. They answer for the VM's series.
	strays map[string]*Workload
}

func (ns *Namespace) launchers() *launcherIndex {
	if ns.byLauncher != nil {
		return ns.byLauncher
	}
	index := &launcherIndex{map[string]*Workload{}, map[string]*Workload{}}
	for _, w := range ns.Workloads {
		if w.VM != nil {
			for _, pod := range w.VM.launchers {
				index.byPod[pod.Name] = w
			}
		} else if vm, launches := w.Pod.Annotations[virtv1.DomainAnnotation]; launches {
			index.strays[vm] = cmp.Or(index.strays[vm], w)
		}
	}
	ns.byLauncher = index
	return index
}

// find tells a VM from a pod of the same name by how it is moved.
func (ns *Namespace) find(name string, action move.Action) *Workload {
	i, _ := slices.BinarySearchFunc(ns.Workloads, name, func(w *Workload, name string) int { return strings.Compare(w.Name, name) })
	for ; i < len(ns.Workloads) && ns.Workloads[i].Name == name; i++ {
		if ns.Workloads[i].Action() == action {
			return ns.Workloads[i]
		}
	}
	return nil
}

// vmOf returns the workload that a VM's series measures, or nil.
func (s *Snapshot) vmOf(series *metrics.WorkloadLoad) *Workload {
	ns := s.namespaces[series.Namespace]
	if ns == nil {
		return nil
	}
	if w := ns.find(series.Name, move.Migrate); w != nil {
		return w
	}
	return ns.launchers().strays[series.Name]
}

// podOf returns the workload that a pod's series measures, or nil, and whether the pod is a launcher.
func (s *Snapshot) podOf(series *metrics.WorkloadLoad) (w *Workload, launcher bool) {
	ns := s.namespaces[series.Namespace]
	if ns == nil {
		return nil, namedAsLauncher(series)
	}
	if w = ns.find(series.Name, move.Evict); w != nil {
		return w, namedAsLauncher(series) || wellknown.Annotated(w.Pod, virtv1.DomainAnnotation)
	}
	w = ns.launchers().byPod[series.Name]
	return w, w != nil || namedAsLauncher(series)
}

func namedAsLauncher(series *metrics.WorkloadLoad) bool {
	return strings.HasPrefix(series.Name, wellknown.LauncherApp+"-")
}
