package live

import (
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func TestPressureThatWasReadForAnotherProfileIsNamed(t *testing.T) {
	p, file := policy.Default(), &saved.File{}
	file.Readings.Long = &metrics.Load{Window: p.Windows.Long}
	file.Readings.Short = &metrics.Load{Window: p.Windows.Short, Nodes: map[string]metrics.NodeLoad{
		"some": {Pressure: &metrics.Pressure{}, AbsentPressure: metrics.PressureSeries{IO: true}}, "none": {},
	}}
	for profile, want := range map[threshold.Profile]int{threshold.CPUCombined: 0, threshold.CPUUsage: 0, threshold.IOPressure: 1} {
		p.Goals.Load.Profile = profile
		if got := mismatches(file, p); len(got) != want {
			t.Errorf("%s: got %q, want %d warnings", profile, got, want)
		}
	}
}

func TestASnapshotOfOnlySomeNodesWorkloadsIsNamed(t *testing.T) {
	p, file := policy.Default(), &saved.File{}
	file.Readings.Long = &metrics.Load{Window: p.Windows.Long}
	file.Readings.Short = &metrics.Load{Window: p.Windows.Short, WorkloadsOn: []string{}}
	if got := mismatches(file, p); len(got) != 1 {
		t.Errorf("got %q, want one warning", got)
	}
}
