package metrics_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// A query's samples grow with the cluster at most in proportion. So a small cluster
// stands for one of 5,000 nodes, under a limit that is cut by the same factor.
func TestAReaderNeedsUnderAQuarterOfTheSampleLimitAt5000Nodes(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes a million samples")
	}
	const size, limit, searched = 10, 50_000_000 / 4 * 10 / 5000, 7 * time.Hour
	r := newRecording()
	target := func(age time.Duration, l labels) target { return r.target(age, l).scrapedEvery(30 * time.Second) }
	var names []string
	for n := range size {
		name := fmt.Sprint("host-", n)
		names = append(names, name)
		host := target(wholePast, labels{"instance": name})
		host.node(steady(0.5)).pressure(0.1, 0.1, 0.1)
		for cpu := 2; cpu < 64; cpu++ {
			host.counter("node_cpu_seconds_total", labels{"cpu": strconv.Itoa(cpu), "mode": "idle"}, steady(0.5))
		}
		for i := range 30 {
			workload := fmt.Sprint(name, "-", i)
			target(wholePast, labels{"namespace": "ns", "pod": workload, "node": name}).container("a", 1, 1).container("b", 1, 1).container("c", 1, 1)
			target(searched, vmLabels(workload, name)).counter("kubevirt_vmi_cpu_usage_seconds_total", nil, steady(2))
			vm := target(wholePast, vmLabels(workload, name))
			vm.gauge("kubevirt_vmi_memory_resident_bytes", nil, steady(1))
			vm.gauge("kubevirt_vmi_dirty_rate_bytes_per_second", nil, steady(1))
			for id := range 8 {
				vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": strconv.Itoa(id)}, steady(0.1))
			}
		}
	}
	cfg := metrics.Config{URL: r.serveDays(t, searched, fmt.Sprint("--query.max-samples=", limit)), Timeout: 5 * time.Minute}
	reader := newReader(t, cfg)
	recent := must(t, reader.Follow, metrics.Query{Window: 5 * time.Minute, Nodes: nodes(names...)}, r.now)
	lasting := must(t, reader.Read, metrics.Query{Window: long, Nodes: nodes(names...), Patterns: true}, r.now)
	past, err := reader.Past(t.Context(), r.now, nodes(names...), 1)
	if err != nil || len(recent.Workloads) != 60*size || len(lasting.Workloads) != 60*size || len(past.VMs) != 30*size {
		t.Errorf("got %d and %d workloads, and %v", len(recent.Workloads), len(lasting.Workloads), err)
	}
	if load, err := read(t, cfg, metrics.Query{At: r.now, Window: long, Nodes: nodes(names...)}); err == nil && len(load.Warnings) == 0 {
		t.Error("the limit does not bind: a read of all history kept to it")
	}
}
