package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// addPods adds the ordinary pods, and sets launchers aside for their VMs.
func (b *builder) addPods() {
	evictions := b.evictionsUnderWay()
	for _, pod := range sortedByName(b.in.Objects.Pods) {
		b.namespace(pod.Namespace).hasPods = true
		if vm := b.launches.launched(pod); vm != nil {
			vm.pods = append(vm.pods, pod)
			continue
		}
		family := b.podFamily(pod)
		eviction, evicted := evictions[family]
		node := b.nodes[cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName, eviction.To)]
		if node == nil {
			continue
		}
		demand := b.demandOf(pod)
		w := b.newWorkload(pod, demand, node)
		w.Family = family
		w.StorageClasses = b.storage.classes(pod)
		w.Finished, w.Follows = finished(pod), pod.Labels[virtv1.AppLabel] == wellknown.HotplugApp
		w.Fixed, w.Tether = b.fixedPod(w)
		if w.Finished {
			w.Index, b.Finished = -1, append(b.Finished, w)
			continue
		}
		b.Workloads = append(b.Workloads, w)
		w.Needs, w.Attachments = b.podNeeds(w, demand), b.storage.attachments(pod, podClaims(pod))
		switch {
		case w.Leaving:
			w.Occupied = move.Refuse(move.NotRunning, "it is terminating")
		case pod.Spec.NodeName == "":
			w.Occupied = move.Refuse(move.NotRunning, "it is not scheduled yet")
		case evicted && eviction.Name == pod.Name && eviction.UID == pod.UID:
			w.Heading = b.nodes[eviction.To]
			w.Occupied = move.Refuse(move.Busy, "it is being evicted")
		}
	}
}

// evictionsUnderWay finds our evictions whose replacement is not Ready yet.
// The objects may not show them: a cache lags our own writes.
func (b *builder) evictionsUnderWay() map[*Family]move.Record {
	evictions := map[*Family]move.Record{}
	for _, r := range b.Past {
		if kind, name, owned := r.OwnerParts(); owned && r.UnderWay() {
			family := b.family(r.Namespace, kind, name)
			family.Unready, family.Evicting = r.Name, true
			evictions[family] = r
		}
	}
	return evictions
}

func (b *builder) newWorkload(pod *Pod, d *numbered, node *Node) *Workload {
	w := b.workloadPool.next()
	w.Namespace, w.Name, w.UID, w.Pod, w.Node = b.namespace(pod.Namespace), pod.Name, pod.UID, pod, node
	w.Leaving, w.Ready = pod.DeletionTimestamp != nil, podReady(pod)
	w.Held, w.PrefersNoEviction = wellknown.Held(pod), wellknown.Annotated(pod, wellknown.PreferNoEvictionAnnotation)
	w.Priority, w.Scheduler = valueOr(pod.Spec.Priority, 0), b.schedulerOf(pod)
	w.Requests, w.Reserved, w.Ports, w.PinnedCores = d.requests, d.requests, d.ports, d.pinnedCores
	return w
}

func (b *builder) fixedPod(w *Workload) (move.Refusal, Tether) {
	pod := w.Pod
	switch {
	case wellknown.SignOfVM(pod) != "":
		return move.Refuse(move.Protected, "it serves a VM, which could stop or lose a disk without it"), Untethered
	case wellknown.Annotated(pod, corev1.MirrorPodAnnotationKey):
		return move.Refuse(move.Protected, "it is a static pod, bound to its node"), ToNode
	case w.Family == nil:
		return move.Refuse(move.Protected, "it has no controller to replace it"), Ownerless
	case w.Family.Kind == "DaemonSet" || w.Family.Kind == "Node":
		return move.Refuse(move.Protected, "its %s binds it to its node", w.Family.Kind), ToNode
	case w.Finished:
		return move.Refusal{}, Untethered
	case len(pod.Spec.ResourceClaims) > 0:
		return move.Refuse(move.Protected, "it has resource claims, so no destination can be proved"), Untethered
	}
	if claim := b.storage.sharedExclusiveClaim(pod); claim != "" {
		return move.Refuse(move.VolumeUnreachable, "it shares the single-node volume %s with another pod", claim), Untethered
	}
	return move.Refusal{}, Untethered
}

func finished(pod *Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func podReady(pod *Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
