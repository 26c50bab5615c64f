package source

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

type loadReader interface {
	Read(ctx context.Context, q metrics.Query) (*metrics.Load, error)
	ReadSteps(ctx context.Context, q metrics.Query, step time.Duration) ([]*metrics.Load, error)
}

// Prometheus reads the load that a policy asks for.
type Prometheus struct {
	client loadReader
}

// NewPrometheus returns a source that queries afresh on every call.
func NewPrometheus(client *metrics.Client) *Prometheus { return &Prometheus{client} }

// Readings returns the load over both of the policy's windows, ending now. If either
// fails it returns neither, since the short one alone would make a spike look lasting.
func (s *Prometheus) Readings(ctx context.Context, now time.Time, nodes []*corev1.Node, p policy.Policy) (cluster.Readings, error) {
	query := metrics.Query{At: now, Nodes: make([]metrics.Node, len(nodes))}
	for i, node := range nodes {
		query.Nodes[i] = describeNode(node)
	}
	if p.Goals.Load != nil {
		query.Score = p.Goals.Load.Query
	}

	group, ctx := errgroup.WithContext(ctx)
	read := func(q metrics.Query, window time.Duration, into **metrics.Load) {
		q.Window = window
		group.Go(func() (err error) {
			*into, err = s.client.Read(ctx, q)
			return err
		})
	}
	var readings cluster.Readings
	read(query, p.Windows.Short, &readings.Short)
	query.Patterns = true
	read(query, p.Windows.Long, &readings.Long)
	if err := group.Wait(); err != nil {
		return cluster.Readings{}, err
	}
	return readings, nil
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
