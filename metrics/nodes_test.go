package metrics_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const exact = 1e-6

func TestNodeMeans(t *testing.T) {
	r := newRecording()
	host := func(name string, from time.Duration) target { return r.target(from, labels{"instance": name}) }
	host("settled", 55*time.Minute).node(steady(0.5)).pressure(0.3, 0.2, 0.1)
	host("young", 10*time.Minute).node(steady(0.5))
	host("newborn", 15*time.Second).node(steady(0.5))
	host("slow", 20*time.Minute+59*time.Second).scrapedEvery(time.Minute).node(steady(0.5))
	host("heated", 40*time.Minute).node(rising(0.8))
	host("rebooted", 40*time.Minute).endedAgo(20 * time.Minute).node(steady(0.5))
	host("rebooted", 10*time.Minute).node(steady(0.5))
	host("gap", 40*time.Minute).silentFor(30 * time.Minute).node(steady(0.5))
	r.target(5*time.Minute, labels{"instance": "gap", "pod": "new"}).node(steady(0.5))
	r.target(20*time.Minute, labels{"instance": "192.0.2.1:9100", "replica": "0"}).node(steady(0.5))
	r.target(20*time.Minute+7*time.Second, labels{"instance": "192.0.2.1:9100", "replica": "1"}).node(steady(0.5))
	url := r.serve(t)

	all := nodes("replicated", "settled", "young", "newborn", "slow", "heated", "rebooted", "gap")
	all[0].Addresses = []string{"192.0.2.1"}
	for window, heated := range map[time.Duration]float64{short: 0.8, long: 0.35} {
		want := map[string]metrics.NodeLoad{
			"settled": {CPU: 0.5, Memory: 0.4, Sampled: r.now, Pressure: &metrics.Pressure{CPU: 0.3, Memory: 0.2, IO: 0.1}},
			"slow":    {CPU: 0.5, Memory: 0.4, Sampled: r.now.Add(-59 * time.Second)},
			"heated":  {CPU: heated, Memory: 0.4, Sampled: r.now},
		}
		for _, name := range []string{"replicated", "young", "rebooted", "gap"} {
			want[name] = metrics.NodeLoad{CPU: 0.5, Memory: 0.4, Sampled: r.now}
		}
		want["newborn"] = metrics.NodeLoad{CPU: 0.5, Memory: 0.4, Sampled: r.now, Missing: 0.75}
		if window == long {
			delete(want, "newborn") // It is younger than one step of the long window.
			// The minutes without samples, less the step within which each gap ends.
			for name, minutes := range map[string]float64{
				"settled": 4, "slow": 38 + 1.0/60, "heated": 19, "replicated": 38 + 53.0/60, "young": 49, "rebooted": 19 + 9, "gap": 19 + 24,
			} {
				node := want[name]
				node.Missing = minutes / 60
				want[name] = node
			}
		}
		wantNear(t, window.String(), want, r.read(t, url, metrics.Query{Window: window, Nodes: all}).Nodes, exact)
	}
}

func wantUnknown(t *testing.T, load *metrics.Load, want map[string]string) {
	t.Helper()
	if len(load.Unknown) != len(want) {
		t.Errorf("%s: unknown nodes are %q, want %d", load.Window, load.Unknown, len(want))
	}
	for name, phrase := range want {
		if _, known := load.Nodes[name]; known || !strings.Contains(load.Unknown[name], phrase) {
			t.Errorf("%s: %s is known (%t) or unknown for %q, want %q", load.Window, name, known, load.Unknown[name], phrase)
		}
	}
}

func TestUntrustworthyNodesAreUnknown(t *testing.T) {
	r := newRecording()
	host := func(name string) target { return r.target(long, labels{"node": name}) }
	host("sound").node(steady(0.5))
	host("roomy").node(steady(0.5))
	host("sizeless").node(steady(0.5))
	host("nan").node(steady(math.NaN()))
	host("absurd").node(steady(-6.3))
	host("crushed").node(steady(0.5)).pressure(7.3, 0, 0)
	host("stale").silentFor(10 * time.Minute).node(steady(0.5))
	host("lagging").silentFor(4 * time.Minute).node(steady(0.5))
	host("no-cpu").gauge("node_memory_MemAvailable_bytes", nil, steady(1))
	r.target(0, labels{"node": "one-sample"}).node(steady(0.5))
	url := r.serve(t)

	all := nodes("sizeless", "roomy", "sound", "nan", "absurd", "crushed", "stale", "lagging", "no-cpu", "one-sample", "absent")
	all[0].MemoryBytes, all[1].MemoryBytes = 0, nodeMemory/2
	for _, window := range []time.Duration{short, long} {
		load := r.read(t, url, metrics.Query{Window: window, Nodes: all})
		wantUnknown(t, load, map[string]string{
			"sizeless": "0 bytes", "nan": "NaN", "absurd": "CPU use reads -6.3", "crushed": "CPU pressure reads 7.3",
			"stale": "stale: its newest sample is 10m old", "lagging": "4m old",
			"no-cpu": "missing", "one-sample": "two samples", "absent": "missing",
		})
		wantNear(t, "nodes", map[string]metrics.NodeLoad{
			"sound": {CPU: 0.5, Memory: 0.4, Sampled: r.now},
			"roomy": {CPU: 0.5, Memory: 0, Sampled: r.now},
		}, load.Nodes, exact)
	}
}

func TestScore(t *testing.T) {
	r := newRecording()
	host := func(name string) target {
		return r.target(40*time.Minute, labels{"instance": name}).node(steady(0.5))
	}
	host("heated").gauge("score", nil, rising(0.8))
	host("nan").gauge("score", nil, steady(math.NaN()))
	host("absurd").gauge("score", nil, steady(7.3))
	host("unscored")
	url := r.serve(t)

	q := metrics.Query{Nodes: nodes("heated", "nan", "absurd", "unscored")}
	for window, want := range map[time.Duration]float64{short: 0.8, long: 0.35} {
		q.Window, q.Score = window, "score # a comment"
		load := r.read(t, url, q)
		wantNear(t, "score", &want, load.Nodes["heated"].Score, 0.02)
		wantUnknown(t, load, map[string]string{"nan": "NaN", "absurd": "7.3", "unscored": "custom query"})

		for _, q.Score = range []string{"sum(score", "0.5", "score[5m]", `"text"`} {
			_, err := read(t, metrics.Config{URL: url}, q)
			wantError(t, err, "custom query", "instant vector")
		}
	}
}
