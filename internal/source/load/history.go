package load

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const (
	// A week at five minutes. A longer history gets longer steps, and no more of them.
	mostSteps = 2016
	// A day at five minutes. A shorter history gets shorter steps, down to a minute.
	usualSteps = 288
	// pageSteps keeps a query of 300,000 series under Prometheus's default limit of 50 million samples.
	pageSteps = 48
)

// History reads the CPU use of the time that ends now, in equal steps, oldest first.
// The number of queries depends on the length alone.
func (s *Prometheus) History(ctx context.Context, now time.Time, length time.Duration, nodes []*corev1.Node) ([]*metrics.Load, error) {
	query := metrics.Query{Nodes: make([]metrics.Node, len(nodes))}
	for i, node := range nodes {
		query.Nodes[i] = describeNode(node)
	}
	step := stepFor(length)
	var pages [][]*metrics.Load
	// Newest first, so that a Prometheus that fails does so at once.
	for left, end := max(1, length/step), now; left > 0; left, end = left-pageSteps, end.Add(-pageSteps*step) {
		query.At, query.Window = end, min(left, pageSteps)*step
		page, err := s.steps.ReadSteps(ctx, query, step)
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
	}
	slices.Reverse(pages)
	return slices.Concat(pages...), nil
}

func stepFor(length time.Duration) time.Duration {
	wholeMinutes := func(steps time.Duration) time.Duration {
		return ((length-1)/(steps*time.Minute) + 1) * time.Minute
	}
	return max(min(wholeMinutes(usualSteps), 5*time.Minute), wholeMinutes(mostSteps))
}
