package cycle

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func (f *fake) Prune(ctx context.Context, _, name string) error { return f.write(ctx, "prune", name) }

type archive struct {
	memory
	stored bool
	loads  int
}

func (a *archive) Load(ctx context.Context) ([]move.Record, error) {
	a.loads++
	return a.memory.Load(ctx)
}

func (a *archive) Stored() bool { return a.stored }

func (a *archive) Warnings() []string {
	if a.stored {
		return nil
	}
	return []string{"not stored"}
}

func TestOnlyOurOldFinishedMigrationsArePruned(t *testing.T) {
	others := ourMigration("others", "Succeeded")
	others.Labels = nil
	for name, c := range map[string]struct {
		elapsed          time.Duration
		stored           bool
		err              error
		writes, warnings string
	}{
		"too young":         {elapsed: 45 * time.Minute, stored: true},
		"old and stored":    {elapsed: time.Hour, stored: true, writes: "prune rebalance-done"},
		"the only record":   {elapsed: time.Hour, warnings: "not stored"},
		"too old to matter": {elapsed: max(policy.Default().Cooldown.Window, MinRetention), writes: "prune rebalance-done", warnings: "not stored"},
		"forbidden":         {elapsed: time.Hour, stored: true, err: errors.New("forbidden"), warnings: "forbidden"},
	} {
		t.Run(name, func(t *testing.T) {
			world := fake{
				elapsed: c.elapsed, duration: 9999 * time.Hour, failing: map[string]error{"prune": c.err},
				objects: withMigrations(ourMigration("going", "Running"), ourMigration("done", "Succeeded"), others),
			}
			cycle := world.cycle()
			cycle.History = &archive{stored: c.stored}
			_, err := cycle.Preview(t.Context(), &world)
			wantError(t, err, "")
			pass, err := cycle.Once(t.Context(), &world)
			wantError(t, err, "")
			same(t, "writes", c.writes, strings.Join(world.writes, ", "))
			same(t, "warnings", c.warnings, strings.Join(pass.Warnings, ", "))
		})
	}
}

func TestPruningStrandsNoPodAndFreesAnOrphan(t *testing.T) {
	ended := func(name string, phase virtv1.VirtualMachineInstanceMigrationPhase) *virtv1.VirtualMachineInstanceMigration {
		m := ourMigration(name, phase)
		m.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{SourcePod: name + "-source", TargetPod: name + "-target"}
		return m
	}
	orphan, cancelled := ourMigration("orphan", "Running"), ourMigration("cancelled", "Scheduling")
	orphan.DeletionTimestamp, cancelled.DeletionTimestamp = &orphan.CreationTimestamp, &orphan.CreationTimestamp
	world := fake{elapsed: time.Hour, duration: 9999 * time.Hour, objects: withMigrations(
		ended("kept", "Succeeded"), ended("failed", "Failed"), ended("swept", "Succeeded"), orphan, cancelled)}
	for _, name := range []string{"kept-source", "kept-target", "failed-source", "failed-target", "swept-target"} {
		world.objects.Pods = append(world.objects.Pods, object.NewPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: orphan.Namespace, Name: name}}))
	}
	world.objects.VMIs = []*object.VMI{{ObjectMeta: metav1.ObjectMeta{Namespace: cancelled.Namespace, Name: cancelled.Spec.VMIName}}}
	cycle := world.cycle()
	cycle.History = &archive{stored: true}
	_, err := cycle.Once(t.Context(), &world)
	wantError(t, err, "")
	same(t, "writes", "prune rebalance-swept, prune rebalance-orphan", strings.Join(world.writes, ", "))
}

func TestFollowAsksNothingWhenNothingIsUnderWay(t *testing.T) {
	world, history := fake{moves: []move.Move{migration("db")}}, &archive{}
	cycle := world.cycle()
	cycle.History = history
	_, err := cycle.Once(t.Context(), &world)
	wantError(t, err, "")
	for _, want := range []int{1, 0, 0} {
		followed, err := cycle.Follow(t.Context())
		wantError(t, err, "")
		same(t, "moves followed", want, len(followed))
	}
	same(t, "readings of the history: to plan, before the wave and to follow", 3, history.loads)
}

func TestAPreviewSeesTheEndOfMovesThatNobodyFollowed(t *testing.T) {
	failed := migration("failed").Record(epoch.Add(-10 * time.Minute))
	failed.Migration = "rebalance-failed"
	world, history := fake{objects: withMigrations(ourMigration("failed", "Failed"))}, []move.Record{failed}
	evicted := func(name string, ago time.Duration, replacedOn string, ready corev1.ConditionStatus) {
		m := eviction(name)
		m.Owner, m.UID = "ReplicaSet/"+name, "evicted"
		history = append(history, m.Record(epoch.Add(-ago)))
		world.objects.Pods = append(world.objects.Pods, object.NewPod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "ns", Name: name + "-new", CreationTimestamp: metav1.NewTime(epoch.Add(-ago)),
				OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: name, Controller: new(true)}},
			},
			Spec:   corev1.PodSpec{NodeName: replacedOn},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}))
	}
	evicted("overdue", 6*time.Minute, "cool", corev1.ConditionFalse)
	evicted("replaced", 2*time.Minute, "cool", corev1.ConditionTrue)
	evicted("back", time.Minute, "hot", corev1.ConditionTrue)
	evicted("starting", time.Second, "cool", corev1.ConditionFalse)
	cycle := world.cycle()
	cycle.History = &memory{history}
	state, err := cycle.Read(t.Context())
	wantError(t, err, "")
	var results []move.Result
	for _, r := range state.History {
		results = append(results, r.Result)
	}
	same(t, "results", []move.Result{move.Failed, move.Failed, move.Succeeded, move.Returned, ""}, results)
}

func TestAnIdleCycleBeginsNoHistory(t *testing.T) {
	world, history := fake{elapsed: time.Hour, objects: withMigrations(ourMigration("done", "Succeeded"))}, &archive{stored: true}
	cycle := world.cycle()
	cycle.History = history
	_, err := cycle.Once(t.Context(), &world)
	wantError(t, err, "")
	same(t, "records planned with", 1, len(world.inputs[0].History))
	same(t, "records saved", 0, len(history.records))
	same(t, "writes", "", strings.Join(world.writes, ", "))
}
