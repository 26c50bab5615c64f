package goal

import (
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	// evictionCost is in the unit of gain. A restart loses the pod's warm state.
	evictionCost = 0.001
)

// Memory returns the bytes of a VM's memory, which a migration copies at least once.
func Memory(w *cluster.Workload) float64 {
	if w.VM == nil {
		return 0
	}
	return max(w.Use[cluster.Short].Memory, w.VM.Memory())
}

func (s *State) bandwidth(vm *cluster.VM) float64 {
	if vm.Transfer.Bandwidth > 0 {
		return min(vm.Transfer.Bandwidth, s.Policy.Cost.Bandwidth)
	}
	return s.Policy.Cost.Bandwidth
}

// copies is how many times over a migration copies the VM's memory: each pass resends what the last one let get dirty.
func (s *State) copies(vm *cluster.VM) float64 {
	if dirtied := vm.DirtyRate / s.bandwidth(vm); dirtied < 1 {
		return 1 / (1 - dirtied)
	}
	return math.Inf(1)
}

// cost is the gain that a move has to earn.
func (s *State) cost(w *cluster.Workload) float64 {
	if w.VM == nil {
		return evictionCost
	}
	return s.Policy.Cost.PerGiB * s.copies(w.VM) * Memory(w) / gibibyte
}

func (s *State) tooDirty(w *cluster.Workload) move.Refusal {
	if w.VM == nil {
		return move.Refusal{}
	}
	vm, bandwidth := w.VM, s.bandwidth(w.VM)
	if vm.DirtyRate >= bandwidth {
		return move.Refuse(move.TooDirty, "it dirties %.0f MiB/s of memory, and a migration copies %.0f MiB/s", vm.DirtyRate/mebibyte, bandwidth/mebibyte)
	}
	secondsPerGiB, allowed := s.copies(vm)*gibibyte/bandwidth, vm.Transfer.SecondsPerGiB
	if vm.Transfer.Disruptive {
		allowed /= 2 // at the time-out the guest is paused, or put at risk by post-copy
	}
	if allowed > 0 && secondsPerGiB > allowed {
		return move.Refuse(move.TooDirty, "its migration would take %.0f s a GiB, too near KubeVirt's time-out of %.0f s a GiB", secondsPerGiB, vm.Transfer.SecondsPerGiB)
	}
	return move.Refusal{}
}
