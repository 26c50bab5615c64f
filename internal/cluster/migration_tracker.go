package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// migrationTracker works out which migrations are in flight, and where they are going.
type migrationTracker struct {
	clock             *clock
	kubeVirt          *KubeVirt
	nodes, byHostname map[string]*Node
	warnf             func(format string, args ...any)
	// slotsAllFree is set while no migration holds one of KubeVirt's slots.
	slotsAllFree bool
}

// track notes the VM's past migrations, and the one that it is in or due for.
func (t *migrationTracker) track(w *Workload, migrations vmMigrations, pods []*object.Pod) {
	vmi := w.VM.Instance
	w.VM.Migrations = earlierSpans(vmi, migrations.objects)
	migration := Migration{VM: w, Evacuation: t.willEvacuate(w), Stage: Running}
	state := vmi.Status.MigrationState
	switch open := slices.IndexFunc(migrations.objects, unfinished); {
	case open >= 0:
		m := migrations.objects[open]
		w.Busy = move.Refuse(move.Busy, "migration %s is under way", m.Name)
		target := targetPod(m, pods)
		if target == nil && pending(m) {
			if why := t.stalled(m); why.Refused() {
				w.Busy = why
				if n := t.destination(w, m, nil); n != nil && n != w.Node && !waitsForQuota(m) {
					w.ReservedOn = append(w.ReservedOn, n) // it may yet begin
				}
				return // it holds no slot, and may never take one
			}
			migration.Stage = Queued
		}
		if to := t.destination(w, m, target); !cancelled(m) {
			w.setTargetNode(to)
		}
		migration.Evacuation = migration.Evacuation || wellknown.Annotated(m, virtv1.EvacuationMigrationAnnotation)
	case migrations.unseen != nil:
		w.Busy = move.Refuse(move.Busy, "migration %s is under way", migrations.unseen.Migration)
		w.setTargetNode(t.nodes[migrations.unseen.To])
	case state != nil && state.StartTimestamp != nil && state.EndTimestamp == nil && !state.Completed && !state.Failed &&
		(len(pods) > 1 || !t.clock.overdue(*state.StartTimestamp)): // the state outlives a migration whose object was removed by force
		w.Busy = move.Refuse(move.Busy, "it is migrating to %s", state.TargetNode)
		w.setTargetNode(t.nodes[state.TargetNode])
	case migration.Evacuation:
		w.Busy = move.Refuse(move.Busy, "KubeVirt is about to evacuate it")
		migration.Stage = Marked
	default:
		return
	}
	t.kubeVirt.InFlight = append(t.kubeVirt.InFlight, migration)
}

// stalled says why a migration without a target pod is not just waiting for its turn, if it is not.
func (t *migrationTracker) stalled(m *virtv1.VirtualMachineInstanceMigration) move.Refusal {
	switch {
	case waitsForQuota(m):
		return move.Refuse(move.Busy, "migration %s waits for room in a ResourceQuota; raise that, or delete the migration", m.Name)
	case t.slotsAllFree && t.clock.overdue(m.CreationTimestamp):
		return move.Refuse(move.Busy, "migration %s has not begun although every slot is free; read its Events, or delete it", m.Name)
	}
	return move.Refusal{}
}

func (t *migrationTracker) destination(w *Workload, m *virtv1.VirtualMachineInstanceMigration, target *object.Pod) *Node {
	if state := w.VM.Instance.Status.MigrationState; state != nil && state.MigrationUID == m.UID && state.TargetNode != "" {
		return t.nodes[state.TargetNode]
	}
	if target != nil {
		if n := t.nodes[cmp.Or(target.Spec.NodeName, target.Status.NominatedNodeName)]; n != nil {
			return n
		}
	}
	return t.byHostname[m.Spec.AddedNodeSelector[corev1.LabelHostname]]
}

// setTargetNode notes where a migration is going, unless the VM has arrived already.
func (w *Workload) setTargetNode(destination *Node) {
	if destination != nil && destination != w.Node {
		w.TargetNode = destination
		w.ReservedOn = slices.DeleteFunc(w.ReservedOn, func(n *Node) bool { return n == destination })
	}
}

// deductStraySlots takes off the limit the slots that are held for VMs which are gone or out of view.
func (t *migrationTracker) deductStraySlots(strays map[types.NamespacedName]vmMigrations) {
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
	t.warnf("%d of KubeVirt's %d slots are held by migrations whose VM is not in view, such as %s: where the VM is gone, delete the migration and remove its finalizer",
		len(holders), t.kubeVirt.PerCluster, slices.Min(holders))
	// With no slot at all, a plan could not be cut into waves. KubeVirt queues the one too many.
	t.kubeVirt.PerCluster = max(min(1, t.kubeVirt.PerCluster), t.kubeVirt.PerCluster-len(holders))
}

// willEvacuate reports whether KubeVirt will migrate the VM off its node.
func (t *migrationTracker) willEvacuate(w *Workload) bool {
	return (w.VM.Instance.Status.EvacuationNodeName == w.Node.Name || w.Node.HasDrainTaint) && t.kubeVirt.evacuates(w)
}

// evacuates reports whether KubeVirt migrates the VM when its node is drained. With External it never does.
func (kv *KubeVirt) evacuates(w *Workload) bool {
	vmi := w.VM.Instance
	return !w.Terminating && vmiHas(vmi, virtv1.VirtualMachineInstanceIsMigratable) && vmi.EvacuatedByKubeVirt(kv.config.EvictionStrategy)
}
