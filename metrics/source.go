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
}

func vmSource(on selection) source {
	return source{
		kind:      VM,
		nameLabel: "name",
		counters: joinParts(map[part]string{
			scrapedAt: on.of(`timestamp(kubevirt_vmi_cpu_usage_seconds_total{%s})`),
			cpuTime:   on.of(`kubevirt_vmi_cpu_usage_seconds_total{%s}`),
			cpuDelay:  on.of(`sum without (id) (kubevirt_vmi_vcpu_delay_seconds_total{%s})`),
		}),
		gauges: func(window model.Duration) string {
			return joinParts(map[part]string{
				usedMemory: on.of(meanOver(window, `kubevirt_vmi_memory_resident_bytes{%s}`)),
				dirtyRate:  on.of(meanOver(window, `kubevirt_vmi_dirty_rate_bytes_per_second{%s}`)),
			})
		},
	}
}

func podSource(on selection) source {
	// cAdvisor also reports each pod's total, with no container, and its sandbox, as "POD".
	const containers = `{container!="",container!="POD",%s}`
	return source{
		kind:           Pod,
		nameLabel:      "pod",
		containerLabel: "container",
		jitter:         15 * time.Second, // cAdvisor dates samples by its own housekeeping.
		counters: joinParts(map[part]string{
			scrapedAt: on.of("timestamp(container_cpu_usage_seconds_total" + containers + ")"),
			cpuTime:   on.of("container_cpu_usage_seconds_total" + containers),
		}),
		gauges: func(window model.Duration) string {
			return joinParts(map[part]string{
				usedMemory: on.of(meanOver(window, "container_memory_working_set_bytes"+containers)),
			})
		},
	}
}

func meanOver(window model.Duration, selector string) string {
	return "avg_over_time(" + selector + "[" + window.String() + "])"
}
