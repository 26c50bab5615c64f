package metrics

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

const (
	// Three scrapes of the slowest supported interval: one lost scrape does not make a node unknown.
	staleAfter = 3 * time.Minute
	// A scrape's time is not quite the time at which the kernel was read, so the
	// rate of an idle or saturated node can overshoot its range a little.
	rateTolerance = 0.05
)

const (
	idleTime        part = "idle"
	availableMemory part = "available"
	cpuPressure     part = "cpu_pressure"
	memoryPressure  part = "memory_pressure"
	ioPressure      part = "io_pressure"
)

func nodeQuery(on selection) string {
	return joinParts(map[part]string{
		scrapedAt:       on.of(`timestamp(node_memory_MemAvailable_bytes{%s})`),
		idleTime:        on.of(`avg without (cpu, mode) (node_cpu_seconds_total{mode="idle",%s})`),
		availableMemory: on.of(`node_memory_MemAvailable_bytes{%s}`),
		cpuPressure:     on.of(`node_pressure_cpu_waiting_seconds_total{%s}`),
		memoryPressure:  on.of(`node_pressure_memory_waiting_seconds_total{%s}`),
		ioPressure:      on.of(`node_pressure_io_waiting_seconds_total{%s}`),
	})
}

// lastSeenQuery tells a node that fell silent before the window from one that was never scraped.
const lastSeenQuery = `max_over_time(timestamp(node_memory_MemAvailable_bytes{%s})[1h:4m])`

type nodeAnswers struct {
	steps, lastSeen, scores answer
}

// askNodes starts the queries about nodes. The answers are there once the group has ended.
func (c *Client) askNodes(ctx context.Context, group *errgroup.Group, q request, on selection) *nodeAnswers {
	var a nodeAnswers
	group.Go(func() error {
		a.steps = c.stepwise(ctx, nodeQuery(on), q)
		return c.explain(a.steps.err)
	})
	group.Go(func() error {
		a.lastSeen = c.instant(ctx, on.of(lastSeenQuery), q)
		return c.explain(a.lastSeen.err)
	})
	if q.Score != "" {
		group.Go(func() error {
			a.scores = c.instant(ctx, scoreQuery(q), q)
			return c.explainScore(q.Score, a.scores.err)
		})
	}
	return &a
}

// addNodes fills in the nodes, and returns the time that each known node's reading covers.
func (c *Client) addNodes(load *Load, q request, readings map[string]*nodeReadings) map[string]coverage {
	load.Nodes, load.Unknown = map[string]NodeLoad{}, map[string]string{}
	covered := map[string]coverage{}
	for _, node := range q.Nodes {
		if len(q.Scope.Nodes) > 0 && !slices.Contains(q.Scope.Nodes, node.Name) {
			continue
		}
		r := readings[node.Name]
		nodeLoad, err := c.nodeLoad(r, node, q)
		if errors.Is(err, errBlended) {
			load.Blended = append(load.Blended, node.Name)
		}
		if err != nil {
			load.Unknown[node.Name] = err.Error()
			continue
		}
		load.Nodes[node.Name] = nodeLoad
		covered[node.Name] = r.coverage()
	}
	return covered
}

// nodeReadings is all that the answers say about one node.
type nodeReadings struct {
	series []*series
	// idle has one history for each of the series.
	idle histories
	// handovers are left out of its CPU and memory use.
	handovers []span
	blended   blend
	lastSeen  time.Time
	scores    []*series
}

// byNode sorts the series by node, and learns from them how to tell this cluster's workloads.
func (a *nodeAnswers) byNode(index nodeIndex) (map[string]*nodeReadings, origin) {
	readings := make(map[string]*nodeReadings, len(index.nodes))
	for name := range index.nodes {
		readings[name] = &nodeReadings{}
	}
	var strangers []*series
	for _, s := range a.steps.series {
		if r := readings[index.match(s.labels)]; r != nil {
			r.series, r.idle = append(r.series, s), append(r.idle, s.history(idleTime))
		} else {
			strangers = append(strangers, s)
		}
	}
	for _, s := range a.lastSeen.series {
		if r, at := readings[index.match(s.labels)], unixTime(s.rows[0].points[0].value); r != nil && at.After(r.lastSeen) {
			r.lastSeen = at
		}
	}
	for _, s := range a.scores.series {
		if r := readings[index.match(s.labels)]; r != nil {
			r.scores = append(r.scores, s)
		}
	}
	findBlends(readings, strangers, index)
	return readings, newOrigin(readings, strangers, index)
}

func (r *nodeReadings) histories(p part) histories {
	all := make(histories, len(r.series))
	for i, s := range r.series {
		all[i] = s.history(p)
	}
	return all
}

// nodeLoad returns the node's load, or why its readings cannot be trusted.
func (c *Client) nodeLoad(r *nodeReadings, node Node, q request) (load NodeLoad, err error) {
	if len(r.blended) > 0 {
		return load, r.blended.reason(c.secrets.mask)
	}
	if load.Sampled, err = r.sampled(q.At, c.matchers); err != nil {
		return load, err
	}
	idle, ok := r.idle.without(r.handovers).rate()
	if !ok {
		return load, fmt.Errorf("missing: a rate needs two samples, and it has too little history in the last %s", model.Duration(q.Window))
	}
	if load.CPU, err = fraction("CPU use", 1-idle, rateTolerance); err != nil {
		return load, err
	}
	if load.Memory, err = r.memory(node); err != nil {
		return load, err
	}
	if err = r.addPressure(&load, q.Pressure); err != nil {
		return load, err
	}
	load.Missing = r.idle.missing(q.stepped(), q.step)
	if q.Score != "" {
		load.Score, err = r.score(q.Score, c.matchers)
	}
	return load, err
}

func (r *nodeReadings) sampled(now time.Time, matchers promapi.Matchers) (time.Time, error) {
	newest := r.idle.extent().to
	if newest.IsZero() && len(r.series) == 0 {
		newest = r.lastSeen
	}
	if newest.IsZero() && len(matchers) > 0 {
		return newest, fmt.Errorf("missing: no node-exporter series of both CPU and memory with %s carry its name or address; "+
			"check the label matcher, and that node-exporter is scraped there", matchers)
	}
	if newest.IsZero() {
		return newest, errors.New("missing: no node-exporter series of both CPU and memory carry its name or address")
	}
	if age := now.Sub(newest); age > staleAfter {
		return newest, fmt.Errorf("stale: its newest sample is %s old, and the limit is %s",
			model.Duration(age.Round(time.Second)), model.Duration(staleAfter))
	}
	return newest, nil
}

func (r *nodeReadings) memory(node Node) (float64, error) {
	available, ok := r.histories(availableMemory).without(r.handovers).mean()
	switch {
	case !ok:
		return 0, errors.New("missing: too few samples of available memory")
	case node.MemoryBytes <= 0:
		return 0, fmt.Errorf("absurd: the node has %d bytes of memory", node.MemoryBytes)
	case math.IsInf(available, 0):
		return 0, fmt.Errorf("absurd: available memory reads %v", available)
	}
	// What is available includes the system's reserve, so it can exceed what is allocatable.
	return fraction("memory use", max(0, 1-available/float64(node.MemoryBytes)), 0)
}

// fraction clamps value to between 0 and 1, unless it is further out than tolerance.
func fraction(what string, value, tolerance float64) (float64, error) {
	switch {
	case math.IsNaN(value):
		return 0, fmt.Errorf("not a number: %s reads NaN", what)
	case value < -tolerance || value > 1+tolerance:
		return 0, fmt.Errorf("absurd: %s reads %.4g, outside 0 to 1", what, value)
	}
	return min(max(value, 0), 1), nil
}
