package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
	deletionCandidate = "DeletionCandidateOfClusterAutoscaler"
)

func (s step) urgent() bool { return s.Goal == move.Rules || s.Goal == move.Drain }

// againstAutoscalers objects to emptying a host that must stay, and to filling one that is about to go.
func (s step) againstAutoscalers() string {
	going := func(t corev1.Taint) bool {
		return slices.Contains([]string{deletionCandidate, "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", string(softtaint.Compacting)}, t.Key)
	}
	host, pod := s.from.node.Annotations, s.pod.Annotations
	switch {
	case s.Goal == move.Compact && (host[scaleDownDisabled] == "true" || host[doNotDisrupt] == "true"):
		return "its host opts out of scaling down"
	case s.Goal == move.Compact && (pod[safeToEvict] == "false" || pod[doNotDisrupt] == "true"):
		return "it opts out of scaling down"
	case !s.urgent() && s.Goal != move.Lifecycle && slices.ContainsFunc(s.to.node.Spec.Taints, going):
		return "the destination is about to be emptied or removed"
	}
	return ""
}

// skewAfter leaves drained hosts out of a pinned VM's spread. Counted as empty, they would forbid
// their own drain, and the scheduler sees only the pinned host.
func (w *World) skewAfter(s step, p *pod) string {
	view, l := *w, w.settled().without(s.workload)
	if s.vm != nil && !s.Unpinned {
		view.hosts = slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return h.drained })
		l = slices.DeleteFunc(l, func(at placement) bool { return at.host != nil && at.host.drained })
	}
	return view.skewRefusal(p, s.to, l)
}

// judgeEmptied wants compaction to move nothing off a host that it does not empty.
func (w *World) judgeEmptied(p *plan.Plan) {
	for _, m := range p.Moves {
		if m.Goal == move.Compact && !slices.Contains(p.Emptied, m.From) {
			w.breach(LeavesAlone, "%s/%s is to leave %s, which is not emptied", m.Namespace, m.Name, m.From)
		}
	}
}
