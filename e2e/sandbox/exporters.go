package sandbox

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
)

// reading is one series at one moment: a gauge's value, or a counter's rise in a second.
type reading struct {
	node   string
	metric string
	labels prometheus.Labels
	value  float64
}

// page is what an exporter on one node shows.
type page struct {
	node     string
	common   prometheus.Labels
	readings []reading
}

// add takes further labels as pairs of name and value.
func (p *page) add(metric string, value float64, pairs ...string) {
	all := maps.Clone(p.common)
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = pair[1]
	}
	p.readings = append(p.readings, reading{node: p.node, metric: metric, labels: all, value: value})
}

func (r reading) key() string { return r.metric + " " + labels.Set(r.labels).String() }

func (h *hostUse) export(options MetricsOptions) []reading {
	readings := h.nodeExporter(options)
	if options.NoWorkloads {
		return readings
	}
	for _, vmi := range h.vms {
		readings = append(readings, h.virtHandler(vmi)...)
	}
	for pod, use := range h.pods {
		readings = append(readings, h.cAdvisor(pod, use)...)
	}
	return readings
}

func (h *hostUse) nodeExporter(options MetricsOptions) []reading {
	instance := h.node.Name
	if addresses := h.node.Status.Addresses; options.InstanceIsAddress && len(addresses) > 0 {
		instance = addresses[0].Address + ":9100"
	}
	p := page{node: h.node.Name, common: prometheus.Labels{"job": "node-exporter", "instance": instance}}
	load := h.load()
	for cpu := range h.cores() {
		p.add("node_cpu_seconds_total", 1-load.CPU, "cpu", strconv.Itoa(cpu), "mode", "idle")
		p.add("node_cpu_seconds_total", load.CPU, "cpu", strconv.Itoa(cpu), "mode", "user")
	}
	p.add("node_memory_MemTotal_bytes", h.memory())
	p.add("node_memory_MemAvailable_bytes", h.memory()*(1-load.Memory))
	if !options.NoPressure {
		pressure := decode[Pressure](h.node, pressureAnnotation)
		p.add("node_pressure_cpu_waiting_seconds_total", pressure.CPU)
		p.add("node_pressure_memory_waiting_seconds_total", pressure.Memory)
		p.add("node_pressure_io_waiting_seconds_total", pressure.IO)
	}
	return p.readings
}

func (h *hostUse) virtHandler(vmi *virtv1.VirtualMachineInstance) []reading {
	p := page{node: h.node.Name, common: prometheus.Labels{
		"job": "kubevirt-prometheus-metrics", "pod": "virt-handler-" + h.node.Name,
		"namespace": vmi.Namespace, "name": vmi.Name, "node": h.node.Name,
	}}
	use := decode[Use](vmi, useAnnotation)
	p.add("kubevirt_vmi_cpu_usage_seconds_total", use.CPU*h.served())
	p.add("kubevirt_vmi_memory_resident_bytes", float64(use.Memory))
	if state := vmi.Status.MigrationState; state == nil || state.Completed {
		p.add("kubevirt_vmi_dirty_rate_bytes_per_second", float64(use.DirtyRate/MiB*MiB))
	}
	waiting := max(decode[Pressure](h.node, pressureAnnotation).CPU, 1-h.served())
	vcpus := kubevirt.VCPUs(vmi)
	for id := range int(vcpus) {
		p.add("kubevirt_vmi_vcpu_delay_seconds_total", waiting*use.CPU/float64(vcpus), "id", strconv.Itoa(id))
	}
	return p.readings
}

// cAdvisor reports each pod twice: by container, and as a whole without that label.
func (h *hostUse) cAdvisor(pod *corev1.Pod, use Use) []reading {
	p := page{node: h.node.Name, common: prometheus.Labels{"job": "kubelet", "namespace": pod.Namespace, "pod": pod.Name, "node": h.node.Name}}
	for _, container := range [][]string{{"container", pod.Spec.Containers[0].Name}, nil} {
		p.add("container_cpu_usage_seconds_total", use.CPU*h.served(), container...)
		p.add("container_memory_working_set_bytes", float64(use.Memory), container...)
	}
	return p.readings
}
