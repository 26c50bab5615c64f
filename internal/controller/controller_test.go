package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

const (
	automatic = `"mode": "Automatic", "profiles": ["KubeVirtRelieveAndMigrate", "SoftTopologyAndDuplicates"]`
	hot       = string(softtaint.Overutilized)
	vmis      = "virtualmachineinstances"
)

type monitor struct {
	*telemetry.Telemetry
	cycles atomic.Int64
	state  atomic.Value
}

func (m *monitor) Cycled(took time.Duration, err error) {
	m.cycles.Add(1)
	m.Telemetry.Cycled(took, err)
}

func (m *monitor) SetState(s telemetry.State) { m.state.Store(s) }

type rig struct {
	*server
	*Controller
	t       *testing.T
	monitor *monitor
}

// newRig has one host, and a KubeDescheduler with the given spec.
func newRig(t *testing.T, spec string) *rig {
	r := &rig{server: newServer(t), t: t, monitor: &monitor{Telemetry: telemetry.New("test")}}
	site, err := live.Connect(&rest.Config{Host: r.URL, QPS: -1})
	r.must(err)
	prometheus, err := live.NewPrometheus(metrics.Config{})
	r.must(err)
	r.Controller, err = New(Options{
		Site: site, Prometheus: prometheus, Namespace: site.Namespace, Monitor: r.monitor, Progress: cycle.NopObserver{}, Log: zap.NewNop(),
		Files:    func(context.Context) ([]config.File, error) { return nil, nil },
		Election: Election{true, 5 * time.Second, 3 * time.Second, 100 * time.Millisecond},
	})
	r.must(err)
	r.events = &record.FakeRecorder{}
	r.put("nodes", fixture.Input(fixture.Node("host")).Objects.Nodes[0])
	r.configure(spec)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) configure(spec string) {
	r.put("kubedeschedulers", json.RawMessage(`{"metadata": {"name": "cluster", "namespace": "openshift-kube-descheduler-operator"},
		"spec": {`+spec+`}, "status": {"conditions": [{"type": "TheOperators", "status": "True"}]}}`))
}

func (r *rig) taint() {
	r.put("nodes", fixture.Input(fixture.Node("host").Taint(hot, corev1.TaintEffectPreferNoSchedule)).Objects.Nodes[0])
}

func (r *rig) tainted() bool { return strings.Contains(r.text("nodes", "host"), hot) }

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	if wait.PollUntilContextTimeout(r.t.Context(), 5*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil }) != nil {
		r.t.Fatal("waited in vain for", what)
	}
}

// leader returns a leader that the test steps, after its first step.
func (r *rig) leader() *leader {
	l := r.newLeader(r.t.Context())
	r.t.Cleanup(l.close)
	r.must(l.step(r.t.Context()))
	return l
}

func (r *rig) start() (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	r.t.Cleanup(func() { _ = stop() })
	return stop
}

func (r *rig) oneShot() error {
	session, err := r.Site.Open(r.t.Context(), policy.Default(), r.Prometheus, nil)
	r.must(err)
	release, err := session.Arm()
	if err == nil {
		release()
	}
	return err
}

func TestAnEditWhileActing(t *testing.T) {
	spec := func(spec string) func(*rig) { return func(r *rig) { r.configure(spec) } }
	running := func(names ...string) func(*rig) {
		return func(r *rig) {
			for _, name := range names {
				r.put("deployments", json.RawMessage(`{"metadata": {"name": "`+name+`"}}`))
			}
		}
	}
	for name, c := range map[string]struct {
		edit       func(*rig)
		want       state
		taintStays bool
		status     string
	}{
		"deleted":      {func(r *rig) { r.remove("kubedeschedulers", "cluster") }, noPolicy, false, ""},
		"no profiles":  {spec(`"profiles": []`), noPolicy, false, `"NoPolicy"`},
		"load dropped": {spec(`"mode": "Automatic", "profiles": ["SoftTopologyAndDuplicates"]`), acting, false, `"Acting"`},
		"removed":      {spec(automatic + `, "managementState": "Removed"`), removed, false, `"Removed"`},
		"unmanaged":    {spec(automatic + `, "managementState": "Unmanaged"`), unmanaged, true, `"Unmanaged"`},
		"predictive":   {spec(`"profiles": ["KubeVirtRelieveAndMigrate"]`), predictive, false, `"Predictive"`},
		"invalid":      {spec(`"profiles": ["Misspelt"]`), acting, true, "last good policy stays in force"},
		"newer field":  {spec(automatic + `, "newerField": 1`), acting, true, "does not know the field"},
		"rival":        {running("descheduler"), yielding, false, "--mode Automatic"},
		"rival taints": {running("descheduler", "softtainter"), yielding, true, `"DeschedulerEvicting"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, automatic)
			l := r.leader()
			r.locked(func() { r.muted["nodes"] = true }) // so that no cycle takes the taint off
			r.taint()
			c.edit(r)
			r.must(l.step(t.Context()))
			if l.state != c.want || r.tainted() != c.taintStays {
				t.Errorf("got %s, tainted %t; want %s, tainted %t", l.state.reason, r.tainted(), c.want.reason, c.taintStays)
			}
			object := r.text("kubedeschedulers", "cluster")
			if c.status != "" && (!strings.Contains(object, c.status) || !strings.Contains(object, `{"status":"True","type":"TheOperators"}`)) {
				t.Errorf("want %s beside the operator's condition, got %s", c.status, object)
			}
		})
	}
}

func TestItYieldsToADeschedulerThatItMayNotSee(t *testing.T) {
	r := newRig(t, automatic)
	r.locked(func() {
		r.refused["deployments"], r.refused["operator.openshift.io"], r.refused["namespaces"] = 403, 403, 403
	})
	r.taint()
	if l := r.leader(); l.state != unsure || !r.tainted() || !strings.Contains(r.text("kubedeschedulers", "cluster"), "get the Deployments") {
		t.Errorf("got %s, tainted %t, and %s", l.state.reason, r.tainted(), r.text("kubedeschedulers", "cluster"))
	}
}

func TestGoalsWithoutABaseAreLogged(t *testing.T) {
	r := newRig(t, "")
	r.remove("kubedeschedulers", "cluster")
	r.Files = func(context.Context) ([]config.File, error) {
		return []config.File{{Name: "file", Data: []byte("{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, goals: {duplicates: [{}]}}")}}, nil
	}
	var logs strings.Builder
	r.Log = report.NewLogger(&logs, false, zap.WarnLevel)
	if r.leader(); strings.Count(logs.String(), "write base: BuiltIn") != 1 {
		t.Errorf("want the key named once, got %s", &logs)
	}
}

func TestPredictiveTakesOffOnlyTheTaintsOfACrashedLeader(t *testing.T) {
	for _, crashed := range []bool{false, true} {
		r := newRig(t, `"profiles": ["KubeVirtRelieveAndMigrate"]`)
		r.taint()
		r.put("leases", json.RawMessage(fmt.Sprintf(`{"metadata": {"name": "virt-rebalancer", "annotations": {%q: "%t"}}}`, taintsAnnotation, crashed)))
		r.start()
		r.await("a cycle", func() bool { return r.monitor.cycles.Load() > 0 })
		if r.tainted() == crashed {
			t.Errorf("after a crash: %t; tainted: %t", crashed, r.tainted())
		}
		r.must(r.oneShot())
	}
}

func TestFilesMergeLastAndKeepTheLastGoodPolicy(t *testing.T) {
	r := newRig(t, automatic+`, "deschedulingIntervalSeconds": 7, "evictionLimits": {"total": 3}`)
	var unreadable error
	r.Files = func(context.Context) ([]config.File, error) {
		return []config.File{{Name: "file", Data: []byte(`{"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler",
			"spec": {"mode": "Automatic", "profiles": ["SoftTopologyAndDuplicates"], "deschedulingIntervalSeconds": 9}}`)}}, unreadable
	}
	l := r.leader()
	events := record.NewFakeRecorder(5)
	r.events, unreadable = events, errors.New("it is gone")
	r.must(errors.Join(l.step(t.Context()), l.step(t.Context())))
	if p := r.config.policy; p.Interval != 9*time.Second || *p.Limits.Total != 3 || len(events.Events) != 1 {
		t.Errorf("got interval %s, limit %d and %d events; want 9s, 3 and 1", p.Interval, *p.Limits.Total, len(events.Events))
	}
}

func TestAShutdownShowsInAPolicyThatWasJustEdited(t *testing.T) {
	r := newRig(t, automatic)
	edit := func(generation int) {
		r.put("rebalancepolicies", json.RawMessage(fmt.Sprintf(`{"metadata": {"name": "cluster", "generation": %d}, "interval": "%[1]dm"}`, generation)))
	}
	edit(1)
	l := r.leader()
	edit(2)
	r.must(l.resign(t.Context()))
	if got := r.text("rebalancepolicies", "cluster"); !strings.Contains(got, `"state":"Stopped"`) || !strings.Contains(got, `"interval":"2m"`) {
		t.Errorf("want the state Stopped written onto the latest edit, got %s", got)
	}
}

func TestALeadersLife(t *testing.T) {
	fixture.Slow(t)
	r := newRig(t, automatic+`, "deschedulingIntervalSeconds": 1`)
	stop := r.start()
	r.await("a one-shot run to decline", func() bool { return r.oneShot() != nil && r.monitor.cycles.Load() > 0 })
	r.must(errors.Join(r.Ready(), r.Healthy()))

	r.locked(func() { r.writes = nil })
	cycles := r.monitor.cycles.Load()
	r.await("idle cycles", func() bool { return r.monitor.cycles.Load() >= cycles+2 })
	r.locked(func() {
		if !slices.Equal(r.writes, []string{"leases"}) {
			t.Errorf("idle cycles wrote %v, want only the lease", r.writes)
		}
		r.refused["leases"] = http.StatusInternalServerError
	})
	r.await("it to stand by", func() bool { return r.monitor.state.Load() == telemetry.Standby })
	r.locked(func() { clear(r.refused) })
	cycles = r.monitor.cycles.Load()
	r.await("it to lead again", func() bool { return r.monitor.cycles.Load() > cycles })

	r.locked(func() { r.muted["nodes"] = true })
	r.taint()
	r.must(stop())
	if r.tainted() {
		t.Error("the taint outlived the shutdown")
	}
	r.must(r.oneShot())
}

func TestAOneShotRunStopsWhenARivalAppears(t *testing.T) {
	r := newRig(t, automatic)
	session, err := r.Site.Open(t.Context(), policy.Default(), r.Prometheus, nil)
	r.must(err)
	release, err := session.Arm()
	r.must(err)
	defer release()
	_, err = session.Once(t.Context(), cycle.Balance{})
	r.must(err)
	r.put("deployments", json.RawMessage(`{"metadata": {"name": "descheduler"}}`))
	if _, err = session.Once(t.Context(), cycle.Balance{}); err == nil || !strings.Contains(err.Error(), "two balancers") {
		t.Errorf("got %v, want it to stop for the descheduler", err)
	}
}

func TestARefusalIsNoSignThatTheRivalHasGone(t *testing.T) {
	r := newRig(t, automatic)
	r.put("deployments", json.RawMessage(`{"metadata": {"name": "descheduler"}}`))
	l := r.leader()
	r.locked(func() { r.refused["deployments"] = http.StatusForbidden })
	if err := l.step(t.Context()); err == nil || l.state != yielding {
		t.Errorf("got %s and error %v, want it to go on yielding, with an error", l.state.reason, err)
	}
}

func TestAWedgedLoopIsNotHealthy(t *testing.T) {
	r := newRig(t, automatic)
	r.busySince.Store(new(time.Now().Add(-wedgedAfter - time.Second)))
	if r.Healthy() == nil {
		t.Error("it is healthy")
	}
}

func TestOurTaintsCountBeforeTheCacheShowsThem(t *testing.T) {
	r := newRig(t, automatic)
	l := r.leader()
	r.locked(func() { r.muted["nodes"] = true })
	change := plan.TaintChange{Node: "host", Add: []string{hot}}
	r.must(l.session.Tainter.Apply(t.Context(), change))
	l.session.Observers[0].Tainted(change)
	objects, _, err := l.watch.Objects(t.Context())
	r.must(err)
	if len(objects.Nodes) != 1 || len(objects.Nodes[0].Spec.Taints) != 1 {
		t.Errorf("got %v, want the one node with its taint", objects.Nodes)
	}
}

func TestTheCachesFollowTheServer(t *testing.T) {
	r := newRig(t, automatic)
	r.locked(func() { r.refused[vmis] = http.StatusNotFound })
	l := r.leader()

	r.put("nodes", fixture.Input(fixture.Node("new")).Objects.Nodes[0])
	r.await("an early cycle", func() bool {
		return l.step(t.Context()) == nil && r.monitor.cycles.Load() == 2 && time.Until(l.due) > 0
	})

	r.put(vmis, fixture.Input(fixture.VM("vm").On("host")).Objects.VMIs[0])
	r.locked(func() { clear(r.refused) })
	r.await("a kind that was installed later", func() bool {
		objects, _, _ := l.watch.Objects(t.Context())
		return len(objects.VMIs) == 1
	})

	r.locked(func() { r.refused["pods"] = http.StatusForbidden })
	r.CloseClientConnections()
	r.await("a stale cache to be refused", func() bool {
		_, _, err := l.watch.Objects(t.Context())
		return err != nil && strings.Contains(err.Error(), "may list and watch pods")
	})
}

func TestGoroutinesAndHeapStayFlatOver500Cycles(t *testing.T) {
	const warmUp, cycles, alive = 50, 500, 10
	r := newRig(t, automatic)
	l := r.leader()
	measure := func() (goroutines int, heap int64) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return runtime.NumGoroutine(), int64(stats.HeapAlloc)
	}
	vm := func(i int) *fixture.VMBuilder { return fixture.VM(fmt.Sprint("vm-", i)).On("host") }
	var goroutines int
	var heap int64
	for i := range warmUp + cycles {
		if i == warmUp {
			goroutines, heap = measure()
		}
		comes := fixture.Input(vm(i)).Objects
		r.put(vmis, comes.VMIs[0])
		r.put("pods", comes.Pods[0].Object())
		if i >= alive {
			goes := fixture.Input(vm(i - alive)).Objects
			r.remove(vmis, goes.VMIs[0].Name)
			r.remove("pods", goes.Pods[0].Name)
		}
		l.due = time.Time{}
		r.must(l.step(t.Context()))
	}
	r.await("the caches to hold only the VMs that are left", func() bool {
		objects, _, _ := l.watch.Objects(t.Context())
		return len(objects.VMIs) == alive && len(objects.Pods) == alive
	})
	goroutinesAfter, heapAfter := measure()
	t.Logf("goroutines %d to %d, heap %d to %d KiB", goroutines, goroutinesAfter, heap>>10, heapAfter>>10)
	// Keeping each VM that has gone would cost over 1 MiB.
	if r.monitor.cycles.Load() < warmUp+cycles || goroutinesAfter > goroutines+10 || heapAfter > heap+512<<10 {
		t.Errorf("they grew over %d cycles", r.monitor.cycles.Load())
	}
}
