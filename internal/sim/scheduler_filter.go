package sim

import (
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// refusal applies every filter but topology spread.
func (l layout) refusal(p *pod, h *host) string {
	switch {
	case !p.selects(h):
		return "node selector or affinity"
	case p.untolerated(h, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute) > 0:
		return "taint"
	case p.owner.VolumeZone != "" && p.owner.VolumeZone != h.node.Labels[corev1.LabelTopologyZone]:
		return "volume zone"
	case l.portTaken(p, h):
		return "host port"
	case !l.attracts(p, h):
		return "pod affinity"
	case l.repels(p, h):
		return "pod anti-affinity"
	}
	return l.shortage(p, h, 1)
}

func (p *pod) selects(h *host) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(p.Pod).Match(h.node)
	return err == nil && matches
}

func (p *pod) untolerated(h *host, effects ...corev1.TaintEffect) int {
	return count(h.node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(effects, taint.Effect) && !p.tolerates(taint) })
}

func (p *pod) tolerates(taint corev1.Taint) bool {
	return slices.ContainsFunc(p.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) })
}

func (l layout) requested(h *host, name corev1.ResourceName) (sum int64) {
	for _, at := range l {
		if at.host == h {
			sum += at.pod.requests[name]
		}
	}
	return sum
}

func (h *host) allocatable(name corev1.ResourceName) int64 {
	quantity := h.node.Status.Allocatable[name]
	return quantity.MilliValue()
}

// shortage names a resource of which the host has too little for so many copies of the pod.
func (l layout) shortage(p *pod, h *host, copies int64) string {
	for _, name := range slices.Sorted(maps.Keys(p.requests)) {
		if l.requested(h, name)+copies*p.requests[name] > h.allocatable(name) {
			return "too little " + string(name)
		}
	}
	return ""
}

func (l layout) portTaken(p *pod, h *host) bool {
	mine := p.owner.replica
	return mine != nil && mine.HostPort != 0 && slices.ContainsFunc(l, func(at placement) bool {
		theirs := at.pod.owner.replica
		return at.host == h && theirs != nil && theirs.HostPort == mine.HostPort
	})
}

func (p *pod) affinity() corev1.PodAffinity {
	if a := p.Spec.Affinity; a != nil && a.PodAffinity != nil {
		return *a.PodAffinity
	}
	return corev1.PodAffinity{}
}

func (p *pod) antiAffinity() corev1.PodAntiAffinity {
	if a := p.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return *a.PodAntiAffinity
	}
	return corev1.PodAntiAffinity{}
}

// names reports whether a term of p is about the other pod. A namespace selector sees only the namespace's name.
func (p *pod) names(term corev1.PodAffinityTerm, other *pod) bool {
	inNamespace := other.Namespace == p.Namespace
	if len(term.Namespaces) > 0 || term.NamespaceSelector != nil {
		inNamespace = slices.Contains(term.Namespaces, other.Namespace) ||
			selects(term.NamespaceSelector, labels.Set{corev1.LabelMetadataName: other.Namespace})
	}
	return inNamespace && selects(term.LabelSelector, other.Labels)
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	// Every migrated launcher has a selector of this kind, and parsing them all would be most of a replay's work.
	if selector != nil && len(selector.MatchExpressions) == 0 {
		return labels.ValidatedSetSelector(selector.MatchLabels).Matches(set)
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

func (h *host) has(key string) bool { return labels.Set(h.node.Labels).Has(key) }

func (h *host) shares(key string, other *host) bool {
	return h.has(key) && other.has(key) && h.node.Labels[key] == other.node.Labels[key]
}

// attracts applies required pod affinity. Only a pod that matches every term
// counts, and the first of a group that seeks its own kind may go anywhere.
func (l layout) attracts(p *pod, h *host) bool {
	terms := p.affinity().RequiredDuringSchedulingIgnoredDuringExecution
	sought := func(other *pod) bool {
		return !slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool { return !p.names(term, other) })
	}
	for _, term := range terms {
		near := slices.ContainsFunc(l, func(at placement) bool { return h.shares(term.TopologyKey, at.host) && sought(at.pod) })
		first := sought(p) && !slices.ContainsFunc(l, func(at placement) bool { return at.host.has(term.TopologyKey) && sought(at.pod) })
		if !h.has(term.TopologyKey) || !near && !first {
			return false
		}
	}
	return true
}

// repels applies required pod anti-affinity, in both directions.
func (l layout) repels(p *pod, h *host) bool {
	avoids := func(a, b placement) bool {
		return slices.ContainsFunc(a.pod.antiAffinity().RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
			return a.host.shares(term.TopologyKey, b.host) && a.pod.names(term, b.pod)
		})
	}
	here := placement{p, h}
	return slices.ContainsFunc(l, func(at placement) bool { return avoids(here, at) || avoids(at, here) })
}

func (p *pod) constraints(when corev1.UnsatisfiableConstraintAction) []corev1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(p.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != when
	})
}

func (h *host) hasKeys(constraints []corev1.TopologySpreadConstraint) bool {
	return !slices.ContainsFunc(constraints, func(c corev1.TopologySpreadConstraint) bool { return !h.has(c.TopologyKey) })
}

// domains counts the pods that a constraint selects, in each domain of the hosts that it takes into account.
func (l layout) domains(p *pod, c corev1.TopologySpreadConstraint, hosts []*host) map[string]int {
	counts := map[string]int{}
	ignoresAffinity := c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore
	honoursTaints := c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	peers := p.constraints(c.WhenUnsatisfiable)
	for _, h := range hosts {
		if !h.has(c.TopologyKey) || !h.hasKeys(peers) || !ignoresAffinity && !p.selects(h) ||
			honoursTaints && p.untolerated(h, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute) > 0 {
			continue
		}
		counts[h.node.Labels[c.TopologyKey]] += count(l, func(at placement) bool {
			return at.host == h && at.pod.Namespace == p.Namespace && selects(c.LabelSelector, at.pod.Labels)
		})
	}
	return counts
}

// skewRefusal applies hard topology spread over the domains of the hosts.
func (l layout) skewRefusal(p *pod, h *host, hosts []*host) string {
	for _, c := range p.constraints(corev1.DoNotSchedule) {
		counts := l.domains(p, c, hosts)
		here, counted := counts[h.node.Labels[c.TopologyKey]]
		if !counted || !h.has(c.TopologyKey) {
			return "no domain of " + c.TopologyKey
		}
		if selects(c.LabelSelector, p.Labels) {
			here++
		}
		fewest := slices.Min(slices.Collect(maps.Values(counts)))
		if c.MinDomains != nil && len(counts) < int(*c.MinDomains) {
			fewest = 0
		}
		if here-fewest > int(c.MaxSkew) {
			return "skew over " + c.TopologyKey
		}
	}
	return ""
}
