package metrics_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	neturl "net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

type readFunc = func(context.Context, metrics.Query) (*metrics.Load, error)

func newReader(t *testing.T, cfg metrics.Config) *metrics.Reader {
	t.Helper()
	client, err := metrics.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return client.NewReader()
}

// bothWays calls check with what Read and what Follow give.
func (r *recording) bothWays(t *testing.T, cfg metrics.Config, q metrics.Query, check func(way string, load *metrics.Load)) {
	t.Helper()
	reader := newReader(t, cfg)
	for way, read := range map[string]readFunc{"Read": reader.Read, "Follow": reader.Follow} {
		check(way+" over "+q.Window.String(), must(t, read, q, r.now))
	}
}

func must(t *testing.T, read readFunc, q metrics.Query, at time.Time) *metrics.Load {
	t.Helper()
	q.At = at
	load, err := read(t.Context(), q)
	if err != nil || len(load.Warnings) > 0 {
		t.Fatalf("got %v and %+v", err, load)
	}
	return load
}

// spy notes the queries on their way to a Prometheus.
type spy struct {
	url     string
	mu      sync.Mutex
	queries []string
	// refuses fails the queries that contain it, unless it is empty.
	refuses string
}

func spyOn(t *testing.T, url string) *spy {
	t.Helper()
	to, err := neturl.Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	s, proxy := &spy{}, httputil.NewSingleHostReverseProxy(to)
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.FormValue("query")
		s.mu.Lock()
		s.queries = append(s.queries, query)
		refused := s.refuses != "" && strings.Contains(query, s.refuses)
		s.mu.Unlock()
		if refused {
			reply(422, `{"status":"error","errorType":"execution","error":"too many samples"}`)(w, r)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(r.PostForm.Encode()))
		proxy.ServeHTTP(w, r)
	})
	return s
}

func (s *spy) refuse(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuses = text
}

// take counts the queries since the last call that contain the text.
func (s *spy) take(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.queries = nil }()
	return len(slices.DeleteFunc(s.queries, func(query string) bool { return !strings.Contains(query, text) }))
}

const (
	// Only the query for a VM's history, and only that for all VMs' means, contain these.
	ofHistory = "timestamp(kubevirt_vmi_cpu_usage_seconds_total{name=~"
	ofMeans   = ", 0.0001) > 0"
)

func TestAReaderFetchesNoHistoryOfSettledWorkloads(t *testing.T) {
	// The shorter past does not fill the long window.
	for _, age := range []time.Duration{wholePast, 30 * time.Minute} {
		r := newRecording()
		r.target(age, labels{"instance": "a"}).node(steady(0.5))
		for replica, phase := range map[string]time.Duration{"0": 0, "1": 7 * time.Second} {
			vm := r.target(age-phase, labels{"namespace": "kubevirt", "exported_namespace": "ns", "name": "doubled", "node": "a", "replica": replica}).vm(2)
			vm.gauge("kubevirt_vmi_dirty_rate_bytes_per_second", nil, steady(50))
			vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "0"}, steady(0.1))
			vm.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "1"}, steady(0.2))
			r.target(age-phase, labels{"namespace": "ns", "pod": "web", "node": "a", "instance": replica}).
				container("app", 1, 100).container("proxy", 0.5, 20).container("POD", 0.1, 1).container("", 1.6, 121)
		}
		r.target(age, vmLabels("idle", "a")).vm(0)
		// cAdvisor's samples are older than their scrape.
		r.target(age-20*time.Second, labels{"namespace": "ns", "pod": "late", "node": "a"}).scrapedEvery(30*time.Second).silentFor(40*time.Second).container("app", 2, 10)
		r.target(age, labels{"namespace": "ns", "pod": "virt-launcher-doubled-x", "node": "a"}).container("compute", 2, 100)
		spy := spyOn(t, r.serve(t))

		doubled := vmLoad("doubled", "a", 2, 1)
		doubled.DirtyRate, doubled.CPUDelay = 50, 0.3
		want := []metrics.WorkloadLoad{
			{Kind: metrics.Pod, Namespace: "ns", Name: "late", Node: "a", CPU: 2, Memory: 10, Share: 1},
			{Kind: metrics.Pod, Namespace: "ns", Name: "web", Node: "a", CPU: 1.5, Memory: 120, Share: 1},
			doubled, vmLoad("idle", "a", 0, 1),
		}
		for _, window := range []time.Duration{5 * time.Minute, long} {
			r.bothWays(t, metrics.Config{URL: spy.url}, metrics.Query{Window: window, Nodes: nodes("a")}, func(way string, load *metrics.Load) {
				wantNear(t, way, want, load.Workloads, 0.025)
				if n := spy.take("=~"); n > 0 && way != "Follow over 1h0m0s" { // whose baseline begins before the past
					t.Errorf("%s made %d queries for history", way, n)
				}
			})
		}
	}
}

func TestAReaderAgreesWithAWholeReadOnWorkloadsThatCameOrWent(t *testing.T) {
	r := newRecording()
	r.target(wholePast, labels{"instance": "a"}).node(rising(0.7))
	r.target(wholePast, labels{"instance": "b"}).node(steady(0.5))
	r.target(wholePast, vmLabels("moved", "a")).endedAgo(100 * time.Second).vm(4)
	r.target(90*time.Second, vmLabels("moved", "b")).vm(4)
	r.target(wholePast, vmLabels("moved.unmarked", "a")).silentFor(50 * time.Second).vm(3)
	r.target(45*time.Second, vmLabels("moved.unmarked", "b")).vm(3)
	r.target(wholePast, vmLabels("left-the-window", "a")).endedAgo(5*time.Minute + 15*time.Second).vm(1)
	r.target(5*time.Minute, vmLabels("left-the-window", "b")).vm(1)
	r.target(wholePast, vmLabels("relabelled", "a")).endedAgo(time.Minute).vm(2)
	r.target(45*time.Second, labels{"namespace": "ns", "name": "relabelled", "node": "a", "kubernetes_vmi_label_x": "y"}).vm(2)
	r.target(0, vmLabels("one-sample", "b")).vm(2)
	r.target(wholePast, labels{"namespace": "ns", "pod": "deleted", "node": "a"}).silentFor(2*time.Minute).container("app", 2, 10)
	for i := range 250 { // more than one query takes
		r.target(2*time.Minute, labels{"namespace": "ns", "pod": "kubelet", "exported_pod": fmt.Sprint("new-", i), "node": "b"}).container("app", 0.01, 10)
	}
	url := r.serve(t)

	for _, window := range []time.Duration{5 * time.Minute, long} {
		q := metrics.Query{Window: window, Nodes: nodes("a", "b"), Scope: metrics.Scope{Nodes: []string{"a", "b"}}}
		want := r.read(t, url, q)
		want.WorkloadsOn = nil
		r.bothWays(t, metrics.Config{URL: url}, q, func(way string, load *metrics.Load) { wantNear(t, way, want, load, exact) })
	}
}

func TestFollowKeepsTheMeansAndStillSeesAChange(t *testing.T) {
	const window = 5 * time.Minute
	r := &recording{now: time.Now().Truncate(window)}
	r.target(30*time.Minute, labels{"instance": "a"}).node(steady(0.5))
	r.target(30*time.Minute, vmLabels("steady", "a")).vm(1.2345)
	wakes := func(before, after float64) curve {
		return func(age time.Duration) float64 {
			return map[bool]float64{true: before, false: after}[age >= 4*time.Minute]
		}
	}
	woken := r.target(30*time.Minute, vmLabels("woken", "a"))
	woken.counter("kubevirt_vmi_cpu_usage_seconds_total", nil, wakes(1, 6))
	woken.counter("kubevirt_vmi_vcpu_delay_seconds_total", labels{"id": "0"}, wakes(0, 1))
	woken.gauge("kubevirt_vmi_dirty_rate_bytes_per_second", nil, wakes(0, 1<<30))
	url := r.serve(t)
	spy := spyOn(t, url)

	q, running := metrics.Query{Window: window, Nodes: nodes("a")}, newReader(t, metrics.Config{URL: spy.url})
	for _, cycle := range []struct {
		ago   time.Duration
		reads int
	}{{6 * time.Minute, 2}, {5 * time.Minute, 0}, {4 * time.Minute, 2}, {2 * time.Minute, 0}, {0, 0}} {
		at, fresh := r.now.Add(-cycle.ago), newReader(t, metrics.Config{URL: url})
		got := must(t, running.Follow, q, at)
		if reads := spy.take(", 0.0001)"); reads != cycle.reads {
			t.Errorf("%s ago, all means were read %d times, want %d", cycle.ago, reads, cycle.reads)
		}
		wantNear(t, "against a new reader", must(t, fresh.Follow, q, at), got, 0)
		for i, want := range must(t, fresh.Read, q, at).Workloads {
			w := got.Workloads[i]
			wantNear(t, want.Name, []float64{want.CPU, want.CPUDelay, want.DirtyRate / (80 << 20)}, []float64{w.CPU, w.CPUDelay, w.DirtyRate / (80 << 20)}, 0.026)
		}
	}
}

func TestAReaderAllowsForAPrometheusThatLags(t *testing.T) {
	r := newRecording()
	r.target(wholePast, labels{"instance": "a"}).silentFor(2 * time.Minute).node(steady(0.5))
	r.target(wholePast, vmLabels("db", "a")).silentFor(2 * time.Minute).vm(2)
	r.bothWays(t, metrics.Config{URL: r.serve(t)}, metrics.Query{Window: 5 * time.Minute, Nodes: nodes("a")}, func(way string, load *metrics.Load) {
		wantNear(t, way, []metrics.WorkloadLoad{vmLoad("db", "a", 2, 1)}, load.Workloads, 0.025)
	})
}

func TestAReaderGivesVMsAPattern(t *testing.T) {
	r := newRecording()
	r.target(32*time.Minute, labels{"instance": "a"}).node(steady(0.5))
	r.target(32*time.Minute, vmLabels("old", "a")).counter("kubevirt_vmi_cpu_usage_seconds_total", nil, rising(3))
	r.target(14*time.Minute, vmLabels("young", "a")).vm(2)
	load := must(t, newReader(t, metrics.Config{URL: r.serve(t)}).Read, metrics.Query{Window: long, Nodes: nodes("a"), Patterns: true}, r.now)
	wantNear(t, "old", []float64{-1, -1, -1, -1, -1, -1, -1, 0.2, 0.2, 0.2, 3, 3}, load.Workloads[0].Pattern, exact)
	wantNear(t, "young", []float64{-1, -1, -1, -1, -1, -1, -1, -1, -1, 2, 2, 2}, load.Workloads[1].Pattern, exact)
}

func TestAReaderKeepsToItsCluster(t *testing.T) {
	for _, c := range []struct{ label, east, westNode, matcher string }{
		{"cluster", "east", "far", ""}, {"site", "east", "far", ""}, {"cluster", "", "far", ""}, {"cluster", `e"a}st\ %s`, "a", "cluster!=west"},
	} {
		r := twoClusters(c.label, c.east, c.westNode)
		cfg := metrics.Config{URL: r.serve(t), LabelMatcher: c.matcher}
		r.bothWays(t, cfg, metrics.Query{Window: 5 * time.Minute, Nodes: nodes("a")}, func(way string, load *metrics.Load) {
			wantNear(t, fmt.Sprint(c, way), east, cpuOf(load), 0.025)
		})
		past, err := newReader(t, cfg).Past(t.Context(), r.now, nodes("a"), 0.5)
		if err != nil || len(past.VMs) != 2 {
			t.Fatalf("%v: got %+v, %v", c, past, err)
		}
		for _, vm := range past.VMs {
			wantNear(t, fmt.Sprint(c, vm.Name), 8, vm.Cores[len(vm.Cores)-1], exact)
		}
	}
}

func TestAReaderTakesLaunchersWhereVMsHaveNoSeries(t *testing.T) {
	r := newRecording().withNode("a")
	r.target(wholePast, labels{"namespace": "ns", "pod": "virt-launcher-db-x", "node": "a"}).container("compute", 2, 100)
	r.bothWays(t, metrics.Config{URL: r.serve(t)}, anyQuery, func(way string, load *metrics.Load) {
		wantNear(t, way, map[string]float64{"a": 0.5, "virt-launcher-db-x on a": 2}, cpuOf(load), 0.025)
	})
}

func TestReadDropsAKindOfWhichAnyQueryFails(t *testing.T) {
	spy, q := withASettledAndANewVM(t)
	for _, refused := range []string{ofHistory, ofMeans, "count by (name"} {
		spy.refuse(refused)
		load, err := newReader(t, metrics.Config{URL: spy.url}).Read(t.Context(), q)
		if err != nil || len(load.Nodes) != 1 || len(load.Workloads) > 0 || !strings.Contains(strings.Join(load.Warnings, ""), "each VM") {
			t.Errorf("without %q: got %+v, %v", refused, load, err)
		}
	}
}

func TestFollowFailsRatherThanLeaveWorkloadsToBeGuessed(t *testing.T) {
	spy, q := withASettledAndANewVM(t)
	for refused, kind := range map[string]string{ofHistory: "VM", ofMeans: "VM", "count by (name": "VM", "!= 0": "VM", "container_": "Pod"} {
		reader := newReader(t, metrics.Config{URL: spy.url})
		spy.refuse(refused)
		if load, err := reader.Follow(t.Context(), q); err == nil || !strings.Contains(err.Error(), "each "+kind) {
			t.Errorf("without %q: got %+v, %v", refused, load, err)
		}
		spy.refuse("")
		if load := must(t, reader.Follow, q, q.At); len(load.Workloads) != 2 {
			t.Errorf("after a failure of %q: got %+v", refused, load)
		}
	}
}

func withASettledAndANewVM(t *testing.T) (*spy, metrics.Query) {
	t.Helper()
	r, q := newRecording().withNode("a"), anyQuery
	r.target(wholePast, vmLabels("db", "a")).vm(2)
	r.target(time.Minute, vmLabels("new", "a")).vm(2)
	q.At = r.now
	return spyOn(t, r.serve(t)), q
}
