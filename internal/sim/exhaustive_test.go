package sim

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const (
	puzzles   = 200
	mostVMs   = 28
	ceiling   = 0.9
	unplaced  = -1
	rivalsKey = "rivals"
)

// A puzzle is a cluster small enough to search through. Its rules are stated here, apart from the planner's:
// memory requests, the ceilings on use, volumes' zones, required anti-affinity and VMs that cannot migrate.
type puzzle struct {
	hosts []Host
	vms   []VMs
	start seating
}

// seating holds each VM's host.
type seating [mostVMs]int8

// fits reports whether a VM may join the others on a host. A drain may pass the CPU ceiling.
func (z *puzzle) fits(at *seating, vm, host int, cpuCeiling bool) bool {
	v, h := &z.vms[vm], &z.hosts[host]
	if v.VolumeZone != "" && v.VolumeZone != h.Zone {
		return false
	}
	var requested, used, busy float64
	for i := range z.vms {
		if other := &z.vms[i]; i == vm || int(at[i]) == host {
			if i != vm && v.Affinity != nil && other.Labels[rivalsKey] == v.Labels[rivalsKey] {
				return false
			}
			requested, used, busy = requested+other.MemoryGiB+LauncherOverheadGiB, used+other.UsedGiB, busy+other.Busy
		}
	}
	return requested <= h.MemoryGiB && used <= ceiling*h.MemoryGiB && (!cpuCeiling || busy <= ceiling*h.Cores)
}

// mostFreed tries every set of hosts, and every way to seat their VMs on the rest.
func (z *puzzle) mostFreed() (most int) {
	for gone := range uint(1) << len(z.hosts) {
		if bits.OnesCount(gone) > most && z.canFree(gone, true) {
			most = bits.OnesCount(gone)
		}
	}
	return most
}

// canFree moves only the VMs of the hosts that go.
func (z *puzzle) canFree(gone uint, cpuCeiling bool) bool {
	at := z.start
	var seat func(vm int) bool
	seat = func(vm int) bool {
		switch {
		case vm == len(z.vms):
			return true
		case gone&(1<<z.start[vm]) == 0:
			return seat(vm + 1)
		case z.vms[vm].NotMigratable != "":
			return false
		}
		for host := range z.hosts {
			if gone&(1<<host) == 0 && z.fits(&at, vm, host, cpuCeiling) {
				if at[vm] = int8(host); seat(vm + 1) {
					return true
				}
			}
		}
		at[vm] = z.start[vm]
		return false
	}
	return seat(0)
}

// canDrainFirst follows every series of single migrations, of any VM and however often, until the first host is empty.
func (z *puzzle) canDrainFirst() bool {
	if !z.hasSeatingWithoutFirst() {
		return false
	}
	seen, stack := map[seating]bool{z.start: true}, []seating{z.start}
	for len(stack) > 0 {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !slices.Contains(at[:len(z.vms)], 0) {
			return true
		}
		for vm := len(z.vms) - 1; vm >= 0; vm-- {
			for host := 1; host < len(z.hosts) && z.vms[vm].NotMigratable == ""; host++ {
				next := at
				if next[vm] = int8(host); z.fits(&at, vm, host, false) && !seen[next] {
					seen[next], stack = true, append(stack, next)
				}
			}
		}
	}
	return false
}

// hasSeatingWithoutFirst spares the search through series of moves where there is no end for them to reach.
func (z *puzzle) hasSeatingWithoutFirst() bool {
	var at seating
	var largestFirst []int
	for vm := range z.vms {
		at[vm], largestFirst = unplaced, append(largestFirst, vm)
	}
	slices.SortFunc(largestFirst, func(a, b int) int { return cmp.Compare(z.vms[b].MemoryGiB, z.vms[a].MemoryGiB) })
	var seat func(left []int) bool
	seat = func(left []int) bool {
		if len(left) == 0 {
			return true
		}
		vm := left[0]
		for host := 1; host < len(z.hosts); host++ {
			if (z.vms[vm].NotMigratable == "" || host == int(z.start[vm])) && z.fits(&at, vm, host, false) {
				if at[vm] = int8(host); seat(left[1:]) {
					return true
				}
			}
		}
		at[vm] = unplaced
		return false
	}
	return seat(largestFirst)
}

// puzzle fills each host to about the share of its memory that fill gives.
func (d *dice) puzzle(hosts int, fill func(host int) float64) *puzzle {
	const mostEach = 4
	z := &puzzle{}
	for host := range hosts {
		h := Host{Name: fmt.Sprint("host-", host), Cores: pick(d, 24.0, 32), MemoryGiB: pick(d, 64.0, 64, 96), Zone: pick(d, "a", "b")}
		z.hosts = append(z.hosts, h)
		room, first := fill(host)*h.MemoryGiB, len(z.vms)
		for try := 0; len(z.vms) == first || try < 12 && len(z.vms) < first+mostEach; try++ {
			vm := len(z.vms)
			z.vms, z.start[vm] = append(z.vms, d.piece(vm, h, host > 0)), unplaced
			if size := z.vms[vm].MemoryGiB; size <= room && z.fits(&z.start, vm, host, true) {
				z.start[vm], room = int8(host), room-size
			} else {
				z.vms = z.vms[:vm]
			}
		}
	}
	return z
}

func (d *dice) piece(index int, h Host, mayBeFixed bool) VMs {
	v := VMs{Workloads: Workloads{
		Name: fmt.Sprint("vm-", index), Host: h.Name, Cores: 8, Busy: d.between(0.5, 7),
		MemoryGiB: pick(d, 6.0, 10, 12, 16, 20, 24, 32, 40), VolumeZone: sometimes(d, 20, h.Zone),
	}}
	v.UsedGiB = v.MemoryGiB * d.between(0.65, 1)
	if mayBeFixed {
		v.NotMigratable = sometimes(d, 4, "DisksNotLiveMigratable")
	}
	if rivals := sometimes(d, 20, "x", "y"); rivals != "" {
		v.Labels = map[string]string{rivalsKey: rivals}
		v.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: v.Labels}},
		}}}
	}
	return v
}

// mostFreedBySums is what pooled memory would promise. Where the search frees fewer, packing decides.
func (z *puzzle) mostFreedBySums() (freed int) {
	var spare float64
	var sizes []float64
	for _, h := range z.hosts {
		spare, sizes = spare+h.MemoryGiB, append(sizes, h.MemoryGiB)
	}
	for _, v := range z.vms {
		spare -= v.MemoryGiB + LauncherOverheadGiB
	}
	for slices.Sort(sizes); spare >= sizes[freed]; freed++ {
		spare -= sizes[freed]
	}
	return freed
}

func TestCompactionFreesAsManyHostsAsAnExhaustiveSearch(t *testing.T) {
	fixture.Slow(t)
	pol := policy.Base()
	pol.HostGroupLabel = corev1.LabelArchStable
	pol.Goals.Compact = &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0.8}}
	var missed []uint64
	var freed, possible, tight int
	for seed := range uint64(puzzles) {
		d := newDice(seed)
		z := d.puzzle(5+d.IntN(3), func(int) float64 { return d.between(0.3, 0.7) })
		p := newPlay(t, Spec{Hosts: z.hosts, VMs: z.vms}, pol)
		_, err := p.cycle.Run(t.Context(), cycle.Options{UntilBalanced: true})
		p.must(err)
		p.checkPromises()
		got, best := len(p.emptyHosts()), z.mostFreed()
		if freed, possible = freed+got, possible+best; got < best {
			missed = append(missed, seed)
		} else if got > best {
			t.Errorf("seed %d: %d hosts were freed, and the search finds only %d", seed, got, best)
		}
		if best < z.mostFreedBySums() {
			tight++
		}
	}
	t.Logf("as many as the search in %d of %d clusters, %d of %d hosts; pooled memory promises too many in %d; missed seeds: %v",
		puzzles-len(missed), puzzles, freed, possible, tight, missed)
	if 100*len(missed) > 5*puzzles {
		t.Error("want as many in at least 95%")
	}
	if possible < puzzles || tight < puzzles/4 {
		t.Error("the generator is too tame")
	}
}

func (d *dice) drainPuzzle() *puzzle {
	return d.puzzle(4, func(host int) float64 {
		if host == 0 {
			return d.between(0.6, 0.95)
		}
		return d.between(0.6, 0.8)
	})
}

func TestADrainFindsAWayWhereAnExhaustiveSearchDoes(t *testing.T) {
	fixture.Slow(t)
	var missed []uint64
	var possible, needRoom int
	for seed := range uint64(puzzles) {
		z := newDice(seed).drainPuzzle()
		p := newPlay(t, Spec{Hosts: z.hosts, VMs: z.vms}, policy.Default())
		promised := len(p.previewDrain(z.hosts[0].Name).Blocked) == 0
		if promised {
			p.drain(z.hosts[0].Name)
		}
		p.checkPromises()
		emptied := len(p.tenants(p.hosts[0])) == 0
		direct := z.canFree(1, false)
		exists := direct || z.canDrainFirst()
		if promised && !emptied || emptied && !exists {
			t.Errorf("seed %d: promised %t, emptied %t, a way exists %t; moves: %v", seed, promised, emptied, exists, p.attempts())
		}
		if !exists {
			continue
		}
		if possible++; !direct {
			needRoom++
		}
		if !promised || !emptied {
			missed = append(missed, seed)
		}
	}
	t.Logf("a way in %d of the %d clusters that have one, of which %d need extra moves; %d have none; missed seeds: %v",
		possible-len(missed), possible, needRoom, puzzles-possible, missed)
	if 100*len(missed) > possible {
		t.Error("want a way in at least 99%")
	}
	if needRoom < puzzles/8 || possible < puzzles/2 || possible > puzzles*9/10 {
		t.Error("the generator is too tame")
	}
}
