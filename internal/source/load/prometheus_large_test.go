package load

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

func manyNodes(count int) (nodes []*corev1.Node, names []string) {
	for i := range count {
		node := &corev1.Node{}
		node.Name = fmt.Sprint("host-", i)
		nodes, names = append(nodes, node), append(names, node.Name)
	}
	return nodes, names
}

func TestALargeClustersLongWindowIsReused(t *testing.T) {
	p, start := policy.Default(), time.Unix(1_800_000_000, 0)
	nodes, names := manyNodes(mostReadWhole + 1)
	var longReads atomic.Int32
	var end time.Time
	source := Prometheus{client: readerFunc(func(q metrics.Query) (*metrics.Load, error) {
		if q.Window == p.Windows.Long {
			longReads.Add(1)
			end = q.At
		}
		return &metrics.Load{Window: q.Window}, nil
	})}
	for _, step := range []struct {
		name         string
		second       int
		focus        usage.Focus
		reads, endAt int
	}{
		{name: "the first reading", second: 10, reads: 1},
		{name: "the next cycle", second: 40},
		{name: "workloads", second: 41, focus: usage.Focus{Nodes: names[:1]}, reads: 1},
		{name: "the same workloads", second: 71, focus: usage.Focus{Nodes: names[:1]}},
		{name: "other workloads", second: 80, focus: usage.Focus{Nodes: names[:2]}, reads: 1},
		{name: "after a move", second: 90, focus: usage.Focus{Nodes: names[:2], Moved: true}, reads: 1, endAt: 90},
		{name: "two minutes on", second: 130, reads: 1, endAt: 120},
	} {
		now := start.Add(time.Duration(step.second) * time.Second)
		var got usage.Readings
		var err error
		if step.focus.Nodes == nil {
			got, err = source.Readings(t.Context(), now, nodes, p)
		} else {
			got, err = source.Workloads(t.Context(), now, nodes, p, step.focus)
		}
		if err != nil || got.Long == nil {
			t.Fatalf("%s: got %+v, %v", step.name, got, err)
		}
		if reads, endAt := int(longReads.Swap(0)), int(end.Sub(start).Seconds()); reads != step.reads || endAt != step.endAt {
			t.Errorf("%s: %d reads up to second %d, want %d up to %d", step.name, reads, endAt, step.reads, step.endAt)
		}
	}
}

var selectorPattern = regexp.MustCompile(`((?:node|kubevirt|container)_\w+)\{([^}]*)\}(\[1h:4m\]|\)\[1h:4m\]|\[\w+\])?`)

// samplesSelected counts a request's samples at a 30-second scrape, with 64 CPUs a node,
// and 30 workloads a node that are each both a VM of 8 vCPUs and a pod of 3 containers.
func samplesSelected(r *http.Request, nodes, inFocus int) (samples int) {
	number := func(field string) float64 {
		n, _ := strconv.ParseFloat(r.FormValue(field), 64)
		return n
	}
	for _, found := range selectorPattern.FindAllStringSubmatch(r.FormValue("query"), -1) {
		name, matchers, over := found[1], found[2], strings.Trim(found[3], ")[]")
		series, points := 1, 1
		switch {
		case name == "node_cpu_seconds_total" && strings.Contains(matchers, `mode="idle"`):
			series = 64
		case name == "node_cpu_seconds_total":
			series = 64 * 8
		case strings.Contains(name, "vcpu"):
			series = 30 * 8
		case strings.HasPrefix(name, "kubevirt"):
			series = 30
		case strings.HasPrefix(name, "container"):
			series = 30 * 3
		}
		if strings.Contains(matchers, "=~") {
			series *= inFocus // At worst, a series carries every label that can name its node.
		} else {
			series *= nodes
		}
		if window, err := time.ParseDuration(over); err == nil {
			points = int(window / (30 * time.Second))
		} else if over != "" {
			points = 15
		} else if step := number("step"); step > 0 {
			points = int((number("end")-number("start"))/step+0.5) + 1
		}
		samples += series * points
	}
	return samples
}

func TestTheLargestClusterStaysUnderTheSampleLimit(t *testing.T) {
	const size, inFocus = 5000, 80
	var mu sync.Mutex
	var largest int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		largest = max(largest, samplesSelected(r, size, inFocus))
		shape := "vector"
		if strings.HasSuffix(r.URL.Path, "_range") {
			shape = "matrix"
		}
		_, _ = fmt.Fprintf(w, `{"status":"success","data":{"resultType":%q,"result":[]}}`, shape)
	}))
	defer server.Close()
	client, err := metrics.New(metrics.Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	source := NewPrometheus(client)
	nodes, names := manyNodes(size)

	if _, err := source.Readings(t.Context(), time.Now(), nodes, policy.Default()); err != nil {
		t.Fatal(err)
	}
	if want := size * (64 + 5) * 13; largest != want {
		t.Errorf("the largest query for nodes selects %d samples, want %d", largest, want)
	}
	largest = 0
	if _, err := source.Workloads(t.Context(), time.Now(), nodes, policy.Default(), usage.Focus{Nodes: names[:inFocus]}); err != nil {
		t.Fatal(err)
	}
	const labels, points = 7, 120
	if want := inFocus * 30 * 3 * labels * points; largest != want {
		t.Errorf("the largest query for workloads selects %d samples, want %d", largest, want)
	}
}
