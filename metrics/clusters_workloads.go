package metrics

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// origin tells our workloads' series from those of their namesakes in another cluster,
// by the labels that they share with our nodes' series.
type origin struct {
	index nodeIndex
	// ours holds the values that our nodes have for the labels that may name a cluster.
	ours labelValues
	// blended holds the nodes whose series come from several clusters.
	blended map[string]bool
}

func newOrigin(readings map[string]*nodeReadings, strangers []*series, index nodeIndex) origin {
	o := origin{index, labelValues{}, map[string]bool{}}
	for name, r := range readings {
		if len(r.blended) > 0 {
			o.blended[name] = true
			continue
		}
		for _, s := range r.series {
			for label, value := range s.labels.all() {
				if mayNameCluster(label) {
					o.ours.add(label, value)
				}
			}
		}
	}
	// A store often labels only the clusters that write to it from afar.
	for pair := range clusterPairs(strangers...) {
		if o.ours[pair.Name] == nil {
			o.ours.add(pair.Name, "")
		}
	}
	return o
}

// keep drops the series that are, or may be, another cluster's.
func (o origin) keep(all []*series) []*series { return slices.DeleteFunc(all, o.foreignAmong(all)) }

// foreignAmong returns the test by which keep drops one of these series.
func (o origin) foreignAmong(all []*series) func(*series) bool {
	// Another Prometheus may scrape the workloads and label them its own way, so
	// a label counts against a series only if others show that ours is in use.
	inUse := map[model.LabelName]bool{}
	for label, values := range o.ours {
		inUse[label] = slices.ContainsFunc(all, func(s *series) bool { return values[s.labels.get(label)] })
	}
	return func(s *series) bool { return o.foreign(s.labels, inUse) }
}

// labelsOf lists the labels that an aggregate must keep: those that tell a workload's name, node and cluster.
func (o origin) labelsOf(src source) string {
	var labels []string
	own := []model.LabelName{"namespace", model.ExportedLabelPrefix + "namespace", src.nameLabel, model.ExportedLabelPrefix + src.nameLabel}
	for _, label := range slices.Concat(own, nodeLabels, slices.Sorted(maps.Keys(o.ours))) {
		if model.LegacyValidation.IsValidLabelName(string(label)) {
			labels = append(labels, string(label))
		}
	}
	return strings.Join(labels, ",")
}

func (o origin) foreign(labels labelSet, inUse map[model.LabelName]bool) bool {
	node := o.index.match(labels)
	if o.blended[node] || node == "" && len(o.blended) > 0 {
		return true
	}
	onStranger := node == "" && ownLabel(labels, "node") != ""
	for label, values := range o.ours {
		if value := labels.get(label); value == "" || values[value] {
			continue
		}
		if onStranger || inUse[label] && (node == "" || namesCluster(label)) {
			return true
		}
	}
	return false
}
