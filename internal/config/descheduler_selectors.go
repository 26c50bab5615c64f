package config

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func (f *findings) selectorText(field, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		f.refuse(field, "%v; want a selector such as key=value", err)
	}
	if err != nil || selector.Empty() {
		return labels.Everything()
	}
	return selector
}

// selectorObject returns nil for a selector that selects all.
func (f *findings) selectorObject(field string, object *metav1.LabelSelector) labels.Selector {
	if object == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(object)
	if err != nil {
		f.refuse(field, "%v", err)
	}
	if err != nil || selector.Empty() {
		return nil
	}
	return selector
}

// includeExclude is a pair of lists of which only one may be given.
type includeExclude struct {
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
}

func (f *findings) checkOneList(field string, lists includeExclude) {
	if len(lists.Include) > 0 && len(lists.Exclude) > 0 {
		f.refuse(field, "set include or exclude, not both")
	}
}

func (f *findings) namespaces(field string, lists includeExclude) policy.Namespaces {
	f.checkOneList(field, lists)
	for i, name := range lists.Include {
		// Unlike an exclusion, an inclusion that matches nothing puts nothing at risk.
		entry, lower := fmt.Sprintf("%s.include[%d]", field, i), strings.ToLower(name)
		f.checkNamespaceEntry(entry, lower)
		if name != lower {
			f.warn(entry, fmt.Sprintf("%q matches no namespace, as their names are lower-case", name))
		}
	}
	for i, name := range lists.Exclude {
		f.checkNamespaceEntry(fmt.Sprintf("%s.exclude[%d]", field, i), name)
	}
	return policy.Namespaces{Include: slices.Concat(lists.Include), Exclude: slices.Concat(lists.Exclude)}
}
