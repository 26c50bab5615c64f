package capacity

import (
	"cmp"
	"slices"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// mostSizes bounds the sizes that are counted: the commonest, and the largest.
const mostSizes = 12

// Size is one that VMs outside node pools have, and the room for more of it.
type Size struct {
	plan.Size
	VMs int `json:"vms"`
	// More counts the further VMs that fit if no other size grows, and if they ask nothing of a host but room.
	More Room `json:"more"`
}

func (s *survey) addSizes(sim *search.Simulation) {
	bySize := map[plan.Size][]*cluster.Workload{}
	for _, w := range s.now.Workloads {
		if w.VM == nil || w.VM.Pool != "" || w.Terminating || w.VM.Memory() == 0 {
			continue
		}
		size := plan.Size{VCPUs: w.VM.VCPUs, MemoryBytes: int64(w.VM.Memory())}
		if bySize[size] = append(bySize[size], w); len(bySize[size]) == 1 {
			s.Sizes = append(s.Sizes, Size{Size: size})
		}
	}
	for i := range s.Sizes {
		s.Sizes[i].VMs = len(bySize[s.Sizes[i].Size])
	}
	smallestFirst := func(a, b Size) int {
		return cmp.Or(cmp.Compare(a.MemoryBytes, b.MemoryBytes), cmp.Compare(a.VCPUs, b.VCPUs))
	}
	if slices.SortFunc(s.Sizes, smallestFirst); len(s.Sizes) > mostSizes {
		others, largest := s.Sizes[:len(s.Sizes)-1], s.Sizes[len(s.Sizes)-1]
		slices.SortStableFunc(others, func(a, b Size) int { return b.VMs - a.VMs })
		s.warnf("VMs have %d sizes, and room is counted for only the %d commonest and the largest", len(s.Sizes), mostSizes-1)
		s.Sizes = append(slices.SortedFunc(slices.Values(others[:mostSizes-1]), smallestFirst), largest)
	}
	for i := range s.Sizes {
		s.Sizes[i].More = roomForMore(sim, bySize[s.Sizes[i].Size])
	}
}

// roomForMore goes by the VM of the middle use, and by its CPU and memory alone.
func roomForMore(sim *search.Simulation, vms []*cluster.Workload) (room Room) {
	slices.SortStableFunc(vms, func(a, b *cluster.Workload) int {
		return cmp.Compare(sim.Ledger.LoadOf(a).Use[usage.Long].CPU, sim.Ledger.LoadOf(b).Use[usage.Long].CPU)
	})
	copies := sim.Fit.Probe(vms[len(vms)/2]).Copies()
	for _, n := range sim.Ledger.Nodes {
		if sim.Fit.InScope(n) && n.Ready && !n.Cordoned && !n.Dedicated() && n.Object.Labels[virtv1.NodeSchedulable] == "true" {
			room.add(fit.ByRequests, copies.BySize(n, fit.ByRequests), false)
			room.add(fit.UnderCeilings, copies.BySize(n, fit.UnderCeilings), false)
		}
	}
	return room
}
