package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

const (
	// namesInQuery bounds the samples of a query for workloads' history, whatever the size of the cluster.
	namesInQuery = 200
	// namesInURL keeps such a query within the 8 KiB that proxies commonly allow.
	namesInURL = 20
	// queriesAtOnce leaves most of Prometheus's 20 slots to others.
	queriesAtOnce = 3
)

// names holds names of workloads, each under the label that its series carry it in.
type names labelValues

func namesIn(rows []*series, label model.LabelName) names {
	found := names{}
	for _, row := range rows {
		found.add(ownPair(row.labels, label))
	}
	return found
}

// ownPair is ownLabel with the label that it was found in.
func ownPair(labels labelSet, name model.LabelName) model.LabelPair {
	if labels.get(model.ExportedLabelPrefix+name) != "" {
		name = model.ExportedLabelPrefix + name
	}
	return model.LabelPair{Name: name, Value: labels.get(name)}
}

func (n names) add(pair model.LabelPair) {
	if pair.Value != "" {
		labelValues(n).add(pair.Name, pair.Value)
	}
}

func (n names) has(name string) bool {
	for _, values := range n {
		if values[model.LabelValue(name)] {
			return true
		}
	}
	return false
}

// batch is as many names as one query takes.
type batch struct {
	label model.LabelName
	names []model.LabelValue
}

func (c *Client) batches(n names) (batches []batch) {
	size := namesInQuery
	if c.onlyGET.Load() {
		size = namesInURL
	}
	for _, label := range slices.Sorted(maps.Keys(n)) {
		for some := range slices.Chunk(slices.Sorted(maps.Keys(n[label])), size) {
			batches = append(batches, batch{label, some})
		}
	}
	return batches
}

// matcher selects the batch's series, and ends with a comma. Prometheus looks such a list up in its index.
func (b batch) matcher() string {
	quoted := make([]string, len(b.names))
	for i, name := range b.names {
		quoted[i] = regexp.QuoteMeta(string(name))
	}
	return fmt.Sprintf("%s=~%q,", b.label, strings.Join(quoted, "|"))
}

// inBatches calls read with each number below count, a few at a time.
func inBatches(count int, read func(i int)) {
	var group errgroup.Group
	group.SetLimit(queriesAtOnce)
	for i := range count {
		group.Go(func() error { read(i); return nil })
	}
	_ = group.Wait()
}

// joined is one answer with the series and warnings of several, and the first of their errors.
func joined(answers ...answer) (all answer) {
	for _, a := range answers {
		all.series, all.warnings, all.err = append(all.series, a.series...), append(all.warnings, a.warnings...), cmp.Or(all.err, a.err)
	}
	return all
}
