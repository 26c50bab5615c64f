package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Migration is a migration that holds one of KubeVirt's slots, or is about to.
type Migration struct {
	VM *Workload
	// Evacuation is set if KubeVirt itself is taking the VM off its node.
	Evacuation bool
	Stage      Stage
}

// Stage is how far a migration has come.
type Stage int

const (
	// Marked means that the VM is to be evacuated, and has no migration yet.
	Marked Stage = iota
	// Queued means that the migration has no target pod yet.
	Queued
	// Running means that it holds a slot.
	Running
)

// vmMigrations are one VM's migrations.
type vmMigrations struct {
	objects []*virtv1.VirtualMachineInstanceMigration
	// unseen is one that we have started, and that the objects do not show yet.
	unseen *move.Record
}

func indexMigrations(migrations []*virtv1.VirtualMachineInstanceMigration, history []move.Record) map[types.NamespacedName]vmMigrations {
	index := map[types.NamespacedName]vmMigrations{}
	for _, m := range object.SortedByName(migrations) {
		vm := types.NamespacedName{Namespace: m.Namespace, Name: m.Spec.VMIName}
		index[vm] = vmMigrations{objects: append(index[vm].objects, m)}
	}
	for i, r := range history {
		vm := types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
		seen := func(m *virtv1.VirtualMachineInstanceMigration) bool { return m.Name == r.Migration }
		if r.Action == move.Migrate && r.UnderWay() && !slices.ContainsFunc(index[vm].objects, seen) {
			index[vm] = vmMigrations{objects: index[vm].objects, unseen: &history[i]}
		}
	}
	return index
}

// overdueAfter is far longer than any controller takes to act, and than clocks differ.
const overdueAfter = 10 * time.Minute

// targetPod returns the migration's own pod, or nil. The VM's other pod may be the last migration's source.
func targetPod(m *virtv1.VirtualMachineInstanceMigration, pods []*object.Pod) *object.Pod {
	for _, pod := range pods {
		if job, ok := pod.Labels[virtv1.MigrationJobLabel]; ok && job == string(m.UID) {
			return pod
		}
	}
	return nil
}

func unfinished(m *virtv1.VirtualMachineInstanceMigration) bool { return !m.IsFinal() }

// cancelled holds for a migration that was deleted in time, so that its VM stays where it is. A target pod takes room until it ends.
func cancelled(m *virtv1.VirtualMachineInstanceMigration) bool {
	return m.DeletionTimestamp != nil && (pending(m) || m.Status.Phase == virtv1.MigrationScheduling)
}

func holdsSlot(m *virtv1.VirtualMachineInstanceMigration) bool { return unfinished(m) && !pending(m) }

func pending(m *virtv1.VirtualMachineInstanceMigration) bool {
	return m.Status.Phase == virtv1.MigrationPhaseUnset || m.Status.Phase == virtv1.MigrationPending
}

func waitsForQuota(m *virtv1.VirtualMachineInstanceMigration) bool {
	return slices.ContainsFunc(m.Status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool {
		return c.Type == virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota && c.Status == corev1.ConditionTrue
	})
}

// earlierSpans lists the migrations that got as far as copying memory, failed ones too.
func earlierSpans(vmi *object.VMI, migrations []*virtv1.VirtualMachineInstanceMigration) []Span {
	var spans []Span
	add := func(state *virtv1.VirtualMachineInstanceMigrationState) {
		if state == nil || state.EndTimestamp == nil || state.EndTimestamp.Before(&vmi.CreationTimestamp) {
			return
		}
		span := Span{Start: valueOr(state.StartTimestamp, *state.EndTimestamp).Time, End: state.EndTimestamp.Time}
		if !slices.ContainsFunc(spans, func(s Span) bool { return s.End.Equal(span.End) }) {
			spans = append(spans, span)
		}
	}
	add(vmi.Status.MigrationState)
	for _, m := range migrations {
		add(m.Status.MigrationState)
	}
	slices.SortFunc(spans, func(x, y Span) int { return x.End.Compare(y.End) })
	return spans
}
