package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// addPods adds the ordinary pods, and sets launchers aside for their VMs.
func (b *builder) addPods() {
	evictions := b.ownerGroups.evictionsUnderWay(b.History)
	for _, pod := range object.SortedByName(b.Objects.Pods) {
		b.namespaceIndex.get(pod.Namespace).HasPods = true
		if vm := b.vms.vmOf(pod); vm != nil {
			vm.pods = append(vm.pods, pod)
			continue
		}
		ownerGroup := b.ownerGroups.ofPod(pod)
		eviction, evicted := evictions[ownerGroup]
		node := b.nodes[cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName, eviction.To)]
		if node == nil {
			continue
		}
		demand := b.demands.of(pod)
		w := b.newWorkload(pod, demand, node)
		w.OwnerGroup = ownerGroup
		w.StorageClasses = b.storage.classes(pod)
		w.Finished, w.Follows = finished(pod), pod.Labels[virtv1.AppLabel] == wellknown.HotplugApp
		w.HostService = wellknown.HostService(pod)
		w.Unmovable, w.Ownership = b.unmovablePod(w)
		if w.Finished {
			w.Index, b.Finished = -1, append(b.Finished, w)
			continue
		}
		b.Workloads = append(b.Workloads, w)
		w.Requirements, w.Attachments = b.demands.podRequirements(w, demand), b.storage.attachments(pod, podClaims(pod))
		switch {
		case w.Terminating:
			w.Busy = move.Refuse(move.NotRunning, "it is terminating")
		case pod.Spec.NodeName == "":
			w.Busy = move.Refuse(move.NotRunning, "it is not scheduled yet")
		case evicted && eviction.Name == pod.Name && eviction.UID == pod.UID:
			w.TargetNode = b.nodes[eviction.To]
			w.Busy = move.Refuse(move.Busy, "it is being evicted")
		}
	}
}

func (b *builder) newWorkload(pod *object.Pod, d *indexedDemand, node *Node) *Workload {
	w := b.workloadPool.next()
	w.Namespace, w.Name, w.UID, w.Pod, w.Node = b.namespaceIndex.get(pod.Namespace), pod.Name, pod.UID, pod, node
	w.Terminating, w.Ready = pod.DeletionTimestamp != nil, podReady(pod)
	w.Held, w.PrefersNoEviction = wellknown.Held(pod), wellknown.Annotated(pod, wellknown.PreferNoEvictionAnnotation)
	w.Priority, w.Scheduler = valueOr(pod.Spec.Priority, 0), b.schedulers.of(pod)
	w.Requests, w.Reserved, w.Ports, w.PinnedCores = d.requests, d.requests, d.ports, d.pinnedCores
	return w
}

func (b *builder) unmovablePod(w *Workload) (move.Refusal, Ownership) {
	pod := w.Pod
	switch {
	case wellknown.SignOfVM(pod) != "":
		return move.Refuse(move.Protected, "it serves a VM, which could stop or lose a disk without it"), Replaceable
	case wellknown.Annotated(pod, corev1.MirrorPodAnnotationKey):
		return move.Refuse(move.Protected, "it is a static pod, bound to its node"), NodeBound
	case w.HostService || wellknown.HostAgent(pod):
		return move.Refuse(move.Protected, "its operator binds it to its node"), NodeBound
	case w.OwnerGroup == nil:
		return move.Refuse(move.Protected, "it has no controller to replace it"), Ownerless
	case w.OwnerGroup.Kind == "DaemonSet" || w.OwnerGroup.Kind == "Node":
		return move.Refuse(move.Protected, "its %s binds it to its node", w.OwnerGroup.Kind), NodeBound
	case w.Finished:
		return move.Refusal{}, Replaceable
	case len(pod.Spec.ResourceClaims) > 0:
		return move.Refuse(move.Protected, "it has resource claims, so no destination can be proved"), Replaceable
	}
	if claim := b.storage.sharedExclusiveClaim(pod); claim != "" {
		return move.Refuse(move.VolumeUnreachable, "it shares the single-node volume %s with another pod", claim), Replaceable
	}
	return move.Refusal{}, Replaceable
}

func finished(pod *object.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func podReady(pod *object.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c object.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
