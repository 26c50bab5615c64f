// Package telemetry turns a controller's work into Prometheus metrics. Labels
// come from closed sets or name a node, a hosted cluster or a pool, so their number is bounded by the cluster's size.
package telemetry

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

const prefix = "virt_rebalancer_"

// State is what a controller is doing.
type State string

// Standby waits for the lease, Idle has no policy, Paused is told to wait, and Yielding gives way to another balancer.
const (
	Standby    State = "Standby"
	Idle       State = "Idle"
	Predictive State = "Predictive"
	Paused     State = "Paused"
	Yielding   State = "Yielding"
	Manual     State = "Manual"
	Acting     State = "Acting"
)

var (
	states  = []State{Standby, Idle, Predictive, Paused, Yielding, Manual, Acting}
	results = []move.Result{move.Succeeded, move.Skipped, move.Failed, move.Misplaced, move.Unschedulable, move.Stalled, move.Returned}
)

// Telemetry is a cycle.Observer that keeps metrics. It is safe for concurrent use.
type Telemetry struct {
	cycle.NopObserver
	registry *prometheus.Registry

	state, build                         *prometheus.GaugeVec
	configValid, lastCycle, waitingSince prometheus.Gauge
	moves, cycles, taints                *prometheus.CounterVec
	cycleSeconds, moveSeconds            prometheus.Histogram
	receipts                             receipts

	capacity atomic.Pointer[capacity.Report]

	mu      sync.Mutex
	latest  *plan.Plan
	current State
}

// New returns the telemetry of a controller that is on standby.
func New(version string) *Telemetry {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	gauge := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: prefix + name, Help: help}
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, first float64) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: prometheus.ExponentialBuckets(first, 2, 12)})
	}
	t := &Telemetry{
		registry:     registry,
		receipts:     newReceipts(with),
		build:        with.NewGaugeVec(gauge("build_info", "Always 1, with the version."), []string{"version"}),
		state:        with.NewGaugeVec(gauge("state", "1 for the state that this replica is in."), []string{"state"}),
		configValid:  with.NewGauge(gauge("config_valid", "0 while the latest config is refused, and the last good policy holds.")),
		lastCycle:    with.NewGauge(gauge("last_success_timestamp_seconds", "When the last cycle without an error ended.")),
		waitingSince: with.NewGauge(gauge("recommendation_pending_since_timestamp_seconds", "Since when the open RebalancePlan has waited for approval. 0 if none waits.")),
		moves:        counter("moves_total", "Moves that have ended.", "action", "goal", "result"),
		cycles:       counter("cycles_total", "Cycles, by whether they ended in an error.", "result"),
		taints:       counter("taint_changes_total", "Soft taints added to and removed from nodes.", "change"),
		cycleSeconds: histogram("cycle_duration_seconds", "Time to read, plan and start a wave.", 0.025),
		moveSeconds:  histogram("migration_duration_seconds", "Time from asking for a migration to its success.", 2),
	}
	registry.MustRegister(planCollector{t}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	t.build.WithLabelValues(version).Set(1)
	t.SetState(Standby)
	t.SetConfigValid(true)
	t.startCounters()
	return t
}

// startCounters exports zeros, without which increase() would miss each series' first event.
func (t *Telemetry) startCounters() {
	for _, action := range []move.Action{move.Migrate, move.Evict} {
		for _, g := range plan.Goals() {
			for _, result := range results {
				t.moves.WithLabelValues(string(action), string(g), string(result))
			}
		}
	}
	t.cycles.WithLabelValues("success")
	t.cycles.WithLabelValues("error")
	t.taints.WithLabelValues("add")
	t.taints.WithLabelValues("remove")
}

// Describe sends the description of every metric, whether or not it has a value yet.
func (t *Telemetry) Describe(descs chan<- *prometheus.Desc) { t.registry.Describe(descs) }

// SetState notes the controller's state. A replica that has stopped planning drops its last plan's metrics.
func (t *Telemetry) SetState(current State) {
	for _, state := range states {
		t.state.WithLabelValues(string(state)).Set(oneIf(state == current))
	}
	if current == Standby || current == Idle || current == Paused {
		t.Planned(nil)
	}
	if current != Manual && current != Acting {
		t.SetRecommendation(nil)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = current
}

// State returns the state that was last set.
func (t *Telemetry) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current
}

// SetConfigValid notes whether the latest config could be read.
func (t *Telemetry) SetConfigValid(valid bool) { t.configValid.Set(oneIf(valid)) }

// SetRecommendation notes the plan that is open for approval, or that there is none.
func (t *Telemetry) SetRecommendation(open *api.RebalancePlan) {
	if open == nil || open.Status.Phase != api.Pending {
		t.waitingSince.Set(0)
		return
	}
	t.waitingSince.Set(float64(open.Status.Since.Unix()))
}

// Cycled notes the end of a cycle.
func (t *Telemetry) Cycled(took time.Duration, err error) {
	t.cycleSeconds.Observe(took.Seconds())
	if err != nil {
		t.cycles.WithLabelValues("error").Inc()
		return
	}
	t.cycles.WithLabelValues("success").Inc()
	t.lastCycle.SetToCurrentTime()
}

// Planned implements cycle.Observer.
func (t *Telemetry) Planned(p *plan.Plan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest = p
}

// Latest returns the last plan, or nil.
func (t *Telemetry) Latest() *plan.Plan {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest
}

// Tainted implements cycle.Observer.
func (t *Telemetry) Tainted(change plan.TaintChange) {
	t.taints.WithLabelValues("add").Add(float64(len(change.Add)))
	t.taints.WithLabelValues("remove").Add(float64(len(change.Remove)))
}

// Moved implements cycle.Observer.
func (t *Telemetry) Moved(r move.Record) {
	if r.UnderWay() {
		return
	}
	t.moves.WithLabelValues(string(r.Action), string(r.Goal), string(r.Result)).Inc()
	if r.Action == move.Migrate && r.Result == move.Succeeded {
		t.moveSeconds.Observe(r.Ended.Sub(r.Started).Seconds())
	}
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
