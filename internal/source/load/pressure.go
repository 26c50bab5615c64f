package load

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

var pressureOf = map[threshold.Profile]metrics.PressureSeries{
	threshold.CPUCombined:              {CPU: true},
	threshold.CPUPressure:              {CPU: true},
	threshold.CPUPressureByUtilization: {CPU: true},
	threshold.CPUMemoryCombined:        {CPU: true, Memory: true},
	threshold.MemoryPressure:           {Memory: true},
	threshold.IOPressure:               {IO: true},
}

// PressureNeeded returns the series of pressure by which the policy scores a node.
func PressureNeeded(p policy.Policy) metrics.PressureSeries {
	if load := p.Goals.Load; load != nil && load.Source == policy.Prometheus {
		return pressureOf[load.Profile]
	}
	return metrics.PressureSeries{}
}
