// Package load reads the load of nodes and workloads from Prometheus or metrics-server.
package load

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

type loadReader interface {
	Read(ctx context.Context, q metrics.Query) (*metrics.Load, error)
	Follow(ctx context.Context, q metrics.Query) (*metrics.Load, error)
	Past(ctx context.Context, now time.Time, nodes []metrics.Node, leastCores float64) (*metrics.Past, error)
}

type stepReader interface {
	ReadSteps(ctx context.Context, q metrics.Query, step time.Duration) ([]*metrics.Load, error)
}

// Prometheus reads the load that a policy asks for. What it keeps between readings
// changes none of them. It is not safe for concurrent use.
type Prometheus struct {
	reader loadReader
	steps  stepReader
	// long is the last long window, and caughtUp the last that had to end later.
	long, caughtUp cachedLoad
	pastFailure    failure
}

// cachedLoad is an answer that is reused for an identical query.
type cachedLoad struct {
	query metrics.Query
	load  *metrics.Load
}

// NewPrometheus returns a source that has read nothing yet.
func NewPrometheus(client *metrics.Client) *Prometheus {
	return &Prometheus{reader: client.NewReader(), steps: client}
}

// Readings returns the load over both of the policy's windows or over neither, since
// the short one alone would make a spike look lasting. It adds the VMs' past if the policy can use it.
func (s *Prometheus) Readings(ctx context.Context, now time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	short, long := queries(now, nodes, p)
	var readings usage.Readings
	var err error
	// The short window goes first and alone, since a busy Prometheus might finish neither if it had both.
	if readings.Short, err = unblended(s.reader.Follow(ctx, short)); err == nil {
		readings.Long, err = s.long.read(ctx, s.reader, long)
	}
	if err == nil && lagsANode(readings) {
		long.At = reading.Aligned(now, long.Window/catchUpParts)
		readings.Long, err = s.caughtUp.read(ctx, s.reader, long)
	}
	if err != nil {
		s.long, s.caughtUp = cachedLoad{}, cachedLoad{} // another replica may answer next, with other data
		return usage.Readings{}, err
	}
	if goal := p.Goals.Load; goal != nil && goal.Source == policy.Prometheus {
		s.addPast(ctx, &readings, short, noticeableCores(nodes))
	}
	return readings, nil
}

// catchUpParts is how often, in its own length, the long window moves on while it lags a node.
const catchUpParts = 120

// lagsANode reports whether a node has come, or come back, since the long window ended.
func lagsANode(r usage.Readings) bool {
	for name := range r.Long.Unknown {
		if _, known := r.Short.Nodes[name]; known {
			return true
		}
	}
	return false
}

// queries ends the long window on the clock, with a part of the workloads' patterns.
func queries(now time.Time, nodes []*corev1.Node, p policy.Policy) (short, long metrics.Query) {
	short = metrics.Query{At: now, Window: p.Windows.Short, Nodes: make([]metrics.Node, len(nodes))}
	for i, node := range nodes {
		short.Nodes[i] = describeNode(node)
	}
	// A cache lists them in any order, and equal queries must compare equal.
	slices.SortFunc(short.Nodes, func(a, b metrics.Node) int { return cmp.Compare(a.Name, b.Name) })
	if p.Goals.Load != nil {
		short.Score = p.Goals.Load.Query
	}
	// Contention is told by CPU pressure, under any profile.
	short.Pressure = cmp.Or(PressureNeeded(p), metrics.PressureSeries{CPU: true})
	long = short
	long.At, long.Window, long.Patterns = reading.Aligned(now, p.Windows.Long/metrics.PatternParts), p.Windows.Long, true
	return short, long
}

func (c *cachedLoad) read(ctx context.Context, reader loadReader, q metrics.Query) (*metrics.Load, error) {
	// An answer with warnings may be partial, and is worth another try.
	if c.load != nil && len(c.load.Warnings) == 0 && reflect.DeepEqual(c.query, q) {
		return c.load, nil
	}
	load, err := unblended(reader.Read(ctx, q))
	*c = cachedLoad{q, load}
	return load, err
}

// unblended distrusts the whole answer: where some names are seen to collide, others may do so unseen.
func unblended(load *metrics.Load, err error) (*metrics.Load, error) {
	if err != nil || len(load.Blended) == 0 {
		return load, err
	}
	first := slices.Min(load.Blended)
	nodes := first
	if more := len(load.Blended) - 1; more > 0 {
		nodes = fmt.Sprintf("%s and %d more", first, more)
	}
	return nil, fmt.Errorf("refused all load from Prometheus, as that of %s is %s", nodes, load.Unknown[first])
}

func describeNode(node *corev1.Node) metrics.Node {
	described := metrics.Node{
		Name:        node.Name,
		Hostname:    node.Labels[corev1.LabelHostname],
		MemoryBytes: node.Status.Allocatable.Memory().Value(),
	}
	for _, address := range node.Status.Addresses {
		described.Addresses = append(described.Addresses, address.Address)
	}
	return described
}
