package cluster_test

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
)

const (
	skylake = virtv1.SupportedHostModelMigrationCPU + fixture.DefaultModel
	haswell = virtv1.SupportedHostModelMigrationCPU + "Haswell"
	intel   = virtv1.CPUModelVendorLabel + fixture.DefaultVendor
)

// checked is a version that the real virt-controller has confirmed. A case may put its own first.
var checked = fixture.KubeVirt("v1.6.6", virtv1.KubeVirtConfiguration{})

// landed gives db the launcher that migration m made, with one more key in its selector.
func landed(key, value string) *fixture.VMBuilder {
	return db().WithLauncher(func(p *fixture.PodBuilder) {
		p.Label(virtv1.MigrationJobLabel, string(fixture.UID("m"))).
			Placed(fixture.Selects(corev1.LabelHostname, "a"), fixture.Selects(key, value))
	})
}

func TestTargetSelector(t *testing.T) {
	const worker, machine = "node-role.kubernetes.io/worker", virtv1.SupportedMachineTypeLabel + "q35"
	done := func() *fixture.MigrationBuilder {
		return fixture.Migration("m", "db").To("a").Phase(virtv1.MigrationSucceeded)
	}
	project := func(annotation, selector string) fixture.Part {
		return fixture.Namespace(fixture.DefaultNamespace, nil, map[string]string{annotation: selector})
	}
	clusterWide := fixture.KubeVirt("v1.6.6", virtv1.KubeVirtConfiguration{
		DeveloperConfiguration: &virtv1.DeveloperConfiguration{NodeSelectors: map[string]string{"rack": "1"}},
	})
	type keys = map[string]string
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  keys
	}{
		"never migrated":             {fixture.Parts{db()}, nil},
		"a key from admission stays": {fixture.Parts{db().WithLauncher(func(p *fixture.PodBuilder) { p.Placed(fixture.Selects("rack", "1")) })}, keys{"rack": "1"}},
		"the old pin goes":           {fixture.Parts{landed("rack", "1"), done()}, keys{"rack": "1"}},
		"any added key goes":         {fixture.Parts{landed("rack", "1"), done().Adds("rack", "1")}, nil},
		"an added key that collided": {fixture.Parts{landed("rack", "1"), done().Adds("rack", "2")}, keys{"rack": "1"}},
		"a key without a value":      {fixture.Parts{landed(worker, ""), done()}, keys{worker: ""}},
		"the migration is gone":      {fixture.Parts{landed("rack", "1")}, nil},
		"KubeVirt's keys stay":       {fixture.Parts{landed(machine, "true")}, keys{machine: "true"}},
		"the VMI's own pin stays":    {fixture.Parts{landed("rack", "1").Placed(fixture.Selects(corev1.LabelHostname, "a"))}, keys{corev1.LabelHostname: "a"}},
		"the cluster's key stays":    {fixture.Parts{landed("rack", "1"), clusterWide}, keys{"rack": "1"}},
		"the project's key stays":    {fixture.Parts{landed(worker, ""), project("openshift.io/node-selector", worker+"=")}, keys{worker: ""}},
		"the namespace's key stays": {
			fixture.Parts{landed("rack", "1"), project("scheduler.alpha.kubernetes.io/node-selector", "rack=1,unapplied=true")}, keys{"rack": "1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := keys{virtv1.NodeSchedulable: "true", intel: "true", skylake: "true"}
			maps.Copy(want, tc.want)
			check(t, "selector", want, fixture.Workload(t, build(tc.parts, checked), "db").Requirements.Selector)
		})
	}
}

func TestTargetCPU(t *testing.T) {
	const amd, avx = virtv1.CPUModelVendorLabel + "AMD", virtv1.CPUFeatureLabel + "avx"
	obsolete := []string{virtv1.NodeHostModelIsObsoleteLabel}
	for name, tc := range map[string]struct {
		vm              *fixture.VMBuilder
		keys, forbidden []string
	}{
		"host-model":                  {db(), []string{intel, skylake, avx}, obsolete},
		"host-model by default":       {db().With(func(v *vmi) { v.Spec.Domain.CPU = nil }), []string{intel, skylake, avx}, obsolete},
		"the model of its first host": {landed(haswell, "true"), []string{intel, haswell}, obsolete},
		"a named model":               {db().Model("Haswell"), []string{intel, virtv1.CPUModelLabel + "Haswell"}, nil},
		"the cluster's default model": {
			db().Model("Haswell").With(func(v *vmi) { v.Spec.Domain.CPU = nil }), []string{intel, virtv1.CPUModelLabel + "Haswell"}, nil,
		},
		"passthrough":        {db().Model(virtv1.CPUModeHostPassthrough), []string{intel}, nil},
		"a vendor is chosen": {db().Model(virtv1.CPUModeHostPassthrough).Placed(fixture.Selects(amd, "true")), []string{amd}, nil},
		"a forbidden feature": {
			db().Model(virtv1.CPUModeHostPassthrough).With(func(v *vmi) {
				v.Spec.Domain.CPU.Features = []virtv1.CPUFeature{{Name: "avx", Policy: "forbid"}}
			}), []string{intel}, []string{avx},
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := fixture.Node("a").Label(virtv1.HostModelRequiredFeaturesLabel+"avx", "true")
			required := fixture.Snapshot(source, tc.vm, checked).Workloads[0].Requirements
			want := map[string]string{virtv1.NodeSchedulable: "true"}
			for _, key := range tc.keys {
				want[key] = "true"
			}
			check(t, "selector", want, required.Selector)
			check(t, "forbidden labels", tc.forbidden, required.Forbidden)
		})
	}
}

func TestTargetVolumes(t *testing.T) {
	s := build(
		fixture.Volume("boot").Reachable(corev1.LabelTopologyZone, "x"), fixture.Volume("anywhere"),
		fixture.Volume("hotplugged").Label(corev1.LabelFailureDomainBetaZone, "x"),
		db().Disk("boot").Disk("hotplugged").Disk("anywhere").Disk("not-in-view").WithLauncher(func(p *fixture.PodBuilder) { p.Mounts("boot") }))
	var got []string
	for _, volume := range s.Workloads[0].Requirements.Volumes {
		got = append(got, volume.Name)
	}
	check(t, "volumes", []string{"boot", "hotplugged"}, got)
}

func TestOnlyEqualNeedsAreShared(t *testing.T) {
	pod := func(name string, rules ...fixture.Rule) *fixture.PodBuilder {
		return fixture.Pod(name).On("a").Placed(rules...)
	}
	s := build(
		fixture.Volume("x").Reachable("zone", "x"), fixture.Volume("y").Reachable("zone", "y"),
		pod("p0"), pod("p1"), pod("p2", fixture.Selects("a", "bc")), pod("p3", fixture.Selects("ab", "c")),
		pod("p4", fixture.Tolerates("a")), pod("p5", fixture.RequiresNode("a", "b")), pod("p6", fixture.RequiresNode("a", "c")),
		pod("p7").Mounts("x"), pod("p8").Mounts("y"), pod("p9", fixture.Selects("a", "bc")))
	var got []int
	for _, w := range s.Workloads {
		got = append(got, w.Requirements.Index)
	}
	check(t, "needs", []int{0, 0, 1, 2, 3, 4, 5, 6, 7, 1}, got)
}

func launchedWith(vm *fixture.VMBuilder, rules ...fixture.Rule) *fixture.VMBuilder {
	return vm.WithLauncher(func(p *fixture.PodBuilder) { p.Placed(rules...) })
}

func TestTargetFollowsEditsSinceTheSourceWasMade(t *testing.T) {
	const alias, resolved = virtv1.SupportedMachineTypeLabel + "q35", virtv1.SupportedMachineTypeLabel + "pc-q35-rhel9.8.0"
	rack := fixture.Selects("rack", "1")
	booted := launchedWith(db(), fixture.Selects(alias, "true")).With(func(v *vmi) { v.Status.Machine = &virtv1.Machine{Type: "pc-q35-rhel9.8.0"} })
	project := func(selector string) fixture.Part {
		return fixture.Namespace(fixture.DefaultNamespace, nil, map[string]string{"openshift.io/node-selector": selector})
	}
	type keys = map[string]string
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  keys
	}{
		"the machine type is resolved": {fixture.Parts{booted}, keys{resolved: "true"}},
		"a key was removed":            {fixture.Parts{launchedWith(db().Managed(), rack)}, nil},
		"a key was replaced": {
			fixture.Parts{launchedWith(db(), rack).With(func(v *vmi) { v.Spec.NodeSelector = keys{"row": "2"} })}, keys{"row": "2"},
		},
		"a key that every launcher has": {
			fixture.Parts{launchedWith(db().Managed(), rack), launchedWith(fixture.VM("web").On("b").Managed(), rack)}, keys{"rack": "1"},
		},
		"a key that only some have":  {fixture.Parts{launchedWith(db().Managed(), rack), fixture.VM("web").On("b").Managed()}, nil},
		"OpenShift's default":        {fixture.Parts{landed("tier", "app"), fixture.OpenShiftScheduler("", "tier=app")}, keys{"tier": "app"}},
		"a default set since":        {fixture.Parts{db(), fixture.OpenShiftScheduler("", "tier=app,rack=1")}, keys{"tier": "app", "rack": "1"}},
		"the project's displaces it": {fixture.Parts{db(), fixture.OpenShiftScheduler("", "tier=app"), project("tier=db")}, keys{"tier": "db"}},
		"even if it is empty":        {fixture.Parts{db(), fixture.OpenShiftScheduler("", "tier=app"), project("")}, nil},
		"an upgrade renames a label": {
			fixture.Parts{launchedWith(db(), fixture.Selects("cpumanager", "true")), fixture.KubeVirt("v1.8.0", config{})}, keys{"kubevirt.io/cpumanager": "true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := keys{virtv1.NodeSchedulable: "true", intel: "true", skylake: "true"}
			maps.Copy(want, tc.want)
			check(t, "selector", want, fixture.Workload(t, build(tc.parts, checked), "db").NextPod().Spec.NodeSelector)
		})
	}
}

func TestTargetKeepsOnlyTheTolerationsThatAdmissionAdds(t *testing.T) {
	vm := launchedWith(db().Managed().Placed(fixture.Tolerates("own")), fixture.RequiresNode("rack", "1"),
		fixture.Tolerates("removed"), fixture.Tolerates(corev1.TaintNodeNotReady), fixture.Tolerates("example.com/nic"), fixture.Tolerates("tenant")).
		WithLauncher(func(p *fixture.PodBuilder) { p.Requests("example.com/nic", "1") })
	defaults := map[string]string{"scheduler.alpha.kubernetes.io/defaultTolerations": `[{"key": "tenant", "operator": "Exists"}]`}
	next := fixture.Workload(t, build(vm, fixture.Namespace(fixture.DefaultNamespace, nil, defaults)), "db").NextPod()
	var keys []string
	for _, toleration := range next.Spec.Tolerations {
		keys = append(keys, toleration.Key)
	}
	check(t, "tolerations", []string{"own", corev1.TaintNodeNotReady, "example.com/nic", "tenant"}, keys)
	check(t, "an affinity that was removed", nil, next.Spec.Affinity)
}

func TestAFeatureOfItsOwnDoesNotFreeAGuestFromItsHostsModel(t *testing.T) {
	const avx = virtv1.CPUFeatureLabel + "avx"
	w := fixture.Workload(t, build(launchedWith(db(), fixture.Selects(avx, "true"))), "db")
	check(t, "KubeVirt asks for the model", "", w.NextPod().Spec.NodeSelector[skylake])
	check(t, "we do", "true", w.Requirements.CPULabels[skylake])
}
