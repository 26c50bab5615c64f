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

// checkEmptied wants compaction to move nothing off a host that it does not empty.
func (j *judge) checkEmptied(p *plan.Plan) {
	for _, m := range p.Moves {
		if m.Goal == move.Compact && !slices.Contains(p.Emptied, m.From) {
			j.watch.breach(LeavesAlone, "%s/%s is to leave %s, which is not emptied", m.Namespace, m.Name, m.From)
		}
	}
}

// needNotWait objects to evicting a pod with no destination, unless it has none, a budget covers it, and no VM is left on its host.
func (j *judge) needNotWait(s step) string {
	for _, h := range j.store.hosts {
		if h != s.from && s.pod.selects(h) && (s.VolumeZone == "" || s.VolumeZone == h.Zone) {
			return "it could run on " + h.Name
		}
	}
	switch {
	case s.replica.MaxUnavailable == nil:
		return "no budget covers it"
	case slices.ContainsFunc(j.store.workloads, func(wl *workload) bool { return wl.vm != nil && wl.pod.host == s.from }):
		return "a VM is still on its host"
	}
	return ""
}
