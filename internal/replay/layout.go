package replay

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
)

const (
	memoryRequested = 0.6
	// largestVM is the most of a host's memory that one VM may have.
	largestVM  = 0.25
	readingLag = time.Minute
)

// Each use of a seed has a stream of its own, so that none echoes another.
const (
	layoutStream = iota + 1
	victimStream
	schedulerStream
	builtInStream
)

// Layout says what hosts to give a trace, which has none.
type Layout struct {
	Nodes int
	// PeakLoad is the share of the cluster's CPU in use at the trace's peak.
	PeakLoad float64
	Seed     uint64
}

// Scenario puts the trace's VMs on equal hosts: in an order that the seed
// shuffles, each starts on the host with the least memory requested.
func (t *Trace) Scenario(l Layout) (Scenario, error) {
	s := Scenario{Length: t.Length, Warnings: slices.Clone(t.Warnings)}
	vms, vCPUs := make([]sim.VMs, len(t.VMs)), 0.0
	demand, typical := make([]float64, len(t.Times)), t.meanUse()
	for i, vm := range t.VMs {
		steps := vm.steps(t.Times, typical)
		for j, step := range steps {
			demand[j] += step.Busy
		}
		vms[i].Workloads = sim.Workloads{Name: vm.Name, Cores: vm.VCPUs, Busy: steps[0].Busy, Steps: steps}
		vCPUs += vm.VCPUs
	}
	if slices.Max(demand) == 0 {
		return s, errors.New("no VM of the trace ever uses CPU, so there is no load to size the hosts by")
	}
	host := sim.Host{
		Name: "host", Count: l.Nodes, MemoryGiB: t.hostMemory(l.Nodes),
		// Kubernetes counts CPU in thousandths.
		Cores:     math.Ceil(1000*slices.Max(demand)/l.PeakLoad/float64(l.Nodes)) / 1000,
		Resources: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(int64(2*len(vms)), resource.DecimalSI)},
	}
	capped, limit := 0, largestVM*host.MemoryGiB
	for i, vm := range t.VMs {
		// A trace does not say how much memory is in use, and a guest that has run for long has touched it all.
		vms[i].MemoryGiB, vms[i].UsedGiB = min(vm.MemoryGiB, limit), min(vm.MemoryGiB, limit)
		if vm.MemoryGiB > limit {
			capped++
		}
	}
	if capped > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the memory of %d of %d VMs is capped at %.1f GiB, a quarter of a host's", capped, len(vms), limit))
	}
	deal(vms, l)
	s.Spec = sim.Spec{
		Hosts: []sim.Host{host}, VMs: vms, Seed: rand.NewPCG(l.Seed, schedulerStream).Uint64(),
		// One host could take every VM's CPU request, even if each were rounded up.
		KubeVirt: sim.KubeVirt{CPUAllocationRatio: max(10, 2*vCPUs/host.Cores)},
		Metrics:  sim.Metrics{Lag: metav1.Duration{Duration: readingLag}, NoHistory: true},
	}
	return s, nil
}

// hostMemory finds the size at which the requests, once capped, are memoryRequested of the whole.
// Where the VMs are too few to fill the hosts that far, it goes by their requests before the cap.
func (t *Trace) hostMemory(nodes int) float64 {
	sizeFor := func(limit float64) (sum float64) {
		for _, vm := range t.VMs {
			sum += min(vm.MemoryGiB, limit) + sim.LauncherOverheadGiB
		}
		return sum / memoryRequested / float64(nodes)
	}
	size := sizeFor(math.Inf(1))
	if largestVM*float64(len(t.VMs)) <= memoryRequested*float64(nodes) {
		return size
	}
	for next := sizeFor(largestVM * size); size-next > 1e-9; next = sizeFor(largestVM * size) {
		size = next
	}
	return size
}

func deal(vms []sim.VMs, l Layout) {
	requested := make([]float64, l.Nodes)
	for _, i := range rand.New(rand.NewPCG(l.Seed, layoutStream)).Perm(len(vms)) {
		emptiest := slices.Index(requested, slices.Min(requested))
		requested[emptiest] += vms[i].MemoryGiB + sim.LauncherOverheadGiB
		vms[i].Host = fmt.Sprintf("host-%d", emptiest+1)
	}
}

// steps marks a gap as unknown. The world needs some load there, and takes the
// sample before it, or else the first, or for a VM with none the typical one.
func (vm VM) steps(times []time.Duration, typical float64) []sim.Step {
	held := typical
	if first := slices.IndexFunc(vm.Use, known); first >= 0 {
		held = vm.Use[first]
	}
	steps := make([]sim.Step, len(times))
	for i, use := range vm.Use {
		if known(use) {
			held = use
		}
		steps[i] = sim.Step{At: metav1.Duration{Duration: times[i]}, Busy: held / 100 * vm.VCPUs, Unknown: !known(use)}
	}
	return steps
}

func (t *Trace) meanUse() float64 {
	var sum, samples float64
	for _, vm := range t.VMs {
		for _, use := range vm.Use {
			if known(use) {
				sum, samples = sum+use, samples+1
			}
		}
	}
	return sum / max(1, samples)
}
