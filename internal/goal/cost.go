package goal

import (
	"cmp"
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	// evictionCost is in the unit of gain. A restart loses the pod's warm state.
	evictionCost = 0.001
	// Auto-converge slows a guest in steps, until it dirties half of what is copied. Over all steps, it dirties about this share.
	throttledShare = 0.75
)

// Memory returns the bytes of a VM's memory, which a migration copies at least once.
func Memory(l *ledger.Ledger, w *cluster.Workload) float64 {
	if w.VM == nil {
		return 0
	}
	return max(l.LoadOf(w).Use[usage.Short].Memory, w.VM.Memory())
}

// bandwidth is the speed to expect of the VM's migration: as measured, or else as the policy assumes.
func (s *State) bandwidth(vm *cluster.VM) float64 {
	speed := cmp.Or(s.speed, s.Policy.Cost.Bandwidth)
	if vm.Transfer.Bandwidth > 0 {
		return min(vm.Transfer.Bandwidth, speed)
	}
	return speed
}

// dirtyRate is the bytes a second that the VM changes while it migrates.
func dirtyRate(vm *cluster.VM, rate, bandwidth float64) float64 {
	if vm.Transfer.AutoConverge {
		return min(rate, throttledShare*bandwidth)
	}
	return rate
}

// copies is how many times over a migration copies the VM's memory: each pass resends what the last one let get dirty.
func copies(vm *cluster.VM, rate, bandwidth float64) float64 {
	if dirtied := dirtyRate(vm, rate, bandwidth) / bandwidth; dirtied < 1 {
		return 1 / (1 - dirtied)
	}
	return math.Inf(1)
}

// cost is the gain that a move has to earn.
func (s *State) cost(w *cluster.Workload) float64 {
	if w.VM == nil {
		return evictionCost
	}
	return s.Policy.Cost.PerGiB * copies(w.VM, s.Ledger.LoadOf(w).DirtyRate, s.bandwidth(w.VM)) * Memory(s.Ledger, w) / gibibyte
}

func (s *State) tooDirty(w *cluster.Workload) move.Refusal {
	if w.VM == nil {
		return move.Refusal{}
	}
	// A measurement errs on the fast side, which is no ground for risking a migration that never ends.
	vm, bandwidth := w.VM, min(s.bandwidth(w.VM), s.Policy.Cost.Bandwidth)
	if dirtyRate(vm, s.Ledger.LoadOf(w).DirtyRate, bandwidth) >= bandwidth {
		return move.Refuse(move.TooDirty, "it dirties %.0f MiB/s of memory, and a migration copies %.0f MiB/s", s.Ledger.LoadOf(w).DirtyRate/mebibyte, bandwidth/mebibyte)
	}
	secondsPerGiB, allowed := copies(vm, s.Ledger.LoadOf(w).DirtyRate, bandwidth)*gibibyte/bandwidth, vm.Transfer.SecondsPerGiB
	if vm.Transfer.Disruptive {
		allowed /= 2 // at the time-out the guest is paused, or put at risk by post-copy
	}
	if allowed > 0 && secondsPerGiB > allowed {
		return move.Refuse(move.TooDirty, "its migration would take %.0f s a GiB, too near KubeVirt's time-out of %.0f s a GiB", secondsPerGiB, vm.Transfer.SecondsPerGiB)
	}
	return move.Refusal{}
}
