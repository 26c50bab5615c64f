package lifecycle

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func failed(part policy.FailedPods) rule {
	return rule{part.Scope, func(w *cluster.Workload, now time.Time) string {
		if w.Pod.Status.Phase != corev1.PodFailed {
			return ""
		}
		statuses, age := containers(w.Pod, part.InitContainers, false), now.Sub(w.Pod.CreationTimestamp.Time)
		if age < part.MinAge || ownedBy(w, part.ExcludeOwnerKinds) || !inState(w.Pod, statuses, part.Reasons) || !exitedWith(statuses, part.ExitCodes) {
			return ""
		}
		return fmt.Sprintf("it has failed, and is %s old", age.Round(time.Second))
	}}
}

func restarting(part policy.Restarts) rule {
	return rule{part.Scope, func(w *cluster.Workload, _ time.Time) string {
		statuses, restarts := containers(w.Pod, part.InitContainers, false), int32(0)
		for _, c := range statuses {
			restarts += c.RestartCount
		}
		if w.Finished || restarts < part.Threshold || !inState(w.Pod, statuses, part.States) {
			return ""
		}
		return fmt.Sprintf("it has restarted %d times, and the limit is %d", restarts, part.Threshold)
	}}
}

func tooOld(part policy.Lifetime) rule {
	return rule{part.Scope, func(w *cluster.Workload, now time.Time) string {
		pod, statuses := w.Pod, containers(w.Pod, part.InitContainers, part.EphemeralContainers)
		age := now.Sub(pod.CreationTimestamp.Time)
		holds := func(want policy.PodCondition) bool {
			return slices.ContainsFunc(pod.Status.Conditions, func(c object.PodCondition) bool { return conditionMatches(want, c, now) })
		}
		switch {
		case part.MaxAge != nil && age <= *part.MaxAge,
			ownedBy(w, part.ExcludeOwnerKinds),
			len(part.IncludeOwnerKinds) > 0 && !ownedBy(w, part.IncludeOwnerKinds),
			!inState(pod, statuses, part.States),
			!exitedWith(statuses, part.ExitCodes),
			len(part.Conditions) > 0 && !slices.ContainsFunc(part.Conditions, holds):
			return ""
		case part.MaxAge != nil:
			return fmt.Sprintf("it is %s old, and may live for %s", age.Round(time.Second), *part.MaxAge)
		}
		return fmt.Sprintf("it is %s, in a state that the policy names", pod.Status.Phase)
	}}
}

func conditionMatches(want policy.PodCondition, c object.PodCondition, now time.Time) bool {
	is := func(wanted, got string) bool { return wanted == "" || wanted == got }
	longEnough := want.MinAge == 0 || (!c.LastTransitionTime.IsZero() && now.Sub(c.LastTransitionTime.Time) >= want.MinAge)
	return is(want.Type, string(c.Type)) && is(want.Status, string(c.Status)) && is(want.Reason, c.Reason) && longEnough
}

func ownedBy(w *cluster.Workload, kinds []string) bool {
	for _, owner := range w.Pod.OwnerReferences {
		if slices.Contains(kinds, owner.Kind) {
			return true
		}
	}
	return false
}

// containers returns the statuses of a pod's containers, and of its other kinds if asked.
func containers(pod *object.Pod, init, ephemeral bool) []corev1.ContainerStatus {
	statuses := pod.Status.ContainerStatuses
	if init {
		statuses = slices.Concat(statuses, pod.Status.InitContainerStatuses)
	}
	if ephemeral {
		statuses = slices.Concat(statuses, pod.Status.EphemeralContainerStatuses)
	}
	return statuses
}

// inState reports whether one of the states is the pod's phase or reason, or a container's. No states match any pod.
func inState(pod *object.Pod, statuses []corev1.ContainerStatus, states []string) bool {
	return len(states) == 0 || slices.Contains(states, string(pod.Status.Phase)) || slices.Contains(states, pod.Status.Reason) ||
		slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool {
			return (c.State.Waiting != nil && slices.Contains(states, c.State.Waiting.Reason)) ||
				(c.State.Terminated != nil && slices.Contains(states, c.State.Terminated.Reason))
		})
}

func exitedWith(statuses []corev1.ContainerStatus, codes []int32) bool {
	return len(codes) == 0 || slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool {
		return c.State.Terminated != nil && slices.Contains(codes, c.State.Terminated.ExitCode)
	})
}
