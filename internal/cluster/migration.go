package cluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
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

func (b *builder) indexMigrations() map[types.NamespacedName]vmMigrations {
	index := map[types.NamespacedName]vmMigrations{}
	b.slotsAllFree = !slices.ContainsFunc(b.Objects.Migrations, holdsSlot)
	for _, m := range object.SortedByName(b.Objects.Migrations) {
		vm := types.NamespacedName{Namespace: m.Namespace, Name: m.Spec.VMIName}
		index[vm] = vmMigrations{objects: append(index[vm].objects, m)}
	}
	for i, r := range b.History {
		vm := types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
		seen := func(m *virtv1.VirtualMachineInstanceMigration) bool { return m.Name == r.Migration }
		if r.Action == move.Migrate && r.UnderWay() && !slices.ContainsFunc(index[vm].objects, seen) {
			index[vm] = vmMigrations{objects: index[vm].objects, unseen: &b.History[i]}
		}
	}
	return index
}

// trackMigrations notes the VM's past migrations, and the one that it is in or due for.
func (b *builder) trackMigrations(w *Workload, migrations vmMigrations, pods []*object.Pod) {
	vmi := w.VM.Instance
	w.VM.Migrations = earlierSpans(vmi, migrations.objects)
	migration := Migration{VM: w, Evacuation: b.willEvacuate(w), Stage: Running}
	state := vmi.Status.MigrationState
	switch open := slices.IndexFunc(migrations.objects, unfinished); {
	case open >= 0:
		m := migrations.objects[open]
		w.Busy = move.Refuse(move.Busy, "migration %s is under way", m.Name)
		target := targetPod(m, pods)
		if target == nil && pending(m) {
			if why := b.stalled(m); why.Refused() {
				w.Busy = why
				if n := b.destination(w, m, nil); n != nil && n != w.Node && !waitsForQuota(m) {
					w.ReservedOn = append(w.ReservedOn, n) // it may yet begin
				}
				return // it holds no slot, and may never take one
			}
			migration.Stage = Queued
		}
		if to := b.destination(w, m, target); !cancelled(m) {
			b.setTargetNode(w, to)
		}
		migration.Evacuation = migration.Evacuation || wellknown.Annotated(m, virtv1.EvacuationMigrationAnnotation)
	case migrations.unseen != nil:
		w.Busy = move.Refuse(move.Busy, "migration %s is under way", migrations.unseen.Migration)
		b.setTargetNode(w, b.nodes[migrations.unseen.To])
	case state != nil && state.StartTimestamp != nil && state.EndTimestamp == nil && !state.Completed && !state.Failed &&
		(len(pods) > 1 || !b.overdue(*state.StartTimestamp)): // the state outlives a migration whose object was removed by force
		w.Busy = move.Refuse(move.Busy, "it is migrating to %s", state.TargetNode)
		b.setTargetNode(w, b.nodes[state.TargetNode])
	case migration.Evacuation:
		w.Busy = move.Refuse(move.Busy, "KubeVirt is about to evacuate it")
		migration.Stage = Marked
	default:
		return
	}
	b.KubeVirt.InFlight = append(b.KubeVirt.InFlight, migration)
}

// stalled says why a migration without a target pod is not just waiting for its turn, if it is not.
func (b *builder) stalled(m *virtv1.VirtualMachineInstanceMigration) move.Refusal {
	switch {
	case waitsForQuota(m):
		return move.Refuse(move.Busy, "migration %s waits for room in a ResourceQuota; raise that, or delete the migration", m.Name)
	case b.slotsAllFree && b.overdue(m.CreationTimestamp):
		return move.Refuse(move.Busy, "migration %s has not begun although every slot is free; read its Events, or delete it", m.Name)
	}
	return move.Refusal{}
}

// overdueAfter is far longer than any controller takes to act, and than clocks differ.
const overdueAfter = 10 * time.Minute

// overdue reports whether what should have followed that moment at once has failed to.
func (b *builder) overdue(since metav1.Time) bool {
	return !since.IsZero() && b.Now.Sub(since.Time) > overdueAfter
}

// setTargetNode notes where a migration is going, unless the VM has arrived already.
func (b *builder) setTargetNode(w *Workload, destination *Node) {
	if destination != nil && destination != w.Node {
		w.TargetNode = destination
		w.ReservedOn = slices.DeleteFunc(w.ReservedOn, func(n *Node) bool { return n == destination })
	}
}

// targetPod returns the migration's own pod, or nil. The VM's other pod may be the last migration's source.
func targetPod(m *virtv1.VirtualMachineInstanceMigration, pods []*object.Pod) *object.Pod {
	for _, pod := range pods {
		if job, ok := pod.Labels[virtv1.MigrationJobLabel]; ok && job == string(m.UID) {
			return pod
		}
	}
	return nil
}

func (b *builder) destination(w *Workload, m *virtv1.VirtualMachineInstanceMigration, target *object.Pod) *Node {
	if state := w.VM.Instance.Status.MigrationState; state != nil && state.MigrationUID == m.UID && state.TargetNode != "" {
		return b.nodes[state.TargetNode]
	}
	if target != nil {
		if n := b.nodes[cmp.Or(target.Spec.NodeName, target.Status.NominatedNodeName)]; n != nil {
			return n
		}
	}
	return b.byHostname[m.Spec.AddedNodeSelector[corev1.LabelHostname]]
}

// deductStraySlots takes off the limit the slots that are held for VMs which are gone or out of view.
func (b *builder) deductStraySlots(strays map[types.NamespacedName]vmMigrations) {
	var holders []string
	for _, migrations := range strays {
		for _, m := range migrations.objects {
			if holdsSlot(m) {
				holders = append(holders, nameOf(m).String())
			}
		}
	}
	if len(holders) == 0 {
		return
	}
	b.warnf("%d of KubeVirt's %d slots are held by migrations whose VM is not in view, such as %s: where the VM is gone, delete the migration and remove its finalizer",
		len(holders), b.KubeVirt.PerCluster, slices.Min(holders))
	// With no slot at all, a plan could not be cut into waves. KubeVirt queues the one too many.
	b.KubeVirt.PerCluster = max(min(1, b.KubeVirt.PerCluster), b.KubeVirt.PerCluster-len(holders))
}

// willEvacuate reports whether KubeVirt will migrate the VM off its node. With External it never does.
func (b *builder) willEvacuate(w *Workload) bool {
	vmi, config := w.VM.Instance, b.KubeVirt.config
	if vmi.Status.EvacuationNodeName != w.Node.Name && !w.Node.HasDrainTaint {
		return false
	}
	strategy := valueOr(vmi.Spec.EvictionStrategy, valueOr(config.EvictionStrategy, virtv1.EvictionStrategyNone))
	return !w.Terminating && vmiHas(vmi, virtv1.VirtualMachineInstanceIsMigratable) &&
		(strategy == virtv1.EvictionStrategyLiveMigrate || strategy == virtv1.EvictionStrategyLiveMigrateIfPossible)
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
