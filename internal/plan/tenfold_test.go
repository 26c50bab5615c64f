//go:build unix

package plan_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// evenHosts have 64 cores and 256 GiB, and each the same number of VMs of 4 GiB. Dress completes the i-th VM, and may put it elsewhere.
func evenHosts(hosts, each int, dress func(vm *f.VMBuilder, host, i int) (on int)) usage.Input {
	random, readings, cores, vms := rand.New(rand.NewPCG(1, 1)), f.Readings(), make([]float64, hosts), make([]float64, hosts)
	name := func(host int) string { return fmt.Sprintf("host-%04d", host) }
	var parts f.Parts
	for host := range hosts {
		for i := range each {
			id, use := fmt.Sprintf("vm-%d-%d", host, i), 0.2+0.4*random.Float64()
			vm := f.VM(id)
			on := dress(vm, host, i)
			parts, cores[on], vms[on] = append(parts, vm.On(name(on))), cores[on]+use, vms[on]+1
			readings.VM(id, name(on), use, 2)
		}
	}
	for host := range hosts {
		parts = append(parts, f.Node(name(host)).Offers(corev1.ResourceCPU, "64").Offers(corev1.ResourceMemory, "256Gi"))
		readings.Node(name(host), cores[host]/64, 2*vms[host]/256)
	}
	return f.Input(parts, readings)
}

func idleHosts(hosts int) usage.Input {
	return evenHosts(hosts, 5, func(_ *f.VMBuilder, host, _ int) int { return host })
}

// quietPools has pools of five VMs on five hosts.
func quietPools(hosts int) usage.Input {
	return evenHosts(hosts, 5, func(vm *f.VMBuilder, host, i int) int { vm.Pool(fmt.Sprint("pool-", host/5, "-", i)); return host })
}

// idleWithPods adds two pods to each host, which only the scheduler can place.
func idleWithPods(hosts int) usage.Input {
	in := idleHosts(hosts)
	for i := range 2 * hosts {
		f.Pod(fmt.Sprint("pod-", i)).On(fmt.Sprintf("host-%04d", i%hosts)).App(fmt.Sprint("app-", i/3)).AddTo(&in)
	}
	return in
}

// onePiledPool has one pool on half of the hosts.
func onePiledPool(hosts int) usage.Input {
	return evenHosts(hosts, 10, func(vm *f.VMBuilder, host, _ int) int { vm.Pool("workers"); return host / 2 })
}

// unmeasuredPool has no load, so that all moves tie and none can be pruned.
func unmeasuredPool(hosts int) usage.Input {
	return usage.Input{Input: onePiledPool(hosts).Input}
}

// apartPools has pools of so many VMs, each of which requires a host of its own.
func apartPools(hosts, size int) usage.Input {
	return evenHosts(hosts, 5, func(vm *f.VMBuilder, host, i int) int {
		pool := fmt.Sprint("pool-", host/size, "-", i)
		vm.Pool(pool).Placed(f.Apart(corev1.LabelHostname, f.Matching(f.PoolLabel, pool)))
		return host
	})
}

func compactingIdle() policy.Policy {
	p := policy.Default()
	p.Goals.Compact = &policy.Compact{Below: map[corev1.ResourceName]float64{corev1.ResourceMemory: 0.2}}
	return p
}

func planning(p policy.Policy) func(*usage.Cluster) int {
	return func(c *usage.Cluster) int { made := plan.Make(c, p); return cmp.Or(len(made.Emptied), len(made.Moves)) }
}

func assessing(c *usage.Cluster) int { return len(capacity.Assess(c, policy.Default(), "").Spare) }

// BenchmarkTenfold runs each shape at two sizes, from the snapshot on, and reports how much dearer the larger is.
func BenchmarkTenfold(b *testing.B) {
	for _, s := range []struct {
		name  string
		hosts int
		input func(hosts int) usage.Input
		run   func(*usage.Cluster) (found int)
	}{
		{"pool", 20, onePiledPool, planning(policy.Default())},
		{"pool-unmeasured", 20, unmeasuredPool, planning(policy.Default())},
		{"compaction", 50, idleHosts, planning(compactingIdle())},
		{"compaction-larger", 200, idleHosts, planning(compactingIdle())},
		{"compaction-pools", 50, quietPools, planning(compactingIdle())},
		{"compaction-pods", 50, idleWithPods, planning(compactingIdle())},
		{"compaction-failover", 50, idleHosts, planning(withFailover(compactingIdle(), 1, ""))},
		{"capacity", 200, idleHosts, assessing},
		{"capacity-small-pools", 50, func(hosts int) usage.Input { return apartPools(hosts, 10) }, assessing},
		{"capacity-small-pools-larger", 200, func(hosts int) usage.Input { return apartPools(hosts, 10) }, assessing},
		{"capacity-large-pools", 50, func(hosts int) usage.Input { return apartPools(hosts, hosts/5) }, assessing},
	} {
		b.Run(s.name, func(b *testing.B) {
			var small, large expense
			for b.Loop() {
				small.add(s.input(s.hosts), s.run, 5)
				large.add(s.input(10*s.hosts), s.run, 1)
			}
			for unit, value := range map[string]float64{
				"ns/op": 0, "small-ms": small.ms(), "large-ms": large.ms(), "x-CPU": large.ms() / small.ms(),
				"small-MiB": small.mib(), "large-MiB": large.mib(), "x-memory": large.mib() / small.mib(),
				"small-found": float64(small.found), "large-found": float64(large.found),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

// expense sums the CPU time and the allocations of some runs. Wall time would count whatever else the machine does.
type expense struct {
	cpu         time.Duration
	bytes       uint64
	runs, found int
}

func (e *expense) add(in usage.Input, run func(*usage.Cluster) int, times int) {
	runtime.GC()
	cpu, bytes := spent()
	for range times {
		e.found = run(usage.Build(in))
	}
	cpuAfter, bytesAfter := spent()
	e.cpu, e.bytes, e.runs = e.cpu+cpuAfter-cpu, e.bytes+bytesAfter-bytes, e.runs+times
}

func (e *expense) ms() float64  { return 1000 * e.cpu.Seconds() / float64(e.runs) }
func (e *expense) mib() float64 { return float64(e.bytes) / (1 << 20) / float64(e.runs) }

func spent() (cpu time.Duration, bytes uint64) {
	var used syscall.Rusage
	var memory runtime.MemStats
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it fails only for bad arguments
	runtime.ReadMemStats(&memory)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), memory.TotalAlloc
}
