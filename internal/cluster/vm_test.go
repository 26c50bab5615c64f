package cluster_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

type vmi = virtv1.VirtualMachineInstance

func db() *fixture.VMBuilder { return fixture.VM("db").On("a") }

func newer(pod *corev1.Pod) { pod.CreationTimestamp = metav1.NewTime(fixture.Now) }

var withoutPods = fixture.Edit(func(in *usage.Input) { in.Objects.Pods = nil })

func TestAVMIsOneWorkload(t *testing.T) {
	type place struct{ Pod, Node, ReservedOn string }
	const first, second = "virt-launcher-db-first", "virt-launcher-db-second"
	other := func() *fixture.PodBuilder { return fixture.Launcher("db", "second").With(newer) }
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  place
	}{
		"one launcher":                    {fixture.Parts{db()}, place{first, "a", ""}},
		"a newer pod elsewhere":           {fixture.Parts{db(), other().On("b")}, place{first, "a", "b"}},
		"a newer pod on its node":         {fixture.Parts{db(), other().On("a")}, place{second, "a", "a"}},
		"a failed target":                 {fixture.Parts{db(), other().On("a").Phase(corev1.PodFailed)}, place{first, "a", ""}},
		"a completed source":              {fixture.Parts{db(), other().On("b").Phase(corev1.PodSucceeded)}, place{first, "a", ""}},
		"a launcher known by annotation":  {fixture.Parts{db().WithLauncher(func(p *fixture.PodBuilder) { p.Bare() })}, place{first, "a", ""}},
		"no launcher in view":             {fixture.Parts{db(), withoutPods}, place{"", "a", ""}},
		"its only launcher on other node": {fixture.Parts{db(), withoutPods, other().On("b")}, place{second, "a", "b"}},
		"starting":                        {fixture.Parts{db().On("").WithLauncher(func(p *fixture.PodBuilder) { p.On("b") })}, place{first, "b", ""}},
		"nominated":                       {fixture.Parts{db().On("").WithLauncher(func(p *fixture.PodBuilder) { p.Nominated("c") })}, place{first, "c", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(tc.parts)
			check(t, "workloads", "db", names(s.Workloads))
			w := fixture.Workload(t, s, "db")
			check(t, "place", tc.want, place{w.Pod.Name, w.Node.Name, nodeNames(w.ReservedOn...)})
			check(t, "action", move.Migrate, w.Action())
		})
	}
}

func TestVMsThatTakeNoRoom(t *testing.T) {
	for name, part := range map[string]fixture.Part{
		"unscheduled":            db().On(""),
		"on a node that is gone": db().On("gone"),
		"finished":               fixture.Parts{db().With(func(v *vmi) { v.Status.Phase = virtv1.Succeeded }), withoutPods},
	} {
		t.Run(name, func(t *testing.T) { check(t, "workloads", "", names(build(part).Workloads)) })
	}
}

func TestTheLauncherOfAnEarlierRunIsNotTheVMs(t *testing.T) {
	s := build(db(), fixture.Launcher("db", "old").On("b").Terminating().With(func(p *corev1.Pod) { p.OwnerReferences[0].UID = "earlier" }))
	checkRefusal(t, fixture.Workload(t, s, "db").Busy, "", "")
	checkRefusal(t, fixture.Workload(t, s, "virt-launcher-db-old").Unmovable, move.Protected, "serves a VM")
}

func TestVMsThatCanNeverMove(t *testing.T) {
	for name, tc := range map[string]struct {
		vm     *fixture.VMBuilder
		reason move.Reason
		detail string
	}{
		"healthy":       {db(), "", ""},
		"strategy None": {db().Strategy(virtv1.EvictionStrategyNone), "", ""},
		"a local disk":  {db().NotMigratable(), move.NotMigratable, "DisksNotLiveMigratable"},
		"63 characters": {fixture.VM(strings.Repeat("x", 63)).On("a"), "", ""},
		"64 characters": {fixture.VM(strings.Repeat("x", 64)).On("a"), move.NotMigratable, "63 characters"},
		"no host model": {db().On("unlabelled"), move.NotMigratable, "CPU model"},
		"a named model": {db().On("unlabelled").Model("Haswell"), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(fixture.Node("unlabelled").Unlabel(virtv1.HostModelCPULabel+fixture.DefaultModel), tc.vm)
			checkRefusal(t, s.Workloads[0].Unmovable, tc.reason, tc.detail)
		})
	}
}

func TestVMsThatAreLeftAloneForNow(t *testing.T) {
	updating := fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{}, virtv1.WorkloadUpdateMethodLiveMigrate)
	has := func(kind virtv1.VirtualMachineInstanceConditionType) fixture.Part {
		return db().Condition(kind, corev1.ConditionTrue)
	}
	for name, tc := range map[string]struct {
		part   fixture.Part
		reason move.Reason
		detail string
	}{
		"healthy":              {db(), "", ""},
		"no longer paused":     {db().Condition(virtv1.VirtualMachineInstancePaused, corev1.ConditionFalse), "", ""},
		"paused":               {has(virtv1.VirtualMachineInstancePaused), move.NotRunning, "paused"},
		"shutting down":        {db().With(func(v *vmi) { v.DeletionTimestamp = &v.CreationTimestamp }), move.NotRunning, "shutting down"},
		"starting":             {db().With(func(v *vmi) { v.Status.Phase = virtv1.Scheduled }), move.NotRunning, "Scheduled"},
		"no launcher":          {fixture.Parts{db(), withoutPods}, move.NotRunning, "launcher"},
		"launcher terminating": {db().WithLauncher(func(p *fixture.PodBuilder) { p.Terminating() }), move.NotRunning, "launcher"},
		"not yet assessed":     {db().With(func(v *vmi) { v.Status.Conditions = nil }), move.NotMigratable, "LiveMigratable"},
		"two live pods":        {fixture.Parts{db(), fixture.Launcher("db", "second").On("b")}, move.Busy, "2 unfinished"},
		"marked":               {db().Pool("blue").Marked(), move.Busy, "evacuation"},
		"unfinished migration": {fixture.Parts{db(), fixture.Migration("m", "db")}, move.Busy, "migration m"},
		"waiting for quota":    {fixture.Parts{db(), fixture.Migration("m", "db").OverQuota()}, move.Busy, "migration m"},
		"volumes migrating": {
			db().With(func(v *vmi) { v.Status.MigratedVolumes = make([]virtv1.StorageMigratedVolumeInfo, 1) }), move.Busy, "volumes",
		},
		"volumes changed":    {fixture.Parts{has(virtv1.VirtualMachineInstanceVolumesChange), updating}, move.Busy, "being migrated"},
		"vCPUs changed":      {fixture.Parts{has(virtv1.VirtualMachineInstanceVCPUChange), updating}, move.Busy, "HotVCPUChange"},
		"memory changed":     {fixture.Parts{has(virtv1.VirtualMachineInstanceMemoryChange), updating}, move.Busy, "HotMemoryChange"},
		"migration required": {fixture.Parts{has(virtv1.VirtualMachineInstanceMigrationRequired), updating}, move.Busy, "MigrationRequired"},
		"outdated launcher":  {fixture.Parts{db().Label(virtv1.OutdatedLauncherImageLabel, ""), updating}, move.Busy, "update"},
		"backing up": {
			fixture.Parts{db(), fixture.Edit(func(in *usage.Input) { in.Objects.VMIs[0].BackingUp = true })}, move.Busy, "backup",
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkRefusal(t, fixture.Workload(t, build(tc.part), "db").Busy, tc.reason, tc.detail)
		})
	}
}

func TestOptingOut(t *testing.T) {
	const preferNot = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
	type marks struct{ Held, NamespaceHeld, PrefersNoEviction bool }
	for name, tc := range map[string]struct {
		part fixture.Part
		want marks
	}{
		"no annotation":      {db(), marks{}},
		"held VM":            {db().Annotate(wellknown.HoldAnnotation, ""), marks{Held: true}},
		"held pod":           {fixture.Pod("web").On("a").Annotate(wellknown.HoldAnnotation, "true"), marks{Held: true}},
		"prefer-no-eviction": {db().Annotate(preferNot, "false"), marks{PrefersNoEviction: true}},
		"held namespace": {
			fixture.Parts{db(), fixture.Namespace(fixture.DefaultNamespace, nil, map[string]string{wellknown.HoldAnnotation: ""})},
			marks{NamespaceHeld: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := build(tc.part).Workloads[0]
			check(t, "marks", tc.want, marks{w.Held, w.Namespace.Held, w.PrefersNoEviction})
		})
	}
}
