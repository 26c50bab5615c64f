package cycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// A run that did not wait leaves records under way. Following them may write, so a
// reading works out from the objects which have ended, alike for a preview and for a run.

const (
	// replacementTimeout is the migrator's: after it, a move that has left no trace is over.
	replacementTimeout = 5 * time.Minute
	// Creation times are cut to the second, and the API server's time is known only to about two.
	creationSlack = 3 * time.Second
)

// withMigrationsIn returns a copy of the records with virt-rebalancer's migrations as the objects show them.
func (rs records) withMigrationsIn(objects object.Lists) records {
	found := ownMigrations(objects)
	shown := make(map[moveKey]move.Record, len(found))
	for _, r := range found {
		shown[keyOf(r)] = r
	}
	rs = slices.Clone(rs)
	for i := range rs {
		if now, ok := shown[keyOf(rs[i])]; ok && rs[i].UnderWay() {
			rs[i].Result, rs[i].Ended, rs[i].Landed, rs[i].Detail = now.Result, now.Ended, now.Landed, now.Detail
		}
	}
	return rs.with(found)
}

// withEndsIn ends, in place, the evictions whose replacement is Ready or overdue, and the migrations whose objects are long gone.
func (rs records) withEndsIn(objects object.Lists, now time.Time, grace *time.Duration) records {
	migrations := namesOf(objects.Migrations)
	for i, r := range rs {
		if !r.UnderWay() {
			continue
		}
		overdue := now.Sub(r.Started) >= replacementTimeout+ptr.Deref(grace, 0)
		if r.Action == move.Evict {
			rs[i] = withReplacement(r, objects.Pods, now, overdue)
		} else if overdue && !migrations.has(r.Namespace, r.Migration) {
			rs[i] = withVMI(r, objects.VMIs)
		}
	}
	return rs
}

func withReplacement(r move.Record, pods []*object.Pod, now time.Time, overdue bool) move.Record {
	node, ready := replacementOf(r, pods)
	switch {
	case !ready && !overdue:
		return r
	case node == r.From && !r.MayReturn:
		r.Result, r.Detail = move.Returned, "its replacement is on "+node+" again"
	case !ready:
		r.Result, r.Detail = move.Failed, "no replacement is Ready"
	default:
		r.Result = move.Succeeded
	}
	r.Ended, r.Landed = now, node
	return r
}

// replacementOf returns the node of a pod that the owner has made since the eviction, a Ready one if it can.
func replacementOf(r move.Record, pods []*object.Pod) (node string, ready bool) {
	for _, pod := range pods {
		if pod.Namespace != r.Namespace || pod.UID == r.UID || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil ||
			pod.CreationTimestamp.Time.Before(r.Started.Add(-creationSlack)) {
			continue
		}
		if owner := metav1.GetControllerOfNoCopy(pod); owner == nil || owner.Kind+"/"+owner.Name != r.Owner {
			continue
		}
		isReady := func(c object.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
		if node = pod.Spec.NodeName; pod.Status.Phase == corev1.PodSucceeded || slices.ContainsFunc(pod.Status.Conditions, isReady) {
			return node, true
		}
	}
	return node, false
}

// withVMI ends a migration by where its VM is.
func withVMI(r move.Record, vmis []*object.VMI) move.Record {
	r.Result, r.Ended, r.Detail = move.Failed, r.Started.Add(replacementTimeout), "the migration is gone"
	switch i := slices.IndexFunc(vmis, func(vmi *object.VMI) bool { return vmi.Namespace == r.Namespace && vmi.Name == r.Name }); {
	case i < 0:
		r.Result, r.Detail = move.Skipped, "the VM is gone"
	case vmis[i].Status.NodeName != r.From:
		r.Result, r.Landed, r.Detail = move.Succeeded, vmis[i].Status.NodeName, ""
	}
	return r
}
