package cluster_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// flight is what a snapshot says of the one VM that may be migrating.
type migration struct {
	Stage      cluster.Stage
	Evacuation bool
	TargetNode string
	ReservedOn string
}

func flights(s *usage.Cluster) []migration {
	var list []migration
	for _, f := range s.KubeVirt.InFlight {
		list = append(list, migration{f.Stage, f.Evacuation, nodeNames(f.VM.TargetNode), nodeNames(f.VM.ReservedOn...)})
	}
	return list
}

func TestFlights(t *testing.T) {
	m := func() *fixture.MigrationBuilder { return fixture.Migration("m", "db") }
	ours := fixture.History(move.Record{Action: move.Migrate, Name: "db", From: "a", To: "c", Migration: "m"})
	copying := func(to string) func(*vmi) {
		return func(v *vmi) {
			v.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
				MigrationUID: fixture.UID("m"), SourceNode: "a", TargetNode: to, StartTimestamp: new(metav1.NewTime(fixture.Now.Add(-time.Minute))),
			}
		}
	}
	nominated := fixture.Launcher("db", "m").Label(virtv1.MigrationJobLabel, string(fixture.UID("m"))).Nominated("b")
	for name, tc := range map[string]struct {
		parts fixture.Parts
		want  []migration
	}{
		"no migration":         {fixture.Parts{db()}, nil},
		"succeeded":            {fixture.Parts{db().MigratedFrom("b", time.Minute), m().Phase(virtv1.MigrationSucceeded)}, nil},
		"failed":               {fixture.Parts{db(), m().Phase(virtv1.MigrationFailed)}, nil},
		"in another namespace": {fixture.Parts{db(), m().In("other")}, nil},
		"waiting for quota":    {fixture.Parts{db(), m().To("b").OverQuota()}, nil},
		"just created":         {fixture.Parts{db(), m().Phase(virtv1.MigrationPhaseUnset)}, []migration{{Stage: cluster.Queued}}},
		"pinned and queued":    {fixture.Parts{db(), m().To("b")}, []migration{{Stage: cluster.Queued, TargetNode: "b"}}},
		"pinned by a hostname that is not the name": {
			fixture.Parts{fixture.Node("d").Label(corev1.LabelHostname, "d.example"), db(), m().To("d.example")},
			[]migration{{Stage: cluster.Queued, TargetNode: "d"}},
		},
		"queued behind the last migration's source pod": {
			fixture.Parts{db(), fixture.Launcher("db", "old").On("c"), m().To("b")},
			[]migration{{Stage: cluster.Queued, TargetNode: "b", ReservedOn: "c"}},
		},
		"an unschedulable target holds a slot": {fixture.Parts{db(), m().TargetOn("")}, []migration{{Stage: cluster.Running}}},
		"a target beside a stale quota condition": {
			fixture.Parts{db(), m().OverQuota().TargetOn("b")}, []migration{{Stage: cluster.Running, TargetNode: "b"}},
		},
		"a nominated target": {
			fixture.Parts{db(), m().Phase(virtv1.MigrationScheduling), nominated}, []migration{{Stage: cluster.Running, TargetNode: "b"}},
		},
		"the target pod outranks the pin": {
			fixture.Parts{db(), m().To("b").TargetOn("c").Phase(virtv1.MigrationScheduled)}, []migration{{Stage: cluster.Running, TargetNode: "c"}},
		},
		"copying": {
			fixture.Parts{db().With(copying("b")), m().TargetOn("b").Phase(virtv1.MigrationRunning)}, []migration{{Stage: cluster.Running, TargetNode: "b"}},
		},
		"copying, in a dump without migrations": {fixture.Parts{db().With(copying("b"))}, []migration{{Stage: cluster.Running, TargetNode: "b"}}},
		"arrived, and not yet finished": {
			fixture.Parts{db().With(copying("b")).With(func(v *vmi) { v.Status.NodeName = "b" }), m().TargetOn("b").Phase(virtv1.MigrationRunning)},
			[]migration{{Stage: cluster.Running, ReservedOn: "a"}},
		},
		"ours, not yet in view":    {fixture.Parts{db(), ours}, []migration{{Stage: cluster.Running, TargetNode: "c"}}},
		"ours, counted once":       {fixture.Parts{db(), ours, m().To("c")}, []migration{{Stage: cluster.Queued, TargetNode: "c"}}},
		"ours, seen to have ended": {fixture.Parts{db(), ours, m().To("c").Phase(virtv1.MigrationFailed)}, nil},
		"a queued evacuation":      {fixture.Parts{db(), m().Evacuation("a")}, []migration{{Stage: cluster.Queued, Evacuation: true}}},
	} {
		t.Run(name, func(t *testing.T) { check(t, "flights", tc.want, flights(build(tc.parts))) })
	}
}

func TestEvacuations(t *testing.T) {
	const live, ifPossible = virtv1.EvictionStrategyLiveMigrate, virtv1.EvictionStrategyLiveMigrateIfPossible
	liveByDefault := fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{EvictionStrategy: new(live)})
	ownKey := fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{
		MigrationConfiguration: &virtv1.MigrationConfiguration{NodeDrainTaintKey: new("example.com/drain")},
	})
	tainted := func(key string, effect corev1.TaintEffect) fixture.Part {
		return fixture.Parts{fixture.Node("d").Taint(key, effect), db().On("d").Strategy(live)}
	}
	for name, tc := range map[string]struct {
		part fixture.Part
		due  bool
	}{
		"not marked":               {db().Strategy(live), false},
		"LiveMigrate":              {db().Strategy(live).Marked(), true},
		"LiveMigrateIfPossible":    {db().Strategy(ifPossible).Marked(), true},
		"External":                 {fixture.Parts{liveByDefault, db().Pool("blue").Marked()}, false},
		"no strategy":              {db().Marked(), false},
		"the cluster's strategy":   {fixture.Parts{liveByDefault, db().Marked()}, true},
		"not migratable":           {db().Strategy(live).NotMigratable().Marked(), false},
		"marked on its last node":  {db().Strategy(live).Marked().On("b"), false},
		"drain taint":              {tainted("kubevirt.io/drain", corev1.TaintEffectNoSchedule), true},
		"soft drain taint":         {tainted("kubevirt.io/drain", corev1.TaintEffectPreferNoSchedule), false},
		"the cluster's own key":    {fixture.Parts{ownKey, tainted("example.com/drain", corev1.TaintEffectNoSchedule)}, true},
		"the key that it replaces": {fixture.Parts{ownKey, tainted("kubevirt.io/drain", corev1.TaintEffectNoSchedule)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var want []migration
			if tc.due {
				want = []migration{{Stage: cluster.Marked, Evacuation: true}}
			}
			check(t, "flights", want, flights(build(tc.part)))
		})
	}
}

func TestSlotsHeldForVMsOutOfView(t *testing.T) {
	for name, tc := range map[string]struct {
		migrations int
		phase      virtv1.VirtualMachineInstanceMigrationPhase
		want       int
		warnings   int
	}{
		"pending":  {2, virtv1.MigrationPending, 5, 0},
		"finished": {2, virtv1.MigrationFailed, 5, 0},
		"running":  {2, virtv1.MigrationRunning, 3, 1},
		"all":      {6, virtv1.MigrationRunning, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			parts := fixture.Parts{db(), fixture.Migration("seen", "db").Phase(virtv1.MigrationRunning)}
			for i := range tc.migrations {
				parts = append(parts, fixture.Migration(fmt.Sprint("m", i), fmt.Sprint("gone", i)).Phase(tc.phase))
			}
			s := build(parts)
			check(t, "slots", tc.want, s.KubeVirt.PerCluster)
			check(t, "warnings", tc.warnings, len(s.Warnings))
		})
	}
}

func TestPastMigrations(t *testing.T) {
	span := func(since time.Duration) cluster.Span {
		return cluster.Span{Start: fixture.Now.Add(-since - time.Minute), End: fixture.Now.Add(-since)}
	}
	ended := func(name string, phase virtv1.VirtualMachineInstanceMigrationPhase, since time.Duration) fixture.Part {
		return fixture.Migration(name, "db").Phase(phase).With(func(m *virtv1.VirtualMachineInstanceMigration) {
			m.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
				StartTimestamp: &metav1.Time{Time: span(since).Start}, EndTimestamp: &metav1.Time{Time: span(since).End},
			}
		})
	}
	s := build(db().MigratedFrom("b", time.Hour),
		ended("also-in-the-vmi", virtv1.MigrationSucceeded, time.Hour),
		ended("failed", virtv1.MigrationFailed, 2*time.Hour),
		ended("before-a-restart", virtv1.MigrationSucceeded, 48*time.Hour),
		fixture.Migration("never-scheduled", "db").Phase(virtv1.MigrationFailed))
	check(t, "spans", []cluster.Span{span(2 * time.Hour), span(time.Hour)}, s.Workloads[0].VM.Migrations)
}
