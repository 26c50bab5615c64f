package metrics_test

import (
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func TestReadSteps(t *testing.T) {
	const step = 5 * time.Minute
	r := newRecording()
	r.target(4*step, labels{"instance": "old"}).node(rising(0.7))
	r.target(4*step, labels{"instance": "old", "prometheus_replica": "b"}).node(rising(0.7))
	r.target(step, labels{"instance": "new"}).node(steady(0.5))
	r.target(4*step, labels{"namespace": "vms", "name": "db", "node": "old"}).endedAgo(step).vm(3)
	r.target(step, labels{"namespace": "vms", "name": "db", "node": "new"}).vm(4)
	r.target(2*step, labels{"namespace": "apps", "pod": "web", "node": "old"}).container("a", 1, 1).container("b", 0.5, 1).container("", 1.5, 2)
	client, err := metrics.New(metrics.Config{URL: r.serve(t)})
	if err != nil {
		t.Fatal(err)
	}
	q := metrics.Query{At: r.now, Window: 5 * step, Nodes: nodes("old", "new")}
	loads, err := client.ReadSteps(t.Context(), q, step)
	if err != nil {
		t.Fatal(err)
	}
	var got []map[string]float64
	for _, load := range loads {
		cpu := map[string]float64{}
		for name, node := range load.Nodes {
			cpu[name] = node.CPU
		}
		for _, w := range load.Workloads {
			cpu[w.Name+" on "+w.Node] = w.CPU * w.Share
		}
		got = append(got, cpu)
	}
	wantNear(t, "CPU in each step", []map[string]float64{
		{},
		{"old": 0.2, "db on old": 3},
		{"old": 0.2, "db on old": 3},
		{"old": 0.7, "db on old": 3, "web on old": 1.5},
		{"old": 0.7, "new": 0.5, "db on new": 4, "web on old": 1.5},
	}, got, 1e-6)

	if _, err := client.ReadSteps(t.Context(), q, 7*time.Minute); err == nil {
		t.Error("a window of no whole number of steps was accepted")
	}
}
