package metrics_test

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const (
	short, long = 2 * time.Minute, time.Hour
	nodeMemory  = 1000
)

type labels = prometheus.Labels

func nodes(names ...string) []metrics.Node {
	var all []metrics.Node
	for _, name := range names {
		all = append(all, metrics.Node{Name: name, MemoryBytes: nodeMemory})
	}
	return all
}

// recording is a past to write into a real Prometheus.
type recording struct {
	now    time.Time
	series []prometheus.Series
}

func newRecording() *recording { return &recording{now: time.Now().Truncate(time.Second)} }

func (r *recording) withNode(name string) *recording {
	r.target(10*time.Minute, labels{"instance": name}).node(steady(0.5))
	return r
}

// target is scraped at an interval, from one age down to another.
type target struct {
	*recording
	labels             labels
	from, until, every time.Duration
	marksEnd           bool
}

func (r *recording) target(from time.Duration, l labels) target {
	return target{recording: r, labels: l, from: from, every: 15 * time.Second}
}

func (t target) scrapedEvery(d time.Duration) target { t.every = d; return t }
func (t target) silentFor(d time.Duration) target    { t.until = d; return t }
func (t target) endedAgo(d time.Duration) target     { t.until, t.marksEnd = d, true; return t }

// curve gives a value for each age.
type curve func(age time.Duration) float64

func steady(value float64) curve { return func(time.Duration) float64 { return value } }

// rising is 0.2 until ten minutes ago.
func rising(after float64) curve {
	return func(age time.Duration) float64 {
		if age >= 10*time.Minute {
			return 0.2
		}
		return after
	}
}

func (t target) gauge(name string, extra labels, value curve) {
	s := prometheus.Series{Name: name, Labels: maps.Clone(t.labels)}
	maps.Copy(s.Labels, extra)
	age := t.from
	for ; age >= t.until; age -= t.every {
		s.Samples = append(s.Samples, prometheus.Sample{Time: t.now.Add(-age), Value: value(age)})
	}
	if t.marksEnd {
		s.Samples = append(s.Samples, prometheus.Stale(t.now.Add(-age)))
	}
	t.series = append(t.series, s)
}

func (t target) counter(name string, extra labels, rate curve) {
	total := 0.0
	t.gauge(name, extra, func(age time.Duration) float64 {
		total += rate(age) * t.every.Seconds()
		return total
	})
}

// node records two CPUs, a tenth either side of busy, and 40% of memory in use.
func (t target) node(busy curve) target {
	for cpu, skew := range map[string]float64{"0": -0.1, "1": 0.1} {
		t.counter("node_cpu_seconds_total", labels{"cpu": cpu, "mode": "idle"}, func(age time.Duration) float64 { return 1 - busy(age) + skew })
		t.counter("node_cpu_seconds_total", labels{"cpu": cpu, "mode": "user"}, func(age time.Duration) float64 { return busy(age) - skew })
	}
	t.gauge("node_memory_MemAvailable_bytes", nil, steady(0.6*nodeMemory))
	return t
}

func (t target) pressure(cpu, memory, io float64) {
	t.counter("node_pressure_cpu_waiting_seconds_total", nil, steady(cpu))
	t.counter("node_pressure_memory_waiting_seconds_total", nil, steady(memory))
	t.counter("node_pressure_io_waiting_seconds_total", nil, steady(io))
}

func (t target) vm(cores float64) target {
	t.counter("kubevirt_vmi_cpu_usage_seconds_total", nil, steady(cores))
	t.gauge("kubevirt_vmi_memory_resident_bytes", nil, steady(100))
	return t
}

func (t target) container(name string, cores, bytes float64) target {
	extra := labels{}
	if name != "" {
		extra["container"] = name
	}
	t.counter("container_cpu_usage_seconds_total", extra, steady(cores))
	t.gauge("container_memory_working_set_bytes", extra, steady(bytes))
	return t
}

// serve writes the recording into a new Prometheus and returns its URL.
func (r *recording) serve(t *testing.T) string {
	t.Helper()
	server := prometheus.New(t)
	if err := server.Write(t.Context(), r.series...); err != nil {
		t.Fatal(err)
	}
	return server.URL()
}

func (r *recording) read(t *testing.T, url string, q metrics.Query) *metrics.Load {
	t.Helper()
	q.At = r.now
	load, err := read(t, metrics.Config{URL: url}, q)
	if err != nil {
		t.Fatal(err)
	}
	if len(load.Warnings) > 0 {
		t.Errorf("warnings: %q", load.Warnings)
	}
	return load
}

func wantNear[T any](t *testing.T, what string, want, got T, margin float64) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, margin)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
