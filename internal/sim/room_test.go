package sim

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// starts reports whether the scheduler would place a VM on a host. No ceiling binds it.
func (z *puzzle) starts(at *seating, vm, host int) bool {
	v := &z.vms[vm]
	requested := v.MemoryGiB + LauncherOverheadGiB
	for i := range z.vms {
		if other := &z.vms[i]; i != vm && int(at[i]) == host {
			if v.Affinity != nil && other.Labels[rivalsKey] == v.Labels[rivalsKey] {
				return false
			}
			requested += other.MemoryGiB + LauncherOverheadGiB
		}
	}
	return requested <= z.hosts[host].MemoryGiB && (v.VolumeZone == "" || v.VolumeZone == z.hosts[host].Zone)
}

// admits tries every series of so many migrations, each of another VM, until the last VM can start.
func (z *puzzle) admits(at seating, moves int) bool {
	pending := len(z.vms) - 1
	for host := range z.hosts {
		if z.starts(&at, pending, host) {
			return true
		}
	}
	for vm := 0; vm < pending && moves > 0; vm++ {
		for host := 0; host < len(z.hosts) && at[vm] == z.start[vm] && z.vms[vm].NotMigratable == ""; host++ {
			next := at
			if next[vm] = int8(host); next != at && z.fits(&at, vm, host, true) && z.admits(next, moves-1) {
				return true
			}
		}
	}
	return false
}

// pendingPuzzle ends with a VM that is somewhat larger than any host's free room.
func (d *dice) pendingPuzzle() *puzzle {
	z := d.puzzle(4+d.IntN(2), func(int) float64 { return d.between(0.75, 0.97) })
	v := VMs{Workloads: Workloads{Name: "new", MemoryGiB: 4, VolumeZone: sometimes(d, 20, z.hosts[0].Zone)}, Pending: 1}
	z.start[len(z.vms)], z.vms = unplaced, append(z.vms, v)
	size := &z.vms[len(z.vms)-1].MemoryGiB
	for z.admits(z.start, 0) {
		*size++
	}
	*size += pick(d, 4.0, 12, 20, 28, 36)
	return z
}

func TestAPendingVMStartsWhereAnExhaustiveSearchFindsRoom(t *testing.T) {
	fixture.Slow(t)
	pol := policy.Base()
	pol.Goals.Pending = &policy.Pending{}
	var byFewest [4]int
	var longer []uint64
	for seed := range uint64(puzzles) {
		z := newDice(seed).pendingPuzzle()
		p := newPlay(t, Spec{Hosts: z.hosts, VMs: z.vms}, pol)
		_, err := p.cycle.Run(t.Context(), cycle.Options{UntilBalanced: true})
		p.must(err)
		p.checkPromises()
		fewest := 1 + slices.IndexFunc([]int{1, 2, 3}, func(moves int) bool { return z.admits(z.start, moves) })
		switch byFewest[fewest]++; {
		case len(p.pending) > 0 && (fewest > 0 || len(p.Moves()) > 0):
			t.Errorf("seed %d: it is still Pending, and the search takes %d moves; made %v, blocked %+v", seed, fewest, p.attempts(), p.plans[len(p.plans)-1].Blocked)
		case fewest > 0 && len(p.Moves()) > fewest:
			longer = append(longer, seed)
		}
	}
	t.Logf("clusters by the fewest moves, after those that take over three or have no way: %v; more than the fewest for the seeds %v", byFewest, longer)
	if 100*len(longer) > 5*(puzzles-byFewest[0]) {
		t.Error("want the fewest in at least 95%")
	}
	if slices.Min(byFewest[:]) < puzzles/20 {
		t.Error("the generator is too tame")
	}
}

// survives tries every way to restart the VMs of every set of so many hosts, or zones.
func (z *puzzle) survives(at seating, count int, byZone bool) bool {
	for lost := range uint(1) << len(z.hosts) {
		whole := bits.OnesCount(lost) == count
		if byZone {
			zone := z.hosts[min(bits.TrailingZeros(lost), len(z.hosts)-1)].Zone
			whole = lost != 0
			for host, h := range z.hosts {
				whole = whole && (h.Zone == zone) == (lost&(1<<host) != 0)
			}
		}
		if whole && !z.restarts(at, lost, 0) {
			return false
		}
	}
	return true
}

func (z *puzzle) restarts(at seating, lost uint, vm int) bool {
	if vm == len(z.vms) {
		return true
	}
	if lost&(1<<at[vm]) == 0 {
		return z.restarts(at, lost, vm+1)
	}
	for host := range z.hosts {
		next := at
		if next[vm] = int8(host); lost&(1<<host) == 0 && z.starts(&at, vm, host) && z.restarts(next, lost, vm+1) {
			return true
		}
	}
	return false
}

func (z *puzzle) seatingIn(p *play) (at seating) {
	for vm := range z.vms {
		at[vm] = int8(slices.Index(p.hosts, p.workload("default", z.vms[vm].Name).pod.host))
	}
	return at
}

func TestFailoverAgainstAnExhaustiveSearch(t *testing.T) {
	fixture.Slow(t)
	var held, missed, restored int
	for seed := range uint64(2 * puzzles) {
		d := newDice(seed)
		z, pol := d.puzzle(4+d.IntN(3), func(int) float64 { return d.between(0.2, 0.85) }), policy.Default()
		pol.Failover = pick(d, &policy.Failover{Count: 1}, &policy.Failover{Count: 1}, &policy.Failover{Count: 2}, &policy.Failover{Count: 1, TopologyKey: corev1.LabelTopologyZone})
		p := newPlay(t, Spec{Hosts: z.hosts, VMs: z.vms}, pol)
		holds := func() bool { return z.survives(z.seatingIn(p), pol.Failover.Count, pol.Failover.TopologyKey != "") }
		first := holds()
		for before := false; p.Elapsed() < 8*time.Minute; p.sleep(time.Minute) {
			now := holds()
			pass, err := p.cycle.Once(t.Context(), cycle.Balance{})
			p.must(err)
			says := pass.Plan.Vitals.Failover.HasRoom && pass.Plan.Vitals.Failover.PinnedVMs == 0
			if settled := len(pass.State.KubeVirt.InFlight) == 0; settled && !now && (says || before) {
				t.Fatalf("seed %d at %s: failover does not hold; it held before: %t; the plan says: %t; moves: %v", seed, p.Elapsed(), before, says, p.attempts())
			}
			if before = before || says; p.Elapsed() == 0 && now && !says {
				missed++
			}
		}
		p.must(p.cycle.ClearTaints(t.Context()))
		if p.checkPromises(); first {
			held++
		} else if holds() {
			restored++
		}
	}
	t.Logf("it held in %d of %d clusters, of which the check missed %d; moves restored it in %d more", held, 2*puzzles, missed, restored)
	if held < puzzles/2 || held > 3*puzzles/2 || restored < 5 || 20*missed > held {
		t.Error("the generator is too tame, or the check too cautious")
	}
}

func TestRoomWithEveryOtherGoal(t *testing.T) {
	playRandom(t, 250, func(d *dice) (Spec, policy.Policy) {
		spec, pol := d.crowdedCluster(), pick(d, d.policy, d.broadPolicy, d.compactingPolicy)()
		pol.Failover = sometimes(d, 50, &policy.Failover{Count: 1}, &policy.Failover{Count: 1}, &policy.Failover{Count: 2}, &policy.Failover{Count: 1, TopologyKey: corev1.LabelTopologyZone})
		return spec, pol
	}, map[string]int{"Pending": 25, "Failover": 2, "FailoverAtRisk": 5, "Spread": 20})
}

// crowdedCluster has hosts of one size, and Pending VMs that are a little too large for the emptiest.
func (d *dice) crowdedCluster() Spec {
	spec := d.ailingCluster()
	spec.KubeVirt.Absent = false
	const hostGiB = 128
	free := map[string]float64{}
	for i := range spec.Hosts {
		h := &spec.Hosts[i]
		h.MemoryGiB, free[h.Name] = hostGiB, hostGiB
		spec.VMs = append(spec.VMs, VMs{Workloads: Workloads{Name: "on-" + h.Name, Hosts: map[string]int{h.Name: 2}, MemoryGiB: pick(d, 8.0, 16, 24)}})
	}
	for _, v := range spec.VMs {
		for host, n := range v.Hosts {
			free[host] -= float64(n) * v.MemoryGiB
		}
	}
	var most float64
	for _, gib := range free {
		most = max(most, gib)
	}
	for i := range d.IntN(3) {
		v := VMs{Workloads: d.workloads(), Pending: 1 + d.IntN(2), DeletedIn: lasting(sometimes(d, 10, 20*time.Second))}
		v.Name, v.Hosts, v.MemoryGiB, v.UsedGiB = fmt.Sprint("new", i), nil, most+pick(d, 2.0, 12, 24), 16
		spec.VMs = append(spec.VMs, v)
	}
	return spec
}
