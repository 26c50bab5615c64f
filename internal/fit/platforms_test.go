package fit_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestAttachLimits(t *testing.T) {
	const driver = "disks.example.com"
	disks := parts{fixture.Volume("own").Driver(driver), fixture.Volume("x").Driver(driver), fixture.Volume("y").Driver(driver), fixture.Volume("z").Driver("other")}
	user := func(name string, claims ...string) fixture.Part {
		p := fixture.Pod(name).On("to")
		for _, claim := range claims {
			p.Mounts(claim)
		}
		return p
	}
	two, full := fixture.AttachLimit("to", driver, 2), answer{move.TooManyVolumes, "can attach 2 volumes of " + driver}
	scratch := fixture.Pod("job").On("to").Mounts("x").With(func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "tmp", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	})
	table{
		"room for one more":           {parts{disks, two, pod().Mounts("own"), user("a", "x", "z")}, fits},
		"full":                        {parts{disks, two, pod().Mounts("own"), user("a", "x"), user("b", "y")}, full},
		"a VM's hotplugged disk":      {parts{disks, two, vm().Disk("own"), user("a", "x", "y")}, full},
		"a shared volume counts once": {parts{disks, two, pod().Mounts("own"), user("a", "x"), user("b", "x")}, fits},
		"its volume is there already": {parts{disks, two, pod().Mounts("x"), user("a", "x", "y")}, fits},
		"an ephemeral volume counts":  {parts{disks, two, pod().Mounts("own"), scratch, fixture.Volume("job-tmp").Driver(driver)}, full},
		"the limit is another node's": {parts{disks, fixture.AttachLimit("from", driver, 1), pod().Mounts("own"), user("a", "x", "y")}, fits},
		"a migration is on its way": {
			parts{disks, two, pod().Mounts("own"), fixture.VM("db").On("from").Disk("x").Disk("y"), fixture.Migration("m", "db").To("to")}, full,
		},
	}.run(t)
}

func TestARestartAsksOtherThingsThanAMigration(t *testing.T) {
	const claim, alias, resolved = "persistent-state-for-w-x7k", virtv1.SupportedMachineTypeLabel + "q35", "pc-q35-rhel9.8.0"
	windows := vm().WithLauncher(func(p *fixture.PodBuilder) { p.Mounts(claim) })
	booted := vm().WithLauncher(func(p *fixture.PodBuilder) { p.Placed(fixture.Selects(alias, "true")) }).
		With(func(v *virtv1.VirtualMachineInstance) { v.Status.Machine = &virtv1.Machine{Type: resolved} })
	for name, c := range map[string]struct {
		parts              fixture.Parts
		migrates, restarts move.Reason
	}{
		"its state is on its host": {
			parts: fixture.Parts{windows, fixture.Node("to"), fixture.Volume(claim).Access(corev1.ReadWriteOnce).Reachable(host, "from")}, restarts: move.VolumeUnreachable,
		},
		"a host has only the alias": {parts: fixture.Parts{booted, to().Label(alias, "true")}, migrates: move.NodeSelectorMismatch},
		"a host has an older CPU":   {parts: fixture.Parts{vm(), to().CPUModel("AMD", "EPYC")}, migrates: move.CPUMismatch},
	} {
		s := fixture.Snapshot(fixture.Node("from"), c.parts)
		checker, w, n := fit.New(ledger.New(s), policy.Base()), s.Workloads[0], s.Node("to")
		got := []move.Reason{checker.Probe(w).Fits(n, move.Ordinary).Reason, checker.Restart(w).Fits(n).Reason, checker.Bars(w, n).Reason}
		if want := []move.Reason{c.migrates, c.restarts, c.restarts}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFirmwareState(t *testing.T) {
	const claim = "persistent-state-for-w-x7k"
	state := func(mode corev1.PersistentVolumeAccessMode) fixture.Part {
		return fixture.Volume(claim).Access(mode).Reachable(host, "from")
	}
	windows := vm().WithLauncher(func(p *fixture.PodBuilder) { p.Mounts(claim) })
	noMoreClaims := fixture.Quota("q").Limits(corev1.ResourcePersistentVolumeClaims, "2", "2")
	table{
		"the target gets a new claim": {parts{windows, state(corev1.ReadWriteOnce)}, fits},
		"which the quota must admit":  {parts{windows, state(corev1.ReadWriteOnce), noMoreClaims}, answer{move.QuotaExceeded, "persistentvolumeclaims to 3"}},
		"a shared claim is kept":      {parts{windows, state(corev1.ReadWriteMany)}, answer{move.VolumeUnreachable, claim}},
		"and costs no quota":          {parts{windows, fixture.Volume(claim), noMoreClaims}, fits},
		"an ordinary pod gets none":   {parts{pod().Mounts(claim), state(corev1.ReadWriteOnce)}, answer{move.VolumeUnreachable, claim}},
	}.run(t)
}

func TestQuotasOnLimits(t *testing.T) {
	kubeVirt := fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{})
	harvesters := vm().Label("harvesterhci.io/vmName", "w")
	ranchers := func(limit corev1.ResourceName, annotations map[string]string) fixture.Part {
		return fixture.Quota("q").Limits(limit, "8", "8").With(func(q *corev1.ResourceQuota) {
			q.Labels["resourcequota.management.cattle.io/default-resource-quota"], q.Annotations = "true", annotations
		})
	}
	over := answer{reason: move.QuotaExceeded}
	table{
		"a limit that the source lacks":     {parts{kubeVirt, vm(), fixture.Quota("q").Limits(corev1.ResourceLimitsMemory, "0", "8Gi")}, answer{move.QuotaExceeded, "8744Mi"}},
		"Harvester raises a limit on CPU":   {parts{kubeVirt, harvesters, ranchers(corev1.ResourceLimitsCPU, nil)}, fits},
		"but none on requests":              {parts{kubeVirt, harvesters, ranchers(corev1.ResourceRequestsCPU, nil)}, over},
		"nor where it is told not to":       {parts{kubeVirt, harvesters, ranchers(corev1.ResourceLimitsCPU, map[string]string{"harvesterhci.io/skipResourceQuotaAutoScaling": "true"})}, over},
		"nor a quota that is not Rancher's": {parts{kubeVirt, harvesters, fixture.Quota("q").Limits(corev1.ResourceLimitsCPU, "8", "8")}, over},
		"Rancher alone raises nothing":      {parts{kubeVirt, vm(), ranchers(corev1.ResourceLimitsCPU, nil)}, over},
	}.run(t)
}

func TestPinnedCoresAreNotShared(t *testing.T) {
	pinning := func() *fixture.NodeBuilder { return to().Label("kubevirt.io/cpumanager", "true") }
	dedicated := func(vm *fixture.VMBuilder, cores uint32) fixture.Part {
		return vm.Size(cores, "4Gi").With(func(v *virtv1.VirtualMachineInstance) { v.Spec.Domain.CPU.DedicatedCPUPlacement = true })
	}
	guaranteed := fixture.Pod("own").On("to").Requests(cpu, "12").With(func(p *corev1.Pod) { p.Status.QOSClass = corev1.PodQOSGuaranteed })
	// Of the 16 cores of "to", the workload "own" uses 1 and the others 3.
	readings := func(cores float64) *fixture.ReadingsBuilder {
		return fixture.Readings().Node("from", 0.5, 0.1).Node("to", 0.25, 0.1).VM("w", "from", cores, 1)
	}
	load := func(cores float64) fixture.Part { return readings(cores).VM("own", "to", 1, 1) }
	podLoad := readings(2).Pod("own", "to", 1, 1)
	own, full := dedicated(fixture.VM("own").On("to"), 12), answer{move.AboveCeiling, "shared-pool CPU use on to would reach 125%"}
	table{
		"a busy VM":                    {parts{pinning(), own, vm(), load(2)}, full},
		"a quiet one":                  {parts{pinning(), own, vm(), load(0.5)}, fits},
		"a Guaranteed pod pins too":    {parts{pinning(), guaranteed, vm(), podLoad}, full},
		"but only under a CPU manager": {parts{guaranteed, vm(), podLoad}, fits},
		"an arrival shrinks the pool":  {parts{pinning(), own, dedicated(vm(), 2), load(0.1)}, answer{move.AboveCeiling, "150%"}},
	}.run(t)
}
