package telemetry

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// receipts sums up what moves did. A summary without quantiles is a sum and a count, which give a mean over any range.
type receipts struct {
	total       prometheus.Counter
	load, delay *prometheus.SummaryVec
	miss        *prometheus.HistogramVec
	seconds     prometheus.Histogram
}

func newReceipts(with promauto.Factory) receipts {
	summary := func(name, help string, labels ...string) *prometheus.SummaryVec {
		return with.NewSummaryVec(prometheus.SummaryOpts{Name: prefix + name, Help: help}, labels)
	}
	r := receipts{
		total: with.NewCounter(prometheus.CounterOpts{Name: prefix + "receipts_total", Help: "Moves whose effect has been measured."}),
		load:  summary("receipt_load", "The share of a moved workload's hosts in use: before, predicted and measured.", "host", "resource", "stage"),
		delay: summary("receipt_vcpu_delay", "Seconds that a moved VM's vCPUs wait in a second: before and measured.", "stage"),
		miss: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "receipt_prediction_error", Help: "The distance of a host's measured load from the predicted, where no later move touched it.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 7),
		}, []string{"resource"}),
		seconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "receipt_migration_seconds", Help: "The length of a migration, as KubeVirt reports it.",
			Buckets: prometheus.ExponentialBuckets(2, 2, 12),
		}),
	}
	// Without zeros, increase() would miss the first receipt.
	for _, resource := range []string{"cpu", "memory"} {
		r.miss.WithLabelValues(resource)
		for _, stage := range []string{"before", "predicted", "measured"} {
			r.load.WithLabelValues("source", resource, stage)
			r.load.WithLabelValues("destination", resource, stage)
		}
	}
	r.delay.WithLabelValues("before")
	r.delay.WithLabelValues("measured")
	return r
}

// Settled implements cycle.Observer.
func (t *Telemetry) Settled(r move.Record) {
	p, got := r.Prediction, r.Receipt
	t.receipts.total.Inc()
	if got.Seconds != nil {
		t.receipts.seconds.Observe(*got.Seconds)
	}
	if got.CPUDelay != nil && p.Known {
		t.receipts.delay.WithLabelValues("before").Observe(p.CPUDelay)
		t.receipts.delay.WithLabelValues("measured").Observe(*got.CPUDelay)
	}
	if !p.Known || got.Loads == nil {
		return
	}
	observe := func(host, resource string, before, predicted, measured float64) {
		t.receipts.load.WithLabelValues(host, resource, "before").Observe(before)
		t.receipts.load.WithLabelValues(host, resource, "predicted").Observe(predicted)
		t.receipts.load.WithLabelValues(host, resource, "measured").Observe(measured)
		if got.LaterMoves == 0 {
			t.receipts.miss.WithLabelValues(resource).Observe(math.Abs(measured - predicted))
		}
	}
	observe("source", "cpu", p.Before.From.CPU, p.After.From.CPU, got.Loads.From.CPU)
	observe("source", "memory", p.Before.From.Memory, p.After.From.Memory, got.Loads.From.Memory)
	observe("destination", "cpu", p.Before.To.CPU, p.After.To.CPU, got.Loads.To.CPU)
	observe("destination", "memory", p.Before.To.Memory, p.After.To.Memory, got.Loads.To.Memory)
}
