package cycle

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

type vmim = virtv1.VirtualMachineInstanceMigration

// ourMigration began ten minutes before the epoch, and reached its phase a minute later.
func ourMigration(vm string, phase virtv1.VirtualMachineInstanceMigrationPhase) *vmim {
	return &vmim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: "rebalance-" + vm, CreationTimestamp: metav1.NewTime(epoch.Add(-10 * time.Minute)),
			Labels: map[string]string{"virt-rebalancer.io/migration": "v1"},
			Annotations: map[string]string{
				"virt-rebalancer.io/vmi-uid": "uid", "virt-rebalancer.io/from": "hot", "virt-rebalancer.io/to": "cool",
				"virt-rebalancer.io/goal": "Load", "virt-rebalancer.io/pinned": "true",
			},
		},
		Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vm},
		Status: virtv1.VirtualMachineInstanceMigrationStatus{
			Phase: phase,
			PhaseTransitionTimestamps: []virtv1.VirtualMachineInstanceMigrationPhaseTransitionTimestamp{
				{Phase: phase, PhaseTransitionTimestamp: metav1.NewTime(epoch.Add(-9 * time.Minute))},
			},
		},
	}
}

func withMigrations(all ...*vmim) object.Lists { return object.Lists{Migrations: all} }

func TestHistoryIsSeededFromOurMigrations(t *testing.T) {
	astray, others := ourMigration("astray", "Succeeded"), ourMigration("others", "Running")
	astray.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{TargetNode: "third"}
	others.Labels = nil
	record := func(vm string, result move.Result, landed, detail string) move.Record {
		r := migration(vm).Record(epoch.Add(-10 * time.Minute))
		r.UID, r.Migration, r.Result, r.Landed, r.Detail = "uid", "rebalance-"+vm, result, landed, detail
		if result != "" {
			r.Ended = epoch.Add(-9 * time.Minute)
		}
		return r
	}
	same(t, "records", []move.Record{
		record("going", "", "", ""),
		record("done", move.Succeeded, "cool", ""),
		record("failed", move.Failed, "", "KubeVirt gave the migration up"),
		record("astray", move.Misplaced, "third", "it landed on third instead of cool"),
	}, ownMigrations(withMigrations(
		ourMigration("going", "Running"), ourMigration("done", "Succeeded"), ourMigration("failed", "Failed"), astray, others,
	)))
}

func TestAnUnfinishedMigrationIsAdoptedOnce(t *testing.T) {
	world := fake{
		moves: []move.Move{migration("going"), migration("done")}, duration: 15 * time.Minute,
		objects: withMigrations(ourMigration("going", "Running"), ourMigration("done", "Succeeded")),
	}
	outcome, err := world.run(t.Context(), world.cycle(), Options{UntilBalanced: true})
	wantError(t, err, "")
	same(t, "writes", "clear", strings.Join(world.writes, ", "))
	if len(outcome.Adopted) != 1 || outcome.Adopted[0].Name != "going" || outcome.Adopted[0].Result != move.Succeeded {
		t.Errorf("adopted %+v, want only the migration of going, followed to its success", outcome.Adopted)
	}
	same(t, "records that the last plan saw", 2, len(world.inputs[len(world.inputs)-1].History))
}
