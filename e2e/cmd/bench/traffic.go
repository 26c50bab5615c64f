package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

// past is a row that measures what is asked of a Prometheus with so much history.
type past struct {
	name   string
	length time.Duration
}

var pasts = []past{{"hour", time.Hour}, {"days", 73 * time.Hour}}

// traffic runs virt-rebalancer alone on 100 nodes with 6,000 pods, from a cold start and as a controller.
func (b bench) traffic(ctx context.Context, past past) (err error) {
	const nodes = 100
	lasting := 10*time.Minute + time.Duration(warmUp+b.cycles+1)*b.interval
	log.Printf("Filling a cluster of %d nodes, with %s of history...", nodes, past.length)
	sb, err := sandbox.StartStill(ctx, sandbox.Dense(1, nodes), past.length, lasting)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sb.Stop()) }()
	tap := newTap(sb.Prometheus.URL())
	defer tap.Close()
	cold, err := b.cold(ctx, sb, tap.URL, ours)
	if err != nil {
		return err
	}
	queries, answers := tap.seen()
	log.Printf("A cold plan took %.2f MB.", answers.megabytes())
	running, err := b.running(ctx, sb, ours, make(chan struct{}))
	if err != nil {
		return err
	}
	results := newTable(fmt.Sprintf("%d nodes and 6,000 pods, with %s of history", nodes, past.length))
	results.add(ours, append([]figure{
		{"Wall time of a cold plan, s", 1, cold.wall.Seconds()},
		{"Queries of a cold plan", 0, float64(len(queries))},
		{"MB from Prometheus for a cold plan", 2, answers.megabytes()},
	}, running...))
	fmt.Print(results)
	return nil
}
