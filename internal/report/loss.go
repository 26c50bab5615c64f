package report

import (
	"fmt"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// leastShown is the share that rounds to one percent.
const leastShown = 0.005

func (p *page) worstOff(vms []plan.VMLoss) {
	var rows []row
	for _, vm := range vms {
		rows = append(rows, row{plain.ofFormat("%s/%s on %s", vm.Namespace, vm.Name, vm.Node), yellow.of(describeLoss(vm.Loss))})
	}
	p.section("Worst off", "the VMs that lose most to others, before any move", rows)
}

func describeLoss(l plan.Loss) string {
	var parts []string
	if l.UnservedCPU >= leastShown {
		parts = append(parts, fmt.Sprintf("it did not get %.0f%% of the CPU that it wanted", 100*l.UnservedCPU))
		if l.AtOwnLimit {
			parts[0] += " because of its own CPU limit"
		}
	}
	if l.HostMemoryPressure >= leastShown {
		parts = append(parts, fmt.Sprintf("tasks on its host waited for memory %.0f%% of the time", 100*l.HostMemoryPressure))
	}
	if len(parts) == 0 {
		return "no wait for CPU or memory is reported"
	}
	return strings.Join(parts, ", and ")
}

// shortageOf names a node's state, and what its workloads wait for. Both are empty where none waits.
func shortageOf(n plan.Node) (state, awaited string) {
	switch {
	case n.Saturated && n.ShortOfMemory:
		return "saturated and short of memory", "both"
	case n.Saturated:
		return "saturated", "CPU"
	case n.ShortOfMemory:
		return "short of memory", "it"
	}
	return "", ""
}

func describeShortage(n plan.Node) string {
	if state, awaited := shortageOf(n); state != "" {
		return state + ", so its workloads wait for " + awaited
	}
	return ""
}
