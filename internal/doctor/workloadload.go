package doctor

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

var noLoadRead = skipped("no node's load was read", "mend what the node-load check says")

func (e *exam) measuredNodes() []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(e.nodes), func(n *cluster.Node) bool { return !e.snapshot.LoadOn(n).Known() })
}

func checkWorkloadLoad(e *exam) (found Findings) {
	nodes := e.measuredNodes()
	switch {
	case len(nodes) == 0 && e.loadSource() == "":
		return Findings{fine("the policy needs none")}
	case len(nodes) == 0:
		return Findings{noLoadRead}
	}
	var vms, pods []*cluster.Workload
	for _, w := range e.snapshot.Workloads {
		switch {
		case w.Terminating || !w.Ready || !slices.Contains(nodes, w.Node):
		case w.VM != nil:
			vms = append(vms, w)
		default:
			pods = append(pods, w)
		}
	}
	if e.loadSource() == policy.MetricsServer {
		return e.coverage(slices.Concat(vms, pods), "workload", "metrics-server", "check that 'kubectl top pods -A' shows them").or(fine("no workload is running"))
	}
	found = slices.Concat(
		e.coverage(vms, "VM", "kubevirt_vmi_cpu_usage_seconds_total", "have Prometheus scrape virt-handler's metrics"),
		e.coverage(pods, "pod", "container_cpu_usage_seconds_total", "have Prometheus scrape the kubelets' /metrics/cadvisor"))
	dirties := func(w metrics.WorkloadLoad) bool { return w.DirtyRate > 0 }
	if len(vms) > 0 && !slices.ContainsFunc(e.Input.Readings.Short.Workloads, dirties) {
		found = append(found, warning("no VM reports kubevirt_vmi_dirty_rate_bytes_per_second, so one that is too busy to copy is not spared",
			"have Prometheus scrape it from virt-handler, if your KubeVirt exports it"))
	}
	return found.or(fine("no workload is running"))
}

// coverage warns only if most are missing, since a workload that has just started has no series yet.
func (e *exam) coverage(workloads []*cluster.Workload, noun, series, fix string) Findings {
	if len(workloads) == 0 {
		return nil
	}
	var guessed []string
	for _, w := range workloads {
		if e.snapshot.LoadOf(w).Estimated {
			guessed = append(guessed, w.String())
		}
	}
	message := fmt.Sprintf("%s measures %d of %s", series, len(workloads)-len(guessed), count(len(workloads), noun))
	if 2*len(guessed) > len(workloads) {
		return Findings{warning(message+"; the load of the rest is guessed", fix).about(guessed)}
	}
	return Findings{fine("%s", message)}
}
