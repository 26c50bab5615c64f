package metrics_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// A node that Prometheus knows nothing about is unknown, never idle.
func ExampleClient_Read() {
	emptyPrometheus := httptest.NewServer(http.HandlerFunc(answerNothing))
	defer emptyPrometheus.Close()

	client, err := metrics.New(metrics.Config{URL: emptyPrometheus.URL})
	if err != nil {
		log.Fatal(err)
	}
	load, err := client.Read(context.Background(), metrics.Query{
		Window: 2 * time.Minute,
		Nodes:  []metrics.Node{{Name: "host-1", Addresses: []string{"192.0.2.1"}, MemoryBytes: 64 << 30}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for name, node := range load.Nodes {
		fmt.Printf("%s: CPU %.0f%%, memory %.0f%%\n", name, 100*node.CPU, 100*node.Memory)
	}
	for name, why := range load.Unknown {
		fmt.Printf("%s: %s\n", name, why)
	}
	// Output:
	// host-1: missing: no node-exporter series of both CPU and memory carry its name or address
}

func answerNothing(w http.ResponseWriter, r *http.Request) {
	shape := "vector"
	if r.URL.Path == "/api/v1/query_range" {
		shape = "matrix"
	}
	_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"`+shape+`","result":[]}}`)
}
