package metrics_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const wholePast = 70 * time.Minute

// readWith is read through a label matcher.
func (r *recording) readWith(t *testing.T, url, matcher string, q metrics.Query) *metrics.Load {
	t.Helper()
	q.At = r.now
	load, err := read(t, metrics.Config{URL: url, LabelMatcher: matcher}, q)
	if err != nil || len(load.Warnings) > 0 {
		t.Fatalf("%s: got %v and %+v", matcher, err, load)
	}
	return load
}

// cpuOf lists the CPU use of all that a load holds.
func cpuOf(load *metrics.Load) map[string]float64 {
	cpu := map[string]float64{}
	for name, node := range load.Nodes {
		cpu[name] = node.CPU
	}
	for _, w := range load.Workloads {
		cpu[w.Name+" on "+w.Node] = w.CPU
	}
	return cpu
}

func (r *recording) history(t *testing.T, cfg metrics.Config, names ...string) []*metrics.Load {
	t.Helper()
	client, err := metrics.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	loads, err := client.ReadSteps(t.Context(), metrics.Query{At: r.now, Window: 20 * time.Minute, Nodes: nodes(names...)}, 5*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return loads
}

func TestNodesOfTwoClustersAreNotBlended(t *testing.T) {
	r := newRecording()
	pair := func(name, label string, busy, other float64) {
		r.target(wholePast, labels{"instance": name, label: "east", "pod": "x", "prometheus_replica": "0"}).scrapedEvery(30 * time.Second).node(steady(busy))
		r.target(wholePast+11*time.Second, labels{"instance": name, label: "west", "pod": "y", "prometheus_replica": "1"}).node(steady(other))
	}
	pair("unlike", "cluster", 0.85, 0.03)
	pair("alike", "k8s_cluster_name", 0.5, 0.5)
	pair("odd-label", "site", 0.85, 0.6)
	pair("uptime", "region", 0.5, 0.5)
	for _, s := range r.series[len(r.series)-5 : len(r.series)-1] {
		for i := range s.Samples {
			s.Samples[i].Value += (48 * time.Hour).Seconds()
		}
	}
	pair("memory", "env", 0.5, 0.5)
	for i := range r.series[len(r.series)-1].Samples {
		r.series[len(r.series)-1].Samples[i].Value = 0.1 * nodeMemory
	}
	r.target(wholePast, labels{"instance": "unlabelled"}).node(steady(0.85))
	r.target(wholePast, labels{"instance": "unlabelled", "cluster_id": "west"}).node(steady(0.03))
	r.target(wholePast, labels{"instance": "sound", "cluster": "east"}).node(steady(0.5))
	r.target(wholePast, labels{"instance": "sound-too", "cluster": "east"}).node(steady(0.5))
	r.target(wholePast, labels{"instance": "namesake", "cluster": "west"}).node(steady(0.03))
	url := r.serve(t)

	want, names := map[string]string{}, []string{"sound", "sound-too"}
	for name, label := range map[string]string{
		"unlike": "cluster", "alike": "k8s_cluster_name", "odd-label": "site", "uptime": "region", "memory": "env", "namesake": "cluster",
	} {
		want[name] = fmt.Sprintf(`label %s as "east" or "west"; choose this cluster's with a label matcher, as in --prometheus-label-matcher %[1]s=`, label)
		names = append(names, name)
	}
	want["unlabelled"], names = `label cluster_id as "" or "west"`, append(names, "unlabelled")
	for _, window := range []time.Duration{short, long} {
		for _, scope := range everyScope(names...) {
			load := r.read(t, url, metrics.Query{Window: window, Nodes: nodes(names...), Scope: scope})
			wantUnknown(t, load, want)
			if !slices.Equal(load.Blended, names[2:]) {
				t.Errorf("got the blended nodes %q, want %q", load.Blended, names[2:])
			}
		}
	}
	history := r.history(t, metrics.Config{URL: url}, "unlike", "sound")
	for _, load := range history {
		wantUnknown(t, load, map[string]string{"unlike": want["unlike"]})
	}
	if got := history[0].Warnings; len(got) != 1 || !strings.Contains(got[0], want["unlike"]) {
		t.Errorf("the history warns %q", got)
	}
}

func TestOneMachineIsNoBlend(t *testing.T) {
	r := newRecording()
	// Each scraper samples one kernel, whose load leaps between idle and full, at its own moments.
	const seconds = int(wholePast/time.Second) + 60
	random, names := rand.New(rand.NewPCG(1, 2)), []string{"restarted", "relabelled", "rolled", "renamed"}
	for n := range 12 {
		name, idle, rate := fmt.Sprint("bursty-", n), make([]float64, seconds), 0.0
		idle[seconds-1] = 1e6
		for age := seconds - 2; age >= 0; age-- {
			if random.IntN(20) == 0 {
				rate = float64(random.IntN(2))
			}
			if idle[age] = idle[age+1] + rate; n%3 == 0 && age == 90+200*n {
				idle[age] = 0 // a reboot
			}
		}
		for i, scraper := range []labels{{"prometheus_replica": "0"}, {"prometheus_replica": "1"}, {"prometheus": "other", "job": "again"}} {
			scraper["instance"], scraper["cluster"] = name, "east"
			target := r.target(wholePast+time.Duration(random.IntN(60))*time.Second, scraper).scrapedEvery(15 * time.Second << ((n + i) % 3))
			target.gauge("node_cpu_seconds_total", labels{"cpu": "0", "mode": "idle"}, func(age time.Duration) float64 { return idle[age/time.Second] })
			target.gauge("node_memory_MemAvailable_bytes", nil, func(age time.Duration) float64 { return nodeMemory * (0.9 - 0.8*age.Hours()/2) })
		}
		names = append(names, name)
	}
	succession := func(name, label string, oldEnds, newBegins time.Duration) {
		r.target(wholePast, labels{"instance": name, label: "old"}).silentFor(oldEnds).node(rising(0.8))
		r.target(newBegins, labels{"instance": name, label: "new"}).node(rising(0.8))
	}
	succession("restarted", "pod", 90*time.Second, time.Minute)
	succession("relabelled", "cluster", 90*time.Second, 75*time.Second)
	succession("rolled", "cluster", 8*time.Minute, 12*time.Minute)
	succession("renamed", "job", 0, 20*time.Minute)
	url := r.serve(t)

	for _, window := range []time.Duration{5 * time.Minute, long} {
		for _, scope := range everyScope(names...) {
			load := r.read(t, url, metrics.Query{Window: window, Nodes: nodes(names...), Scope: scope})
			wantUnknown(t, load, nil)
			if window != long {
				wantNear(t, "a relabelled node", 0.8, load.Nodes["relabelled"].CPU, exact)
			}
		}
	}
}

// twoClusters has a node, a VM, a pod and a score of the same names in each.
func twoClusters(label, east string, westNode string) *recording {
	r := newRecording()
	for _, c := range []struct {
		name, node  string
		busy, cores float64
	}{{east, "a", 0.85, 8}, {"west", westNode, 0.03, 1}} {
		with := func(l labels) target {
			if c.name != "" {
				l[label] = c.name
			}
			return r.target(wholePast, l).scrapedEvery(30 * time.Second)
		}
		with(labels{"instance": c.node}).node(steady(c.busy)).gauge("score", nil, steady(1-c.busy))
		with(labels{"node": c.node, "namespace": "ns", "name": "db"}).vm(c.cores)
		with(labels{"node": c.node, "namespace": "ns", "pod": "web-0"}).container("app", c.cores/2, 1)
		with(labels{"namespace": "ns", "name": "nowhere"}).vm(c.cores)
	}
	return r
}

var east = map[string]float64{"a": 0.85, "db on a": 8, "web-0 on a": 4, "nowhere on ": 8}

func TestTheLabelMatcherBindsEveryQuery(t *testing.T) {
	const name = `e"a}st\ %s`
	r := twoClusters("cluster", name, "a")
	r.target(30*time.Minute, labels{"instance": "b", "cluster": "west"}).silentFor(20 * time.Minute).node(steady(0.5))
	url := r.serve(t)

	wantNear(t, "without a matcher", map[string]float64{}, cpuOf(r.read(t, url, metrics.Query{Window: short, Nodes: nodes("a")})), 0)
	for _, matcher := range []string{fmt.Sprintf("cluster=%q", name), "cluster!=west", "{cluster=~'e.*', other=''}"} {
		q := metrics.Query{Window: short, Nodes: nodes("a", "b")}
		load := r.readWith(t, url, matcher, q)
		wantNear(t, matcher, east, cpuOf(load), exact)
		wantUnknown(t, load, map[string]string{"b": "check the label matcher"})
		q.PodsOn = []string{"a"}
		wantNear(t, matcher+" with pods on one node", east, cpuOf(r.readWith(t, url, matcher, q)), exact)
		q.Scope.Nodes = q.PodsOn
		wantNear(t, matcher+" in a scope", map[string]float64{"a": 0.85, "db on a": 8, "web-0 on a": 4}, cpuOf(r.readWith(t, url, matcher, q)), exact)
		wantNear(t, matcher+" in the history", east, cpuOf(r.history(t, metrics.Config{URL: url, LabelMatcher: matcher}, "a")[2]), exact)
	}

	for _, window := range []time.Duration{short, long} {
		q := metrics.Query{Window: window, Nodes: nodes("a")}
		for _, q.Score = range []string{"score", `avg by (instance) (score{cluster!="west"})`} {
			wantNear(t, q.Score, new(0.15), r.readWith(t, url, "cluster!=west,cluster!=''", q).Nodes["a"].Score, exact)
		}
		q.Score = "avg by (instance) (score)"
		wantUnknown(t, r.readWith(t, url, "cluster=~e.*", q), map[string]string{"a": `write cluster=~"e.*" into its selectors`})
	}

	_, err := read(t, metrics.Config{URL: url, LabelMatcher: `cluster="a"} or up{`}, anyQuery)
	wantError(t, err, "want label matchers")
}

func TestAnotherClustersWorkloadsAreLeftOut(t *testing.T) {
	for _, c := range [][2]string{{"cluster", "east"}, {"site", "east"}, {"cluster", ""}} {
		r := twoClusters(c[0], c[1], "far")
		url := r.serve(t)
		wantNear(t, fmt.Sprint(c), east, cpuOf(r.read(t, url, metrics.Query{Window: short, Nodes: nodes("a")})), exact)
		wantNear(t, fmt.Sprint(c, " in the history"), east, cpuOf(r.history(t, metrics.Config{URL: url}, "a")[2]), exact)
	}
}

func TestOurWorkloadsStayWhateverElseTheirLabelsSay(t *testing.T) {
	r := newRecording()
	r.target(wholePast, labels{"instance": "a", "cluster": "east", "prometheus": "platform", "job": "node"}).node(steady(0.5))
	r.target(wholePast, labels{"node": "a", "namespace": "ns", "name": "db", "cluster": "east-virt", "prometheus": "user"}).vm(2)
	r.target(wholePast, labels{"namespace": "ns", "name": "nowhere", "prometheus": "user"}).vm(3)
	r.target(wholePast, labels{"node": "deleted", "namespace": "ns", "pod": "web", "cluster": "east", "job": "kubelet"}).container("app", 1, 1)
	load := r.read(t, r.serve(t), metrics.Query{Window: short, Nodes: nodes("a")})
	if !slices.ContainsFunc(load.Workloads, func(w metrics.WorkloadLoad) bool { return w.Memory == 100 }) {
		t.Errorf("the gauges were dropped: %+v", load.Workloads)
	}
	wantNear(t, "CPU", map[string]float64{"a": 0.5, "db on a": 2, "nowhere on ": 3, "web on deleted": 1}, cpuOf(load), exact)
}
