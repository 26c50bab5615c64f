package plan

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Skip is an approved move that no longer holds.
type Skip struct {
	Move   move.Move
	Reason move.Reason
	Detail string
}

// workloadKey tells a VM from a pod of the same name.
type workloadKey struct {
	action          move.Action
	namespace, name string
}

func keyOf(m move.Move) workloadKey { return workloadKey{m.Action, m.Namespace, m.Name} }

func indexWorkloads(snapshot *usage.Cluster) map[workloadKey]*cluster.Workload {
	index := map[workloadKey]*cluster.Workload{}
	for _, w := range slices.Concat(snapshot.Finished, snapshot.Workloads) {
		index[workloadKey{w.Action(), w.Namespace.Name, w.Name}] = w
	}
	return index
}

// Approved plans those of the approved moves that have not been tried and still hold, and no
// others. Each is rechecked with the moves before it, and the waves are cut afresh.
func Approved(snapshot *usage.Cluster, p policy.Policy, approved, tried []move.Move) *Plan {
	state := goal.NewApproved(snapshot, p, approved)
	made, r, workloads := begin(state), route{state: state}, indexWorkloads(snapshot)
	left := slices.DeleteFunc(slices.Clone(approved), func(m move.Move) bool {
		return slices.ContainsFunc(tried, func(other move.Move) bool { return keyOf(other) == keyOf(m) })
	})
	for len(left) > 0 {
		m, w := left[0], workloads[keyOf(left[0])]
		var step goal.Step
		var refusal move.Refusal
		if len(left) > 1 {
			step = state.RecheckSwap(w, workloads[keyOf(left[1])], m, left[1])
		}
		if step == nil {
			step, refusal = state.Recheck(w, m)
		}
		if refusal.Refused() {
			made.Skipped = append(made.Skipped, Skip{m, refusal.Reason, refusal.Detail()})
		} else {
			r.take([]goal.Step{step})
		}
		left = left[max(1, len(step)):]
	}
	r.finish(made)
	// With some of its moves deleted or skipped, a node is not emptied after all. It stays marked only for those that are left.
	for _, n := range state.Emptied() {
		if state.HasTenants(n) && state.Ledger.On(n).Departures() == 0 {
			state.Keep(n)
		}
	}
	made.Taints = taintChanges(state)
	made.Emptied = slices.DeleteFunc(made.Emptied, func(name string) bool { return state.HasTenants(snapshot.Node(name)) })
	return made
}

// CheckEvictions returns ErrEvictsVM if one of the evictions names a VM, or its launcher.
func CheckEvictions(snapshot *usage.Cluster, moves []move.Move) error {
	workloads := indexWorkloads(snapshot)
	for _, m := range moves {
		if m.Action != move.Evict || workloads[keyOf(m)] != nil {
			continue
		}
		if slices.ContainsFunc(snapshot.Workloads, func(w *cluster.Workload) bool {
			return w.VM != nil && w.Namespace.Name == m.Namespace && (w.Name == m.Name || w.Pod.Name == m.Name)
		}) {
			return fmt.Errorf("%s/%s: %w", m.Namespace, m.Name, ErrEvictsVM)
		}
	}
	return nil
}
