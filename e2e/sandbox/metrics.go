package sandbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
)

// backfillSpan bounds one write of the past, which Prometheus takes only about an hour at a time.
const backfillSpan = 30 * time.Minute

// MetricsOptions say how the load reaches Prometheus.
type MetricsOptions struct {
	History time.Duration // the steady past that it starts with; by default an hour, the long window
	Step    time.Duration // between scrapes, past and future; 15 seconds by default
	Lag     time.Duration // each scrape shows the cluster as it was at least this long ago
	Frozen  bool          // scrapes go on showing the start; see Metrics.Freeze

	MissingHosts      []string // nothing on these is scraped
	InstanceIsAddress bool     // node-exporter's instance label is ADDRESS:9100, not the node's name
	TwoReplicas       bool     // every series comes twice, told apart by prometheus_replica
	NoPressure        bool     // the kernels have no PSI
	NoWorkloads       bool     // there are node series only
}

// Metrics writes the load to Prometheus as scrapes of node-exporter, virt-handler and cAdvisor
// would. Scrapes go on while Prometheus is stopped, and are lost.
type Metrics struct {
	load   *Load
	server *prometheus.Server

	mu      sync.Mutex
	options MetricsOptions
	views   []view             // oldest first; the first is the one on show
	open    map[string]reading // the series of the last scrape, with the values written
	last    time.Time
}

// view is all readings at one moment.
type view struct {
	at       time.Time
	readings []reading
}

func newMetrics(load *Load, server *prometheus.Server, options MetricsOptions) *Metrics {
	options.History = cmp.Or(options.History, time.Hour)
	options.Step = cmp.Or(options.Step, 15*time.Second)
	return &Metrics{load: load, server: server, options: options}
}

// Freeze makes scrapes go on showing the placement and load of the latest one, or ends that.
func (m *Metrics) Freeze(frozen bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.options.Frozen = frozen
}

// SetMissingHosts replaces the hosts on which nothing is scraped.
func (m *Metrics) SetMissingHosts(hosts ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.options.MissingHosts = hosts
}

// Scrape scrapes now, without waiting for the next step.
func (m *Metrics) Scrape(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now().Truncate(time.Millisecond)
	if !now.After(m.last) {
		now = m.last.Add(time.Millisecond) // Prometheus refuses two values at one time
	}
	if !m.options.Frozen {
		m.views = append(m.views, m.look(now))
		for len(m.views) > 1 && now.Sub(m.views[1].at) >= m.options.Lag {
			m.views = m.views[1:]
		}
	}
	return m.write(ctx, []time.Time{now})
}

// Settle starts a fresh Prometheus on the same port, in which the present placement and load
// have always been so.
func (m *Metrics) Settle(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.server.Reset(ctx); err != nil {
		return err
	}
	return m.backfill(ctx)
}

func (m *Metrics) backfill(ctx context.Context) error {
	now := time.Now().Truncate(time.Millisecond)
	m.views, m.open = []view{m.look(now)}, nil
	var times []time.Time
	for step := m.options.History / m.options.Step; step >= 0; step-- {
		times = append(times, now.Add(-step*m.options.Step))
	}
	m.last = times[0]
	for span := range slices.Chunk(times, int(backfillSpan/m.options.Step)+1) {
		if err := m.write(ctx, span); err != nil {
			return err
		}
	}
	return nil
}

func (m *Metrics) run(ctx context.Context, logf func(string, ...any)) {
	for steps := time.Tick(m.options.Step); ; {
		select {
		case <-ctx.Done():
			return
		case <-steps:
		}
		if err := m.Scrape(ctx); err != nil && ctx.Err() == nil {
			logf("scrape: %v", err)
		}
	}
}

func (m *Metrics) look(now time.Time) view {
	v := view{at: now}
	for _, host := range m.load.measure() {
		v.readings = append(v.readings, host.export(m.options)...)
	}
	if !m.options.TwoReplicas {
		return v
	}
	both := view{at: now}
	for _, replica := range []string{"prometheus-k8s-0", "prometheus-k8s-1"} {
		for _, r := range v.readings {
			r.labels = maps.Clone(r.labels)
			r.labels["prometheus_replica"] = replica
			both.readings = append(both.readings, r)
		}
	}
	return both
}

// write records the view on show at each of the times, and ends the series that it lacks.
func (m *Metrics) write(ctx context.Context, times []time.Time) error {
	var series []prometheus.Series
	open := make(map[string]reading, len(m.open))
	for _, r := range m.views[0].readings {
		if slices.Contains(m.options.MissingHosts, r.node) {
			continue
		}
		key := r.key()
		samples := r.samples(m.open[key].value, m.last, times)
		series = append(series, prometheus.Series{Name: r.metric, Labels: r.labels, Samples: samples})
		r.value = samples[len(samples)-1].Value
		open[key] = r
	}
	for key, r := range m.open {
		if _, goesOn := open[key]; !goesOn {
			series = append(series, prometheus.Series{Name: r.metric, Labels: r.labels, Samples: []prometheus.Sample{prometheus.Stale(times[0])}})
		}
	}
	m.open, m.last = open, times[len(times)-1]
	return m.server.Write(ctx, series...)
}

// samples holds the reading steady. A counter goes on from the total that it had at since.
func (r reading) samples(total float64, since time.Time, times []time.Time) []prometheus.Sample {
	samples := make([]prometheus.Sample, len(times))
	for i, at := range times {
		samples[i] = prometheus.Sample{Time: at, Value: r.value}
		if strings.HasSuffix(r.metric, "_total") {
			samples[i].Value = total + r.value*at.Sub(since).Seconds()
		}
	}
	return samples
}
