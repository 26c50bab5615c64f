package metrics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

var benchEnd = time.Unix(1_800_000_000, 0)

// hourOf is the answer to a range query over an hour, with every part of count series.
func hourOf(count, steps int, labels func(i int) string, parts ...string) []byte {
	var rows []string
	for i := range count {
		for _, part := range parts {
			var points []string
			for step := range steps + 1 {
				at := benchEnd.Unix() - 3600 + int64(step*3600/steps)
				value := float64(at) * 0.4321
				if part == "time" {
					value = float64(at) - 1.234
				}
				points = append(points, fmt.Sprintf(`[%d,"%f"]`, at, value))
			}
			rows = append(rows, fmt.Sprintf(`{"metric":{%s,"virt_rebalancer_part":%q},"values":[%s]}`, labels(i), part, strings.Join(points, ",")))
		}
	}
	return []byte(`{"status":"success","data":{"resultType":"matrix","result":[` + strings.Join(rows, ",") + `]}}`)
}

// answerRanges answers a range query by the series that it names.
func answerRanges(answers map[string][]byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for series, answer := range answers {
			if strings.HasSuffix(r.URL.Path, "_range") && strings.Contains(r.FormValue("query"), series) {
				_, _ = w.Write(answer)
				return
			}
		}
		answerNothing(w, r)
	}
}

// BenchmarkRead decodes one window of 1,000 nodes, and one of 40 of them with 30 workloads each.
func BenchmarkRead(b *testing.B) {
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprint("host-", i))
	}
	node := func(i int) string { return fmt.Sprintf(`"job":"node-exporter","instance":"host-%d"`, i) }
	workload := func(i int) string {
		return fmt.Sprintf(`"namespace":"ns","name":"w-%d","pod":"w-%[1]d","container":"app","node":"host-%d"`, i, i%40)
	}
	nodeParts := []string{"time", "idle", "available", "cpu_pressure", "memory_pressure", "io_pressure"}
	for name, tc := range map[string]struct {
		scope                   metrics.Scope
		nodes, steps, workloads int
	}{
		"nodes":     {metrics.Scope{NoWorkloads: true}, 1000, 12, 0},
		"workloads": {metrics.Scope{Nodes: names[:40]}, 40, 24, 1600},
	} {
		b.Run(name, func(b *testing.B) {
			answers := map[string][]byte{
				"node_cpu":   hourOf(tc.nodes, tc.steps, node, nodeParts...),
				"kubevirt_":  hourOf(400, tc.steps, workload, "time", "cpu", "delay"),
				"container_": hourOf(1200, tc.steps, workload, "time", "cpu"),
			}
			server := httptest.NewServer(answerRanges(answers))
			defer server.Close()
			client, err := metrics.New(metrics.Config{URL: server.URL})
			if err != nil {
				b.Fatal(err)
			}
			q := metrics.Query{At: benchEnd, Window: time.Hour, Nodes: nodes(names...), Patterns: true, Scope: tc.scope}
			b.ReportAllocs()
			for b.Loop() {
				if load, err := client.Read(b.Context(), q); err != nil || len(load.Nodes) != tc.nodes || len(load.Workloads) != tc.workloads {
					b.Fatalf("the read is incomplete: %v", err)
				}
			}
		})
	}
}
