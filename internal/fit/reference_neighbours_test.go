package fit_test

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

func hasLabels(set, wanted map[string]string) bool {
	for key, value := range wanted {
		if got, ok := set[key]; !ok || got != value {
			return false
		}
	}
	return true
}

// selects reads the selector as it stands, since the library's parser would take most of the test's time.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil || !hasLabels(set, selector.MatchLabels) {
		return false
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
		value, has := set[e.Key]
		found := has && (len(e.Values) == 0 || slices.Contains(e.Values, value))
		return found != (e.Operator == metav1.LabelSelectorOpIn || e.Operator == metav1.LabelSelectorOpExists)
	})
}

// sharesLabels applies matchLabelKeys.
func sharesLabels(holder, other placed, keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		value, has := holder.Pod.Labels[key]
		return has && other.Pod.Labels[key] != value
	})
}

// termSelects reports whether the workload's term is about the other pod.
func termSelects(holder placed, term corev1.PodAffinityTerm, other placed) bool {
	inNamespace := other.Pod.Namespace == holder.Pod.Namespace
	if len(term.Namespaces) > 0 || term.NamespaceSelector != nil {
		inNamespace = slices.Contains(term.Namespaces, other.Pod.Namespace) || selects(term.NamespaceSelector, other.Namespace.Labels)
	}
	return inNamespace && selects(term.LabelSelector, other.Pod.Labels) && sharesLabels(holder, other, term.MatchLabelKeys)
}

func hasKey(n *cluster.Node, key string) bool {
	_, has := n.Object.Labels[key]
	return has
}

func sameDomain(a, b *cluster.Node, key string) bool {
	return a.Object.Labels[key] == b.Object.Labels[key] && hasKey(a, key) && hasKey(b, key)
}

// shuns applies the workload's required anti-affinity.
func shuns(holder, other placed) bool {
	affinity := holder.Pod.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		return sameDomain(holder.on, other.on, term.TopologyKey) && termSelects(holder, term, other)
	})
}

// findsCompany applies required pod affinity. Only a pod that matches every term and is not
// leaving will do, but the first of a set that seek each other may go anywhere.
func findsCompany(next placed, others []placed) bool {
	affinity := next.Pod.Spec.Affinity
	if affinity == nil || affinity.PodAffinity == nil {
		return true
	}
	terms := affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	sought := func(p placed) bool {
		return !slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool { return !termSelects(next, term, p) })
	}
	first, near := sought(next), true
	for _, term := range terms {
		key := term.TopologyKey
		if !hasKey(next.on, key) {
			return false
		}
		first = first && !slices.ContainsFunc(others, func(p placed) bool { return hasKey(p.on, key) && sought(p) })
		near = near && slices.ContainsFunc(others, func(p placed) bool { return !p.leaving && sameDomain(next.on, p.on, key) && sought(p) })
	}
	return first || near
}

// skewedOnArrival is the scheduler's check. It counts the source pods of migrations but not
// terminating pods, and a pin is one more node selector to it.
func (r reference) skewedOnArrival(next placed, others []placed) bool {
	pinned := next.VM != nil && r.snapshot.KubeVirt.Pins
	return r.skewed(next, others, pinned, func(p placed) bool { return !p.leaving || p.VM != nil })
}

// skewedOnceSettled is our own check, of the cluster after all moves have ended.
func (r reference) skewedOnceSettled(next placed, others []placed) bool {
	return r.skewed(next, others, false, func(p placed) bool { return !p.leaving && p.Workload != next.Workload })
}

func (r reference) skewed(next placed, others []placed, pinned bool, counts func(placed) bool) bool {
	hard := slices.DeleteFunc(slices.Clone(next.Pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	return slices.ContainsFunc(hard, func(c corev1.TopologySpreadConstraint) bool {
		member := func(p placed) bool {
			return p.Pod.Namespace == next.Pod.Namespace && selects(c.LabelSelector, p.Pod.Labels) && sharesLabels(next, p, c.MatchLabelKeys)
		}
		nodes, members := r.spreadNodes(next, c, hard, pinned), map[string]int{}
		for _, n := range nodes {
			members[n.Object.Labels[c.TopologyKey]] = 0
		}
		for _, p := range others {
			if counts(p) && member(p) && slices.Contains(nodes, p.on) {
				members[p.on.Object.Labels[c.TopologyKey]]++
			}
		}
		skew := members[next.on.Object.Labels[c.TopologyKey]]
		if member(next) {
			skew++
		}
		if len(members) > 0 && (c.MinDomains == nil || len(members) >= int(*c.MinDomains)) {
			skew -= slices.Min(slices.Collect(maps.Values(members)))
		}
		return !hasKey(next.on, c.TopologyKey) || skew > int(c.MaxSkew)
	})
}

// spreadNodes returns the nodes that count for one of the pod's hard constraints.
func (r reference) spreadNodes(next placed, c corev1.TopologySpreadConstraint, hard []corev1.TopologySpreadConstraint, pinned bool) []*cluster.Node {
	honoursAffinity := c.NodeAffinityPolicy == nil || *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	honoursTaints := c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	return slices.DeleteFunc(slices.Clone(r.snapshot.Nodes), func(n *cluster.Node) bool {
		selected := (!pinned || n == next.on) && hasLabels(n.Object.Labels, next.Pod.Spec.NodeSelector) && meetsNodeAffinity(next.Pod, n.Object)
		return honoursAffinity && !selected || honoursTaints && !toleratesAll(next.Pod, n.Object) ||
			slices.ContainsFunc(hard, func(c corev1.TopologySpreadConstraint) bool { return !hasKey(n, c.TopologyKey) })
	})
}
