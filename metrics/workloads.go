package metrics

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"
)

type workloadAnswers struct {
	source
	counters, gauges answer
	// workloads is what sort has made of the two.
	workloads map[placement]workloadReadings
}

// askWorkloads starts the queries of one source. Their failure does not end the group.
func (c *Client) askWorkloads(ctx context.Context, group *errgroup.Group, q request, src source) *workloadAnswers {
	a := workloadAnswers{source: src}
	group.Go(func() error {
		a.counters = c.stepwise(ctx, src.counters, q)
		a.counters.err = c.explain(a.counters.err)
		return nil
	})
	group.Go(func() error {
		a.gauges = c.instant(ctx, src.gauges(model.Duration(q.Window)), q)
		a.gauges.err = c.explain(a.gauges.err)
		return nil
	})
	return &a
}

// sort gathers this cluster's series by workload.
func (a *workloadAnswers) sort(index nodeIndex, origin origin) {
	a.counters.series, a.gauges.series = origin.keep(a.counters.series), origin.keep(a.gauges.series)
	a.workloads = a.byWorkload(index)
}

// addTo adds the source's workloads. covered is the time that each node's reading covers.
func (a *workloadAnswers) addTo(load *Load, q request, covered map[string]coverage) {
	passOn(load, a.counters.warnings, a.gauges.warnings)
	// Half an answer is dropped too: it would pass for workloads that use no memory.
	if err := cmp.Or(a.counters.err, a.gauges.err); err != nil {
		load.Warnings = append(load.Warnings, fmt.Sprintf("read the load of each %s from Prometheus: %v", a.kind, err))
		return
	}
	for id, w := range a.workloads {
		whole, ok := covered[id.node]
		if !ok {
			whole = covering(q.window())
		}
		if entry, ok := w.load(whole, a.jitter); ok {
			entry.Kind, entry.Namespace, entry.Name, entry.Node = a.kind, id.namespace, id.name, id.node
			if q.Patterns {
				entry.Pattern = w.pattern(q.window())
			}
			load.Workloads = append(load.Workloads, entry)
		}
	}
}

// placement is a workload on a node.
type placement struct{ namespace, name, node string }

// workloadReadings holds a pod's containers by name. A VM is one container.
type workloadReadings map[model.LabelValue]*containerReadings

type containerReadings struct {
	cpu, delay        histories
	memory, dirtyRate float64
}

func (a *workloadAnswers) byWorkload(index nodeIndex) map[placement]workloadReadings {
	workloads := map[placement]workloadReadings{}
	for _, s := range a.counters.series {
		id, container := a.identify(s.labels, index)
		if id.namespace == "" || id.name == "" {
			continue // a container that is no part of a pod
		}
		if workloads[id] == nil {
			workloads[id] = workloadReadings{}
		}
		if workloads[id][container] == nil {
			workloads[id][container] = &containerReadings{}
		}
		c := workloads[id][container]
		c.cpu, c.delay = append(c.cpu, s.history(cpuTime)), append(c.delay, s.history(cpuDelay))
	}
	for _, s := range a.gauges.series {
		id, container := a.identify(s.labels, index)
		if c := workloads[id][container]; c != nil {
			c.memory, c.dirtyRate = highest(c.memory, s.points(usedMemory)), highest(c.dirtyRate, s.points(dirtyRate))
		}
	}
	return workloads
}

// highest keeps duplicate series from adding up.
func highest(value float64, others []point) float64 {
	for _, other := range others {
		if finite(other.value) {
			value = max(value, other.value)
		}
	}
	return value
}

func (s source) identify(labels labelSet, index nodeIndex) (id placement, container model.LabelValue) {
	return placement{
		namespace: ownLabel(labels, "namespace"),
		name:      ownLabel(labels, s.nameLabel),
		node:      cmp.Or(index.match(labels), ownLabel(labels, "node")),
	}, labels.get(s.containerLabel)
}

// ownLabel allows for Prometheus, which without honorLabels renames a series' own label where the target has the same.
func ownLabel(labels labelSet, name model.LabelName) string {
	return string(cmp.Or(labels.get(model.ExportedLabelPrefix+name), labels.get(name)))
}

// load adds up the containers, each weighted by how much of the workload's time it ran for.
// It reports false if none has a rate yet.
func (w workloadReadings) load(whole coverage, jitter time.Duration) (WorkloadLoad, bool) {
	var sum WorkloadLoad
	var all histories
	for _, name := range slices.Sorted(maps.Keys(w)) { // A fixed order gives equal rounding.
		c := w[name]
		cpu, ok := c.cpu.rate()
		if !ok || !finite(cpu) {
			continue
		}
		share := c.cpu.share(whole, jitter)
		sum.CPU += share * cpu
		sum.Memory += share * c.memory
		sum.DirtyRate += c.dirtyRate
		if delay, _ := c.delay.rate(); finite(delay) {
			sum.CPUDelay += delay
		}
		all = append(all, c.cpu...)
	}
	if sum.Share = all.share(whole, jitter); sum.Share == 0 {
		return WorkloadLoad{}, false
	}
	sum.CPU /= sum.Share
	sum.Memory /= sum.Share
	return sum, true
}

func (w workloadReadings) pattern(window span) []float64 {
	pattern, length := make([]float64, PatternParts), window.to.Sub(window.from)/PatternParts
	containers := slices.Sorted(maps.Keys(w))
	for i := range pattern {
		from := window.from.Add(time.Duration(i) * length)
		pattern[i] = -1
		for _, name := range containers {
			if cpu, ok := w[name].cpu.within(span{from, from.Add(length)}).rate(); ok && finite(cpu) {
				pattern[i] = max(0, pattern[i]) + cpu
			}
		}
	}
	return pattern
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func compareWorkloads(a, b WorkloadLoad) int {
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Namespace != b.Namespace:
		return cmp.Compare(a.Namespace, b.Namespace)
	case a.Name != b.Name:
		return cmp.Compare(a.Name, b.Name)
	}
	return cmp.Compare(a.Node, b.Node)
}
