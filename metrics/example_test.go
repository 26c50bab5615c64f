package metrics_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/prometheus/common/config"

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

// One cluster of one tenant, in a store such as Mimir.
func ExampleConfig() {
	store := httptest.NewServer(http.HandlerFunc(answerNothing))
	defer store.Close()

	tenant := map[string]config.Header{"X-Scope-OrgID": {Secrets: []config.Secret{"platform"}}}
	client, err := metrics.New(metrics.Config{
		URL:              store.URL,
		LabelMatcher:     "cluster=prod",
		HTTPClientConfig: config.HTTPClientConfig{HTTPHeaders: &config.Headers{Headers: tenant}},
	})
	if err != nil {
		log.Fatal(err)
	}
	load, err := client.Read(context.Background(), metrics.Query{Window: 2 * time.Minute, Nodes: []metrics.Node{{Name: "host-1"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(load.Unknown["host-1"])
	// Output:
	// missing: no node-exporter series of both CPU and memory with cluster="prod" carry its name or address; check the label matcher, and that node-exporter is scraped there
}
