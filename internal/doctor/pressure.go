package doctor

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

var profilesWithoutPressure = []threshold.Profile{threshold.CPUUsage, threshold.MemoryUsage, threshold.Query}

func checkPressure(e *exam) Findings {
	if e.loadSource() != policy.Prometheus || slices.Contains(profilesWithoutPressure, e.Policy.Goals.Load.Profile) {
		return Findings{fine("the policy needs no pressure readings")}
	}
	if len(e.measuredNodes()) == 0 {
		return Findings{noLoadRead}
	}
	// One node without it switches pressure off for all, even one that the policy does not select.
	var without []string
	for _, n := range e.snapshot.Nodes {
		if n.Known() && e.Input.Readings.Short.Nodes[n.Name].Pressure == nil {
			without = append(without, n.Name)
		}
	}
	if len(without) == 0 {
		return Findings{fine("every measured node reports CPU, memory and I/O pressure")}
	}
	return Findings{warning(
		fmt.Sprintf("node_pressure_*_waiting_seconds_total is missing for %s, so %s goes by utilisation alone", count(len(without), "node"), e.Policy.Goals.Load.Profile),
		"boot them with the kernel argument psi=1, and keep node-exporter's pressure collector on").about(without)}
}
