package load

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// pastRetry spares a Prometheus that could not give the past.
const pastRetry = 2 * time.Minute

type failure struct {
	at  time.Time
	err error
}

// addPast turns a failure into a warning, since the two windows are enough to plan from.
func (s *Prometheus) addPast(ctx context.Context, readings *usage.Readings, q metrics.Query, leastCores float64) {
	if last := &s.pastFailure; last.err == nil || q.At.Sub(last.at).Abs() >= pastRetry {
		ctx, cancel := withHalfTheTime(ctx)
		defer cancel()
		began := time.Now()
		readings.Past, last.err = s.reader.Past(ctx, q.At, q.Nodes, leastCores)
		last.at = q.At.Add(time.Since(began)) // or a long wait would use up the pause
	}
	if err := s.pastFailure.err; err != nil {
		readings.Short.Warnings = append(readings.Short.Warnings, "moves are judged by recent load alone: "+err.Error())
	}
}

// withHalfTheTime leaves the other half to the rest of a cycle that has a deadline.
func withHalfTheTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)/2)
	}
	return ctx, func() {}
}

// noticeableCores is the use below which a VM's peaks do not matter: a core, or less where the usual host is small.
func noticeableCores(nodes []*corev1.Node) float64 {
	const hostParts = 32
	if len(nodes) == 0 {
		return 1
	}
	cores := make([]int64, len(nodes))
	for i, node := range nodes {
		cores[i] = node.Status.Capacity.Cpu().Value()
	}
	slices.Sort(cores)
	return min(1, float64(cores[len(cores)/2])/hostParts)
}
