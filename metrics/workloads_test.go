package metrics_test

import (
	"math"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func vmLabels(name, node string) labels { return labels{"namespace": "ns", "name": name, "node": node} }

func vmLoad(name, node string, cores, share float64) metrics.WorkloadLoad {
	return metrics.WorkloadLoad{Kind: metrics.VM, Namespace: "ns", Name: name, Node: node, CPU: cores, Memory: 100, Share: share}
}

func TestSettledVMsReadExactly(t *testing.T) {
	r := newRecording()
	const age = 30 * time.Minute
	r.target(age, labels{"instance": "a"}).node(steady(0.5))
	for replica, phase := range map[string]time.Duration{"0": 0, "1": 7 * time.Second} {
		vm := r.target(age+phase, labels{"namespace": "kubevirt", "exported_namespace": "ns", "name": "doubled", "node": "a", "replica": replica}).vm(2)
		vm.gauge("kubevirt_vmi_dirty_rate_bytes_per_second", nil, steady(50))
		vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "0"}, steady(0.1))
		vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "1"}, steady(0.2))
	}
	r.target(age, vmLabels("relabelled", "a")).endedAgo(time.Minute).vm(2)
	r.target(45*time.Second, labels{"namespace": "ns", "name": "relabelled", "node": "a", "kubernetes_vmi_label_x": "y"}).vm(2)
	r.target(age, vmLabels("restarted", "a")).silentFor(time.Minute).vm(2)
	r.target(45*time.Second, vmLabels("restarted", "a")).vm(2)
	r.target(age+50*time.Second, vmLabels("slow", "a")).scrapedEvery(time.Minute).vm(2)
	r.target(age, vmLabels("idle", "a")).vm(0)
	r.target(age, vmLabels("nan", "a")).vm(math.NaN())
	r.target(0, vmLabels("one-sample", "a")).vm(2)
	url := r.serve(t)

	doubled := vmLoad("doubled", "a", 2, 1)
	doubled.DirtyRate, doubled.CPUDelay = 50, 0.3
	want := []metrics.WorkloadLoad{
		doubled, vmLoad("idle", "a", 0, 1), vmLoad("relabelled", "a", 2, 1), vmLoad("restarted", "a", 2, 1), vmLoad("slow", "a", 2, 1),
	}
	for _, window := range []time.Duration{short, long} {
		wantNear(t, window.String(), want, r.read(t, url, metrics.Query{Window: window, Nodes: nodes("a")}).Workloads, exact)
	}
}

// The VM leaves a, which has 40 minutes of history, for b, which has 20. The interval in which it moved counts for neither.
func TestMovedVM(t *testing.T) {
	for _, tc := range []struct {
		name                 string
		window, every, moved time.Duration
		marksEnd             bool
		onA, onB, margin     float64
	}{
		{"short window", short, 15 * time.Second, 52500 * time.Millisecond, true, 60.0 / 105, 45.0 / 105, exact},
		{"no staleness marker", short, 15 * time.Second, 52500 * time.Millisecond, false, 60.0 / 105, 45.0 / 105, exact},
		{"two samples", short, 15 * time.Second, 22500 * time.Millisecond, true, 90.0 / 105, 15.0 / 105, exact},
		// One step of the long window is a twentieth of b's history.
		{"long window", long, 15 * time.Second, 592500 * time.Millisecond, true, 1807.5 / 2400, 592.5 / 1200, 0.025},
		{"slow scrapes", long, time.Minute, 630 * time.Second, true, 1740.0 / 2340, 600.0 / 1140, exact},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRecording()
			r.target(40*time.Minute, labels{"instance": "a"}).scrapedEvery(tc.every).node(steady(0.5))
			r.target(20*time.Minute, labels{"instance": "b"}).scrapedEvery(tc.every).node(steady(0.5))
			before := r.target(40*time.Minute, vmLabels("db", "a")).scrapedEvery(tc.every).silentFor(tc.moved)
			before.marksEnd = tc.marksEnd
			before.vm(4)
			r.target(tc.moved-tc.every/2, vmLabels("db", "b")).scrapedEvery(tc.every).vm(4)

			load := r.read(t, r.serve(t), metrics.Query{Window: tc.window, Nodes: nodes("a", "b")})
			want := []metrics.WorkloadLoad{vmLoad("db", "a", 4, tc.onA), vmLoad("db", "b", 4, tc.onB)}
			wantNear(t, "workloads", want, load.Workloads, tc.margin)
		})
	}
}

// Wherever between two scrapes the VM moved, a node's reading less the VM's part of it is the node's other load.
func TestAMovedVMExplainsItsPartOfAReadingExactly(t *testing.T) {
	const cores, other, vm = 10, 0.3, 4
	for _, tc := range []struct {
		name string
		// arrived is the first scrape that shows it on b, and stayed the part of the interval before that which it spent on a.
		arrived time.Duration
		stayed  float64
	}{
		{"just after a scrape", 45 * time.Second, 0},
		{"just before a scrape", 45 * time.Second, 1},
		{"with one sample since", 0, 0.1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			onA := func(ago time.Duration) float64 {
				switch {
				case ago == tc.arrived:
					return tc.stayed
				case ago > tc.arrived:
					return 1
				}
				return 0
			}
			r := newRecording()
			r.target(time.Hour, labels{"instance": "a"}).node(func(ago time.Duration) float64 { return other + onA(ago)*vm/cores })
			r.target(time.Hour, labels{"instance": "b"}).node(func(ago time.Duration) float64 { return other + (1-onA(ago))*vm/cores })
			r.target(time.Hour, vmLabels("db", "a")).endedAgo(tc.arrived + time.Second).vm(vm)
			r.target(tc.arrived, vmLabels("db", "b")).vm(vm)

			load := r.read(t, r.serve(t), metrics.Query{Window: short, Nodes: nodes("a", "b")})
			left := map[string]float64{"a": load.Nodes["a"].CPU, "b": load.Nodes["b"].CPU}
			for _, w := range load.Workloads {
				left[w.Node] -= w.CPU * w.Share / cores
			}
			wantNear(t, "the other load", map[string]float64{"a": other, "b": other}, left, exact)
		})
	}
}

func TestPods(t *testing.T) {
	r := newRecording()
	const age, odd = 40 * time.Minute, `b"}\.(`
	r.target(age, labels{"instance": "a"}).node(steady(0.5))
	for _, job := range []string{"kubelet", "cadvisor"} {
		r.target(age, labels{"namespace": "ns", "pod": "web", "node": "a", "job": job}).
			container("app", 1, 100).container("proxy", 0.5, 20).container("POD", 0.1, 1).container("", 1.6, 121)
	}
	r.target(age, labels{"namespace": "ns", "pod": "deleted", "node": "a"}).silentFor(10*time.Minute+30*time.Second).container("app", 2, 10)
	r.target(age, labels{"namespace": "ns", "pod": "by-address", "instance": "[2001:db8::2]:10250"}).container("app", 1, 10)
	r.target(age, labels{"namespace": "ns", "pod": "nowhere"}).container("app", 1, 10)
	r.target(age, vmLabels("db", "a")).vm(2)
	url := r.serve(t)

	all := nodes("a", odd)
	all[1].Addresses = []string{"2001:db8::2"}
	pod := func(name, node string, cores, bytes, share float64) metrics.WorkloadLoad {
		return metrics.WorkloadLoad{Kind: metrics.Pod, Namespace: "ns", Name: name, Node: node, CPU: cores, Memory: bytes, Share: share}
	}
	web, byAddress, db := pod("web", "a", 1.5, 120, 1), pod("by-address", odd, 1, 10, 1), vmLoad("db", "a", 2, 1)
	for _, tc := range []struct {
		name   string
		window time.Duration
		podsOn []string
		want   []metrics.WorkloadLoad
		margin float64
	}{
		{"all", short, nil, []metrics.WorkloadLoad{byAddress, pod("nowhere", "", 1, 10, 1), web, db}, exact},
		{"none", short, []string{}, []metrics.WorkloadLoad{db}, exact},
		{"oddly named node", short, []string{odd}, []metrics.WorkloadLoad{byAddress, db}, exact},
		{"deleted pod", long, []string{"a"}, []metrics.WorkloadLoad{pod("deleted", "a", 2, 10, 0.74), web, db}, 0.015},
	} {
		load := r.read(t, url, metrics.Query{Window: tc.window, Nodes: all, PodsOn: tc.podsOn})
		wantNear(t, tc.name, tc.want, load.Workloads, tc.margin)
	}
}

func TestAPatternShowsOnlyThePartsThatWereSeen(t *testing.T) {
	r := newRecording()
	r.target(2*time.Hour, labels{"instance": "a"}).node(steady(0.5))
	r.target(12*time.Minute, vmLabels("young", "a")).vm(2)
	load := r.read(t, r.serve(t), metrics.Query{Window: time.Hour, Nodes: nodes("a"), Patterns: true})
	wantNear(t, "pattern", []float64{-1, -1, -1, -1, -1, -1, -1, -1, -1, 2, 2, 2}, load.Workloads[0].Pattern, exact)
}
