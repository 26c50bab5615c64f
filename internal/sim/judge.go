package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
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

// judge records the promises that a move breaks. It returns why the move cannot be carried out at all, if so.
func (w *World) judge(m move.Move, wl *workload, to *host) (impossible string) {
	report := func(p Promise, why string) string {
		if why != "" {
			w.breach(p, "%s %s/%s from %s to %s for %s: %s", m.Action, m.Namespace, m.Name, m.From, m.To, m.Goal, why)
		}
		return why
	}
	if m.Action == move.Evict && (wl != nil && wl.vm != nil || w.isLauncher(m.Namespace, m.Name)) {
		return report(NoVMStops, "it is a VM")
	}
	if !possible(m, wl, to) {
		return report(EveryMoveFits, "there is no such move to make")
	}
	s := step{m, wl, wl.pod.host, cmp.Or(to, wl.pod.host)}
	report(LeavesAlone, cmp.Or(w.optedOut(s), s.immovable(), w.unwarranted(s), s.againstAutoscalers()))
	report(Yields, cmp.Or(w.pastKubeVirtLimits(s), w.pastPolicyLimits(s)))
	if wl.finished() {
		return ""
	}
	if wl.vm != nil || wl.replica.Owner != DaemonSet {
		report(EveryMoveFits, cmp.Or(w.misfit(s), w.misplaced(s)))
	}
	if s.to != s.from {
		report(EveryMoveFits, w.aboveCeiling(s))
	}
	if m.Goal == move.Load && w.measuresLoad() && (w.metrics.Absent || s.from.Fault != "" || to.Fault != "") {
		report(UnknownIsNotIdle, "the load of a host is unknown")
	}
	if m.Goal != move.Lifecycle && m.Goal != move.Drain && slices.Contains(wl.left, to) {
		report(Converges, "it goes back where it came from")
	}
	if w.budgetRefuses(wl) {
		return report(KeepsBudgets, "its budget allows nothing")
	}
	if wl.vm != nil && (wl.vm.NotMigratable != "" || wl.migration != nil) {
		return "KubeVirt refused the migration"
	}
	return ""
}

// possible allows only Lifecycle to leave a pod where it is, and wants no destination for a finished pod.
func possible(m move.Move, wl *workload, to *host) bool {
	switch {
	case wl == nil || wl.pod.host == nil || wl.pod.host.Name != m.From || m.Action == move.Migrate && wl.vm == nil:
		return false
	case wl.finished():
		return m.To == "" && m.Goal == move.Lifecycle
	}
	return to != nil && (m.From != m.To || m.Goal == move.Lifecycle)
}

func (w *World) measuresLoad() bool {
	load := w.watch.policy.Goals.Load
	return load == nil || load.Source != policy.Requests
}

// budgetRefuses follows the eviction API, which lets a Pending pod go, and one that is not Ready while enough others are.
func (w *World) budgetRefuses(wl *workload) bool {
	if wl.replica == nil || wl.replica.MaxUnavailable == nil || wl.pod.Status.Phase == corev1.PodPending {
		return false
	}
	status := w.budgetStatus(wl.replica)
	spare := !wl.pod.ready && status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	return !spare && status.DisruptionsAllowed == 0
}

func (w *World) isLauncher(namespace, name string) bool {
	return slices.ContainsFunc(w.livePods(), func(p *pod) bool { return p.Namespace == namespace && p.Name == name && p.owner.vm != nil })
}

func (w *World) optedOut(s step) string {
	p, annotations := w.watch.policy, labels.Set(s.pod.Annotations)
	switch {
	case annotations.Has(holdAnnotation) || w.namespace(s.pod.Namespace).Hold || s.from.Hold:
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
	case s.vm.NotMigratable != "" || s.vm.Paused:
		return "it is paused or cannot migrate"
	case s.migration != nil:
		return "it is migrating"
	case s.vmi.Status.EvacuationNodeName != "" && (s.Goal != move.Drain || s.vm.EvictionStrategy != virtv1.EvictionStrategyExternal):
		return "it is marked for evacuation"
	}
	return ""
}

// expected is the scheduler's layout, with the pods that it has yet to place where they are meant to go.
func (w *World) expected() layout {
	l := w.scheduled()
	for _, wl := range w.workloads {
		if p := wl.pod; p.host == nil {
			l = append(l, placement{p, p.bound})
		}
	}
	return l
}

// settled has each workload once, where it will be when the moves under way have ended.
func (w *World) settled() layout {
	l := make(layout, len(w.workloads))
	for i, wl := range w.workloads {
		l[i] = placement{wl.pod, cmp.Or(wl.pod.host, wl.pod.bound)}
		if m := wl.migration; m != nil && m.target != nil {
			l[i].host = cmp.Or(m.target.host, m.expected, l[i].host)
		}
	}
	return l
}

func (l layout) without(wl *workload) layout {
	return slices.DeleteFunc(l, func(at placement) bool { return at.pod.owner == wl })
}

// misfit judges a VM without its pin, which would hide hard skew from the scheduler.
func (w *World) misfit(s step) string {
	p, l := s.pod, w.expected()
	if s.vm != nil {
		p = w.renderTarget(s.workload, s.from, nil)
		if !w.quotaAdmits(p) {
			return "the quota has no room for the target pod"
		}
	} else {
		l = l.without(s.workload)
	}
	if s.to.Cordoned || s.to.NotReady {
		return "the destination is cordoned or not Ready"
	}
	if why := cmp.Or(l.refusal(p, s.to), w.skewAfter(s, p)); why != "" {
		return why
	}
	couldPreempt := slices.ContainsFunc(l, func(at placement) bool {
		return at.host == s.to && at.pod.owner.vm != nil && at.pod.owner.Priority < s.Priority
	})
	if why := l.shortage(p, s.to, 2); couldPreempt && why != "" {
		return "it could preempt a VM, and twice over there is " + why
	}
	return ""
}

// aboveCeiling judges by true use, so only where the planner could have known it.
func (w *World) aboveCeiling(s step) string {
	if w.metrics.NoWorkloads {
		return ""
	}
	used, busy, steady := s.UsedGiB, s.to.Busy+s.busy.at(w.now), len(s.busy) == 1
	for _, at := range w.settled() {
		if wl := at.pod.owner; at.host == s.to {
			used, busy, steady = used+wl.UsedGiB, busy+wl.busy.at(w.now), steady && len(wl.busy) == 1
		}
	}
	ceilings := w.watch.policy.Ceilings
	if share := used / s.to.MemoryGiB; share > ceilings.Memory+rounding {
		return fmt.Sprintf("memory use would reach %.1f%%", 100*share)
	}
	// A saturated source hides how much the workload wants.
	known := steady && !w.metrics.Absent && s.from.Fault == "" && s.to.Fault == "" && !s.from.wasSaturated()
	if share := busy / s.to.Cores; known && !s.urgent() && share > ceilings.CPU+rounding {
		return fmt.Sprintf("CPU use would reach %.1f%%", 100*share)
	}
	return ""
}

func (h *host) wasSaturated() bool {
	return slices.ContainsFunc(h.cpu, func(p point) bool { return p.value == 1 })
}

// pastKubeVirtLimits counts every unfinished migration, and every evacuation that is about to become one.
// It leaves out one that has been Pending for over ten minutes and does not take a slot that is free.
func (w *World) pastKubeVirtLimits(s step) string {
	if s.vm == nil {
		return ""
	}
	stalled := func(wl *workload) bool {
		m := wl.migration
		return m != nil && m.target == nil && w.slotIsFree(m.from) && w.Now().Sub(m.CreationTimestamp.Time) > 10*time.Minute
	}
	inFlight := func(wl *workload) bool { return (wl.migration != nil || wl.awaitsEvacuation()) && !stalled(wl) }
	if n := count(w.workloads, inFlight); n >= int(w.kubeVirt.PerCluster) {
		return fmt.Sprintf("%d migrations are in flight", n)
	}
	if n := count(w.workloads, func(wl *workload) bool { return wl.pod.host == s.from && inFlight(wl) }); n >= int(w.kubeVirt.PerNode) {
		return fmt.Sprintf("%d migrations are leaving the host", n)
	}
	waiting := find(w.workloads, func(wl *workload) bool {
		return wl.awaitsEvacuation() && (wl.migration == nil || wl.migration.target == nil) && !w.slotIsFree(wl.pod.host)
	})
	if waiting != nil {
		return "the evacuation of " + waiting.name + " waits for a slot"
	}
	return ""
}

// pastPolicyLimits takes the moves that start at one instant for a wave.
func (w *World) pastPolicyLimits(s step) string {
	wave := w.watch.started[len(w.watch.started)-count(w.watch.started, func(o Started) bool { return o.At == w.now }):]
	full := func(limit *int, counts func(Started) bool) bool { return limit != nil && count(wave, counts) >= *limit }
	limits := w.watch.policy.Limits
	if full(limits.Total, func(Started) bool { return true }) ||
		full(limits.PerNode, func(o Started) bool { return o.From == s.From }) ||
		full(limits.PerNamespace, func(o Started) bool { return o.Namespace == s.pod.Namespace }) {
		return "the wave is at the policy's limit"
	}
	return ""
}
