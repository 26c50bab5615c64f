package migrator_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

type phase = virtv1.VirtualMachineInstanceMigrationPhase

func (w *world) addTarget(age time.Duration, conditions ...corev1.PodCondition) {
	w.must(w.kube.Tracker().Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "target", CreationTimestamp: metav1.NewTime(w.clock.Now().Add(-age)),
			Labels: map[string]string{"kubevirt.io/migrationJobUID": "vmim-1"},
		},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: conditions},
	}))
}

func TestFollowSeesEachEndOnce(t *testing.T) {
	noRoom := corev1.PodCondition{Type: corev1.PodScheduled, Status: "False", Message: "Insufficient memory"}
	for name, c := range map[string]struct {
		phase   phase
		arrange func(*world, *migration)
		result  migrator.Result
		detail  string
		deletes int
	}{
		"landed":           {"Succeeded", func(w *world, _ *migration) { w.land("b") }, migrator.Succeeded, "", 0},
		"landed elsewhere": {"Succeeded", func(w *world, _ *migration) { w.land("c") }, migrator.Misplaced, "on c instead of b", 0},
		"selector dropped": {"Succeeded", func(w *world, m *migration) { w.land("c"); m.Spec.AddedNodeSelector = nil }, migrator.Misplaced, "v1.6", 0},
		"moved on since": {"Succeeded", func(w *world, m *migration) {
			w.land("c")
			m.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{TargetNode: "b"}
		}, migrator.Succeeded, "", 0},
		"failed": {"Failed", func(w *world, _ *migration) {
			w.vm.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{MigrationUID: "vmim-1", FailureReason: "no progress"}
			w.land("a")
		}, migrator.Failed, "no progress", 0},
		"failed after another did": {"Failed", func(w *world, _ *migration) {
			w.vm.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{MigrationUID: "older", FailureReason: "no progress"}
			w.land("a")
		}, migrator.Failed, "gave no reason", 0},
		"held by a backup": {"Pending", func(*world, *migration) {}, migrator.Held, "no target pod", 1},
		"held by a quota": {"Pending", func(_ *world, m *migration) {
			m.Status.Conditions = []virtv1.VirtualMachineInstanceMigrationCondition{{Type: "migrationRejectedByResourceQuota", Status: "True"}}
		}, migrator.Held, "ResourceQuota", 1},
		"a slot came late":    {"Scheduling", func(w *world, _ *migration) { w.addTarget(time.Second) }, migrator.Held, "too late", 1},
		"no room":             {"Scheduling", func(w *world, _ *migration) { w.addTarget(time.Second, noRoom) }, migrator.Unschedulable, "Insufficient memory", 1},
		"target never starts": {"Scheduling", func(w *world, _ *migration) { w.addTarget(time.Minute) }, migrator.Unschedulable, "did not start", 1},
		"VM replaced":         {"Pending", func(w *world, _ *migration) { w.vm.UID = "db-2"; w.land("a") }, migrator.Vanished, "VM is gone", 1},
		"deleted by another":  {"Failed", func(_ *world, m *migration) { m.DeletionTimestamp = new(metav1.Now()) }, migrator.Cancelled, "someone else", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, migrator.Migrate).build()
			vmim := w.start().Migration
			w.clock.Step(90 * time.Second)
			w.edit(vmim, func(m *migration) { m.Status.Phase = c.phase; c.arrange(w, m) })
			first := w.follow(vmim)
			w.wantResult(first, c.result, c.detail)

			w.clock.Step(time.Hour)
			w.Migrator = migrator.New(w.kube, w.virt, migrator.Options{Clock: w.clock})
			want := first
			want.First = false
			if diff := cmp.Diff(want, w.follow(vmim)); diff != "" || !first.First {
				t.Errorf("First was %t, and after a restart:\n%s", first.First, diff)
			}
			if deletes, events := w.count("delete", vmims), w.count("create", "events"); deletes != c.deletes || events != 2 {
				t.Errorf("%d deletes and %d Events, want %d and 2", deletes, events, c.deletes)
			}
			w.wantEvents(c.result)
		})
	}
}

func TestFollowIsPatient(t *testing.T) {
	w := newWorld(t, migrator.Migrate).build()
	name := w.start().Migration
	w.clock.Step(89 * time.Second)
	w.wantResult(w.follow(name), "", "")
}

func TestNothingIsCancelledPastScheduling(t *testing.T) {
	for _, late := range []phase{"Scheduled", "PreparingTarget", "TargetReady", "Running", "Synchronizing", "NotYetInvented"} {
		w := newWorld(t, migrator.Migrate).build()
		name := w.start().Migration
		w.advance(name, late)
		w.clock.Step(time.Hour)
		w.wantResult(w.follow(name), "", "")
		if _, err := w.Cancel(t.Context(), namespace, name); !errors.Is(err, migrator.ErrTooLate) {
			t.Errorf("Cancel while %s: %v", late, err)
		}
		if err := w.Prune(t.Context(), namespace, name); !errors.Is(err, migrator.ErrUnfinished) {
			t.Errorf("Prune while %s: %v", late, err)
		}
		if w.count("delete", vmims)+w.count("patch", vmims) > 0 {
			t.Errorf("written to while %s", late)
		}
	}
}

func TestCancellingLosesARaceWithKubeVirt(t *testing.T) {
	for _, before := range []string{"patch", "delete"} {
		w := newWorld(t, migrator.Migrate).build()
		name := w.start().Migration
		w.clock.Step(time.Hour)
		raced := false
		w.virt.PrependReactor(before, vmims, func(clienttesting.Action) (bool, runtime.Object, error) {
			if !raced {
				w.advance(name, virtv1.MigrationScheduled)
			}
			raced = true
			return false, nil, nil
		})
		w.wantResult(w.follow(name), "", "")
		if w.migration(name).DeletionTimestamp != nil {
			t.Errorf("deleted, though it was Scheduled before the %s", before)
		}
		w.land("b")
		w.advance(name, virtv1.MigrationSucceeded)
		w.wantResult(w.follow(name), migrator.Succeeded, "")
	}
}

func TestOtherPeoplesMigrationsAreLeftAlone(t *testing.T) {
	w := newWorld(t, migrator.Migrate)
	w.others = append(w.others, theirMigration())
	_, followErr := w.build().Follow(t.Context(), namespace, "theirs")
	_, cancelErr := w.Cancel(t.Context(), namespace, "theirs")
	for _, err := range []error{followErr, cancelErr, w.Prune(t.Context(), namespace, "theirs")} {
		if !errors.Is(err, migrator.ErrNotOurs) {
			t.Errorf("got %v", err)
		}
	}
}

func TestPruneAnnouncesAnUnseenEnd(t *testing.T) {
	w := newWorld(t, migrator.Migrate).build()
	name := w.start().Migration
	w.advance(name, virtv1.MigrationFailed)
	w.must(w.Prune(t.Context(), namespace, name))
	w.must(w.Prune(t.Context(), namespace, name))
	w.wantResult(w.follow(name), migrator.Vanished, "")
	w.wantEvents(migrator.Failed)
}

func TestWaitRidesOutAnOutage(t *testing.T) {
	w := newWorld(t, migrator.Migrate).build()
	s := w.start()
	down := false
	w.virt.PrependReactor("get", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		return down, nil, apierrors.NewServiceUnavailable("restarting")
	})
	w.clock.turns = []func(){
		func() { w.advance(s.Migration, "Running") },
		func() {},
		func() { down = true },
		func() { down = false; w.land("b"); w.advance(s.Migration, "Succeeded") },
	}
	var seen []phase
	end, err := w.Wait(t.Context(), s, func(s migrator.Status) { seen = append(seen, s.Phase) })
	if err != nil || end.Node != "b" || !slices.Equal(seen, []phase{"Running", "Succeeded"}) {
		t.Errorf("got %+v, %v by way of %v", end, err, seen)
	}
	down = true
	if _, err := w.Wait(t.Context(), s, nil); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("a lasting outage gave %v", err)
	}
}

func TestWaitCancelsNothingWhenInterrupted(t *testing.T) {
	w := newWorld(t, migrator.Migrate).build()
	s := w.start()
	w.advance(s.Migration, "Pending")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.clock.turns = []func(){interrupt}
	s, err := w.Wait(ctx, s, nil)
	if !errors.Is(err, context.Canceled) || s.Done() || s.Phase != "Pending" || w.count("delete", vmims) > 0 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestWaitRemembersAVanishedMigration(t *testing.T) {
	for on, want := range map[string]migrator.Result{"a": migrator.Vanished, "b": migrator.Succeeded} {
		w := newWorld(t, migrator.Migrate).build()
		started := w.start()
		w.must(w.virt.Tracker().Delete(vmimResource, namespace, started.Migration))
		w.land(on)
		for _, first := range []bool{true, false} {
			s, err := w.Wait(t.Context(), started, nil)
			if err != nil || s.Result != want || s.Request.Name != "db" || s.First != first {
				t.Errorf("got %+v, %v", s, err)
			}
		}
		w.wantEvents(want)
	}
}
