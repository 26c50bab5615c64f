package saved

import corev1 "k8s.io/api/core/v1"

// placementCopier copies affinities and topology spread constraints.
type placementCopier struct{ copier }

func (c placementCopier) nodeSelector(s corev1.NodeSelector) corev1.NodeSelector {
	return corev1.NodeSelector{NodeSelectorTerms: each(s.NodeSelectorTerms, c.nodeTerm)}
}

func (c placementCopier) nodeTerm(t corev1.NodeSelectorTerm) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{
		MatchExpressions: each(t.MatchExpressions, func(r corev1.NodeSelectorRequirement) corev1.NodeSelectorRequirement {
			keep := c.value
			if r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt {
				keep = c.number
			}
			values := each(r.Values, func(value string) string { return keep(r.Key, value) })
			return corev1.NodeSelectorRequirement{Key: c.key(r.Key), Operator: r.Operator, Values: values}
		}),
		MatchFields: each(t.MatchFields, func(r corev1.NodeSelectorRequirement) corev1.NodeSelectorRequirement {
			return corev1.NodeSelectorRequirement{Key: r.Key, Operator: r.Operator, Values: each(r.Values, c.name)}
		}),
	}
}

func (c placementCopier) affinity(a corev1.Affinity) corev1.Affinity {
	return corev1.Affinity{
		NodeAffinity: optional(a.NodeAffinity, c.nodeAffinity),
		PodAffinity:  optional(a.PodAffinity, c.podAffinity),
		PodAntiAffinity: optional(a.PodAntiAffinity, func(anti corev1.PodAntiAffinity) corev1.PodAntiAffinity {
			return corev1.PodAntiAffinity(c.podAffinity(corev1.PodAffinity(anti)))
		}),
	}
}

func (c placementCopier) nodeAffinity(a corev1.NodeAffinity) corev1.NodeAffinity {
	preferred := func(t corev1.PreferredSchedulingTerm) corev1.PreferredSchedulingTerm {
		return corev1.PreferredSchedulingTerm{Weight: t.Weight, Preference: c.nodeTerm(t.Preference)}
	}
	return corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution:  optional(a.RequiredDuringSchedulingIgnoredDuringExecution, c.nodeSelector),
		PreferredDuringSchedulingIgnoredDuringExecution: each(a.PreferredDuringSchedulingIgnoredDuringExecution, preferred),
	}
}

func (c placementCopier) podAffinity(a corev1.PodAffinity) corev1.PodAffinity {
	preferred := func(t corev1.WeightedPodAffinityTerm) corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: t.Weight, PodAffinityTerm: c.podTerm(t.PodAffinityTerm)}
	}
	return corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution:  each(a.RequiredDuringSchedulingIgnoredDuringExecution, c.podTerm),
		PreferredDuringSchedulingIgnoredDuringExecution: each(a.PreferredDuringSchedulingIgnoredDuringExecution, preferred),
	}
}

func (c placementCopier) podTerm(t corev1.PodAffinityTerm) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{
		LabelSelector: optional(t.LabelSelector, c.selector), NamespaceSelector: optional(t.NamespaceSelector, c.selector),
		Namespaces: each(t.Namespaces, c.name), TopologyKey: c.key(t.TopologyKey),
		MatchLabelKeys: each(t.MatchLabelKeys, c.key), MismatchLabelKeys: each(t.MismatchLabelKeys, c.key),
	}
}

func (c placementCopier) spread(s corev1.TopologySpreadConstraint) corev1.TopologySpreadConstraint {
	return corev1.TopologySpreadConstraint{
		MaxSkew: s.MaxSkew, TopologyKey: c.key(s.TopologyKey), WhenUnsatisfiable: s.WhenUnsatisfiable, MinDomains: s.MinDomains,
		LabelSelector: optional(s.LabelSelector, c.selector), MatchLabelKeys: each(s.MatchLabelKeys, c.key),
		NodeAffinityPolicy: s.NodeAffinityPolicy, NodeTaintsPolicy: s.NodeTaintsPolicy,
	}
}
