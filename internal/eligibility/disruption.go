package eligibility

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// disruption keeps an eviction from adding to an outage. A pod that is not Ready serves nobody, so it may go.
func disruption(c *Checker, w *cluster.Workload, r *Request) move.Refusal {
	if w.VM != nil || w.Finished {
		return move.Refusal{}
	}
	budgets := w.DrawsOn()
	if len(budgets) > 1 {
		return move.Refuse(move.BudgetSpent, "the Eviction API refuses a pod under two PodDisruptionBudgets, %s and %s", budgets[0].Name, budgets[1].Name)
	}
	// A sibling that is not Ready says more than the budget that it has spent.
	siblingExplains := !r.Ordered && w.Ready && w.OwnerGroup != nil && w.OwnerGroup.Unready != ""
	if len(budgets) == 1 && budgets[0].Allowed < 1 && !siblingExplains {
		return move.Refuse(move.BudgetSpent, "the PodDisruptionBudget %s allows no eviction", budgets[0].Name)
	}
	// The replacement of a sibling that waits for the same host would be awaited for ever.
	if r.WaitsForHost || (r.Ordered && !c.awaitsSibling(w)) {
		return move.Refusal{}
	}
	for _, group := range []*cluster.OwnerGroup{w.OwnerGroup, w.ControlPlane()} {
		if group != nil && group.Unready != "" && (w.Ready || group.Evicting) {
			return move.Refuse(move.OwnerDisrupted, "%s is waiting for the pod %s", group, group.Unready)
		}
	}
	return move.Refusal{}
}

// awaitsSibling holds a pod back for the replacement of one that was just evicted, or if it is all that
// still serves. Any other sibling that never gets Ready must not hold up a person's order for ever.
func (c *Checker) awaitsSibling(w *cluster.Workload) bool {
	group, plane := w.OwnerGroup, w.ControlPlane()
	if group == nil {
		return false
	}
	if group.Evicting || (plane != nil && plane.Evicting) {
		return true
	}
	return w.Ready && group.Unready != "" && (group.Replacing || group.ReadyMembers() == 1 || len(failures(c.history.of(w))) > 0)
}
