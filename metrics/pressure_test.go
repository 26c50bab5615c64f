package metrics_test

import (
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func TestPressureNeedsOnlyTheSeriesThatAreAskedFor(t *testing.T) {
	r := newRecording().withNode("none")
	r.target(long, labels{"instance": "cpu"}).node(steady(0.5)).counter("node_pressure_cpu_waiting_seconds_total", nil, steady(0.3))
	url := r.serve(t)

	cpu, memory := metrics.PressureSeries{CPU: true}, metrics.PressureSeries{Memory: true}
	both := metrics.PressureSeries{CPU: true, Memory: true}
	for needed, want := range map[metrics.PressureSeries]*metrics.Pressure{cpu: {CPU: 0.3}, memory: nil, both: nil, {}: nil} {
		load := r.read(t, url, metrics.Query{Window: short, Nodes: nodes("cpu", "none"), Pressure: needed})
		wantNear(t, "pressure", want, load.Nodes["cpu"].Pressure, exact)
		wantNear(t, "pressure without series", nil, load.Nodes["none"].Pressure, exact)
		wantNear(t, "what each lacks", []metrics.PressureSeries{memory, both}, []metrics.PressureSeries{load.Nodes["cpu"].Lacks(both), load.Nodes["none"].Lacks(both)}, 0)
	}
}

func TestMemoryPressureIsKeptWhereCPUPressureIsMissing(t *testing.T) {
	r := newRecording()
	r.target(long, labels{"instance": "a"}).node(steady(0.5)).counter("node_pressure_memory_waiting_seconds_total", nil, steady(0.3))
	node := r.read(t, r.serve(t), metrics.Query{Window: short, Nodes: nodes("a"), Pressure: metrics.PressureSeries{CPU: true}}).Nodes["a"]
	wantNear(t, "pressure", nil, node.Pressure, exact)
	wantNear(t, "memory pressure", 0.3, node.LoneMemoryPressure, exact)
}
