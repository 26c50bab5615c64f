package metrics_test

import (
	"slices"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// lose takes the samples between two ages out of all that a node has recorded.
func (r *recording) lose(node string, from, until time.Duration) {
	for i, s := range r.series {
		if s.Labels["instance"] == node {
			r.series[i].Samples = slices.DeleteFunc(s.Samples, func(s prometheus.Sample) bool {
				return r.now.Sub(s.Time) <= from && r.now.Sub(s.Time) >= until
			})
		}
	}
}

// everyScope cuts a window into steps of three sizes.
func everyScope(names ...string) []metrics.Scope {
	return []metrics.Scope{{}, {NoWorkloads: true}, {Nodes: names}}
}

func TestALostScrapeIsNoGap(t *testing.T) {
	r := newRecording()
	var names []string
	for _, every := range []time.Duration{15 * time.Second, 30 * time.Second, time.Minute} {
		for _, offset := range []time.Duration{0, 7 * time.Second, every - time.Second} {
			for _, lost := range []time.Duration{-time.Hour, 0, 3 * time.Minute, 5 * time.Minute, 30 * time.Minute, long} {
				name := every.String() + "-" + offset.String() + "-" + lost.String()
				r.target(long+5*time.Minute+offset, labels{"instance": name}).scrapedEvery(every).node(steady(0.5))
				r.lose(name, lost+offset, lost+offset)
				names = append(names, name)
			}
		}
	}
	url := r.serve(t)
	for _, window := range []time.Duration{5 * time.Minute, 47*time.Minute + 11*time.Second, long} {
		for _, scope := range everyScope(names...) {
			load := r.read(t, url, metrics.Query{Window: window, Nodes: nodes(names...), Scope: scope})
			wantUnknown(t, load, nil)
			for name, node := range load.Nodes {
				if node.Missing != 0 {
					t.Errorf("%s over %s: %v is missing, want exactly 0", name, window, node.Missing)
				}
			}
		}
	}
}

func TestMissingIsThePartWithoutSamples(t *testing.T) {
	r := newRecording()
	host := func(name string, from time.Duration) target { return r.target(from, labels{"instance": name}) }
	host("outage", 70*time.Minute).node(steady(0.5))
	r.lose("outage", 52*time.Minute, 10*time.Minute)
	host("restarted", 7*time.Minute).node(steady(0.9))
	host("half", 30*time.Minute).node(steady(0.5))
	host("down", 70*time.Minute).endedAgo(52 * time.Minute).node(steady(0.5))
	r.target(10*time.Minute, labels{"instance": "down", "pod": "new"}).node(steady(0.5))
	host("merged", 7*time.Minute).node(steady(0.5))
	r.target(70*time.Minute, labels{"instance": "merged", "replica": "1"}).silentFor(6 * time.Minute).node(steady(0.5))
	url := r.serve(t)

	want := map[string]float64{"restarted": 53.0 / 60, "half": 0.5, "outage": 42.0 / 60, "down": 42.0 / 60, "merged": 0}
	names := []string{"restarted", "half", "outage", "down", "merged"}
	for i, step := range []time.Duration{time.Minute, 5 * time.Minute, 150 * time.Second} {
		load := r.read(t, url, metrics.Query{Window: long, Nodes: nodes(names...), Scope: everyScope(names...)[i]})
		got := map[string]float64{}
		for name, node := range load.Nodes {
			got[name] = node.Missing
		}
		wantNear(t, "in steps of "+step.String(), want, got, step.Hours()+exact)
		if got["half"] > 0.5 || got["merged"] != 0 {
			t.Errorf("in steps of %s, more is said to be missing than is: %v", step, got)
		}
	}
}
