package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// patchDay is a campaign whose work checks that each host is safe to reboot.
type patchDay struct {
	*play
	maintenance.Campaign
	mu sync.Mutex
	// patched lists the hosts in the order of their work.
	patched []string
	// cordoned are those that were before it began.
	cordoned []string
}

func newPatchDay(p *play) *patchDay {
	d := &patchDay{play: p, cordoned: p.cordonedHosts()}
	d.Campaign = maintenance.Campaign{Cycle: p.cycle, MaxUnavailable: 1, TopologyKey: corev1.LabelTopologyZone, Timeout: 30 * time.Minute, Work: d.patch}
	return d
}

func (p *play) cordonedHosts() (names []string) {
	for _, h := range p.hosts {
		if h.Cordoned {
			names = append(names, h.Name)
		}
	}
	return names
}

func (d *patchDay) patch(_ context.Context, name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	h := d.host(name)
	if left := d.tenants(h); len(left) > 0 || !h.Cordoned {
		d.t.Errorf("%s is patched with %d workloads on it, cordoned: %t", name, len(left), h.Cordoned)
	}
	down := slices.DeleteFunc(d.cordonedHosts(), func(other string) bool { return slices.Contains(d.cordoned, other) })
	if len(down) > d.MaxUnavailable || slices.ContainsFunc(down, func(other string) bool { return d.host(other).Zone != h.Zone }) {
		d.t.Errorf("%v are down beside %s", down, name)
	}
	d.patched = append(d.patched, name)
	return nil
}

func (d *patchDay) run(wantErr string) *maintenance.Result {
	d.t.Helper()
	result, err := d.Run(d.t.Context())
	if (err == nil) != (wantErr == "") || (err != nil && !strings.Contains(err.Error(), wantErr)) {
		d.t.Fatalf("got %v, want %q\nmoves: %v", err, wantErr, d.attempts())
	}
	return result
}

// checkOver wants each host patched once, and the cluster as open as before.
func (d *patchDay) checkOver(hosts int) {
	d.t.Helper()
	d.checkPromises()
	if distinct := slices.Compact(slices.Sorted(slices.Values(d.patched))); len(d.patched) != hosts || len(distinct) != hosts {
		d.t.Errorf("patched %v, want %d hosts once each", d.patched, hosts)
	}
	if left := d.phases(); len(left) > 0 || !slices.Equal(d.cordonedHosts(), d.cordoned) {
		d.t.Errorf("it leaves the phases %v and the cordons %v", left, d.cordonedHosts())
	}
}

func (p *play) phases() map[string]wellknown.Phase {
	phases := map[string]wellknown.Phase{}
	for _, h := range p.hosts {
		if wellknown.Annotated(h.node, wellknown.MaintenanceAnnotation) || wellknown.Annotated(h.node, wellknown.MaintenanceRecordAnnotation) {
			phases[h.Name] = wellknown.PhaseOf(h.node)
		}
	}
	return phases
}

func (p *play) editHost(name string, change func(*corev1.Node)) {
	h := p.host(name)
	h.node = h.node.DeepCopy()
	change(h.node)
	p.listed = nil
}

func (p *play) setReady(name string, ready corev1.ConditionStatus) {
	p.editHost(name, func(n *corev1.Node) { n.Status.Conditions[0].Status = ready })
}

// reboot takes a host down after a minute, for five.
func (p *play) reboot(name string) {
	p.after(time.Minute, func() { p.setReady(name, corev1.ConditionUnknown) })
	p.after(6*time.Minute, func() {
		p.setReady(name, corev1.ConditionTrue)
		p.editHost(name, func(n *corev1.Node) { n.Status.NodeInfo.BootID += "+" })
	})
}

const fourHosts = `
hosts: [{name: host, count: 4}]
vms:
  - {name: workers, hosts: {host-1: 1, host-2: 1, host-3: 1, host-4: 1}, pool: Spread, memoryGiB: 16}
  - {name: app, hosts: {host-1: 3, host-2: 2, host-3: 3, host-4: 3}, memoryGiB: 32}
`

// withOSDs adds a pod on each host that can run only there.
const withOSDs = fourHosts + `
pods:
  - {name: osd, host: host-2, maxUnavailable: 1, nodeSelector: {kubernetes.io/hostname: host-2}}
  - {name: web, hosts: {host-1: 1, host-3: 1}, maxUnavailable: 1}
`

func TestACampaignDoesWhatItRehearsed(t *testing.T) {
	d := newPatchDay(playOf(t, fourHosts))
	rehearsed, err := d.Rehearse(t.Context())
	d.must(err)
	if d.watch.writes > 0 {
		t.Error("the rehearsal wrote")
	}
	d.run("")
	d.checkOver(4)
	same := func(a Started, b move.Move) bool { return a.Name == b.Name && a.From == b.From && a.To == b.To }
	// The emptiest host goes first, and only its three VMs move twice.
	if moves := rehearsed.Plan.Moves; len(moves) != 15+3 || d.patched[0] != "host-2" || !slices.EqualFunc(d.Moves(), moves, same) {
		t.Errorf("rehearsed %+v, and made %v", moves, d.attempts())
	}
}

func TestARefillSpreadsThePoolAgain(t *testing.T) {
	d := newPatchDay(playOf(t, withOSDs))
	d.Refill = true
	rehearsed, err := d.Rehearse(t.Context())
	d.must(err)
	d.run("")
	d.checkOver(4)
	want{Spread: map[string][]int{"workers": {1, 1, 1, 1}, "app": {3, 3, 3, 2}}}.checkEnd(d.play)
	if osd := find(d.workloads, func(wl *workload) bool { return wl.Name == "osd" }); !osd.pod.ready {
		t.Error("the pod that waited for its host is not back")
	}
	if refill := rehearsed.Plan.Turns[4]; refill.FirstWave == 0 {
		t.Errorf("the rehearsal has no refill: %+v", rehearsed.Plan.Turns)
	}
}

func TestATurnKeepsToOneFailureDomain(t *testing.T) {
	d := newPatchDay(playOf(t, `
hosts: [{name: east, count: 3, zone: east}, {name: west, count: 3, zone: west}]
vms: [{name: app, hosts: {east-1: 1, east-2: 2, east-3: 3, west-1: 1, west-2: 2, west-3: 3}}]`))
	d.MaxUnavailable = 2
	var turns []string
	for _, turn := range d.run("").Rehearsal.Turns {
		turns = append(turns, strings.Join(turn.Nodes, "+"))
	}
	d.checkOver(6)
	if got, want := strings.Join(turns, " "), "east-1+east-2 east-3 west-1+west-2 west-3"; got != want {
		t.Errorf("the turns are %s, want %s", got, want)
	}
}

func TestHostsThatCannotGoTogetherGoInTurn(t *testing.T) {
	d := newPatchDay(playOf(t, fourHosts))
	d.MaxUnavailable = 4
	if turns := d.run("").Rehearsal.Turns; len(turns) < 2 || len(turns[0].Nodes) != 2 {
		t.Errorf("the turns are %+v", turns)
	}
	d.checkOver(4)
}

func TestABlockedHostRefusesTheCampaign(t *testing.T) {
	d := newPatchDay(playOf(t, fourHosts+"  - {name: gpu, host: host-4, notMigratable: HostDeviceNotLiveMigratable}"))
	if result := d.run("default/gpu on host-4: NotMigratable"); d.watch.writes > 0 || result.Outcome != nil {
		t.Errorf("a refused campaign made %d writes", d.watch.writes)
	}
	d.SkipBlocked = true
	if result := d.run(""); !slices.Contains(result.Hosts, maintenance.Host{Name: "host-4", Phase: wellknown.Skipped}) {
		t.Errorf("the hosts are %v", result.Hosts)
	}
	d.checkOver(3)
}

func TestACordonFromBeforeStays(t *testing.T) {
	d := newPatchDay(playOf(t, strings.Replace(fourHosts, "count: 4}", "count: 4}, {name: broken, cordoned: true}", 1)))
	d.run("")
	if d.checkOver(5); d.patched[4] != "broken" {
		t.Errorf("the order is %v", d.patched)
	}
}

func TestAFailingCommandStopsTheCampaignUntilItIsRunAgain(t *testing.T) {
	d := newPatchDay(playOf(t, withOSDs))
	d.Work = func(ctx context.Context, name string) error {
		if len(d.patched) == 1 {
			return errors.New("exit status 3")
		}
		return d.patch(ctx, name)
	}
	d.run("the command failed for host-1: exit status 3\nstill cordoned: host-1")
	want := map[string]wellknown.Phase{"host-2": wellknown.Done, "host-1": wellknown.Maintaining, "host-3": wellknown.Waiting, "host-4": wellknown.Waiting}
	if got := d.phases(); !maps.Equal(got, want) {
		t.Errorf("the phases are %v", got)
	}

	// The pool is uneven now, and the controller leaves that alone.
	moves := len(d.Moves())
	if d.control(d.Elapsed()+2*time.Hour, 10*time.Minute); len(d.Moves()) > moves {
		t.Errorf("the controller made %v", d.attempts()[moves:])
	}

	d.Work, d.Hosts.Names = d.patch, []string{"host-2"}
	d.run("another maintenance is under way, and is not through with host-1, host-3, host-4")
	d.Hosts.Names = nil
	d.run("")
	d.checkOver(4)
}

func TestOnlyContentionMovesDuringACampaign(t *testing.T) {
	p := playOf(t, `
hosts: [{name: full}, {name: hot}, {name: idle, count: 3, annotations: {virt-rebalancer.io/maintenance: Waiting}}]
vms:
  - {name: batch, hosts: {full: 5}, cores: 32, busy: 21}
  - {name: web, hosts: {hot: 5}, cores: 16, busy: 15}`)
	p.control(time.Hour, 5*time.Minute)
	want{Moves: new(1), Moved: []wantMove{{Name: "batch"}}, Blocked: []wantBlocked{{Name: "web", Reason: move.UnderMaintenance}}}.check(p)
}

func TestACampaignWaitsForEachHost(t *testing.T) {
	for name, c := range map[string]struct {
		command, awaitReboot bool
		// meanwhile is what happens to a host once it is empty.
		meanwhile func(d *patchDay, name string)
		err       string
	}{
		"a reboot":                   {meanwhile: func(d *patchDay, name string) { d.reboot(name) }},
		"a reboot after the command": {command: true, awaitReboot: true, meanwhile: func(d *patchDay, name string) { d.reboot(name) }},
		"an uncordon, hours later": {meanwhile: func(d *patchDay, name string) {
			d.after(3*time.Hour, func() { d.must(d.Edit(d.t.Context(), name, cycle.NodeEdit{Unschedulable: new(false)})) })
		}},
		"no reboot after the command": {command: true, awaitReboot: true, meanwhile: func(*patchDay, string) {}, err: "host-2 has not rebooted\nstill cordoned: host-2"},
		"a host that stays down": {
			meanwhile: func(d *patchDay, name string) { d.setReady(name, corev1.ConditionUnknown) }, err: "host-2 is not Ready\nstill cordoned: host-2",
		},
		"a host that runs no VMs": {command: true, err: "KubeVirt has not marked host-2 as schedulable\nstill cordoned: host-2", meanwhile: func(d *patchDay, name string) {
			d.editHost(name, func(n *corev1.Node) { n.Labels["kubevirt.io/schedulable"] = "false" })
		}},
		"another host that fails": {command: true, err: "host-4 is not Ready, and another host must not go down", meanwhile: func(d *patchDay, _ string) {
			d.setReady("host-4", corev1.ConditionUnknown)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newPatchDay(playOf(t, fourHosts))
			for _, h := range d.hosts {
				d.editHost(h.Name, func(n *corev1.Node) { n.Status.NodeInfo.BootID = "first" })
			}
			d.Work, d.AwaitReboot = nil, c.awaitReboot
			if c.command {
				d.Work = func(context.Context, string) error { return nil }
			}
			emptySince := map[string]time.Duration{}
			d.Entered = func(h maintenance.Host) {
				if h.Phase == wellknown.Maintaining {
					emptySince[h.Name] = d.Elapsed()
					d.must(d.patch(t.Context(), h.Name))
					c.meanwhile(d, h.Name)
				}
				if waited := d.Elapsed() - emptySince[h.Name]; h.Phase == wellknown.Recovering && c.err == "" && waited < 6*time.Minute {
					t.Errorf("%s is uncordoned after %s", h.Name, waited)
				}
			}
			if d.run(c.err); c.err == "" {
				d.checkOver(4)
			} else if len(d.patched) != 1 {
				t.Errorf("it went on to %v", d.patched)
			}
		})
	}
}

// dying ends the process at one of its writes to a node, just after that has gone through.
type dying struct {
	*World
	writesLeft int
	die        context.CancelFunc
}

func (d *dying) Edit(ctx context.Context, node string, edit cycle.NodeEdit) error {
	if d.writesLeft == 0 {
		return context.Canceled
	}
	err := d.World.Edit(ctx, node, edit)
	if d.writesLeft--; d.writesLeft == 0 {
		d.die()
		return context.Canceled
	}
	return err
}

func TestACampaignGoesOnFromEveryWrite(t *testing.T) {
	const hosts, writesEach = 4, 7
	for writes := 1; writes < hosts*writesEach; writes++ {
		t.Run(fmt.Sprint(writes), func(t *testing.T) {
			d := newPatchDay(playOf(t, withOSDs))
			ctx, die := context.WithCancel(t.Context())
			defer die()
			d.cycle.Nodes = &dying{d.World, writes, die}
			d.Work = func(work context.Context, name string) error { return d.patch(work, name) }
			if _, err := d.Run(ctx); err == nil {
				t.Fatal("it has fewer writes")
			}
			d.Cycle = d.World.Cycle(policy.Default())
			d.run("")
			d.checkOver(hosts)
		})
	}
}

func TestAnAbortLeavesOnlyTheCordon(t *testing.T) {
	d := newPatchDay(playOf(t, fourHosts))
	d.Work = func(context.Context, string) error { return errors.New("no") }
	d.run("still cordoned: host-2")
	hosts, err := d.Abort(t.Context())
	if d.must(err); len(hosts) != 4 || len(d.phases()) > 0 || !slices.Equal(d.cordonedHosts(), []string{"host-2"}) {
		t.Errorf("of %v, it leaves the phases %v and the cordons %v", hosts, d.phases(), d.cordonedHosts())
	}
}

// A campaign keeps every promise, and patches only empty hosts, whatever stops it.
func TestCampaignsOnRandomClusters(t *testing.T) {
	onSeeds(t, 120, map[string]int{"whole": 40, "left out": 30, "together": 10, "Evict": 15, "Migrate": 40}, func(t *testing.T, dice *dice) map[string]bool {
		spec := dice.autoscaledCluster()
		d := newPatchDay(newPlay(t, spec, dice.policy()))
		defer d.describeOnFailure(spec)
		d.MaxUnavailable, d.SkipBlocked, d.Timeout = pick(dice, 1, 2, 3), true, 10*time.Minute
		for _, h := range d.hosts {
			if h.NotReady {
				d.cordon(h)
				d.cordoned = d.cordonedHosts()
			}
		}
		result, err := d.Run(t.Context())
		if d.checkPromises(); err != nil {
			if !d.disturbed() && !slices.ContainsFunc(d.workloads, func(wl *workload) bool { return !wl.pod.ready }) {
				t.Errorf("nothing unforeseen happened, and yet: %v", err)
			}
			return nil
		}
		d.checkOver(count(result.Hosts, func(h maintenance.Host) bool { return h.Phase == wellknown.Done }))
		features := map[string]bool{"whole": len(d.patched) > 0, "left out": len(result.Rehearsal.LeftOut) > 0}
		features["together"] = slices.ContainsFunc(result.Rehearsal.Turns, func(turn plan.Turn) bool { return len(turn.Nodes) > 1 })
		for _, m := range d.Moves() {
			features[string(m.Action)] = true
		}
		return features
	})
}

// fullCluster has 20 hosts, each with 50 to 80% of its memory requested. A third of its VMs are in node pools.
func (d *dice) fullCluster() (spec Spec, vms int) {
	const hosts = 20
	spec.Hosts = []Host{{Name: "host", Count: hosts, Cores: 64}}
	pools := make([]VMs, 8)
	for i := range pools {
		pools[i] = VMs{Workloads: Workloads{Name: fmt.Sprint("pool", i), Hosts: map[string]int{}, MemoryGiB: 16, Busy: 2}, Pool: pick(d, SpreadPool, AntiAffinityPool)}
	}
	for i := range hosts {
		host := fmt.Sprint("host-", i+1)
		for free := 256 * d.between(0.5, 0.8); free > 4; vms++ {
			if pool := pools[d.IntN(len(pools))]; free > 17 && pool.Hosts[host] == 0 && d.chance(40) {
				pool.Hosts[host], free = 1, free-16-LauncherOverheadGiB
				continue
			}
			size := min(pick(d, 4.0, 8, 8, 16, 32), free-LauncherOverheadGiB)
			free -= size + LauncherOverheadGiB
			spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{Name: fmt.Sprint("vm-", vms), Host: host, MemoryGiB: size, Busy: d.between(0.2, 4)}})
		}
	}
	spec.VMs = append(spec.VMs, slices.DeleteFunc(pools, func(pool VMs) bool { return len(pool.Hosts) == 0 })...)
	return spec, vms
}

func TestNearlyEveryVMMovesOnce(t *testing.T) {
	var migrations, vms int
	for seed := range fixture.Seeds(100) {
		spec, size := newDice(seed).fullCluster()
		rehearsed, err := newPatchDay(newPlay(t, spec, policy.Default())).Rehearse(t.Context())
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		migrations, vms = migrations+len(rehearsed.Plan.Moves), vms+size
	}
	each := float64(migrations) / float64(vms)
	if t.Logf("%.3f migrations a VM", each); each > 1.10 {
		t.Error("want at most 1.10")
	}
}

// BenchmarkCampaigns carries out, on one cluster for each iteration, a campaign and a script that drains the hosts in the order of their names.
func BenchmarkCampaigns(b *testing.B) {
	var seed uint64
	var ours, script, vms float64
	for b.Loop() {
		spec, size := newDice(seed).fullCluster()
		d := newPatchDay(newPlay(b, spec, policy.Default()))
		d.run("")
		d.checkOver(len(d.hosts))
		seed++
		spec.Seed = seed
		ours, script, vms = ours+float64(len(d.Migrated())), script+float64(newPlay(b, spec, policy.Default()).drainByName()), vms+float64(size)
	}
	b.ReportMetric(ours/vms, "migrations/VM")
	b.ReportMetric(script/vms, "script-migrations/VM")
}

// drainByName leaves each destination to the scheduler, and counts the migrations.
func (p *play) drainByName() int {
	for _, h := range slices.SortedFunc(slices.Values(p.hosts), func(a, b *host) int { return strings.Compare(a.Name, b.Name) }) {
		p.cordon(h)
		for tries := 0; len(p.tenants(h)) > 0; tries++ {
			for _, wl := range p.tenants(h) {
				p.Evacuate(types.NamespacedName{Namespace: wl.Namespace, Name: wl.name})
			}
			if p.sleep(10 * time.Minute); tries == 10 {
				p.t.Fatalf("the scheduler finds no room for the VMs of %s", h.Name)
			}
		}
		p.must(p.Edit(p.t.Context(), h.Name, cycle.NodeEdit{Unschedulable: new(false)}))
	}
	return len(p.Migrated())
}
