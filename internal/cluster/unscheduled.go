package cluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// Unscheduled is a VM that waits for a node: a Pending one, or the target pod of someone else's migration.
// Its Workload has no Node, and is neither among the snapshot's Workloads nor among any term's.
type Unscheduled struct {
	*Workload
	// Source is the running VM, for a target pod.
	Source *Workload
	// Awaits says what else than room it waits for, if its own objects show that.
	Awaits move.Refusal
	// Since is when the scheduler first refused it.
	Since time.Time
}

// scheduling returns the scheduler's verdict on a pod. It is zero until there is one.
func scheduling(pod *object.Pod) object.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c object.PodCondition) bool { return c.Type == corev1.PodScheduled }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return object.PodCondition{}
}

func unschedulable(pod *object.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName == "" && pod.DeletionTimestamp == nil &&
		scheduling(pod).Reason == corev1.PodReasonUnschedulable
}

// addIfPending notes a VM that has yet to start.
func (b *builder) addIfPending(vmi *object.VMI, pods []*object.Pod) {
	placed := func(pod *object.Pod) bool { return pod.Spec.NodeName != "" }
	if vmi.Status.NodeName != "" || vmi.IsFinal() || vmi.DeletionTimestamp != nil || slices.ContainsFunc(pods, placed) {
		return
	}
	if len(pods) > 0 {
		b.addUnscheduled(vmi, pods[0])
		return
	}
	u := b.addUnscheduled(vmi, standIn(vmi))
	u.Awaits = move.Refuse(move.NotRunning, "KubeVirt has made no pod for it yet")
	if c := vmi.Condition(virtv1.VirtualMachineInstanceSynchronized); c.Status == corev1.ConditionFalse {
		u.Awaits = move.Refuse(move.NotRunning, "KubeVirt has made no pod for it: %s", cmp.Or(c.Message, c.Reason))
	}
}

// addIfStuck notes the target pod of someone else's migration, if the scheduler has refused it. Our own are cancelled instead.
func (b *builder) addIfStuck(w *Workload, migrations []*virtv1.VirtualMachineInstanceMigration, pods []*object.Pod) {
	open := slices.IndexFunc(migrations, unfinished)
	if open < 0 || w.Terminating {
		return
	}
	m := migrations[open]
	target := targetPod(m, pods)
	ours := func(r move.Record) bool { return r.Namespace == m.Namespace && r.Migration == m.Name }
	if target == nil || !unschedulable(target) || m.DeletionTimestamp != nil || slices.ContainsFunc(b.History, ours) {
		return
	}
	u := b.addUnscheduled(w.VM.Instance, target)
	u.Source, w.VM.Stuck = w, true
	if w.TargetNode != nil {
		// A pinned migration counts on its destination already, so all that it lacks is what that node is over by.
		u.Requests, u.Ports, u.Attachments = slices.Clone(u.Requests), nil, nil
		for i := range u.Requests {
			u.Requests[i].Quantity = 0
		}
	}
}

func (b *builder) addUnscheduled(vmi *object.VMI, pod *object.Pod) *Unscheduled {
	demand := b.demands.of(pod)
	w := b.newWorkload(pod, demand, nil)
	w.Name, w.UID, w.VM = vmi.Name, vmi.UID, &VM{Instance: vmi, VCPUs: vcpus(vmi)}
	w.Requirements, w.Attachments = b.demands.podRequirements(w, demand), b.storage.attachments(pod, podClaims(pod))
	u := &Unscheduled{Workload: w, Awaits: b.awaitedBy(pod), Since: scheduling(pod).LastTransitionTime.Time}
	b.Unscheduled = append(b.Unscheduled, u)
	return u
}

func (b *builder) awaitedBy(pod *object.Pod) move.Refusal {
	switch {
	case pod.DeletionTimestamp != nil:
		return move.Refuse(move.NotRunning, "its pod is being deleted")
	case pod.Status.NominatedNodeName != "":
		return move.Refuse(move.AwaitsScheduler, "the scheduler has nominated %s for it", pod.Status.NominatedNodeName)
	case scheduling(pod).Reason == corev1.PodReasonSchedulingGated:
		return move.Refuse(move.AwaitsScheduler, "its pod has a scheduling gate")
	case !unschedulable(pod):
		return move.Refuse(move.AwaitsScheduler, "the scheduler has not refused its pod")
	case len(pod.Spec.ResourceClaims) > 0:
		return move.Refuse(move.Protected, "it has resource claims, so no host can be proved")
	}
	// KubeVirt's temporary pod is there to have the volumes made on whichever host it gets.
	if claim := b.storage.unbound(pod); claim != "" && pod.Annotations[virtv1.EphemeralProvisioningObject] != "true" {
		return move.Refuse(move.VolumeUnreachable, "its claim %s is missing, or not bound", claim)
	}
	return move.Refusal{}
}

// standIn is an empty pod for a VM that has none in view.
func standIn(vmi *object.VMI) *object.Pod {
	return object.NewPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: vmi.Namespace, Labels: vmi.Labels}})
}

// Leaves reports whether the room that a workload holds on a node, where it will not stay, is about to be free.
func (s *Snapshot) Leaves(w *Workload, n *Node) bool {
	recent := func(t *metav1.Time) bool { return t == nil || s.Now.Sub(t.Time) < overdueAfter }
	switch {
	case w.Terminating:
		return recent(w.Pod.DeletionTimestamp) && (w.VM == nil || recent(w.VM.Instance.DeletionTimestamp))
	case w.TargetNode != nil && n == w.Node:
		return w.VM == nil || !w.VM.Stuck
	case !slices.Contains(w.ReservedOn, n):
		return false
	}
	state := w.VM.Instance.Status.MigrationState
	return state != nil && state.EndTimestamp != nil && recent(state.EndTimestamp)
}
