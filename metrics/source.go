package metrics

import (
	"fmt"
	"strings"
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

func vmSource() source {
	return source{
		kind:      VM,
		nameLabel: "name",
		counters: joinParts(map[part]string{
			scrapedAt: `timestamp(kubevirt_vmi_cpu_usage_seconds_total)`,
			cpuTime:   `kubevirt_vmi_cpu_usage_seconds_total`,
			cpuDelay:  `sum without (id) (kubevirt_vmi_vcpu_delay_seconds_total)`,
		}),
		gauges: func(window model.Duration) string {
			return joinParts(map[part]string{
				usedMemory: fmt.Sprintf(`avg_over_time(kubevirt_vmi_memory_resident_bytes[%s])`, window),
				dirtyRate:  fmt.Sprintf(`avg_over_time(kubevirt_vmi_dirty_rate_bytes_per_second[%s])`, window),
			})
		},
	}
}

// podSource describes the pods on the named nodes, or all pods if nodes is nil.
func podSource(index nodeIndex, nodes []string) source {
	// cAdvisor also reports each pod's total, with no container, and its sandbox, as "POD".
	const containers = `container!="",container!="POD"`
	matchers := []string{""}
	if nodes != nil {
		matchers = index.matchers(nodes)
	}
	// selecting fills in the matchers between before and after, for each way to name a node.
	selecting := func(before, after string) string {
		var terms []string
		for _, onNodes := range matchers {
			terms = append(terms, before+"{"+containers+","+onNodes+"}"+after)
		}
		return strings.Join(terms, " or ")
	}
	return source{
		kind:           Pod,
		nameLabel:      "pod",
		containerLabel: "container",
		jitter:         15 * time.Second, // cAdvisor dates samples by its own housekeeping.
		counters: joinParts(map[part]string{
			scrapedAt: selecting("timestamp(container_cpu_usage_seconds_total", ")"),
			cpuTime:   selecting("container_cpu_usage_seconds_total", ""),
		}),
		gauges: func(window model.Duration) string {
			return joinParts(map[part]string{
				usedMemory: selecting("avg_over_time(container_memory_working_set_bytes", "["+window.String()+"])"),
			})
		},
	}
}
