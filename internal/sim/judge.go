package sim

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const (
	preferNoEviction = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
	// rounding keeps a move that ends exactly on a ceiling from being judged by the last bit of a sum.
	rounding = 1e-6
)

// step is a move with its names looked up.
type step struct {
	move.Move
	*workload
	from, to *host
}

// judge holds moves and plans against the promises.
type judge struct {
	metrics Metrics
	clock   *clock
	store   *store
	render  *renderer
	virt    *virtController
	watch   *watch
}

// checkPlan records the promises that a plan breaks before any of it is carried out.
func (j *judge) checkPlan(p *plan.Plan) {
	j.checkEmptied(p)
	j.checkRules(p)
	for _, m := range p.Moves {
		if m.Reason == "" || m.Goal == "" {
			j.watch.breach(GivesReasons, "the move of %s/%s has no reason", m.Namespace, m.Name)
		}
	}
	for _, b := range p.Blocked {
		if b.Reason == "" || b.Detail == "" {
			j.watch.breach(GivesReasons, "%s/%s on %s is blocked for no reason", b.Namespace, b.Name, b.Node)
		}
	}
}

// checkMove records the promises that a move breaks. It returns why the move cannot be carried out at all, if so.
func (j *judge) checkMove(m move.Move, wl *workload, to *host) (impossible string) {
	report := func(p Promise, why string) string {
		if why != "" {
			j.watch.breach(p, "%s %s/%s from %s to %s for %s: %s", m.Action, m.Namespace, m.Name, m.From, m.To, m.Goal, why)
		}
		return why
	}
	if m.Action == move.Evict && (wl != nil && wl.vm != nil || j.store.isLauncher(m.Namespace, m.Name)) {
		return report(NoVMStops, "it is a VM")
	}
	if !possible(m, wl, to) {
		return report(EveryMoveFits, "there is no such move to make")
	}
	s := step{m, wl, wl.pod.host, cmp.Or(to, wl.pod.host)}
	report(LeavesAlone, cmp.Or(j.optedOut(s), s.immovable(), j.unwarranted(s), s.againstAutoscalers()))
	report(Yields, cmp.Or(j.pastKubeVirtLimits(s), j.pastPolicyLimits(s)))
	report(KeepsRules, j.untimely(s))
	if wl.finished() {
		return ""
	}
	j.checkDestination(s, report)
	if m.Goal == move.Load && j.measuresLoad() && (j.metrics.Absent || s.from.Fault != "" || to.Fault != "") {
		report(UnknownIsNotIdle, "the load of a host is unknown")
	}
	if m.Goal != move.Lifecycle && m.Goal != move.Drain && slices.Contains(wl.left, to) {
		report(Converges, "it goes back where it came from")
	}
	if j.store.budgetRefuses(wl) {
		return report(KeepsBudgets, "its budget allows nothing")
	}
	if wl.vm != nil && (wl.vm.NotMigratable != "" || wl.migration != nil) {
		return "KubeVirt refused the migration"
	}
	return ""
}

func (j *judge) checkDestination(s step, report func(Promise, string) string) {
	if s.To == "" {
		report(EveryMoveFits, j.needNotWait(s))
	} else if s.vm != nil || s.replica.Owner != DaemonSet {
		report(EveryMoveFits, cmp.Or(j.misfit(s), j.misplaced(s)))
		report(KeepsRules, j.forbids(s.workload, s.to))
	}
	if s.to != s.from {
		report(EveryMoveFits, j.aboveCeiling(s))
	}
}

// possible allows only Lifecycle to leave a pod where it is, and wants no destination for a finished pod. A drain may give a pod none.
func possible(m move.Move, wl *workload, to *host) bool {
	switch {
	case wl == nil || wl.pod.host == nil || wl.pod.host.Name != m.From || m.Action == move.Migrate && wl.vm == nil:
		return false
	case wl.finished():
		return m.To == "" && m.Goal == move.Lifecycle
	case m.To == "":
		return wl.vm == nil && m.Goal == move.Drain
	}
	return to != nil && (m.From != m.To || m.Goal == move.Lifecycle)
}

func (j *judge) measuresLoad() bool {
	load := j.watch.policy.Goals.Load
	return load == nil || load.Source != policy.Requests
}

func (j *judge) optedOut(s step) string {
	p, annotations := j.watch.policy, labels.Set(s.pod.Annotations)
	switch {
	case annotations.Has(holdAnnotation) || j.store.namespace(s.pod.Namespace).Hold || s.from.Hold:
		return "it is held"
	case s.vm != nil && annotations.Has(preferNoEviction):
		return "it prefers no eviction"
	case s.Goal == move.Drain:
		return "" // a person's order overrides the policy's scope
	case !p.Namespaces.Allows(s.pod.Namespace):
		return "its namespace is excluded"
	case !p.Nodes.Matches(labels.Set(s.from.node.Labels)) || !p.Nodes.Matches(labels.Set(s.to.node.Labels)):
		return "a host is outside the policy"
	}
	return ""
}

func (s step) immovable() string {
	switch {
	case s.finished():
		return ""
	case s.vm == nil && s.replica.Owner == NoOwner:
		return "nothing would replace it"
	case s.vm == nil && s.replica.Owner == DaemonSet && s.to != s.from:
		return "nothing would replace it on another host"
	case s.vm != nil && s.Goal == move.Lifecycle:
		return "a migration does not renew a guest"
	case s.vm == nil:
		return ""
	case s.vm.NotMigratable != "" || (s.vm.Paused && s.Goal != move.Drain):
		return "it is paused or cannot migrate"
	case s.migration != nil:
		return "it is migrating"
	case s.vmi.Status.EvacuationNodeName != "" && (s.Goal != move.Drain || s.awaitsEvacuation()):
		return "it is marked for evacuation" // a drain moves those that KubeVirt never will
	}
	return ""
}
