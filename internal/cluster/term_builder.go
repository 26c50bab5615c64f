package cluster

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// termBuilder turns affinities and spread constraints into terms, one for all that are equal.
type termBuilder struct {
	namespaces *namespaceIndex
	topologies *topologyIndex

	terms []*Term
	byKey map[string]*Term
	// selections are those of each required term.
	selections map[*Term][]selection
	scratch    key
}

func newTermBuilder(namespaces *namespaceIndex, topologies *topologyIndex) *termBuilder {
	return &termBuilder{namespaces: namespaces, topologies: topologies, byKey: map[string]*Term{}, selections: map[*Term][]selection{}}
}

// build reads every workload's terms and finds whom they select.
func (b *termBuilder) build(workloads []*Workload, unscheduled []*Unscheduled) []*Term {
	for _, w := range workloads {
		b.addOwn(w)
		if len(w.SpreadConstraints()) == 0 {
			b.addDefaultSpread(w)
		}
		if w.OwnerGroup != nil && len(w.OwnerGroup.Members) > 1 && w.OwnerGroup.Members[0] == w {
			b.addDuplicates(w.OwnerGroup)
		}
	}
	b.linkUnscheduled(unscheduled)
	b.addRefs()
	return b.terms
}

func (b *termBuilder) addOwn(w *Workload) {
	if affinity := w.Affinity(); affinity != nil {
		b.addAffinity(w, affinity.PodAffinity)
		b.addAntiAffinity(w, affinity.PodAntiAffinity)
	}
	if w.VM != nil {
		b.addLauncherAntiAffinity(w)
	}
	for _, constraint := range w.SpreadConstraints() {
		b.addSpread(w, constraint)
	}
}

// linkUnscheduled gives each VM that the scheduler has refused its required terms, and those that select it. No term lists it in turn.
func (b *termBuilder) linkUnscheduled(unscheduled []*Unscheduled) {
	waiting := newNamespaceIndex("")
	for _, u := range unscheduled {
		if !u.Awaits.Refused() && (u.Source == nil || u.Source.TargetNode == nil) {
			b.addOwn(u.Workload)
			ns := waiting.get(u.Namespace.Name)
			ns.Labels, ns.Workloads = u.Namespace.Labels, append(ns.Workloads, u.Workload)
		}
	}
	for _, t := range b.terms {
		if len(waiting.byName) == 0 || !t.Required || b.selections[t][0].owner != nil {
			continue
		}
		members, _ := waiting.selected(b.selections[t]) // they were read once already
		for _, w := range members {
			if i := slices.IndexFunc(w.Terms, func(ref TermRef) bool { return ref.Term == t }); i >= 0 {
				w.Terms[i].Member = true
			} else {
				w.Terms = append(w.Terms, TermRef{Term: t, Member: true})
			}
		}
	}
}

func (b *termBuilder) addRefs() {
	for _, t := range b.terms {
		for _, w := range t.DeclaredBy {
			w.Terms = append(w.Terms, TermRef{Term: t, Declares: true})
		}
		for _, w := range t.Members {
			if last := len(w.Terms) - 1; last >= 0 && w.Terms[last].Term == t {
				w.Terms[last].Member = true
			} else {
				w.Terms = append(w.Terms, TermRef{Term: t, Member: true})
			}
		}
	}
}

func (b *termBuilder) addAffinity(w *Workload, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	// The scheduler counts only pods that match all of the required terms at once.
	var all []selection
	for _, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		all = append(all, affinitySelection(w, term))
	}
	for _, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		b.declare(w, Term{Kind: Affinity, Required: true, Topology: b.topologies.get(term.TopologyKey)}, all...)
	}
	b.addPreferred(w, Affinity, affinity.PreferredDuringSchedulingIgnoredDuringExecution)
}

func (b *termBuilder) addAntiAffinity(w *Workload, affinity *corev1.PodAntiAffinity) {
	if affinity == nil {
		return
	}
	for _, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		if !avoidsItsSource(w, term) {
			b.declare(w, Term{Kind: AntiAffinity, Required: true, Topology: b.topologies.get(term.TopologyKey)}, affinitySelection(w, term))
		}
	}
	b.addPreferred(w, AntiAffinity, affinity.PreferredDuringSchedulingIgnoredDuringExecution)
}

// avoidsItsSource holds for KubeVirt's way of saying "not where it is now".
func avoidsItsSource(w *Workload, term corev1.PodAffinityTerm) bool {
	return w.VM != nil && term.LabelSelector != nil && term.LabelSelector.MatchLabels[virtv1.CreatedByLabel] == string(w.UID)
}

func (b *termBuilder) addLauncherAntiAffinity(w *Workload) {
	next := requiredAntiAffinity(w.Affinity())
	for _, term := range requiredAntiAffinity(w.Pod.Spec.Affinity) {
		kept := slices.ContainsFunc(next, func(other corev1.PodAffinityTerm) bool { return reflect.DeepEqual(term, other) })
		if !kept && !avoidsItsSource(w, term) {
			b.declare(w, Term{Kind: LauncherAntiAffinity, Required: true, Topology: b.topologies.get(term.TopologyKey)}, affinitySelection(w, term))
		}
	}
}

func requiredAntiAffinity(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return nil
	}
	return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func (b *termBuilder) addPreferred(w *Workload, kind TermKind, terms []corev1.WeightedPodAffinityTerm) {
	for _, weighted := range terms {
		term := weighted.PodAffinityTerm
		b.declare(w, Term{Kind: kind, Weight: int(weighted.Weight), Topology: b.topologies.get(term.TopologyKey)}, affinitySelection(w, term))
	}
}

func (b *termBuilder) addSpread(w *Workload, c corev1.TopologySpreadConstraint) {
	pods := narrowed(c.LabelSelector, w.Pod.Labels, c.MatchLabelKeys, nil)
	if pods != nil && len(pods.MatchLabels)+len(pods.MatchExpressions) == 0 {
		pods = nil // the scheduler, as of 1.34, counts nothing for an empty spread selector
	}
	b.declare(w, b.spreadTerm(c), selection{namespaces: []string{w.Namespace.Name}, pods: pods})
}

func (b *termBuilder) spreadTerm(c corev1.TopologySpreadConstraint) Term {
	return Term{
		Kind:           TopologySpread,
		Required:       c.WhenUnsatisfiable != corev1.ScheduleAnyway,
		Topology:       b.topologies.get(c.TopologyKey),
		MaxSkew:        max(1, int(c.MaxSkew)),
		MinDomains:     int(valueOr(c.MinDomains, 1)),
		HonorsAffinity: valueOr(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor,
		HonorsTaints:   valueOr(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor,
	}
}

// declare notes that the workload carries the term, which selects what all the selections do.
func (b *termBuilder) declare(w *Workload, term Term, selections ...selection) {
	if term.ignores(w) || (w.Node == nil && !term.Required) {
		return
	}
	k := b.scratch[:0].strings(string(term.Kind), term.Topology.Key).flag(term.Required).number(int64(term.Weight)).
		number(int64(term.MaxSkew)).number(int64(term.MinDomains)).flag(term.HonorsAffinity).flag(term.HonorsTaints)
	for _, s := range selections {
		k = s.appendTo(k)
	}
	b.scratch = k
	t := b.byKey[string(k)]
	if t == nil {
		members, err := b.namespaces.selected(selections)
		if err != nil {
			w.Unmovable = move.Refuse(move.Protected, "its %s cannot be read: %v", term.Kind, err)
			return
		}
		t = b.newTerm(term)
		t.Members, t.Subject = slices.DeleteFunc(members, t.ignores), selections[0].String()
		if b.byKey[string(k)] = t; t.Required {
			b.selections[t] = selections
		}
	}
	if w.Node == nil {
		if !w.RefTo(t).Declares {
			w.Terms = append(w.Terms, TermRef{Term: t, Declares: true})
		}
	} else if last := len(t.DeclaredBy) - 1; last < 0 || t.DeclaredBy[last] != w {
		t.DeclaredBy = append(t.DeclaredBy, w)
	}
}

func (b *termBuilder) newTerm(term Term) *Term {
	term.Index = len(b.terms)
	b.terms = append(b.terms, &term)
	return &term
}
