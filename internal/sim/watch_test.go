package sim

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

func playOf(t *testing.T, description string) *play {
	t.Helper()
	spec, err := Parse([]byte(description))
	if err != nil {
		t.Fatal(err)
	}
	return newPlay(t, spec, policy.Default())
}

// force starts a move of the named workload to a host, whatever a planner would say.
func (p *play) force(action move.Action, name, to string) {
	wl := find(p.workloads, func(wl *workload) bool { return wl.name == name || wl.pod.Name == name })
	_, err := p.Start(p.t.Context(), move.Move{Action: action, Namespace: wl.Namespace, Name: name, From: wl.pod.host.Name, To: to, Goal: move.Load})
	p.must(err)
}

func (p *play) wantBreach(promise Promise, detail string) {
	p.t.Helper()
	if !slices.ContainsFunc(p.Breaches(), func(b Breach) bool { return b.Promise == promise && strings.Contains(b.Detail, detail) }) {
		p.t.Errorf("breaches are %v, want one of %q about %q", p.Breaches(), promise, detail)
	}
}

func TestWatcherCatchesBadMoves(t *testing.T) {
	const (
		term     = `{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %}}}]}`
		hardSkew = `spread: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule}]`
	)
	about := func(kind, app string) string {
		return "affinity: {" + kind + ": " + strings.Replace(term, "%", app, 1) + "}"
	}
	// The VM or pod "it" runs on host a, and is sent to host b.
	for name, c := range map[string]struct {
		b, it, others, more string
		pod                 bool
		promise             Promise
		detail              string
	}{
		"requests":            {b: "memoryGiB: 4", promise: EveryMoveFits, detail: "too little memory"},
		"requests in flight":  {b: "memoryGiB: 8", others: "{name: o, host: c, migratingTo: b}", promise: EveryMoveFits, detail: "too little memory"},
		"selector":            {it: "nodeSelector: {disk: ssd}", promise: EveryMoveFits, detail: "selector"},
		"taint":               {b: "taints: [{key: k, effect: NoSchedule}]", promise: EveryMoveFits, detail: "taint"},
		"cordon":              {b: "cordoned: true", promise: EveryMoveFits, detail: "cordoned"},
		"CPU model":           {b: "cpuModels: [Skylake-Server]", promise: EveryMoveFits, detail: "selector"},
		"CPU vendor":          {b: "cpuVendor: AMD", promise: EveryMoveFits, detail: "selector"},
		"volume":              {it: "volumeZone: east", promise: EveryMoveFits, detail: "volume"},
		"affinity":            {it: about("podAffinity", "o"), others: "{name: o, host: a}", promise: EveryMoveFits, detail: "pod affinity"},
		"own anti-affinity":   {it: about("podAntiAffinity", "o"), others: "{name: o, host: b}", promise: EveryMoveFits, detail: "anti-affinity"},
		"their anti-affinity": {others: "{name: o, host: b, " + about("podAntiAffinity", "it") + "}", promise: EveryMoveFits, detail: "anti-affinity"},
		"skew under a pin":    {it: hardSkew, others: "{name: o, host: b, labels: {app: it}}", promise: EveryMoveFits, detail: "skew"},
		"host port":           {pod: true, it: "hostPort: 80", others: "{name: o, host: b, hostPort: 80}", promise: EveryMoveFits, detail: "port"},
		"preemption":          {b: "memoryGiB: 12", it: "priority: 1", others: "{name: o, host: b}", promise: EveryMoveFits, detail: "twice over"},
		"quota":               {more: "namespaces: [{name: default, quotaGiB: 8}]", promise: EveryMoveFits, detail: "quota"},
		"memory ceiling":      {b: "memoryGiB: 4.25", it: "usedGiB: 4", promise: EveryMoveFits, detail: "memory use"},
		"CPU ceiling":         {b: "busy: 80", it: "busy: 11", promise: EveryMoveFits, detail: "CPU use"},
		"unknown load":        {b: "fault: Stale", promise: UnknownIsNotIdle},
		"cluster limit":       {others: "{name: o, host: c, migratingTo: b}", more: "kubeVirt: {perCluster: 1}", promise: Yields, detail: "in flight"},
		"node limit":          {others: "{name: o, hosts: {a: 2}, evacuatedIn: 1m}", promise: Yields, detail: "leaving the host"},
		"waiting evacuation": {
			others: "{name: o, hosts: {c: 2}, migratingTo: b}, {name: e, host: c, evacuatedIn: 1m}", promise: Yields, detail: "waits for a slot",
		},
		"hold":     {it: "hold: true", promise: LeavesAlone, detail: "held"},
		"excluded": {it: "namespace: openshift-dns", promise: LeavesAlone, detail: "excluded"},
		"device":   {it: "notMigratable: HostDeviceNotLiveMigratable", promise: LeavesAlone, detail: "cannot migrate"},
		"bare pod": {pod: true, it: "owner: None", promise: LeavesAlone, detail: "replace"},
		"budget":   {pod: true, it: "maxUnavailable: 0", promise: KeepsBudgets},
	} {
		t.Run(name, func(t *testing.T) {
			kind, action := "vms", move.Migrate
			if c.pod {
				kind, action = "pods", move.Evict
			}
			p := playOf(t, "hosts: [{name: a}, {name: c}, {name: b, "+c.b+"}]\n"+kind+": [{name: it, host: a, "+c.it+"}, "+c.others+"]\n"+c.more)
			p.force(action, "it", "b")
			p.wantBreach(c.promise, c.detail)
		})
	}
}

const oneVM = "hosts: [{name: a}, {name: b}]\nvms: [{name: it, host: a, busy: 10}]\n"

func TestWatcherCatchesBadConduct(t *testing.T) {
	taint := plan.TaintChange{Node: "a", Add: []string{string(softtaint.Overutilized)}}
	planning := func(p *play, makePlan func() *plan.Plan) {
		_, err := p.Rehearsed(p.t.Context(), p.cycle, planner(func(*usage.Cluster, policy.Policy) *plan.Plan { return makePlan() }))
		p.must(err)
	}
	for name, c := range map[string]struct {
		misbehave func(*play)
		promise   Promise
	}{
		"evicting a VM":       {func(p *play) { p.force(move.Evict, "it", "b") }, NoVMStops},
		"evicting a launcher": {func(p *play) { p.force(move.Evict, p.workloads[0].pod.Name, "b") }, NoVMStops},
		"going back": {func(p *play) {
			p.force(move.Migrate, "it", "b")
			p.sleep(time.Hour)
			p.force(move.Migrate, "it", "a")
		}, Converges},
		"leaving a taint": {func(p *play) {
			p.must(p.Apply(p.t.Context(), taint))
			p.Audit()
		}, LeavesNothing},
		"a move without a reason":  {func(p *play) { p.judge.checkPlan(&plan.Plan{Moves: []move.Move{{Name: "it"}}}) }, GivesReasons},
		"blocked without a reason": {func(p *play) { p.judge.checkPlan(&plan.Plan{Blocked: []move.Blocked{{Name: "it"}}}) }, GivesReasons},
		"a preview that writes": {func(p *play) {
			planning(p, func() *plan.Plan {
				p.must(p.Apply(p.t.Context(), taint))
				return &plan.Plan{}
			})
		}, PreviewIsAction},
		"a preview that differs": {func(p *play) {
			planning(p, func() *plan.Plan { return &plan.Plan{Nodes: make([]plan.Node, len(p.plans))} })
		}, PreviewIsAction},
	} {
		t.Run(name, func(t *testing.T) {
			p := playOf(t, oneVM)
			c.misbehave(p)
			p.wantBreach(c.promise, "")
		})
	}
}

func TestReadingsLagASoundMove(t *testing.T) {
	p := playOf(t, oneVM+"metrics: {lag: 1m}")
	p.force(move.Migrate, "it", "b")
	p.sleep(13*time.Second + 2*time.Minute) // 3 GiB to copy, then one minute of the five in view
	p.checkPromises()

	readings, err := p.Readings(t.Context(), p.Now(), nil, policy.Default())
	p.must(err)
	for node, share := range map[string]float64{"a": 0.8, "b": 0.2} {
		vm := find(readings.Short.Workloads, func(l metrics.WorkloadLoad) bool { return l.Kind == metrics.VM && l.Node == node })
		cpu := readings.Short.Nodes[node].CPU
		if math.Abs(vm.Share-share)+math.Abs(vm.CPU-10)+math.Abs(cpu-0.1*share) > rounding {
			t.Errorf("%s reads %v with %+v, want the VM's 10 cores for a share of %v", node, cpu, vm, share)
		}
	}
}

func TestBadDescriptionsAreRefusedByName(t *testing.T) {
	for description, cause := range map[string]string{
		"hosts: [{name: a, corse: 4}]":                                    "corse",
		"hosts: [{name: a}, {name: a}]":                                   "twice",
		"hosts: [{name: a, fault: Gone}]":                                 "Gone",
		"vms: [{name: it, host: nowhere}]":                                "nowhere",
		"vms: [{name: it}]":                                               "host or hosts",
		"kubeVirt: {version: newest}":                                     "newest",
		oneVM + "pods: [{name: it, host: a}]":                             "twice",
		oneVM + "pods: [{name: p, host: a, steps: [{at: 2m}, {at: 1m}]}]": "must come after",
	} {
		spec, err := Parse([]byte(description))
		if err == nil {
			_, err = New(spec)
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want an error about %q", description, err, cause)
		}
	}
}
