package sim

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// Migrated is a migration that succeeded.
type Migrated struct {
	VM       types.NamespacedName
	From, To string
	// GiB is the memory that the guest had in use.
	GiB            float64
	Started, Ended time.Duration
}

// Migrated returns everyone's migrations that have succeeded, in the order of their ends.
func (w *World) Migrated() []Migrated { return w.virt.migrated }

// Demand is the CPU that a host has and that is wanted of it, in cores.
type Demand struct{ Cores, Wanted float64 }

// DemandAt returns the true demand on each Ready host at a time that has passed.
func (w *World) DemandAt(at time.Duration) []Demand {
	all := make([]Demand, 0, len(w.hosts))
	for _, h := range w.hosts {
		if !h.NotReady {
			all = append(all, Demand{Cores: h.Cores, Wanted: h.demand.at(at) * h.Cores})
		}
	}
	return all
}

// HostLoad returns the readings of the hosts alone, as another balancer would query them.
func (w *World) HostLoad(window time.Duration) *metrics.Load {
	return w.monitoring.hostLoad(window, w.monitoring.window(window), false)
}

// Evacuate answers another balancer's eviction of a VM: it migrates to wherever
// the scheduler puts it. That is not our move, so it is not judged. The result
// is false for a VM that cannot migrate, or already does.
func (w *World) Evacuate(vm types.NamespacedName) bool {
	wl := w.workload(vm.Namespace, vm.Name)
	if wl == nil || wl.vm == nil || wl.vm.NotMigratable != "" || wl.migration != nil {
		return false
	}
	w.virt.migrate(wl, nil)
	w.reconcile()
	return true
}
