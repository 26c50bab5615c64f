package eligibility

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func (c *Checker) protectsAny(protect policy.Protections, w *cluster.Workload) move.Refusal {
	classValue, classExists := c.ledger.PriorityClasses[protect.PriorityClass]
	switch {
	case !selects(protect.Unless, w.Pod.Labels):
		return move.Refuse(move.Protected, "the policy protects all that does not match %s", protect.Unless)
	case protect.Priority != nil && w.Priority >= *protect.Priority:
		return move.Refuse(move.Protected, "the policy protects a priority of %d or more", *protect.Priority)
	case protect.PriorityClass != "" && !classExists:
		return move.Refuse(move.Protected, "the policy protects by the PriorityClass %s, which does not exist", protect.PriorityClass)
	case protect.PriorityClass != "" && w.Priority >= classValue:
		return move.Refuse(move.Protected, "the policy protects the priority of %s, %d, or more", protect.PriorityClass, classValue)
	case protect.MinAge > 0 && c.ledger.Now.Sub(started(w)) < protect.MinAge:
		return move.Refuse(move.Protected, "the policy protects what is less than %s old", protect.MinAge)
	}
	return move.Refusal{}
}

// started takes a VM's own age, since each migration gives it a new pod.
func started(w *cluster.Workload) time.Time {
	switch {
	case w.VM != nil:
		return w.VM.Instance.CreationTimestamp.Time
	case w.Pod.Status.StartTime != nil:
		return w.Pod.Status.StartTime.Time
	}
	return w.Pod.CreationTimestamp.Time
}

func protectsPod(protect policy.Protections, w *cluster.Workload) move.Refusal {
	local := func(v corev1.Volume) bool { return v.EmptyDir != nil || v.HostPath != nil }
	protectedClass := func(class string) bool {
		return len(protect.StorageClasses) == 0 || class == cluster.UnknownStorageClass || slices.Contains(protect.StorageClasses, class)
	}
	switch {
	case protect.PreferNoEviction && w.PrefersNoEviction:
		return move.Refuse(move.Protected, "it has the descheduler's prefer-no-eviction annotation")
	case protect.LocalStorage && slices.ContainsFunc(w.Pod.Spec.Volumes, local):
		return move.Refuse(move.Protected, "the policy protects pods with local storage")
	case protect.PVC && slices.ContainsFunc(w.StorageClasses, protectedClass):
		return move.Refuse(move.Protected, "the policy protects pods with persistent volume claims")
	case protect.WithoutBudget && len(w.Budgets()) == 0:
		return move.Refuse(move.Protected, "the policy protects pods without a PodDisruptionBudget")
	case w.OwnerGroup != nil && !w.Finished && len(w.OwnerGroup.Members) < protect.MinReplicas:
		return move.Refuse(move.Protected, "the policy protects owners with fewer than %d pods", protect.MinReplicas)
	}
	return move.Refusal{}
}
