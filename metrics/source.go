package metrics

import (
	"time"

	"github.com/prometheus/common/model"
)

const (
	cpuTime    part = "cpu"
	cpuDelay   part = "delay"
	usedMemory part = "memory"
	dirtyRate  part = "dirty"
)

// source describes the series of one kind of workload.
type source struct {
	kind      Kind
	nameLabel model.LabelName
	// containerLabel, if set, tells apart series that add up to one workload.
	containerLabel model.LabelName
	// jitter is how much older than its scrape a sample can be.
	jitter time.Duration
	// counters is read step by step, and gauges once, as means over the window.
	counters string
	gauges   func(window model.Duration) string
	// on returns the same source for another selection.
	on func(selection) source
	// quantities are what a Reader has Prometheus aggregate. CPU is first.
	quantities []quantity
}

// quantity is one field of a WorkloadLoad.
type quantity struct {
	part part
	// series has a %s for label matchers, and mean is the function that takes it over a range.
	series, mean string
	// perVCPU is set if a VM has one series for each vCPU.
	perVCPU bool
	// precision is that of a mean, and coarseness that of its change since it was last read whole.
	precision, coarseness float64
	field                 func(*WorkloadLoad) *float64
}

const (
	vmCPU       = `kubevirt_vmi_cpu_usage_seconds_total{%s}`
	vmDelay     = `kubevirt_vmi_vcpu_delay_seconds_total{%s}`
	vmMemory    = `kubevirt_vmi_memory_resident_bytes{%s}`
	vmDirtyRate = `kubevirt_vmi_dirty_rate_bytes_per_second{%s}`
	// cAdvisor also reports each pod's total, with no container, and its sandbox, as "POD".
	podCPU    = `container_cpu_usage_seconds_total{container!="",container!="POD",%s}`
	podMemory = `container_memory_working_set_bytes{container!="",container!="POD",%s}`
)

func cpuIn(series string) quantity {
	return quantity{
		part: cpuTime, series: series, mean: "rate", precision: 0.0001, coarseness: 0.05,
		field: func(w *WorkloadLoad) *float64 { return &w.CPU },
	}
}

func memoryIn(series string) quantity {
	return quantity{
		part: usedMemory, series: series, mean: "avg_over_time", precision: 1, coarseness: 64 << 20,
		field: func(w *WorkloadLoad) *float64 { return &w.Memory },
	}
}

var (
	delayOfVMs = quantity{
		part: cpuDelay, series: vmDelay, mean: "rate", perVCPU: true, precision: 0.0001, coarseness: 0.02,
		field: func(w *WorkloadLoad) *float64 { return &w.CPUDelay },
	}
	dirtyRateOfVMs = quantity{
		part: dirtyRate, series: vmDirtyRate, mean: "avg_over_time", precision: 1, coarseness: 4 << 20,
		field: func(w *WorkloadLoad) *float64 { return &w.DirtyRate },
	}
)

func vmSource(on selection) source {
	return source{
		kind:       VM,
		nameLabel:  "name",
		on:         vmSource,
		quantities: []quantity{cpuIn(vmCPU), memoryIn(vmMemory), delayOfVMs, dirtyRateOfVMs},
		counters: joinParts(map[part]string{
			scrapedAt: on.of("timestamp(" + vmCPU + ")"),
			cpuTime:   on.of(vmCPU),
			cpuDelay:  on.of("sum without (id) (" + vmDelay + ")"),
		}),
		gauges: func(window model.Duration) string {
			return joinParts(map[part]string{
				usedMemory: on.of(meanOver(window, vmMemory)),
				dirtyRate:  on.of(meanOver(window, vmDirtyRate)),
			})
		},
	}
}

func podSource(on selection) source {
	return source{
		kind:           Pod,
		nameLabel:      "pod",
		containerLabel: "container",
		on:             podSource,
		quantities:     []quantity{cpuIn(podCPU), memoryIn(podMemory)},
		jitter:         15 * time.Second, // cAdvisor dates samples by its own housekeeping.
		counters: joinParts(map[part]string{
			scrapedAt: on.of("timestamp(" + podCPU + ")"),
			cpuTime:   on.of(podCPU),
		}),
		gauges: func(window model.Duration) string {
			return joinParts(map[part]string{
				usedMemory: on.of(meanOver(window, podMemory)),
			})
		},
	}
}

func meanOver(window model.Duration, selector string) string {
	return "avg_over_time(" + selector + "[" + window.String() + "])"
}
