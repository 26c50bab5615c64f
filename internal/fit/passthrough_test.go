package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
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
		"the same CPU":             {parts{guest, from().Label(avx512, "true"), to().Label(avx512, "true")}, fits},
		"an older model":           {parts{guest, from().CPUModel("Intel", "Icelake", "Skylake")}, answer{move.CPUMismatch, "on Icelake, and to has Skylake"}},
		"a newer model":            {parts{guest, to().CPUModel("Intel", "Icelake", "Skylake")}, answer{move.CPUMismatch, "on Skylake, and to has Icelake"}},
		"a feature less":           {parts{guest, from().Label(avx512, "true")}, answer{move.CPUMismatch, "the feature avx512f"}},
		"a feature more":           {parts{guest, to().Label(virtv1.HostModelRequiredFeaturesLabel+"pku", "true")}, answer{move.CPUMismatch, "the feature pku"}},
		"unpinned, alike":          {parts{guest, unpinned, fixture.Node("old").CPUModel("Intel", "Haswell").Cordoned()}, fits},
		"unpinned, another vendor": {parts{guest, unpinned, fixture.Node("amd").CPUModel("AMD", "EPYC")}, answer{move.CPUMismatch, "amd lacks the label"}},
		"unpinned, a named model":  {parts{vm().Model(fixture.DefaultModel), unpinned, fixture.Node("amd").CPUModel("AMD", "EPYC", fixture.DefaultModel)}, answer{move.CPUMismatch, "cannot be pinned"}},
		"only the features say":    {parts{guest, from().Unlabel(model).Label(avx512, "true"), to().Unlabel(model).Label(virtv1.CPUFeatureLabel+"pku", "true")}, answer{move.CPUMismatch, "the feature avx512f"}},
		"unpinned, at risk":        {parts{guest, unpinned, fixture.Node("old").CPUModel("Intel", "Haswell")}, answer{move.CPUMismatch, "old has Haswell"}},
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
	for _, urgency := range []move.Urgency{move.Ordinary, move.Urgent} {
		differing.runFor(t, urgency, policy.Base())
		differing.runFor(t, urgency, optedIn)
		unknown(answer{move.CPUMismatch, "hostPassthrough.allowUnknownCPU"}).runFor(t, urgency, policy.Base())
		unknown(fits).runFor(t, urgency, optedIn)
	}
}

func TestADrainTaintClosesANodeToAVMThatToleratesIt(t *testing.T) {
	const own = "example.com/drain"
	configured := fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{MigrationConfiguration: &virtv1.MigrationConfiguration{NodeDrainTaintKey: new(own)}})
	tolerant := func(key string) parts {
		return parts{vm().Placed(fixture.Tolerates(key)), to().Taint(key, corev1.TaintEffectNoSchedule)}
	}
	table{
		"the default key":      {tolerant("kubevirt.io/drain"), answer{move.NodeUnavailable, "drain taint, kubevirt.io/drain"}},
		"a configured key":     {append(tolerant(own), configured), answer{move.NodeUnavailable, "drain taint, " + own}},
		"a key that is not it": {tolerant(own), fits},
	}.runFor(t, move.Urgent, policy.Base())
}

func TestWhatOnlyALauncherHas(t *testing.T) {
	onLauncher := func(b *fixture.VMBuilder, rule fixture.Rule) *fixture.VMBuilder {
		return b.Managed().WithLauncher(func(p *fixture.PodBuilder) { p.Placed(rule) })
	}
	apart, gold := fixture.Apart(corev1.LabelHostname, fixture.Matching("app", "db")), fixture.RequiresNode("tier", "gold")
	other := func(node string) *fixture.VMBuilder { return fixture.VM("other").On(node).Label("app", "db") }
	table{
		"a removed anti-affinity still repels": {parts{vm().Label("app", "db"), onLauncher(other("to"), apart)}, answer{move.PodAntiAffinity, "another's"}},
		"but no longer binds its own VM":       {parts{onLauncher(vm(), apart), other("to")}, fits},
		"a node affinity on every launcher":    {parts{onLauncher(vm(), gold), onLauncher(other("from"), gold)}, answer{move.NodeSelectorMismatch, "required node affinity"}},
		"a node affinity on only one":          {parts{onLauncher(vm(), gold), other("from")}, fits},
	}.runFor(t, move.Urgent, policy.Base())
}
