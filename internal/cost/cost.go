// Package cost prices a move, and tells whether a migration would ever end.
package cost

import (
	"cmp"
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const (
	mebibyte, gibibyte = 1 << 20, 1 << 30
	// evictionCost is in the unit of gain. A restart loses the pod's warm state.
	evictionCost = 0.001
	// Auto-converge slows a guest in steps, until it dirties half of what is copied. Over all steps, it dirties about this share.
	throttledShare = 0.75
)

// Model prices the moves in one cluster.
type Model struct {
	cluster *usage.Cluster
	policy  policy.Cost
	// speed is that of recent migrations, or 0 if unknown.
	speed float64
}

// New returns a model that goes by the speed of the migrations in the cluster's history.
func New(c *usage.Cluster, p policy.Cost) Model { return Model{c, p, measuredSpeed(c.History)} }

// Memory returns the bytes of a VM's memory, which a migration copies at least once.
func (m Model) Memory(w *cluster.Workload) float64 {
	if w.VM == nil {
		return 0
	}
	return max(m.cluster.LoadOf(w).Use[usage.Short].Memory, w.VM.Memory())
}

// Of returns the gain that a move of the workload has to earn.
func (m Model) Of(w *cluster.Workload) float64 {
	if w.VM == nil {
		return evictionCost
	}
	return m.policy.PerGiB * m.copies(w, m.bandwidth(w.VM)) * m.Memory(w) / gibibyte
}

// TooDirty refuses a VM that changes its memory too fast to be copied in time.
func (m Model) TooDirty(w *cluster.Workload) move.Refusal {
	if w.VM == nil {
		return move.Refusal{}
	}
	// A measurement errs on the fast side, which is no ground for risking a migration that never ends.
	transfer, bandwidth := &w.VM.Transfer, min(m.bandwidth(w.VM), m.policy.Bandwidth)
	copies := m.copies(w, bandwidth)
	if math.IsInf(copies, 1) {
		return move.Refuse(move.TooDirty, "it dirties %.0f MiB/s of memory, and a migration copies %.0f MiB/s", m.cluster.LoadOf(w).DirtyRate/mebibyte, bandwidth/mebibyte)
	}
	secondsPerGiB, allowed := copies*gibibyte/bandwidth, transfer.SecondsPerGiB
	if transfer.Disruptive {
		allowed /= 2 // at the time-out the guest is paused, or put at risk by post-copy
	}
	if allowed > 0 && secondsPerGiB > allowed {
		return move.Refuse(move.TooDirty, "its migration would take %.0f s a GiB, too near KubeVirt's time-out of %.0f s a GiB", secondsPerGiB, transfer.SecondsPerGiB)
	}
	return move.Refusal{}
}

// bandwidth is the speed to expect of the VM's migration: as measured, or else as the policy assumes.
func (m Model) bandwidth(vm *cluster.VM) float64 {
	speed := cmp.Or(m.speed, m.policy.Bandwidth)
	if vm.Transfer.Bandwidth > 0 {
		return min(vm.Transfer.Bandwidth, speed)
	}
	return speed
}

// copies is how many times over a migration copies the VM's memory: each pass resends what the last one let get dirty.
func (m Model) copies(w *cluster.Workload, bandwidth float64) float64 {
	rate := m.cluster.LoadOf(w).DirtyRate
	if w.VM.Transfer.AutoConverge {
		rate = min(rate, throttledShare*bandwidth)
	}
	if dirtied := rate / bandwidth; dirtied < 1 {
		return 1 / (1 - dirtied)
	}
	return math.Inf(1)
}
