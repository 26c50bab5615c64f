package metrics_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func TestAScopeReadsAPartOfTheWhole(t *testing.T) {
	r := newRecording()
	const age = 70 * time.Minute
	all := nodes("a", "ab", "c")
	all[2].Addresses = []string{"127.0.0.3"}
	for node, instance := range map[string]string{"a": "a", "ab": "ab", "c": "127.0.0.3:9100"} {
		r.target(age, labels{"instance": instance}).scrapedEvery(30*time.Second).node(steady(0.5)).pressure(0.1, 0.2, 0.3)
		r.target(age, vmLabels("vm-"+node, node)).scrapedEvery(30 * time.Second).vm(2)
		r.target(age, labels{"namespace": "ns", "pod": "pod-" + node, "instance": instance}).scrapedEvery(30*time.Second).container("app", 1, 50)
	}
	url := r.serve(t)

	for _, window := range []time.Duration{short, long} {
		q := metrics.Query{Window: window, Nodes: all}
		whole := r.read(t, url, q)
		if len(whole.Nodes) != 3 || len(whole.Workloads) != 6 {
			t.Fatalf("the whole is %+v", whole)
		}

		want := *whole
		want.Workloads, want.WorkloadsOn = nil, []string{}
		q.Scope = metrics.Scope{NoWorkloads: true}
		wantNear(t, "nodes alone", &want, r.read(t, url, q), exact)

		want.Nodes, want.WorkloadsOn = maps.Clone(whole.Nodes), []string{"a", "c"}
		delete(want.Nodes, "ab")
		want.Workloads = slices.DeleteFunc(whole.Workloads, func(w metrics.WorkloadLoad) bool { return w.Node == "ab" })
		q.Scope = metrics.Scope{Nodes: []string{"c", "a"}}
		wantNear(t, "two nodes", &want, r.read(t, url, q), exact)
	}
}
