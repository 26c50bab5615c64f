package replay

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/storage/volume"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const (
	// alikeCores is how far a replica's load may be, on average, from the one that it is replayed with.
	alikeCores = 0.1
	// reachLabel marks the hosts that meet needs for which a sim.Spec has no field.
	reachLabel = "virt-rebalancer.io/reach-"
)

// replayed leaves out what is on its way in or out.
func replayed(w *cluster.Workload) bool {
	return !w.Terminating && (w.VM != nil || w.Pod.Spec.NodeName != "")
}

func (r *recording) addWorkloads() {
	var namespace *cluster.Namespace
	done := map[*cluster.OwnerGroup]bool{}
	for _, w := range r.snapshot.Workloads {
		if !replayed(w) {
			continue
		}
		if w.Namespace != namespace {
			namespace = w.Namespace
			r.addNamespace(namespace)
		}
		switch {
		case w.VM != nil:
			r.addVM(w)
		case w.OwnerGroup == nil || len(w.OwnerGroup.Members) == 0:
			r.addPods(w.Name, []*cluster.Workload{w}, r.load.take(w))
		case !done[w.OwnerGroup]:
			done[w.OwnerGroup] = true
			r.addOwnerGroup(w.OwnerGroup)
		}
	}
}

// describe returns what VMs and pods have in common, but for name, host and CPU load.
func (r *recording) describe(w *cluster.Workload) sim.Workloads {
	requests := corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}
	for _, a := range w.Requests {
		if a.Resource == cluster.CPU {
			requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(a.Quantity, resource.DecimalSI)
		} else if a.Resource != cluster.Pods {
			requests[r.snapshot.Resources[a.Resource]] = *resource.NewQuantity(a.Quantity, resource.BinarySI)
		}
	}
	d := sim.Workloads{
		Namespace: w.Namespace.Name, Resources: requests, UsedGiB: max(r.snapshot.LoadOf(w).Use[usage.Short].Memory/bytesPerGiB, nextToNothing),
		Labels: map[string]string{}, Annotations: map[string]string{}, NodeSelector: r.selector(w.Requirements),
		Affinity: w.Affinity(), Tolerations: w.Requirements.Tolerations, Priority: w.Priority, Hold: w.Held,
		// Without a selector, a real constraint counts nothing.
		Spread: slices.DeleteFunc(slices.Clone(w.SpreadConstraints()), func(c corev1.TopologySpreadConstraint) bool { return c.LabelSelector == nil }),
	}
	maps.Copy(d.Labels, w.Pod.Labels)
	maps.Copy(d.Annotations, w.Pod.Annotations)
	if created := createdAt(w); !created.IsZero() {
		d.Age.Duration = max(r.load.start.Sub(created), time.Second)
	}
	return d
}

// selector adds, for volumes and forbidden labels, a label that it puts on the hosts that will do.
func (r *recording) selector(needs *cluster.Requirements) map[string]string {
	selector := map[string]string{}
	maps.Copy(selector, needs.Selector)
	if !slices.ContainsFunc(r.snapshot.Nodes, func(n *cluster.Node) bool { return !withinReach(needs, n.Object.Labels) }) {
		return selector
	}
	key := fmt.Sprint(reachLabel, needs.Index)
	selector[key] = "true"
	for i, n := range r.snapshot.Nodes {
		if withinReach(needs, n.Object.Labels) {
			r.spec.Hosts[i].Labels[key] = "true"
		}
	}
	return selector
}

func withinReach(needs *cluster.Requirements, labels map[string]string) bool {
	for _, v := range needs.Volumes {
		if volume.CheckNodeAffinity(v, labels) != nil {
			return false
		}
		for key, current := range cluster.ZoneLabels {
			zones, zone := v.Labels[key], cmp.Or(labels[key], labels[current])
			if zones != "" && zone != "" && !slices.Contains(strings.Split(zones, "__"), zone) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(needs.Forbidden, func(key string) bool { _, has := labels[key]; return has })
}

func (r *recording) addVM(w *cluster.Workload) {
	vmi := w.VM.Instance
	vm := sim.VMs{Workloads: r.describe(w), DirtyMiB: r.snapshot.LoadOf(w).DirtyRate / bytesPerMiB, CPUModel: labelUnder(w.Requirements.Selector, virtv1.CPUModelLabel)}
	vm.Name, vm.Host, vm.Cores = r.freeName(w.Namespace.Name, w.Name, 0), w.Node.Name, w.VM.VCPUs
	vm.MemoryGiB = cmp.Or(w.VM.Memory(), w.Requests.Use().Memory) / bytesPerGiB
	maps.Copy(vm.Labels, vmi.Labels)
	maps.Copy(vm.Annotations, vmi.Annotations)
	// These tie a pod to one VMI or one migration, and the simulator makes its own.
	for _, key := range []string{virtv1.AppLabel, virtv1.CreatedByLabel, virtv1.MigrationJobLabel, virtv1.MigrationTargetNodeNameLabel, virtv1.OutdatedLauncherImageLabel} {
		delete(vm.Labels, key)
	}
	if vmi.Spec.EvictionStrategy != nil {
		vm.EvictionStrategy = *vmi.Spec.EvictionStrategy
	}
	delete(vm.Labels, virtv1.NodeNameLabel)
	vm.NotMigratable = string(w.Unmovable.Reason)
	vm.Paused = slices.ContainsFunc(vmi.Status.Conditions, func(c object.VMICondition) bool {
		return c.Type == virtv1.VirtualMachineInstancePaused && c.Status == corev1.ConditionTrue
	})
	if w.Busy.Reason == move.NotMigratable {
		vm.NotMigratable = string(move.NotMigratable)
	}
	if arch := w.Node.Object.Labels[corev1.LabelArchStable]; arch != "" && arch != "amd64" {
		vm.NotMigratable = string(move.NotMigratable)
		r.lose("only amd64 VMs move in the replay, so these stay", w.String())
	}
	r.load.take(w).play(&vm.Workloads, r.load.step)
	r.spec.VMs = append(r.spec.VMs, vm)
}

// addOwnerGroup keeps replicas under one owner where it can: the simulator gives those one description and one load.
func (r *recording) addOwnerGroup(group *cluster.OwnerGroup) {
	members := slices.DeleteFunc(slices.Clone(group.Members), func(w *cluster.Workload) bool { return !replayed(w) })
	loads, mean := make([]curve, len(members)), make(curve, len(r.load.steps))
	for i, w := range members {
		loads[i] = r.load.take(w)
		for step, cores := range loads[i] {
			mean[step] += cores / float64(len(members))
		}
	}
	movable := len(members) > 1 && !members[0].Unmovable.Refused()
	if movable && alike(members, loads, mean) {
		r.addPods(group.Name, members, mean)
		return
	}
	if movable {
		r.lose("these owners' replicas differ, so each is replayed as its owner's only one", members[0].Namespace.Name+"/"+group.Name)
	}
	for i, w := range members {
		r.addPods(w.Name, members[i:i+1], loads[i])
	}
}

func alike(members []*cluster.Workload, loads []curve, mean curve) bool {
	first := members[0]
	for i, w := range members {
		var apart float64
		for step, cores := range loads[i] {
			apart += math.Abs(cores-mean[step]) / float64(len(mean))
		}
		if apart > alikeCores || w.Requirements != first.Requirements || w.Held != first.Held || w.Unmovable.Refused() || !slices.Equal(w.Requests, first.Requests) {
			return false
		}
	}
	return true
}

func (r *recording) addPods(name string, replicas []*cluster.Workload, load curve) {
	w := replicas[0]
	pods := sim.Pods{Workloads: r.describe(w), Owner: ownerOf(w)}
	if len(replicas) == 1 {
		pods.Name, pods.Host = r.freeName(w.Namespace.Name, name, 0), w.Node.Name
	} else {
		pods.Name, pods.Hosts = r.freeName(w.Namespace.Name, name, len(replicas)), map[string]int{}
		var used float64
		for _, replica := range replicas {
			pods.Hosts[replica.Node.Name]++
			used += r.snapshot.LoadOf(replica).Use[usage.Short].Memory / bytesPerGiB
		}
		pods.UsedGiB = max(used/float64(len(replicas)), nextToNothing)
	}
	// An owner loses one pod at a time anyway, so only a budget that allows none binds.
	pods.Hold = w.Held || w.Vital != "" || slices.ContainsFunc(w.Budgets(), func(b *cluster.Budget) bool { return b.Allowed < 1 })
	pods.LocalStorage = slices.ContainsFunc(w.Pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil || v.HostPath != nil })
	if len(w.Ports) > 0 {
		pods.HostPort = w.Ports[0].HostPort
	}
	if !w.Unmovable.Refused() && len(w.Ports) > 1 {
		r.lose("only the first host port of these pods counts in the replay", w.String())
	}
	if !w.Unmovable.Refused() && len(w.StorageClasses) > 0 {
		r.lose("these pods' claims limit where they go, but a policy that spares pods with claims does not see them", w.String())
	}
	load.play(&pods.Workloads, r.load.step)
	r.spec.Pods = append(r.spec.Pods, pods)
}

func ownerOf(w *cluster.Workload) sim.Owner {
	switch {
	case w.Ownership == cluster.NodeBound:
		return sim.DaemonSet
	case w.Unmovable.Refused():
		return sim.NoOwner
	case w.OwnerGroup.Kind == string(sim.StatefulSet), w.OwnerGroup.Kind == string(sim.Job):
		return sim.Owner(w.OwnerGroup.Kind)
	}
	return sim.Deployment
}

// freeName keeps apart a VM and a pod of one name, and the numbered names of replicas.
func (r *recording) freeName(namespace, name string, replicas int) string {
	for ; ; name += "-x" {
		wanted := []string{namespace + "/" + name}
		for i := range replicas {
			wanted = append(wanted, fmt.Sprintf("%s-%d", wanted[0], i+1))
		}
		if !slices.ContainsFunc(wanted, func(key string) bool { return r.names[key] }) {
			for _, key := range wanted {
				r.names[key] = true
			}
			return name
		}
	}
}
