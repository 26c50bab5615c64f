package usage

import (
	"cmp"
	"strings"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// launcherIndex finds a namespace's workloads by the names of launchers and their VMs.
type launcherIndex struct {
	// byPod holds the VMs.
	byPod map[string]*cluster.Workload
	// strays are the launchers whose VMI is not in view, by its name. They answer for the VM's series.
	strays map[string]*cluster.Workload
}

func (m meter) launchersIn(ns *cluster.Namespace) *launcherIndex {
	if m.launchers[ns] != nil {
		return m.launchers[ns]
	}
	index := &launcherIndex{map[string]*cluster.Workload{}, map[string]*cluster.Workload{}}
	for _, w := range ns.Workloads {
		if w.VM != nil {
			for _, pod := range w.VM.Launchers {
				index.byPod[pod.Name] = w
			}
		} else if vm, launches := w.Pod.Annotations[virtv1.DomainAnnotation]; launches {
			index.strays[vm] = cmp.Or(index.strays[vm], w)
		}
	}
	m.launchers[ns] = index
	return index
}

// vmOf returns the workload that a VM's series measures, or nil.
func (m meter) vmOf(series *reading.WorkloadLoad) *cluster.Workload {
	ns := m.NamespaceNamed(series.Namespace)
	if ns == nil {
		return nil
	}
	if w := ns.Find(move.Migrate, series.Name); w != nil {
		return w
	}
	return m.launchersIn(ns).strays[series.Name]
}

// podOf returns the workload that a pod's series measures, or nil, and whether the pod is a launcher.
func (m meter) podOf(series *reading.WorkloadLoad) (w *cluster.Workload, launcher bool) {
	ns := m.NamespaceNamed(series.Namespace)
	if ns == nil {
		return nil, namedAsLauncher(series)
	}
	if w = ns.Find(move.Evict, series.Name); w != nil {
		return w, namedAsLauncher(series) || wellknown.Annotated(w.Pod, virtv1.DomainAnnotation)
	}
	w = m.launchersIn(ns).byPod[series.Name]
	return w, w != nil || namedAsLauncher(series)
}

func namedAsLauncher(series *reading.WorkloadLoad) bool {
	return strings.HasPrefix(series.Name, wellknown.LauncherApp+"-")
}
