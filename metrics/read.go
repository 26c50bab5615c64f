package metrics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Query says what to read.
type Query struct {
	// At is the end of the window. Zero means now.
	At time.Time
	// Window is the span to average over. It should hold two scrapes or more.
	Window time.Duration
	// Nodes are the nodes to read. Each that is in scope ends up in Load.Nodes or in Load.Unknown.
	Nodes []Node
	// Score is optional PromQL that gives each node a value from 0 to 1. Up to a
	// window of five minutes it is run as it stands, and beyond that averaged over the window.
	Score string
	// Pressure marks the series without which a node has no NodeLoad.Pressure. The zero value is all three.
	Pressure PressureSeries
	// PodsOn, unless nil, limits pods to those on the named nodes. VMs are always read.
	// Pods make up most of a large cluster's answer.
	PodsOn []string
	// Patterns asks for each workload's Pattern. It takes no further query.
	Patterns bool
	// Scope is how much Read asks for.
	Scope Scope
}

// Scope narrows a Read, for a cluster where every workload's history would be too much.
// The zero Scope reads everything. The others also cut the window into fewer steps.
type Scope struct {
	// NoWorkloads reads the nodes alone.
	NoWorkloads bool
	// Nodes, unless empty, names those of Query.Nodes that are read, with the
	// workloads whose series name them. It overrides Query.PodsOn.
	Nodes []string
}

// stepLimits keep the steps of a window finer than a usual scrape interval
// where it is short, and few enough to bound the answer's size where it is long.
type stepLimits struct {
	finest time.Duration
	most   int
}

var (
	fineSteps   = stepLimits{5 * time.Second, 60}
	scrapeSteps = stepLimits{30 * time.Second, 2 * PatternParts} // The usual scrape interval.
	nodeSteps   = stepLimits{time.Minute, 12}                    // A node's counters need little more than the window's ends.
)

func (s Scope) stepLimits() stepLimits {
	switch {
	case s.NoWorkloads:
		return nodeSteps
	case len(s.Nodes) > 0:
		return scrapeSteps
	}
	return fineSteps
}

// request is a Query that has been checked, and cut into equal steps.
type request struct {
	Query
	step  time.Duration
	steps int
}

func newRequest(q Query, limits stepLimits) (request, error) {
	const fewestSteps = 4
	if q.Window < time.Second {
		return request{}, fmt.Errorf("the load window %s must be a second or longer", q.Window)
	}
	if q.At.IsZero() {
		q.At = time.Now()
	}
	q.At = q.At.Truncate(time.Millisecond) // Prometheus' resolution
	steps := min(max(int(q.Window/limits.finest), fewestSteps), limits.most)
	return request{q, (q.Window / time.Duration(steps)).Truncate(250 * time.Millisecond), steps}, nil
}

func (q request) window() span { return span{q.At.Add(-q.Window), q.At} }

// stepped is the window, less what its steps lose to rounding.
func (q request) stepped() span { return span{q.At.Add(-q.step * time.Duration(q.steps)), q.At} }

// Read returns the mean load over a window, with at most seven queries, run in parallel.
// It fails only if the nodes' series or the score cannot be queried. A node with bad
// readings, or with those of several clusters, goes to Load.Unknown, and a failed query for workloads to Load.Warnings.
// It fetches every workload's history. A Reader asks for far less.
func (c *Client) Read(ctx context.Context, query Query) (*Load, error) {
	q, err := newRequest(query, query.Scope.stepLimits())
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	group, limited := errgroup.WithContext(limited)
	index := newNodeIndex(q.Nodes, c.matchers...)
	selected := index.selection(q.Scope.Nodes)
	nodes := c.askNodes(limited, group, q, selected)
	var workloads []*workloadAnswers
	for _, src := range q.sources(index, selected) {
		workloads = append(workloads, c.askWorkloads(limited, group, q, src))
	}
	// A read that its caller ended is not a partial one.
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, c.readFailed(err)
	}

	load := &Load{Window: q.Window}
	if q.Scope.NoWorkloads {
		load.WorkloadsOn = []string{}
	} else if len(q.Scope.Nodes) > 0 {
		load.WorkloadsOn = slices.Sorted(slices.Values(q.Scope.Nodes))
	}
	passOn(load, nodes.steps.warnings, nodes.lastSeen.warnings, nodes.scores.warnings)
	readings, origin := nodes.byNode(index)
	for _, w := range workloads {
		if w.sort(index, origin); w.kind == VM {
			noteHandovers(w.workloads, readings)
		}
	}
	covered := c.addNodes(load, q, readings)
	for _, w := range workloads {
		w.addTo(load, q, covered)
	}
	return sorted(load), nil
}

func (c *Client) readFailed(err error) error {
	return fmt.Errorf("read load from Prometheus at %s: %w", c.address, err)
}

func sorted(load *Load) *Load {
	slices.SortFunc(load.Workloads, compareWorkloads)
	slices.Sort(load.Warnings)
	load.Warnings = slices.Compact(load.Warnings)
	return load
}

// sources lists the kinds of workload that the query asks for.
func (q Query) sources(index nodeIndex, selected selection) []source {
	switch {
	case q.Scope.NoWorkloads:
		return nil
	case len(q.Scope.Nodes) > 0:
		return []source{vmSource(selected), podSource(selected)}
	case q.PodsOn != nil && len(q.PodsOn) == 0:
		return []source{vmSource(index.selection(nil))}
	}
	return []source{vmSource(index.selection(nil)), podSource(index.selection(q.PodsOn))}
}

// passOn adds Prometheus' own warnings, which is how it marks a partial answer.
func passOn(l *Load, warnings ...[]string) {
	for _, warning := range slices.Concat(warnings...) {
		l.Warnings = append(l.Warnings, "Prometheus warns: "+warning)
	}
}
