package doctor

import (
	"fmt"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/source/load"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func checkPressure(e *exam) Findings {
	var none, lacking metrics.PressureSeries
	needed, nodes := load.PressureNeeded(e.Policy), e.measuredNodes()
	switch {
	case needed == none:
		return Findings{fine("the policy needs no pressure readings")}
	case len(nodes) == 0:
		return Findings{noLoadRead}
	}
	var without []string
	for _, n := range nodes {
		if lacks := e.Input.Readings.Short.Nodes[n.Name].Lacks(needed); lacks != none {
			without = append(without, n.Name)
			lacking = metrics.PressureSeries{CPU: lacking.CPU || lacks.CPU, Memory: lacking.Memory || lacks.Memory, IO: lacking.IO || lacks.IO}
		}
	}
	if len(without) == 0 {
		return Findings{fine("every measured node that the policy selects reports %s", seriesNames(needed))}
	}
	return Findings{warning(
		fmt.Sprintf("there is no %s from %s, so %s goes by utilisation there", seriesNames(lacking), count(len(without), "node"), e.Policy.Goals.Load.Profile),
		"boot them with the kernel argument psi=1, and keep node-exporter's pressure collector on; OpenShift's minimal collection profile drops the series").about(without)}
}

func seriesNames(set metrics.PressureSeries) string {
	var names []string
	for _, series := range []struct {
		resource string
		listed   bool
	}{{"cpu", set.CPU}, {"memory", set.Memory}, {"io", set.IO}} {
		if series.listed {
			names = append(names, "node_pressure_"+series.resource+"_waiting_seconds_total")
		}
	}
	return strings.Join(names, " and ")
}
