package metrics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// mostSteps is one less than the points that Prometheus gives of a series.
const mostSteps = 10_999

// ReadSteps cuts the window into steps, and returns the CPU use in each, oldest first: NodeLoad.CPU,
// and WorkloadLoad's CPU, CPUDelay and Share. It makes at most three queries, each of which loads one
// sample a series a step, so a long history is best read in pieces. Query.Score and Query.Scope are not used.
// As with Read, a failed query for workloads is a warning, here in the first Load.
func (c *Client) ReadSteps(ctx context.Context, q Query, step time.Duration) ([]*Load, error) {
	if step < time.Second || q.Window < step || q.Window%step != 0 || q.Window/step > mostSteps {
		return nil, fmt.Errorf("the window %s must be 1 to %d whole steps, of a second or longer, and the step is %s", q.Window, mostSteps, step)
	}
	if q.At.IsZero() {
		q.At = time.Now()
	}
	end := q.At.Truncate(time.Millisecond)
	index := newNodeIndex(q.Nodes, c.matchers...)
	q.Scope = Scope{}
	exprs, sources := []string{nodeCPUQuery(index.selection(nil))}, q.sources(index, index.selection(nil))
	for _, src := range sources {
		exprs = append(exprs, src.counters)
	}
	answers, err := c.askRanges(ctx, exprs, span{end.Add(-q.Window), end}, step)
	if err != nil {
		return nil, fmt.Errorf("read load history from Prometheus at %s: %w", c.address, err)
	}

	steps := make([]timeStep, q.Window/step)
	loads := make([]*Load, len(steps))
	idle, origin := (&nodeAnswers{steps: answers[0]}).byNode(index)
	blends := map[string]string{}
	for name := range origin.blended {
		blends[name] = idle[name].blended.reason(c.secrets.mask).Error()
		delete(idle, name)
	}
	for i := range steps {
		from := end.Add(time.Duration(i)*step - q.Window)
		steps[i] = newTimeStep(span{from, from.Add(step)}, idle)
		loads[i] = steps[i].load
		maps.Copy(loads[i].Unknown, blends)
	}
	for _, why := range slices.Compact(slices.Sorted(maps.Values(blends))) {
		loads[0].Warnings = append(loads[0].Warnings, "some nodes' history is left out: "+why)
	}
	passOn(loads[0], answers[0].warnings)
	for i, src := range sources {
		a := workloadAnswers{source: src, counters: answers[i+1]}
		a.counters.series = origin.keep(a.counters.series)
		passOn(loads[0], a.counters.warnings)
		if a.counters.err != nil {
			loads[0].Warnings = append(loads[0].Warnings, fmt.Sprintf("read the history of each %s from Prometheus: %v", src.kind, a.counters.err))
		}
		for id, readings := range a.byWorkload(index) {
			for _, s := range steps {
				s.add(src.kind, id, readings)
			}
		}
	}
	for _, load := range loads {
		slices.SortFunc(load.Workloads, compareWorkloads)
	}
	return loads, nil
}

func nodeCPUQuery(on selection) string {
	return joinParts(map[part]string{
		scrapedAt: on.of(`timestamp(node_memory_MemAvailable_bytes{%s})`),
		idleTime:  on.of(`avg without (cpu, mode) (node_cpu_seconds_total{mode="idle",%s})`),
	})
}

// askRanges runs the queries in parallel. It fails only if the first does.
func (c *Client) askRanges(ctx context.Context, exprs []string, over span, step time.Duration) ([]answer, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	group, limited := errgroup.WithContext(limited)
	answers := make([]answer, len(exprs))
	for i, expr := range exprs {
		group.Go(func() error {
			answers[i] = c.stepping(limited, expr, over, step)
			if answers[i].err = c.explain(answers[i].err); i == 0 {
				return answers[i].err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return answers, ctx.Err()
}

// timeStep is one step's load in the making.
type timeStep struct {
	span
	load *Load
	// covered is how much of the step each known node's reading covers.
	covered map[string]time.Duration
}

func newTimeStep(over span, nodes map[string]*nodeReadings) timeStep {
	s := timeStep{over, &Load{Window: over.length(), Nodes: map[string]NodeLoad{}, Unknown: map[string]string{}}, map[string]time.Duration{}}
	for name, r := range nodes {
		seen := r.idle.cutTo(over)
		idle, ok := seen.rate()
		cpu, err := fraction("CPU use", 1-idle, rateTolerance)
		if !ok {
			err = errors.New("missing: it has no two samples around this time")
		}
		if err != nil {
			s.load.Unknown[name] = err.Error()
			continue
		}
		s.load.Nodes[name], s.covered[name] = NodeLoad{CPU: cpu, Sampled: seen.extent().to}, seen.extent().length()
	}
	return s
}

// add enters a workload, if the step saw it. Each container counts for as long as it ran.
func (s timeStep) add(kind Kind, id placement, readings workloadReadings) {
	entry := WorkloadLoad{Kind: kind, Namespace: id.namespace, Name: id.name, Node: id.node}
	var all histories
	for _, name := range slices.Sorted(maps.Keys(readings)) { // A fixed order gives equal rounding.
		seen := readings[name].cpu.cutTo(s.span)
		cpu, ok := seen.rate()
		if !ok || !finite(cpu) {
			continue
		}
		entry.CPU += cpu * seen.extent().length().Seconds()
		if delay, _ := readings[name].delay.cutTo(s.span).rate(); finite(delay) {
			entry.CPUDelay += delay
		}
		all = append(all, seen...)
	}
	if len(all) == 0 {
		return
	}
	whole, known := s.covered[id.node]
	if !known {
		whole = s.length()
	}
	seconds := all.extent().length().Seconds()
	entry.CPU, entry.Share = entry.CPU/seconds, min(1, seconds/whole.Seconds())
	s.load.Workloads = append(s.load.Workloads, entry)
}

func (s span) length() time.Duration { return s.to.Sub(s.from) }

// cutTo cuts counters to a span, taking their growth between two samples to be even.
func (hs histories) cutTo(over span) histories {
	var cut histories
	for _, h := range hs {
		next, _ := slices.BinarySearchFunc(h, over.from, func(s sample, t time.Time) int { return s.at.Compare(t) })
		for i := max(1, next); i < len(h) && h[i-1].at.Before(over.to); i++ {
			a, b := h[i-1], h[i]
			if b.at.After(over.from) && !(b.value < a.value) { // Across a reset nothing is known.
				cut = append(cut, history{between(a, b, over.from), between(a, b, over.to)})
			}
		}
	}
	return cut
}

// between is the point of the line from a to b that is nearest in time to at.
func between(a, b sample, at time.Time) sample {
	switch {
	case !at.After(a.at):
		return a
	case !at.Before(b.at):
		return b
	}
	return sample{at, a.value + (b.value-a.value)*at.Sub(a.at).Seconds()/b.at.Sub(a.at).Seconds()}
}
