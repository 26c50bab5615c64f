package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const bridge = "bridge.network.kubevirt.io/br1"

// dice make small clusters in which every feature of Spec turns up now and then.
type dice struct {
	*rand.Rand
	hosts  []string
	groups int
}

func newDice(seed uint64) *dice { return &dice{Rand: rand.New(rand.NewPCG(seed, 0))} }

func (d *dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d *dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// sometimes returns one of the choices, or more often the zero value.
func sometimes[T any](d *dice, percent int, choices ...T) (chosen T) {
	if d.chance(percent) {
		chosen = pick(d, choices...)
	}
	return chosen
}

func lasting(d time.Duration) metav1.Duration { return metav1.Duration{Duration: d} }

func (d *dice) cluster() Spec {
	spec := Spec{
		KubeVirt: KubeVirt{
			Absent: d.chance(4), Version: sometimes(d, 10, "v1.5.3"), BandwidthMiB: sometimes[int64](d, 15, 256),
			PerCluster: sometimes[uint32](d, 30, 1, 2, 3), PerNode: sometimes[uint32](d, 30, 1),
		},
		Metrics: Metrics{
			Absent: d.chance(4), NoPressure: d.chance(10), NoWorkloads: d.chance(8),
			Lag: lasting(pick(d, 0, 30*time.Second, time.Minute)),
		},
		Namespaces: []Namespace{{Name: "blue", Hold: d.chance(4)}, {Name: "green", QuotaGiB: sometimes[float64](d, 25, 32, 64, 128)}},
	}
	for range 2 + d.IntN(5) {
		spec.Hosts = append(spec.Hosts, d.host())
	}
	for range 1 + d.IntN(5) {
		if !spec.KubeVirt.Absent {
			spec.VMs = append(spec.VMs, d.vms())
		}
	}
	for range d.IntN(4) {
		spec.Pods = append(spec.Pods, d.pods())
	}
	return spec
}

func (d *dice) host() Host {
	h := Host{
		Name: fmt.Sprintf("host-%d", len(d.hosts)+1), Cores: pick(d, 32.0, 64, 64, 128), MemoryGiB: pick(d, 64.0, 128, 256),
		Zone: sometimes(d, 95, "a", "b"), Labels: map[string]string{"disk": pick(d, "ssd", "ssd", "hdd")},
		CPUModels: sometimes(d, 12, []string{"Skylake-Server"}), CPUVendor: sometimes(d, 5, "AMD"),
		Resources: sometimes(d, 70, corev1.ResourceList{bridge: resource.MustParse("4")}),
		Cordoned:  d.chance(4), NotReady: d.chance(3), Hold: d.chance(3), RefusesPods: d.chance(2),
		Busy: d.between(0, 8), Throttled: sometimes(d, 5, 0.4), Fault: sometimes(d, 8, Missing, Absurd, Stale),
	}
	if d.chance(10) {
		h.Labels[corev1.LabelHostname] = h.Name + ".example.test"
	}
	if d.chance(12) {
		h.Taints = []corev1.Taint{{Key: "dedicated", Effect: pick(d, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)}}
	}
	d.hosts = append(d.hosts, h.Name)
	return h
}

// workloads pile up on the first hosts, so that there is something to mend.
func (d *dice) workloads() Workloads {
	d.groups++
	w := Workloads{
		Name: fmt.Sprintf("app%d", d.groups), Hosts: map[string]int{},
		Namespace: pick(d, "blue", "blue", "blue", "blue", "green", "green", "green", "openshift-dns"),
		Priority:  sometimes[int32](d, 15, 1000), Hold: d.chance(4), VolumeZone: sometimes(d, 8, "a", "b"),
		NodeSelector: sometimes(d, 12, map[string]string{"disk": "ssd"}),
		Resources:    sometimes(d, 10, corev1.ResourceList{bridge: resource.MustParse("1")}),
		Tolerations:  sometimes(d, 15, []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}),
		Affinity:     d.affinity(),
	}
	for range 1 + d.IntN(4) {
		w.Hosts[d.hosts[min(d.IntN(len(d.hosts)), d.IntN(len(d.hosts)))]]++
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
		if d.chance(15) {
			w.Spread = append(w.Spread, corev1.TopologySpreadConstraint{
				TopologyKey: key, MaxSkew: pick[int32](d, 1, 1, 2), WhenUnsatisfiable: pick(d, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			})
		}
	}
	return w
}

func (d *dice) affinity() *corev1.Affinity {
	required := []corev1.PodAffinityTerm{{
		TopologyKey:   pick(d, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone),
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprintf("app%d", pick(d, d.groups, 1+d.IntN(d.groups)))}},
	}}
	preferred := []corev1.WeightedPodAffinityTerm{{Weight: pick[int32](d, 10, 100), PodAffinityTerm: required[0]}}
	inZone := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{pick(d, "a", "b")}},
	}}
	return sometimes(d, 35,
		&corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}},
		&corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}},
		&corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}},
		&corev1.Affinity{PodAffinity: &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}},
		&corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{inZone}},
		}},
		&corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 50, Preference: inZone}},
		}},
	)
}

func (d *dice) vms() VMs {
	v := VMs{
		Workloads: d.workloads(), Pool: sometimes(d, 45, SpreadPool, SpreadPool, AntiAffinityPool),
		EvictionStrategy: sometimes(d, 30, virtv1.EvictionStrategyNone, virtv1.EvictionStrategyLiveMigrateIfPossible),
		CPUModel:         sometimes(d, 15, "Skylake-Server"), DirtyMiB: sometimes[float64](d, 25, 20, 100, 2000),
		NotMigratable: sometimes(d, 8, "DisksNotLiveMigratable"), Paused: d.chance(2), Stalls: d.chance(2),
		Failures: sometimes(d, 5, 1, 2), MigratedAgo: lasting(sometimes(d, 15, 2*time.Hour, 20*time.Hour)),
		EvacuatedIn: lasting(sometimes(d, 4, time.Second, 2*time.Minute)),
	}
	if v.NotMigratable == "" {
		v.MigratingTo = sometimes(d, 5, d.hosts...)
	}
	v.Cores, v.MemoryGiB = pick(d, 8.0, 16), pick(d, 2.0, 8, 16, 24)
	v.Busy, v.UsedGiB = d.between(0, 8), v.MemoryGiB*d.between(0.4, 1)
	v.Annotations = sometimes(d, 3, map[string]string{preferNoEviction: ""})
	v.Steps = sometimes(d, 6, []Step{{At: lasting(pick(d, -10*time.Minute, 3*time.Minute)), Busy: d.between(0, 8)}})
	return v
}

func (d *dice) pods() Pods {
	p := Pods{
		Workloads: d.workloads(), Owner: sometimes(d, 25, StatefulSet, StatefulSet, DaemonSet, NoOwner),
		HostPort: sometimes[int32](d, 10, 8080), Returns: d.chance(3),
		MaxUnavailable: sometimes(d, 35, new(intstr.FromInt32(0)), new(intstr.FromInt32(1)), new(intstr.FromString("50%"))),
	}
	p.Cores, p.MemoryGiB, p.Busy = pick(d, 0.1, 1, 6), pick(d, 0.5, 2, 12), d.between(0, 6)
	return p
}

func (d *dice) policy() policy.Policy {
	p := policy.Default()
	load := p.Goals.Load
	if d.chance(30) {
		load.Profile = pick(d, threshold.CPUUsage, threshold.CPUPressure, threshold.CPUPressureByUtilization, threshold.CPUMemoryCombined, threshold.Query)
	}
	if d.chance(25) {
		load.Thresholds = pick(d, threshold.Rule{Deviation: true, Low: 0.1, High: 0.1}, threshold.Rule{Low: 0.2, High: 0.5})
	}
	load.SoftTaints = d.chance(75)
	p.Limits.PerNamespace = sometimes(d, 15, new(1))
	p.HostGroupLabel = sometimes(d, 8, "disk")
	return p
}

// contendedCluster has hosts that are saturated or swap, and VMs that peaked on the last three nights.
func (d *dice) contendedCluster() Spec {
	spec := d.cluster()
	spec.Metrics.Absent, spec.KubeVirt.Absent = false, false
	for range 1 + d.IntN(3) {
		spec.VMs = append(spec.VMs, d.vms())
	}
	busy, used := map[string]float64{}, map[string]float64{}
	for i := range spec.VMs {
		v := &spec.VMs[i]
		v.Realtime = d.chance(10)
		if v.Steps = nil; d.chance(30) {
			v.Steps = d.nights(v.Busy, v.Cores)
		}
		for host, n := range v.Hosts {
			busy[host], used[host] = busy[host]+float64(n)*v.Busy, used[host]+float64(n)*v.MemoryGiB
		}
	}
	for _, p := range spec.Pods {
		for host, n := range p.Hosts {
			busy[host], used[host] = busy[host]+float64(n)*p.Busy, used[host]+float64(n)*p.MemoryGiB
		}
	}
	for i := range spec.Hosts {
		h := &spec.Hosts[i]
		h.Busy = max(0, h.Cores*pick(d, d.between(0.1, 0.6), d.between(0.1, 0.6), d.between(0.7, 0.95), d.between(1, 1.2))-busy[h.Name])
		h.Busy = min(h.Busy, 0.9*h.Cores)
		// Pods that a host refuses in secret land on hosts for which they were not planned, and contention there never rests.
		h.RefusesPods = false
		if used[h.Name] > h.MemoryGiB || used[h.Name] >= 32 && d.chance(40) {
			h.MemoryGiB = used[h.Name] * d.between(1.03, 1.06)
		}
	}
	if d.chance(50) {
		for i := range spec.VMs {
			spec.VMs[i].UsedGiB = spec.VMs[i].MemoryGiB
		}
	}
	return spec
}

// nights end before the run, since only steady load has to come to rest.
func (d *dice) nights(busy, peak float64) (steps []Step) {
	at, length := pick(d, 3*time.Hour, 3*time.Hour, 12*time.Hour), pick(d, time.Hour, 2*time.Hour)
	for night := range time.Duration(3) {
		start := (night-2)*24*time.Hour - at
		steps = append(steps, Step{At: lasting(start), Busy: peak}, Step{At: lasting(start + length), Busy: busy})
	}
	return steps
}

func (d *dice) contentionPolicy() policy.Policy {
	p := d.policy()
	load := p.Goals.Load
	load.Eagerness, load.RelieveMemory = pick(d, policy.Balanced, policy.Eager, policy.ContentionOnly, policy.ContentionOnly), d.chance(85)
	if d.chance(10) {
		load.Profile = pick(d, threshold.MemoryUsage, threshold.MemoryPressure, threshold.IOPressure)
	}
	if d.chance(10) {
		load.Source, load.Resources = policy.Requests, map[corev1.ResourceName]threshold.Rule{corev1.ResourceMemory: {Low: 0.3, High: 0.7}}
	}
	if d.chance(15) {
		p.Goals.Compact = d.compactingPolicy().Goals.Compact
	}
	if d.chance(10) {
		p.Ceilings.CPU, p.Ceilings.Memory = 1, 1
	}
	return p
}
