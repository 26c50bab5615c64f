package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// mayMove says whether the workload may be moved now under one of the scopes, wherever to.
func (s *State) mayMove(w *cluster.Workload, scopes []policy.Scope) move.Refusal {
	if refusal := s.mayEverMove(w, scopes); refusal.Refused() {
		return refusal
	}
	return s.mayMoveNow(w)
}

// mayMoveNow asks only what time would change. The cooldown comes last, since some moves may pass over it.
func (s *State) mayMoveNow(w *cluster.Workload) move.Refusal {
	for _, check := range []func(*cluster.Workload) move.Refusal{
		s.occupied, s.paused, s.outsideWindow, s.overHourlyBudget, s.allowance, s.tooDirty, s.backingOff, disruption, s.coolingDown,
	} {
		if refusal := check(w); refusal.Refused() {
			return refusal
		}
	}
	return move.Refusal{}
}

// mayEverMove leaves out what time would change.
func (s *State) mayEverMove(w *cluster.Workload, scopes []policy.Scope) move.Refusal {
	if w.Unmovable.Refused() {
		return w.Unmovable
	}
	return s.permitted(w, scopes)
}

// permitted says whether the policy, and those who may opt out of it, let the workload go.
func (s *State) permitted(w *cluster.Workload, scopes []policy.Scope) move.Refusal {
	switch {
	case !s.Policy.Namespaces.Allows(w.Namespace.Name):
		return move.Refuse(move.OutOfScope, "the policy leaves the namespace %s alone", w.Namespace.Name)
	case s.leftOut(w).Refused():
		return s.leftOut(w)
	case !s.Fit.InScope(w.Node):
		return move.Refuse(move.OutOfScope, "the policy does not select its node")
	}
	refusal := held(w)
	if refusal.Refused() {
		return refusal
	}
	for _, scope := range scopes {
		if refusal = s.covers(scope, w); !refusal.Refused() {
			break
		}
	}
	return refusal
}

func held(w *cluster.Workload) move.Refusal {
	switch {
	case w.Held:
		return move.Refuse(move.Held, "it has the annotation %s", wellknown.HoldAnnotation)
	case w.Namespace.Held:
		return move.Refuse(move.Held, "its namespace has the annotation %s", wellknown.HoldAnnotation)
	case w.Node.Held:
		return move.Refuse(move.Held, "its node has the annotation %s", wellknown.HoldAnnotation)
	case w.VM != nil && w.PrefersNoEviction:
		return move.Refuse(move.Held, "it has the descheduler's prefer-no-eviction annotation")
	}
	return move.Refusal{}
}

func (s *State) occupied(w *cluster.Workload) move.Refusal {
	switch {
	case w.Busy.Refused():
		return w.Busy
	case s.planned(w):
		return move.Refuse(move.Busy, "this plan moves it already")
	case !w.Node.Ready:
		return move.Refuse(move.NodeUnavailable, "its node is not Ready")
	}
	return move.Refusal{}
}

func (s *State) allowance(w *cluster.Workload) move.Refusal {
	if s.atOnce(w.Action()) < 1 || !allows(s.Policy.Limits.PerNode, 1) {
		return move.Refuse(move.LimitReached, "a limit of 0 allows no move")
	}
	if w.VM != nil && s.Ledger.KubeVirt.PerNode < 1 {
		return move.Refuse(move.LimitReached, "KubeVirt allows no outbound migration")
	}
	return move.Refusal{}
}

// atOnce is how many moves of one namespace a wave could ever hold.
func (s *State) atOnce(action move.Action) int {
	most := s.Policy.Limits.PlanSize
	if action == move.Migrate {
		most = min(most, s.Ledger.KubeVirt.PerCluster, s.migrationsLeft())
	}
	for _, limit := range []*int{s.Policy.Limits.Total, s.Policy.Limits.PerNamespace} {
		if limit != nil {
			most = min(most, *limit)
		}
	}
	return most
}

func allows(limit *int, n int) bool { return limit == nil || n <= *limit }

// disruption keeps an eviction from adding to an outage. A pod that is not Ready serves nobody, so it may go.
func disruption(w *cluster.Workload) move.Refusal {
	if w.VM != nil || w.Finished {
		return move.Refusal{}
	}
	budgets := w.DrawsOn()
	if len(budgets) > 1 {
		return move.Refuse(move.BudgetSpent, "the Eviction API refuses a pod under two PodDisruptionBudgets, %s and %s", budgets[0].Name, budgets[1].Name)
	}
	if len(budgets) == 1 && budgets[0].Allowed < 1 && (w.OwnerGroup == nil || w.OwnerGroup.Unready == "" || !w.Ready) {
		return move.Refuse(move.BudgetSpent, "the PodDisruptionBudget %s allows no eviction", budgets[0].Name)
	}
	for _, family := range []*cluster.OwnerGroup{w.OwnerGroup, w.ControlPlane()} {
		if family != nil && family.Unready != "" && (w.Ready || family.Evicting) {
			return move.Refuse(move.OwnerDisrupted, "%s is waiting for the pod %s", family, family.Unready)
		}
	}
	return move.Refusal{}
}
