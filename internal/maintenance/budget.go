package maintenance

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// budget is a PodDisruptionBudget that a host's turn draws on.
type budget struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Healthy counts its Ready pods before the turn.
	Healthy int32 `json:"healthy"`
	// NeedsHost is set if it cannot recover until the host is uncordoned.
	NeedsHost bool `json:"needsHost,omitempty"`
}

// budgetsOn returns those that cover the node's pods. An operator may put a pod that waits
// for its host under another budget meanwhile, so such a pod brings all of its namespace.
func budgetsOn(n *cluster.Node, moves []move.Move) (all []budget) {
	for _, w := range n.Workloads {
		waits := slices.ContainsFunc(moves, func(m move.Move) bool { return m.UID == w.UID && m.Traits.WaitsForHost })
		budgets := w.Budgets()
		if waits && !w.HostService {
			budgets = w.Namespace.Budgets
		}
		for _, b := range budgets {
			i := slices.IndexFunc(all, func(other budget) bool { return other.Namespace == w.Namespace.Name && other.Name == b.Name })
			if i < 0 {
				i, all = len(all), append(all, budget{Namespace: w.Namespace.Name, Name: b.Name, Healthy: b.Healthy})
			}
			all[i].NeedsHost = all[i].NeedsHost || waits
		}
	}
	return all
}

func (b budget) is(other *policyv1.PodDisruptionBudget) bool {
	return other.Namespace == b.Namespace && other.Name == b.Name
}

// wanted is how many pods have to be healthy again. Their owner may have been scaled down meanwhile.
func (b budget) wanted(now policyv1.PodDisruptionBudgetStatus) int32 {
	return min(b.Healthy, max(now.ExpectedPods, now.DesiredHealthy))
}

// recoverIn replaces the budget with a copy that shows it as it will be after the turn.
func (b budget) recoverIn(all []*policyv1.PodDisruptionBudget) {
	if i := slices.IndexFunc(all, b.is); i >= 0 && all[i].Status.CurrentHealthy < b.wanted(all[i].Status) {
		all[i] = all[i].DeepCopy()
		status := &all[i].Status
		status.CurrentHealthy = b.wanted(*status)
		status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	}
}

// lacks says how the budget has yet to recover, or returns "". One that is gone guards nothing, unless its going means a fault.
func (b budget) lacks(all []*policyv1.PodDisruptionBudget) string {
	i := slices.IndexFunc(all, b.is)
	if i < 0 {
		if wellknown.ReturnsWithHealth(b.Name) {
			return fmt.Sprintf("its operator has not put the PodDisruptionBudget %s/%s back, so the storage is not healthy", b.Namespace, b.Name)
		}
		return ""
	}
	if now := all[i].Status; now.CurrentHealthy < b.wanted(now) {
		return fmt.Sprintf("the PodDisruptionBudget %s/%s has %d healthy pods, and had %d", b.Namespace, b.Name, now.CurrentHealthy, b.Healthy)
	}
	return ""
}
