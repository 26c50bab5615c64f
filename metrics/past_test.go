package metrics_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// serveDays is serve for a long past, which Prometheus takes only in pieces.
func (r *recording) serveDays(t *testing.T, age time.Duration, flags ...string) string {
	t.Helper()
	const piece = 30 * time.Minute
	server := prometheus.New(t, flags...)
	for from := r.now.Add(-age); !from.After(r.now); from = from.Add(piece) {
		pieces := slices.Clone(r.series)
		for i, s := range pieces {
			index := func(at time.Time) int {
				n, _ := slices.BinarySearchFunc(s.Samples, at, func(s prometheus.Sample, at time.Time) int { return s.Time.Compare(at) })
				return n
			}
			pieces[i].Samples = s.Samples[index(from):index(from.Add(piece))]
		}
		pieces = slices.DeleteFunc(pieces, func(s prometheus.Series) bool { return len(s.Samples) == 0 })
		if err := server.Write(t.Context(), pieces...); err != nil {
			t.Fatal(err)
		}
	}
	return server.URL()
}

func TestPast(t *testing.T) {
	const step, age = reading.PastStep, 75 * time.Hour
	r := &recording{now: time.Now().Truncate(step)}
	target := func(from time.Duration, l labels) target { return r.target(from, l).scrapedEvery(time.Minute) }
	busy := func(name string, from, until time.Duration) {
		target(age, vmLabels(name, "a")).counter("kubevirt_vmi_cpu_usage_seconds_total", nil, func(age time.Duration) float64 {
			return map[bool]float64{true: 4, false: 0.1}[age < from && age >= until]
		})
	}
	target(age, labels{"instance": "a"}).node(steady(0.5))
	busy("never", 0, 0)
	busy("long-ago", 73*time.Hour, 72*time.Hour)
	busy("lately", step, 0)
	for _, replica := range []string{"0", "1"} {
		vm := target(age, labels{"namespace": "ns", "name": "starved", "node": "a", "replica": replica}).vm(2)
		vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "0"}, steady(0.2))
		vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "1"}, steady(0.3))
	}
	target(4*step, vmLabels("young-and-moved", "a")).endedAgo(23 * time.Minute).vm(3)
	target(22*time.Minute, vmLabels("young-and-moved", "b")).vm(3)
	target(4*step, vmLabels("stopped", "a")).endedAgo(2 * step).vm(3)
	target(age, vmLabels("nan", "a")).vm(math.NaN())
	url := r.serveDays(t, age)
	spy := spyOn(t, url)

	read := func(reader *metrics.Reader, ago time.Duration) *metrics.Past {
		t.Helper()
		past, err := reader.Past(t.Context(), r.now.Add(time.Minute-ago), nodes("a", "b"), 1)
		if err != nil {
			t.Fatal(err)
		}
		return past
	}
	running := newReader(t, metrics.Config{URL: spy.url})
	spy.refuse("name=~")
	if past, err := running.Past(t.Context(), r.now.Add(-2*time.Hour), nodes("a", "b"), 1); err == nil {
		t.Fatalf("got %+v, want an error", past)
	}
	spy.refuse("")
	for _, ago := range []time.Duration{2 * time.Hour, 3 * step, 2 * step, step, 0} {
		spy.take("")
		wantNear(t, "against a new reader", read(newReader(t, metrics.Config{URL: url}), ago), read(running, ago), 0)
		if searches := spy.take("max_over_time"); searches != 1 {
			t.Errorf("%s ago, a running reader searched %d times", ago, searches)
		}
	}
	wantNear(t, "the past", &metrics.Past{End: r.now, VMs: []reading.VMPast{
		{Namespace: "ns", Name: "lately", Cores: append(slices.Repeat([]float32{0.1}, reading.PastSteps-1), 4)},
		{Namespace: "ns", Name: "starved", Cores: slices.Repeat([]float32{2.5}, reading.PastSteps)},
		{Namespace: "ns", Name: "stopped", Cores: []float32{3, 3, reading.Unseen, reading.Unseen}},
		{Namespace: "ns", Name: "young-and-moved", Cores: []float32{3, 3, 3, 3}},
	}}, read(running, -10*time.Minute), 0.11)
	if queries := spy.take(""); queries > 0 {
		t.Errorf("within a step, it made %d queries", queries)
	}
}
