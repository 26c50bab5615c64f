package goal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// wornOut returns a problem for each pod of which fault has something to say, the oldest first.
// A VM is never among them, since a migration does not renew a guest.
func (s *State) wornOut(scope policy.Scope, fault func(w *cluster.Workload) string) []Problem {
	pods := slices.DeleteFunc(slices.Concat(s.Ledger.Workloads, s.Ledger.Finished), func(w *cluster.Workload) bool {
		return w.VM != nil || w.Terminating || fault(w) == "" || !s.concerns(w, []policy.Scope{scope}) || !renewable(w, scope)
	})
	slices.SortStableFunc(pods, func(a, b *cluster.Workload) int {
		return a.Pod.CreationTimestamp.Compare(b.Pod.CreationTimestamp.Time)
	})
	problems := make([]Problem, len(pods))
	for i, w := range pods {
		problems[i] = func() Outcome { return s.renew(w, scope, fault(w)) }
	}
	return problems
}

// renewable leaves out the pods that every node has and that grow old by design, unless the policy asks for them.
func renewable(w *cluster.Workload, scope policy.Scope) bool {
	return w.Ownership != cluster.NodeBound || untethered(w, scope)
}

// untethered reports whether a pod that cannot be moved may still be evicted.
func untethered(w *cluster.Workload, scope policy.Scope) bool {
	switch w.Ownership {
	case cluster.NodeBound:
		return w.OwnerGroup != nil && w.OwnerGroup.Kind == "DaemonSet" && (scope.Protect.EvictDaemonSetPods || asksForEviction(w))
	case cluster.Ownerless:
		return asksForEviction(w) || (scope.Protect.EvictFailedBarePods && w.Pod.Status.Phase == corev1.PodFailed)
	default:
		return false
	}
}

func (s *State) renew(w *cluster.Workload, scope policy.Scope, problem string) Outcome {
	if s.planned(w) {
		return Outcome{}
	}
	refusal := w.Unmovable
	if !refusal.Refused() || untethered(w, scope) {
		refusal = s.permitted(w, []policy.Scope{scope})
	}
	if !refusal.Refused() {
		refusal = s.mayMoveNow(w)
	}
	var to *cluster.Node
	if !refusal.Refused() {
		to, refusal = s.replacementNode(w)
	}
	if refusal.Refused() {
		return Outcome{Blocked: []move.Blocked{s.blocked(w, move.Lifecycle, problem, refusal)}}
	}
	return Outcome{Steps: []Step{{{Workload: w, From: w.Node, To: to, Goal: move.Lifecycle, Reason: problem}}}}
}

// replacementNode returns where the pod's replacement is expected, or nil if there will be none.
func (s *State) replacementNode(w *cluster.Workload) (*cluster.Node, move.Refusal) {
	switch {
	case w.Finished || w.Ownership == cluster.Ownerless:
		return nil, move.Refusal{}
	case w.Ownership == cluster.NodeBound:
		return w.Node, move.Refusal{}
	}
	probe := s.Fit.Probe(w)
	landings := probe.Landings(s.Taints)
	if len(landings) == 0 {
		why := probe.Schedulable(w.Node)
		return nil, move.Refuse(why.Reason, "no node would take its replacement: %s", why.Detail())
	}
	for _, n := range landings {
		if why := probe.Fits(n, move.Lifecycle); why.Refused() {
			return nil, move.Refuse(why.Reason, "the scheduler may choose %s: %s", n.Name, why.Detail())
		}
	}
	return landings[0], move.Refusal{}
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
