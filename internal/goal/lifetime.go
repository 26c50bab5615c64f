package goal

import (
	"fmt"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func oldPods(s *State) (problems []Problem) {
	for _, g := range s.Policy.Goals.Lifetime {
		problems = append(problems, s.wornOut(g.Scope, func(w *cluster.Workload) string { return pastLifetime(g, w, s.Ledger.Now) })...)
	}
	return problems
}

func pastLifetime(g policy.Lifetime, w *cluster.Workload, now time.Time) string {
	pod, statuses := w.Pod, containers(w.Pod, g.InitContainers, g.EphemeralContainers)
	age := now.Sub(pod.CreationTimestamp.Time)
	holds := func(want policy.PodCondition) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c object.PodCondition) bool { return conditionMatches(want, c, now) })
	}
	switch {
	case g.MaxAge != nil && age <= *g.MaxAge,
		ownedBy(w, g.ExcludeOwnerKinds),
		len(g.IncludeOwnerKinds) > 0 && !ownedBy(w, g.IncludeOwnerKinds),
		!inState(pod, statuses, g.States),
		!exitedWith(statuses, g.ExitCodes),
		len(g.Conditions) > 0 && !slices.ContainsFunc(g.Conditions, holds):
		return ""
	case g.MaxAge != nil:
		return fmt.Sprintf("it is %s old, and may live for %s", age.Round(time.Second), *g.MaxAge)
	}
	return fmt.Sprintf("it is %s, in a state that the policy names", pod.Status.Phase)
}

func conditionMatches(want policy.PodCondition, c object.PodCondition, now time.Time) bool {
	is := func(wanted, got string) bool { return wanted == "" || wanted == got }
	longEnough := want.MinAge == 0 || (!c.LastTransitionTime.IsZero() && now.Sub(c.LastTransitionTime.Time) >= want.MinAge)
	return is(want.Type, string(c.Type)) && is(want.Status, string(c.Status)) && is(want.Reason, c.Reason) && longEnough
}
