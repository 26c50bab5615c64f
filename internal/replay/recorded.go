package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

const (
	bytesPerMiB = 1 << 20
	bytesPerGiB = 1 << 30
	// nextToNothing stands for zero, which a sim.Spec takes to mean its default.
	nextToNothing = 1e-9

	workerLabel = "node-role.kubernetes.io/worker"
	// remainderNamespace holds, for each host, a pod that stands for the load that no workload explains.
	remainderNamespace = "virt-rebalancer-unexplained"
)

// recording is a real cluster on its way to becoming a scenario.
type recording struct {
	snapshot *usage.Cluster
	load     *attribution
	spec     sim.Spec
	// losses lists the subjects of each thing that the replay cannot carry over.
	losses map[string][]string
	names  map[string]bool
}

// FromCluster returns the scenario in which a cluster, placed as it is now, meets its past load again.
// The steps are equal and end now. asked is the length that they were meant to cover.
func FromCluster(s *usage.Cluster, steps []*metrics.Load, asked time.Duration) (Scenario, error) {
	first := slices.IndexFunc(steps, func(l *metrics.Load) bool { return len(l.Nodes) > 0 })
	if first < 0 {
		return Scenario{}, errors.New("there is no history of any of the cluster's nodes: " +
			"check that this Prometheus scrapes their node-exporter (node_cpu_seconds_total, node_memory_MemAvailable_bytes)")
	}
	r := &recording{snapshot: s, load: newAttribution(s, steps[first:]), losses: map[string][]string{}, names: map[string]bool{}}
	r.spec.Metrics = sim.Metrics{NoPressure: slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return s.LoadOn(n).Known() && !s.LoadOn(n).HasPressure }), NoHistory: true}
	r.spec.Metrics.Lag.Duration = readingLag
	r.addHosts()
	r.addKubeVirt()
	r.addWorkloads()
	r.addRemainders()

	scenario := Scenario{Spec: r.spec, Length: s.Now.Sub(r.load.start)}
	if first > 0 {
		scenario.Warnings = append(scenario.Warnings, fmt.Sprintf("Prometheus has only %s of the %s of history that was asked for, so only that is replayed",
			model.Duration(scenario.Length), model.Duration(asked)))
	}
	warnings := slices.Concat(s.Warnings, r.lossWarnings())
	for _, load := range steps {
		warnings = append(warnings, load.Warnings...)
	}
	slices.Sort(warnings)
	scenario.Warnings = append(scenario.Warnings, slices.Compact(warnings)...)
	return scenario, nil
}

func (r *recording) lose(what string, subjects ...string) {
	if len(subjects) > 0 {
		r.losses[what] = append(r.losses[what], subjects...)
	}
}

func (r *recording) lossWarnings() (warnings []string) {
	const named = 3
	r.lose("the history of these hosts has gaps, through which the planner has no readings and their last known load holds", r.load.patchy...)
	r.lose("these workloads have no history of their own, so each gets a fixed part of its host's", r.load.guessed...)
	for what, subjects := range r.losses {
		list := strings.Join(subjects[:min(named, len(subjects))], ", ")
		if len(subjects) > named {
			list += fmt.Sprintf(" and %d more", len(subjects)-named)
		}
		warnings = append(warnings, what+": "+list)
	}
	return warnings
}

func (r *recording) addHosts() {
	for _, n := range r.snapshot.Nodes {
		node := n.Object
		h := sim.Host{
			Name: n.Name, Cores: max(n.Capacity.CPU, nextToNothing), MemoryGiB: max(n.Capacity.Memory/bytesPerGiB, nextToNothing),
			Resources: corev1.ResourceList{},
			// A simulated host is a worker that runs VMs, unless its labels say otherwise.
			Labels:   map[string]string{virtv1.NodeSchedulable: "false", workerLabel: "false"},
			Taints:   slices.DeleteFunc(slices.Clone(node.Spec.Taints), isDerivedTaint),
			Cordoned: node.Spec.Unschedulable, NotReady: !n.Ready, Hold: n.Held,
			CPUVendor: labelUnder(node.Labels, virtv1.CPUModelVendorLabel),
		}
		maps.Copy(h.Labels, node.Labels)
		maps.Copy(h.Resources, node.Status.Allocatable)
		// Load is a share of all the cores. Those that are reserved become the remainder's request.
		delete(h.Resources, corev1.ResourceCPU)
		if pods, limited := h.Resources[corev1.ResourcePods]; limited {
			pods.Set(pods.Value() + 1) // for the remainder
			h.Resources[corev1.ResourcePods] = pods
		}
		if own := labelUnder(node.Labels, virtv1.HostModelCPULabel); own != "" {
			h.CPUModels = []string{own}
		}
		if r.load.total[n.Name] == nil {
			h.Fault = sim.Missing
			r.lose("these hosts have no history, so their load is unknown throughout", n.Name)
		}
		r.spec.Hosts = append(r.spec.Hosts, h)
	}
}

// isDerivedTaint picks the taints that the simulator, or the balancer in it, sets by itself.
func isDerivedTaint(t corev1.Taint) bool {
	soft := []softtaint.Key{softtaint.Appropriate, softtaint.Overutilized, softtaint.Compacting}
	return slices.Contains(soft, softtaint.Key(t.Key)) && t.Effect == corev1.TaintEffectPreferNoSchedule ||
		(t.Key == corev1.TaintNodeUnschedulable || t.Key == corev1.TaintNodeNotReady) && t.Effect == corev1.TaintEffectNoSchedule
}

// labelUnder returns the rest of the first key with the prefix.
func labelUnder(labels map[string]string, prefix string) string {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if name, found := strings.CutPrefix(key, prefix); found {
			return name
		}
	}
	return ""
}

func (r *recording) addKubeVirt() {
	kv := r.snapshot.KubeVirt
	r.spec.KubeVirt = sim.KubeVirt{PerCluster: uint32(max(1, kv.PerCluster)), PerNode: uint32(max(1, kv.PerNode))}
	if kv.Installed && min(kv.PerCluster, kv.PerNode) < 1 {
		r.lose("no migration can start now, and the replay allows one at a time", "KubeVirt's limits")
	}
	if !kv.Pins {
		r.spec.KubeVirt.Version = "v1.5.0"
	}
	for _, flight := range kv.InFlight {
		r.lose("migrations under way are not replayed, so these VMs start where they still are", flight.VM.String())
	}
	// The simulator has one bandwidth, so the commonest stands for all.
	byBandwidth, usual := map[float64][]string{}, 0.0
	for _, w := range r.snapshot.Workloads {
		if w.VM != nil {
			b := w.VM.Transfer.Bandwidth
			if byBandwidth[b] = append(byBandwidth[b], w.String()); len(byBandwidth[b]) > len(byBandwidth[usual]) {
				usual = b
			}
		}
	}
	r.spec.KubeVirt.Absent = !kv.Installed && len(byBandwidth) == 0
	if usual > 0 {
		r.spec.KubeVirt.BandwidthMiB = max(1, int64(usual/bytesPerMiB))
	}
	delete(byBandwidth, usual)
	for _, b := range slices.Sorted(maps.Keys(byBandwidth)) {
		r.lose("these VMs migrate at the others' bandwidth, not at their own", byBandwidth[b]...)
	}
}

func (r *recording) addNamespace(ns *cluster.Namespace) {
	described := sim.Namespace{Name: ns.Name, Labels: ns.Labels, Hold: ns.Held}
	for _, quota := range ns.Quotas {
		scoped := len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil
		lost := scoped
		for name, hard := range quota.Spec.Hard {
			if scoped || name != corev1.ResourceRequestsMemory && name != corev1.ResourceMemory {
				lost = true
				continue
			}
			limit := max(hard.AsApproximateFloat64()/bytesPerGiB, nextToNothing)
			described.QuotaGiB = min(cmp.Or(described.QuotaGiB, limit), limit)
		}
		if lost {
			r.lose("of these quotas, only a limit on a whole namespace's memory requests binds in the replay", ns.Name+"/"+quota.Name)
		}
	}
	r.spec.Namespaces = append(r.spec.Namespaces, described)
}

// addRemainders gives each host the load of its own processes and of workloads that have since gone.
func (r *recording) addRemainders() {
	explained := map[*cluster.Node]float64{}
	for _, w := range r.snapshot.Workloads {
		if replayed(w) {
			explained[w.Node] += r.snapshot.LoadOf(w).Use[usage.Short].Memory
		}
	}
	for _, n := range r.snapshot.Nodes {
		pod := sim.Pods{Owner: sim.DaemonSet, Workloads: sim.Workloads{
			Name: n.Name, Namespace: remainderNamespace, Host: n.Name,
			Cores: max(n.Capacity.CPU-float64(n.Allocatable(cluster.CPU))/1000, nextToNothing), MemoryGiB: nextToNothing / 2,
			UsedGiB:     max((r.snapshot.LoadOn(n).Mean[usage.Short].Use.Memory-explained[n])/bytesPerGiB, nextToNothing),
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		}}
		if remainder := r.load.remainder[n.Name]; remainder != nil {
			remainder.play(&pod.Workloads, r.load.step)
		}
		r.spec.Pods = append(r.spec.Pods, pod)
	}
}
