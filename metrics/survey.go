package metrics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// A workload is settled if each of its series runs through the whole window. PromQL's rate() is right for
// those, and all of such a workload's load is in its node's reading. The others are read step by step.

// longestSilence is the age of its newest sample beyond which a series may have ended.
const longestSilence = slowestScrape * 3 / 2

// survey reads the workloads of one window.
type survey struct {
	client *Client
	q      request
	origin origin
	// scraped is the time that the nodes' samples cover.
	scraped span
}

// findings are the workloads of one kind. Failures and warnings are among the answers for the unsettled.
type findings struct {
	settled   []WorkloadLoad
	unsettled *workloadAnswers
}

func (f findings) measuresAny() bool { return len(f.settled)+len(f.unsettled.workloads) > 0 }

func (f findings) failure() error {
	if err := f.unsettled.counters.err; err != nil {
		return fmt.Errorf("the load of each %s: %w", f.unsettled.kind, err)
	}
	return nil
}

// of reads one kind of workload. With a baseline, which it keeps up to date, it asks only for changes.
func (s survey) of(ctx context.Context, a aggregate, base *baseline) findings {
	var settled []WorkloadLoad
	var means, names, patterns answer
	var queries sync.WaitGroup
	queries.Go(func() { names = s.ask(ctx, s.unsettledQuery(a, base != nil)) })
	queries.Go(func() { settled, means = s.means(ctx, a, base) })
	if s.q.Patterns && a.kind == VM {
		queries.Go(func() { patterns = s.patterns(ctx, a) })
	}
	queries.Wait()

	found := findings{unsettled: &workloadAnswers{source: a.source}}
	all := joined(means, names, patterns)
	unsettled := namesIn(names.series, a.nameLabel)
	if all.err == nil {
		found.unsettled = s.stepwise(ctx, a.source, unsettled)
	}
	steps := &found.unsettled.counters
	steps.warnings = append(steps.warnings, all.warnings...)
	if steps.err = cmp.Or(all.err, steps.err, found.unsettled.gauges.err); steps.err != nil {
		return found
	}
	found.unsettled.sort(s.origin.index, s.origin)
	if patterns.series != nil {
		s.addPatterns(settled, a, s.origin.keep(patterns.series))
	}
	found.settled = slices.DeleteFunc(settled, func(w WorkloadLoad) bool { return unsettled.has(w.Name) })
	return found
}

func (s survey) ask(ctx context.Context, expr string) answer { return s.client.at(ctx, expr, s.q.At) }

// young reports whether Prometheus's history begins within the window.
func (s survey) young() bool { return s.scraped.from.After(s.q.stepped().from) }

// averaged is the time over which means are taken. It keeps within the samples, since rate() takes a lack of them for idleness.
func (s survey) averaged(src source) span {
	over := s.scraped
	if s.young() {
		over.from = over.from.Add(min(slowestScrape, over.length()/4)) // Targets are first scraped at different moments.
	}
	over.to = over.to.Add(-min(src.jitter, over.length()/10))
	return over
}

// baseSpan is the window of the baseline, which ends on the clock.
func (s survey) baseSpan() span {
	end := reading.Aligned(s.q.At, s.q.Window)
	return span{end.Add(-s.q.Window), end}
}

// unsettledQuery names the workloads that have a series which began or ended in the time that is read.
func (s survey) unsettledQuery(a aggregate, withBaseline bool) string {
	at, cpu, over := s.q.At, a.quantities[0], s.averaged(a.source)
	series, seen, begun := a.selector(cpu), s.q.window(), over.from
	throughout := []string{
		a.ofSeries(cpu, lookBack(at, over)),
		fmt.Sprintf("timestamp(%s) > %s", series, unixSeconds(s.scraped.to.Add(-longestSilence))),
	}
	if withBaseline {
		seen.from = s.baseSpan().from
		throughout = append(throughout, a.ofSeries(cpu, lookBack(at, s.baseSpan())))
		begun = begun.Add(-slowestScrape) // A node's own reading may begin a scrape earlier, which tells in a short window.
	}
	throughout = append(throughout, "count_over_time("+series+lookBack(at, span{begun.Add(-longestSilence), begun})+")")
	return fmt.Sprintf("count by (%s,%s%[1]s) (count_over_time(%[3]s%s) unless (%s))",
		a.nameLabel, model.ExportedLabelPrefix, series, lookBack(at, seen), strings.Join(throughout, " and "))
}

// means returns an entry for every workload, as if it were settled. The answer is there for its faults.
func (s survey) means(ctx context.Context, a aggregate, base *baseline) ([]WorkloadLoad, answer) {
	present := lookBack(s.q.At, s.averaged(a.source))
	if base == nil {
		got := s.ask(ctx, a.means(present))
		return a.entries(s.origin.keep(got.series), s.origin.index), got
	}
	var changes answer
	var query sync.WaitGroup
	query.Go(func() { changes = s.ask(ctx, a.changes(lookBack(s.q.At, s.baseSpan()), present)) })
	got := base.update(ctx, s.client, baselineKey{a.means(lookBack(s.baseSpan().to, s.baseSpan())), s.baseSpan().to, s.origin}, a)
	query.Wait()
	if got = joined(got, changes); got.err != nil {
		return nil, got
	}
	return base.plus(changes.series, a), got
}

// entries sorts an aggregate's rows by workload. Of duplicates, the highest counts.
func (a aggregate) entries(rows []*series, index nodeIndex) []WorkloadLoad {
	entries := make([]WorkloadLoad, 0, len(rows))
	for _, row := range rows {
		entry, cpu := a.entryOf(row, index), row.points(cpuTime)
		if entry.Namespace == "" || entry.Name == "" || len(cpu) == 0 || !finite(cpu[0].value) {
			continue
		}
		// Entries are kept, and would keep all of their rows' labels.
		entry.Namespace, entry.Name = strings.Clone(entry.Namespace), strings.Clone(entry.Name)
		entries = append(entries, entry)
		for _, q := range a.quantities {
			*q.field(&entries[len(entries)-1]) = highest(0, row.points(q.part))
		}
	}
	slices.SortFunc(entries, compareWorkloads)
	distinct := entries[:0]
	for i := range entries {
		if len(distinct) == 0 || compareWorkloads(distinct[len(distinct)-1], entries[i]) != 0 {
			distinct = append(distinct, entries[i])
			continue
		}
		for _, q := range a.quantities {
			kept := q.field(&distinct[len(distinct)-1])
			*kept = max(*kept, *q.field(&entries[i]))
		}
	}
	return distinct
}

func (a aggregate) entryOf(row *series, index nodeIndex) WorkloadLoad {
	id, _ := a.identify(row.labels, index)
	return WorkloadLoad{Kind: a.kind, Namespace: id.namespace, Name: id.name, Node: id.node, Share: 1}
}

// find returns the position of a row's workload among sorted entries.
func (a aggregate) find(entries []WorkloadLoad, row *series, index nodeIndex) (int, bool) {
	return slices.BinarySearchFunc(entries, a.entryOf(row, index), compareWorkloads)
}

func (s survey) patternPart() time.Duration {
	return (s.q.Window / PatternParts).Truncate(time.Millisecond)
}

func (s survey) patterns(ctx context.Context, a aggregate) answer {
	part, cpu := s.patternPart(), a.quantities[0]
	expr := rounded(a.mean(cpu, "["+model.Duration(part).String()+"]"), 0.01)
	got := s.client.stepping(ctx, expr, span{s.q.At.Add(-part * (PatternParts - 1)), s.q.At}, part)
	got.err = s.client.explain(got.err)
	return got
}

func (s survey) addPatterns(entries []WorkloadLoad, a aggregate, rows []*series) {
	part, averaged := s.patternPart(), s.averaged(a.source)
	for _, row := range rows {
		i, found := a.find(entries, row, s.origin.index)
		if !found {
			continue
		}
		if entries[i].Pattern == nil {
			entries[i].Pattern = slices.Repeat([]float64{-1}, PatternParts)
		}
		for _, p := range row.points("") {
			end := unixTime(p.step)
			n := PatternParts - 1 - int(s.q.At.Sub(end).Round(part)/part)
			if halfSeen := s.young() && end.Add(-part).Before(averaged.from); !halfSeen && n >= 0 && n < PatternParts && finite(p.value) {
				entries[i].Pattern[n] = max(entries[i].Pattern[n], p.value)
			}
		}
	}
}

// stepwise reads the history of the named workloads, on whichever nodes they were.
func (s survey) stepwise(ctx context.Context, src source, named names) *workloadAnswers {
	batches := s.client.batches(named)
	counters, gauges := make([]answer, len(batches)), make([]answer, len(batches))
	inBatches(len(batches), func(i int) {
		batch := src.on(selection{batches[i].matcher() + s.client.matchers.String()})
		counters[i] = s.client.stepwise(ctx, batch.counters, s.q)
		counters[i].err = s.client.explain(counters[i].err)
		gauges[i] = s.ask(ctx, batch.gauges(model.Duration(s.q.Window)))
	})
	return &workloadAnswers{source: src, counters: joined(counters...), gauges: joined(gauges...)}
}
