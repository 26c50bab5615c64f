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

// lacks says how the budget has yet to recover, or returns "". One that is gone guards nothing, unless its going means a fault.
func (b budget) lacks(all []*policyv1.PodDisruptionBudget) string {
	i := slices.IndexFunc(all, func(now *policyv1.PodDisruptionBudget) bool {
		return now.Namespace == b.Namespace && now.Name == b.Name
	})
	if i < 0 {
		if wellknown.ReturnsWithHealth(b.Name) {
			return fmt.Sprintf("its operator has not put the PodDisruptionBudget %s/%s back, so the storage is not healthy", b.Namespace, b.Name)
		}
		return ""
	}
	// Its owner may have been scaled down meanwhile.
	if now := all[i].Status; now.CurrentHealthy < min(b.Healthy, max(now.ExpectedPods, now.DesiredHealthy)) {
		return fmt.Sprintf("the PodDisruptionBudget %s/%s has %d healthy pods, and had %d", b.Namespace, b.Name, now.CurrentHealthy, b.Healthy)
	}
	return ""
}
