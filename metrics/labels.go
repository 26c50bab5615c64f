package metrics

import (
	"iter"

	"github.com/prometheus/common/model"
)

// labelSet holds a series' labels. A map for each series was most of what a reading allocated.
type labelSet []model.LabelPair

// get returns "" for a label that is absent.
func (ls labelSet) get(name model.LabelName) model.LabelValue {
	for i := range ls {
		if ls[i].Name == name {
			return ls[i].Value
		}
	}
	return ""
}

func (ls labelSet) all() iter.Seq2[model.LabelName, model.LabelValue] {
	return func(yield func(model.LabelName, model.LabelValue) bool) {
		for _, l := range ls {
			if !yield(l.Name, l.Value) {
				return
			}
		}
	}
}
