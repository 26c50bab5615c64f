package fit_test

import (
	"testing"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestHostPassthroughNeedsALikeCPU(t *testing.T) {
	const avx512, model = virtv1.CPUFeatureLabel + "avx512f", virtv1.HostModelCPULabel + fixture.DefaultModel
	guest := vm().Model(virtv1.CPUModeHostPassthrough)
	from := func() *fixture.NodeBuilder { return fixture.Node("from") }
	arm := vm().With(func(v *virtv1.VirtualMachineInstance) { v.Spec.Architecture, v.Spec.Domain.CPU.Model = "arm64", "" })
	unpinned := fixture.KubeVirt("v1.5.3", virtv1.KubeVirtConfiguration{})
	differing := table{
		"the same CPU":      {parts{guest, from().Label(avx512, "true"), to().Label(avx512, "true")}, fits},
		"an older model":    {parts{guest, from().CPUModel("Intel", "Icelake", "Skylake")}, answer{move.CPUMismatch, "on Icelake, and to has Skylake"}},
		"a newer model":     {parts{guest, to().CPUModel("Intel", "Icelake", "Skylake")}, answer{move.CPUMismatch, "on Skylake, and to has Icelake"}},
		"a feature less":    {parts{guest, from().Label(avx512, "true")}, answer{move.CPUMismatch, "the feature avx512f"}},
		"a feature more":    {parts{guest, to().Label(virtv1.HostModelRequiredFeaturesLabel+"pku", "true")}, answer{move.CPUMismatch, "the feature pku"}},
		"unpinned, alike":   {parts{guest, unpinned, fixture.Node("old").CPUModel("Intel", "Haswell").Cordoned()}, fits},
		"unpinned, at risk": {parts{guest, unpinned, fixture.Node("old").CPUModel("Intel", "Haswell")}, answer{move.CPUMismatch, "old has Haswell"}},
	}
	unknown := func(want answer) table {
		return table{
			"the source does not say":      {parts{guest, from().Unlabel(model)}, want},
			"the destination does not say": {parts{guest, to().Unlabel(model)}, want},
			"arm64":                        {parts{arm, from().Unlabel(model), to().Unlabel(model)}, want},
		}
	}
	optedIn := policy.Base()
	optedIn.HostPassthrough.AllowUnknownCPU = true
	for _, goal := range []move.Goal{move.Load, move.Drain} {
		differing.runFor(t, goal, policy.Base())
		differing.runFor(t, goal, optedIn)
		unknown(answer{move.CPUMismatch, "hostPassthrough.allowUnknownCPU"}).runFor(t, goal, policy.Base())
		unknown(fits).runFor(t, goal, optedIn)
	}
}
