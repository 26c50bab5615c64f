// Package load reads the load of nodes and workloads from Prometheus or metrics-server.
package load

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

type loadReader interface {
	Read(ctx context.Context, q metrics.Query) (*metrics.Load, error)
	ReadSteps(ctx context.Context, q metrics.Query, step time.Duration) ([]*metrics.Load, error)
}

const (
	// mostReadWhole is the most nodes of which every workload's history is cheap to read.
	mostReadWhole = 100
	// longestReuse is how far a large cluster's long window may end before now.
	longestReuse = 2 * time.Minute
)

// Prometheus reads the load that a policy asks for. It is not safe for concurrent use.
type Prometheus struct {
	client loadReader
	// ofNodes and ofWorkloads are a large cluster's last long windows.
	ofNodes, ofWorkloads cachedLoad
}

// cachedLoad is an answer that is reused for an identical query.
type cachedLoad struct {
	query metrics.Query
	load  *metrics.Load
}

// NewPrometheus returns a source that has read nothing yet.
func NewPrometheus(client *metrics.Client) *Prometheus { return &Prometheus{client: client} }

// Readings returns the load over both of the policy's windows. Of a large cluster
// it reads the nodes alone, and leaves their workloads to Workloads.
func (s *Prometheus) Readings(ctx context.Context, now time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	if len(nodes) <= mostReadWhole {
		short, long := queries(now, nodes, p, metrics.Scope{})
		return s.read(ctx, short, long, &cachedLoad{})
	}
	short, long := queries(now, nodes, p, metrics.Scope{NoWorkloads: true})
	long.At = reusableEnd(now, long.Window)
	return s.read(ctx, short, long, &s.ofNodes)
}

// Workloads reads the nodes in focus with their workloads, so that both cover the same time.
func (s *Prometheus) Workloads(ctx context.Context, now time.Time, nodes []*corev1.Node, p policy.Policy, focus usage.Focus) (usage.Readings, error) {
	short, long := queries(now, nodes, p, metrics.Scope{Nodes: focus.Nodes})
	if !focus.Moved { // A window that ended before a move has no series of it at its destination.
		long.At = reusableEnd(now, long.Window)
	}
	return s.read(ctx, short, long, &s.ofWorkloads)
}

// reusableEnd depends on the clock alone, so a preview reads the window that a controller has cached.
func reusableEnd(now time.Time, window time.Duration) time.Time {
	return now.Truncate(min(window/30, longestReuse))
}

func queries(now time.Time, nodes []*corev1.Node, p policy.Policy, scope metrics.Scope) (short, long metrics.Query) {
	short = metrics.Query{At: now, Window: p.Windows.Short, Nodes: make([]metrics.Node, len(nodes)), Scope: scope}
	for i, node := range nodes {
		short.Nodes[i] = describeNode(node)
	}
	if len(nodes) > mostReadWhole { // A cache lists them in any order, and equal queries must compare equal.
		slices.SortFunc(short.Nodes, func(a, b metrics.Node) int { return cmp.Compare(a.Name, b.Name) })
	}
	if p.Goals.Load != nil {
		short.Score = p.Goals.Load.Query
	}
	// Contention is told by CPU pressure, under any profile.
	short.Pressure = cmp.Or(PressureNeeded(p), metrics.PressureSeries{CPU: true})
	long = short
	long.Window, long.Patterns = p.Windows.Long, true
	return short, long
}

// read returns both windows or neither, since the short one alone would make a spike look lasting.
func (s *Prometheus) read(ctx context.Context, short, long metrics.Query, cached *cachedLoad) (usage.Readings, error) {
	group, ctx := errgroup.WithContext(ctx)
	read := func(q metrics.Query, into **metrics.Load) {
		group.Go(func() (err error) {
			if *into, err = s.client.Read(ctx, q); err != nil {
				return err
			}
			return refuseBlend(*into)
		})
	}
	readings := usage.Readings{Long: cached.load}
	read(short, &readings.Short)
	// An answer with warnings may be partial, and is worth another try.
	if cached.load == nil || len(cached.load.Warnings) > 0 || !reflect.DeepEqual(cached.query, long) {
		read(long, &readings.Long)
	}
	if err := group.Wait(); err != nil {
		return usage.Readings{}, err
	}
	*cached = cachedLoad{long, readings.Long}
	return readings, nil
}

// refuseBlend distrusts the whole answer: where some names are seen to collide, others may do so unseen.
func refuseBlend(load *metrics.Load) error {
	if len(load.Blended) == 0 {
		return nil
	}
	first := slices.Min(load.Blended)
	nodes := first
	if more := len(load.Blended) - 1; more > 0 {
		nodes = fmt.Sprintf("%s and %d more", first, more)
	}
	return fmt.Errorf("refused all load from Prometheus, as that of %s is %s", nodes, load.Unknown[first])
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
