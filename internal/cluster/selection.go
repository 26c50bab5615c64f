package cluster

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// selection picks workloads by their namespace and labels.
type selection struct {
	namespaces     []string
	moreNamespaces *metav1.LabelSelector
	pods           *metav1.LabelSelector
	// owner, if set, narrows the pods to its own.
	owner *OwnerGroup
}

func affinitySelection(w *Workload, term corev1.PodAffinityTerm) selection {
	s := selection{
		namespaces:     term.Namespaces,
		moreNamespaces: term.NamespaceSelector,
		pods:           narrowed(term.LabelSelector, w.Pod.Labels, term.MatchLabelKeys, term.MismatchLabelKeys),
	}
	if len(s.namespaces) == 0 && s.moreNamespaces == nil {
		s.namespaces = []string{w.Namespace.Name}
	}
	return s
}

// narrowed adds the workload's own values of matchLabelKeys and mismatchLabelKeys to a selector.
func narrowed(selector *metav1.LabelSelector, own map[string]string, match, mismatch []string) *metav1.LabelSelector {
	if selector == nil || len(match)+len(mismatch) == 0 {
		return selector
	}
	selector = selector.DeepCopy()
	require := func(keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, ok := own[key]; ok {
				selector.MatchExpressions = append(selector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	require(match, metav1.LabelSelectorOpIn)
	require(mismatch, metav1.LabelSelectorOpNotIn)
	return selector
}

func (s selection) appendTo(k key) key {
	if k = k.strings(s.namespaces...).flag(s.owner != nil); s.owner != nil {
		k = k.strings(s.owner.Kind, s.owner.Name)
	}
	for _, selector := range []*metav1.LabelSelector{s.moreNamespaces, s.pods} {
		if k = k.flag(selector != nil); selector != nil {
			k = k.labels(selector.MatchLabels).number(int64(len(selector.MatchExpressions)))
			for _, e := range selector.MatchExpressions {
				k = k.strings(e.Key, string(e.Operator)).strings(e.Values...)
			}
		}
	}
	return k
}

func (s selection) String() string {
	where := strings.Join(s.namespaces, ",")
	if s.owner != nil {
		return s.owner.Kind + " " + where + "/" + s.owner.Name
	}
	if s.moreNamespaces != nil {
		where = "several namespaces"
	}
	if s.pods != nil && len(s.pods.MatchLabels)+len(s.pods.MatchExpressions) == 1 {
		if key, values := s.indexable(); key == wellknown.NodePoolLabel && len(values) == 1 {
			return "NodePool " + where + "/" + values[0]
		}
	}
	return metav1.FormatLabelSelector(s.pods) + " in " + where
}

// indexable returns a label and the values of it to which the selection is confined, if there is one.
func (s selection) indexable() (key string, values []string) {
	if len(s.pods.MatchLabels) > 0 {
		key = slices.Min(slices.Collect(maps.Keys(s.pods.MatchLabels)))
		return key, []string{s.pods.MatchLabels[key]}
	}
	for _, e := range s.pods.MatchExpressions {
		if e.Operator == metav1.LabelSelectorOpIn {
			return e.Key, slices.Compact(slices.Sorted(slices.Values(e.Values)))
		}
	}
	return "", nil
}

// selected returns the workloads that all the selections pick, in the snapshot's order.
func (x *namespaceIndex) selected(selections []selection) ([]*Workload, error) {
	var common []*Workload
	for i, s := range selections {
		picked, err := x.pick(s)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			picked = slices.DeleteFunc(picked, func(w *Workload) bool {
				_, found := slices.BinarySearchFunc(common, w, byIndex)
				return !found
			})
		}
		common = picked
	}
	return common, nil
}

func (x *namespaceIndex) pick(s selection) ([]*Workload, error) {
	if s.pods == nil {
		return nil, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(s.pods)
	if err != nil {
		return nil, err
	}
	if s.owner != nil {
		return slices.DeleteFunc(slices.Clone(s.owner.Members), func(w *Workload) bool { return !selector.Matches(labels.Set(w.Pod.Labels)) }), nil
	}
	namespaces, err := x.pickNamespaces(s)
	if err != nil {
		return nil, err
	}
	var picked []*Workload
	key, values := s.indexable()
	for ns := range namespaces {
		for _, w := range ns.withLabel(key, values) {
			if selector.Matches(labels.Set(w.Pod.Labels)) {
				picked = append(picked, w)
			}
		}
	}
	slices.SortFunc(picked, byIndex)
	return picked, nil
}

func (x *namespaceIndex) pickNamespaces(s selection) (map[*Namespace]bool, error) {
	picked := map[*Namespace]bool{}
	for _, name := range s.namespaces {
		if ns := x.byName[name]; ns != nil {
			picked[ns] = true
		}
	}
	if s.moreNamespaces == nil {
		return picked, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(s.moreNamespaces)
	if err != nil {
		return nil, err
	}
	for _, ns := range x.byName {
		if selector.Matches(labels.Set(ns.Labels)) {
			picked[ns] = true
		}
	}
	return picked, nil
}

// withLabel returns the workloads with one of the label's values, or all without a key.
// It spares a namespace with many owners from matching each of them against every pod.
func (ns *Namespace) withLabel(key string, values []string) []*Workload {
	if key == "" {
		return ns.Workloads
	}
	if ns.byLabel == nil {
		ns.byLabel = map[string]map[string][]*Workload{}
	}
	if ns.byLabel[key] == nil {
		ns.byLabel[key] = map[string][]*Workload{}
		for _, w := range ns.Workloads {
			if value, ok := w.Pod.Labels[key]; ok {
				ns.byLabel[key][value] = append(ns.byLabel[key][value], w)
			}
		}
	}
	var found []*Workload
	for _, value := range values {
		found = append(found, ns.byLabel[key][value]...)
	}
	return found
}

func byIndex(x, y *Workload) int { return x.Index - y.Index }
