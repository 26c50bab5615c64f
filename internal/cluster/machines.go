package cluster

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const (
	// An upgrade's first Machine can be made just before the pool's condition is set.
	conditionLag = 10 * time.Second
	// An upgrade that has made no Machine for this long, and deletes none, is stuck.
	stuckAfter = 6 * time.Hour
)

var upgradeConditions = []string{"UpdatingVersion", "UpdatingConfig", "UpdatingPlatformMachineTemplate"}

// machines tells which VMs are about to be deleted. The VMs themselves show no sign of it.
type machines struct {
	// byVM is keyed by the KubevirtMachine, and byPool by wellknown.MachinePoolAnnotation.
	byVM   map[types.NamespacedName]*object.Machine
	byPool map[string][]*object.Machine
	pools  map[*OwnerGroup]*rollout
}

// rollout is what a node pool is doing to its VMs.
type rollout struct {
	*object.NodePool
	// paused is set while HyperShift leaves the pool as it is, whatever its conditions say.
	paused bool
	// steady is set for a pool of a fixed size that has no Machine too many.
	steady bool
	// upgrade is when a replacing upgrade began, if one is under way.
	upgrade time.Time
	// newSet is the MachineSet that the upgrade fills, once it has a Machine.
	newSet string
}

func indexMachines(all []*object.Machine) machines {
	m := machines{map[types.NamespacedName]*object.Machine{}, map[string][]*object.Machine{}, map[*OwnerGroup]*rollout{}}
	for _, machine := range object.SortedByName(all) {
		if ref := machine.Spec.InfrastructureRef; ref.Kind == "KubevirtMachine" {
			pool := machine.Annotations[wellknown.MachinePoolAnnotation]
			m.byVM[types.NamespacedName{Namespace: machine.Namespace, Name: ref.Name}] = machine
			m.byPool[pool] = append(m.byPool[pool], machine)
		}
	}
	return m
}

func (m machines) adopt(ownerGroup *OwnerGroup, pool *object.NodePool, paused bool, clock *clock) {
	own := m.byPool[nameOf(pool).String()]
	staying := slices.DeleteFunc(slices.Clone(own), func(machine *object.Machine) bool { return machine.DeletionTimestamp != nil })
	t := &rollout{NodePool: pool, paused: paused, steady: pool.Spec.Replicas != nil && len(staying) <= *pool.Spec.Replicas, upgrade: replacingSince(pool)}
	if set, born := youngestSet(own); !born.Before(t.upgrade) {
		t.newSet = set
	}
	recent := func(machine *object.Machine) bool { return clock.within(stuckAfter, machine.CreationTimestamp.Time) }
	if !t.upgrade.IsZero() && !clock.within(stuckAfter, t.upgrade) && len(staying) == len(own) && !slices.ContainsFunc(own, recent) {
		t.upgrade = time.Time{}
	}
	m.pools[ownerGroup] = t
}

// replacingSince returns when the latest of the pool's replacing upgrades began, or the zero time.
func replacingSince(pool *object.NodePool) (since time.Time) {
	if pool.Spec.Management.UpgradeType != "Replace" {
		return since
	}
	for _, c := range pool.Status.Conditions {
		if began := c.Since.Add(-conditionLag); c.Status == metav1.ConditionTrue && slices.Contains(upgradeConditions, c.Type) && began.After(since) {
			since = began
		}
	}
	return since
}

// youngestSet dates each MachineSet by its first Machine, since an old set may grow during an upgrade too.
func youngestSet(own []*object.Machine) (set string, born time.Time) {
	seen := map[string]bool{}
	for _, machine := range slices.SortedStableFunc(slices.Values(own), func(x, y *object.Machine) int {
		return x.CreationTimestamp.Compare(y.CreationTimestamp.Time)
	}) {
		if name := machineSet(machine); !seen[name] {
			seen[name], set, born = true, name, machine.CreationTimestamp.Time
		}
	}
	return set, born
}

func machineSet(m *object.Machine) string {
	if owner := metav1.GetControllerOfNoCopy(m); owner != nil {
		return owner.Name
	}
	return ""
}

func (m machines) markForDeletion(w *Workload) {
	labels := w.VM.Instance.Labels
	machine := m.byVM[types.NamespacedName{Namespace: cmp.Or(labels[wellknown.MachineNamespaceLabel], w.Namespace.Name), Name: labels[wellknown.MachineNameLabel]}]
	if why := whyMarkedForDeletion(w.VM.Instance, machine, m.pools[w.OwnerGroup]); why != "" {
		w.MarkedForDeletion = true
		if !w.Busy.Refused() {
			w.Busy, w.Drainable = move.Refuse(move.AboutToBeDeleted, "%s", why), true
		}
	}
}

// whyMarkedForDeletion says why the VM is about to be deleted, if it is. Its Machine or its pool may be out of view.
func whyMarkedForDeletion(vmi *object.VMI, machine *object.Machine, pool *rollout) string {
	switch {
	case machine != nil && machine.DeletionTimestamp != nil:
		return "its Machine " + machine.Name + " is being deleted"
	case pool != nil && pool.paused && pool.DeletionTimestamp == nil:
		return ""
	case machine != nil && wellknown.Annotated(machine, wellknown.DeleteMachineAnnotation) && (pool == nil || !pool.steady):
		return "its Machine " + machine.Name + " is marked for a scale-down"
	case pool == nil:
		return ""
	case pool.DeletionTimestamp != nil:
		return "its NodePool is being deleted"
	case valueOr(pool.Spec.Replicas, 1) == 0 && pool.Spec.AutoScaling.Max == nil:
		return "its NodePool is scaled to 0"
	case pool.outdates(vmi, machine):
		return "its NodePool's upgrade is about to replace it"
	}
	return ""
}

// outdates goes by the Machine where it can, as a VM that has restarted looks new.
func (t *rollout) outdates(vmi *object.VMI, machine *object.Machine) bool {
	switch {
	case t.upgrade.IsZero():
		return false
	case machine == nil:
		return vmi.CreationTimestamp.Time.Before(t.upgrade)
	case t.newSet == "":
		return machineSet(machine) != "" || machine.CreationTimestamp.Time.Before(t.upgrade)
	}
	return machineSet(machine) != t.newSet
}

// ignores reports whether the term is a preference to be apart, which a VM that is about to be deleted
// has no part in. A required term counts it to the end, as the scheduler does.
func (t *Term) ignores(w *Workload) bool {
	return w.MarkedForDeletion && !t.Required && t.Kind != Affinity
}
