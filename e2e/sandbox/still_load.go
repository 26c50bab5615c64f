package sandbox

import (
	"context"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
)

// storeLoad writes the future too, so that no scrape competes with what is measured. To be quick,
// it writes a sample a minute only from two hours ago, and before that one in five minutes and none of pods.
func (w *stillWriter) storeLoad(ctx context.Context, c content, past, lasting time.Duration) error {
	var all, ofOld []*wavering
	for _, name := range slices.Sorted(maps.Keys(c.hosts)) {
		host := c.hosts[name]
		recorded := reading{metric: RecordedCPU, labels: prometheus.Labels{"instance": name}, value: host.load().CPU}
		for _, r := range append(host.export(MetricsOptions{}), recorded) {
			if all = append(all, newWavering(r)); !strings.HasPrefix(r.metric, "container_") {
				ofOld = append(ofOld, all[len(all)-1])
			}
		}
	}
	now, recent := time.Now().Truncate(time.Second), min(past, 2*time.Hour)
	if err := w.storeSamples(ctx, ofOld, now.Add(-past), now.Add(-recent), 5*time.Minute); err != nil {
		return err
	}
	return w.storeSamples(ctx, all, now.Add(-recent), now.Add(lasting+time.Minute), time.Minute)
}

func (w *stillWriter) storeSamples(ctx context.Context, all []*wavering, from, before time.Time, step time.Duration) error {
	const oneWrite = 50 * time.Minute // Prometheus takes under an hour at a time
	var times []time.Time
	for at := from; at.Before(before); at = at.Add(step) {
		times = append(times, at)
	}
	for span := range slices.Chunk(times, int(oneWrite/step)) {
		for batch := range slices.Chunk(all, 2000) {
			series := make([]prometheus.Series, len(batch))
			for i, s := range batch {
				series[i] = prometheus.Series{Name: s.metric, Labels: s.labels, Samples: s.samples(span)}
			}
			if err := w.prometheus.Write(ctx, series...); err != nil {
				return err
			}
		}
	}
	return nil
}

// wavering is a reading that strays from its value. Steady series would compress far better than real ones.
type wavering struct {
	reading
	random *rand.Rand
	// A counter had its total at last, and grows at a pace that holds until the next change.
	total, pace  float64
	last, change time.Time
}

func newWavering(r reading) *wavering {
	const leastWait = 0.002 // No real vCPU or host never waits.
	if strings.Contains(r.metric, "_delay_") || strings.Contains(r.metric, "_pressure_") {
		r.value = max(r.value, leastWait)
	}
	seed := fnv.New64()
	seed.Write([]byte(r.key()))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	return &wavering{reading: r, random: random, total: 1e6 * r.value * random.Float64()}
}

func (s *wavering) within(part float64) float64 { return 1 + part*(2*s.random.Float64()-1) }

// samples keeps a gauge within 1% of its value, and gives a counter a new pace, within 25%, every five minutes.
func (s *wavering) samples(times []time.Time) []prometheus.Sample {
	samples := make([]prometheus.Sample, len(times))
	for i, at := range times {
		samples[i] = prometheus.Sample{Time: at, Value: s.value * s.within(0.01)}
		if strings.Contains(s.metric, "_bytes") {
			samples[i].Value = math.Round(samples[i].Value)
		}
		if !strings.HasSuffix(s.metric, "_total") {
			continue
		}
		s.total += s.pace * at.Sub(s.last).Seconds()
		if s.last = at; !at.Before(s.change) {
			s.pace, s.change = s.value*s.within(0.25), at.Add(5*time.Minute)
		}
		samples[i].Value = s.total
	}
	return samples
}
