package sim

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// store holds what is in the cluster, as an API server does.
type store struct {
	namespaces []Namespace
	hosts      []*host
	workloads  []*workload
	migrations []*migration
	// pending holds the VMs that wait for the scheduler.
	pending []*workload
	// finished holds the Failed and Succeeded pods that were described, until they are removed.
	finished []*workload
	// fixed holds the objects that never change.
	fixed object.Lists
	// pausedUntil is when balancing may go on.
	pausedUntil time.Duration
}

type host struct {
	Host
	node *corev1.Node
	// The meters are shares of the host's capacity.
	cpu, memory, pressure, swapping series
	// demand is cpu, but passes 1 where the workloads want more than there is.
	demand series
	// drained is set once a drain has cordoned the host.
	drained bool
}

func (st *store) host(name string) *host {
	return find(st.hosts, func(h *host) bool { return h.Name == name })
}

func (st *store) namespace(name string) Namespace {
	return find(st.namespaces, func(n Namespace) bool { return n.Name == name })
}

func (st *store) workload(namespace, name string) *workload {
	named := func(wl *workload) bool { return wl.name == name && wl.Namespace == namespace }
	return cmp.Or(find(st.workloads, named), find(st.finished, named))
}

// livePods returns every unfinished pod, so two for a VM in mid-migration.
func (st *store) livePods() []*pod {
	pods := make([]*pod, 0, len(st.workloads)+len(st.migrations))
	for _, wl := range st.workloads {
		pods = append(pods, wl.pod)
		if wl.migration != nil && wl.migration.target != nil {
			pods = append(pods, wl.migration.target)
		}
	}
	return pods
}

func (st *store) isLauncher(namespace, name string) bool {
	return slices.ContainsFunc(st.livePods(), func(p *pod) bool { return p.Namespace == namespace && p.Name == name && p.owner.vm != nil })
}

// remove deletes a finished pod.
func (st *store) remove(wl *workload) {
	st.finished = slices.DeleteFunc(st.finished, func(other *workload) bool { return other == wl })
}

// loadChanged excuses going back, since the cause is not ours.
func (st *store) loadChanged() {
	for _, wl := range st.workloads {
		wl.left = nil
	}
}

func (st *store) list() object.Lists {
	o := st.fixed
	for _, h := range st.hosts {
		o.Nodes = append(o.Nodes, h.node)
	}
	for _, p := range st.livePods() {
		o.Pods = append(o.Pods, p.read())
	}
	for i, wl := range st.workloads {
		o.Pods = append(o.Pods, wl.finishedPods...)
		if wl.vm != nil {
			o.VMIs = append(o.VMIs, wl.readVMI())
		} else if firstReplica := i == 0 || st.workloads[i-1].replica != wl.replica; firstReplica && wl.replica.MaxUnavailable != nil {
			o.Budgets = append(o.Budgets, st.budget(wl.replica))
		}
	}
	for _, wl := range st.pending {
		o.Pods, o.VMIs = append(o.Pods, wl.pod.read()), append(o.VMIs, wl.readVMI())
	}
	for _, wl := range st.finished {
		o.Pods = append(o.Pods, wl.pod.read())
	}
	for _, m := range st.migrations {
		o.Migrations = append(o.Migrations, m.VirtualMachineInstanceMigration)
	}
	for _, n := range st.namespaces {
		if n.QuotaGiB > 0 {
			o.Quotas = append(o.Quotas, st.quota(n))
		}
	}
	return o
}
