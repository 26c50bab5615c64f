package plan

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// emptiedAtOnce keeps a change of mind from leaving many nodes half empty.
const emptiedAtOnce = 2

const evacuationWaits = "an evacuation waits for one of KubeVirt's slots"

// limiter counts what one wave has used of each concurrency limit.
type limiter struct {
	kubeVirt *cluster.KubeVirt
	limits   policy.Limits
	used     map[counter]int
	// startsNow is set for the first wave. The others are forecasts.
	startsNow bool
	// evacuating is set while an evacuation waits for one of KubeVirt's slots.
	evacuating bool
	// halfOpen allows one migration at a time.
	halfOpen bool
	// emptying holds the nodes that the wave has begun to empty.
	emptying map[*cluster.Node]bool
	// leaving holds the nodes that a workload is leaving for another.
	leaving map[*cluster.Node]bool
}

// counter names one limit.
type counter struct {
	kind            counterKind
	goal            move.Goal
	namespace, name string
}

type counterKind int

const (
	policyTotal counterKind = iota
	policyNode
	policyNamespace
	goalNode
	kubeVirtTotal
	kubeVirtNode
	// kubeVirtHeld leaves out the migrations that only wait for a slot.
	kubeVirtHeld
	owner
	controlPlane
	disruptionBudget
	breaker
	hourly
)

// limit is a counter that a move adds to, and its most. Nil has no end.
type limit struct {
	counter
	most *int
}

// newLimiter returns one for an empty wave. One that starts now counts what is under way:
// virt-rebalancer's own moves against the policy's limits, and everyone's migrations against KubeVirt's.
func newLimiter(s *search.Simulation, startsNow bool) *limiter {
	l := &limiter{
		kubeVirt: &s.Ledger.KubeVirt, limits: s.Policy.Limits, startsNow: startsNow, halfOpen: s.Eligibility.Pause.HalfOpen,
		used: map[counter]int{}, emptying: map[*cluster.Node]bool{}, leaving: map[*cluster.Node]bool{},
	}
	if !startsNow {
		return l
	}
	l.used[counter{kind: hourly}] = s.Eligibility.MigrationsInLastHour()
	for _, r := range s.Ledger.History {
		if r.UnderWay() {
			l.use(l.policyLimits(move.Move{Action: r.Action, Goal: r.Goal, Namespace: r.Namespace, From: r.From}))
		}
	}
	for _, m := range l.kubeVirt.InFlight {
		l.use(l.kubeVirtLimits(m.VM.Node, false))
		if m.Stage != cluster.Running {
			l.used[counter{kind: kubeVirtHeld}]--
		}
	}
	for _, m := range l.kubeVirt.InFlight {
		overbooked := l.used[counter{kind: kubeVirtTotal}] > l.kubeVirt.PerCluster || l.used[counter{kind: kubeVirtNode, name: m.VM.Node.Name}] > l.kubeVirt.PerNode
		if m.Evacuation && (m.Stage == cluster.Queued || (m.Stage == cluster.Marked && overbooked)) {
			l.evacuating = true
		}
	}
	return l
}

func (l *limiter) policyLimits(m move.Move) []limit {
	limits := []limit{
		{counter{kind: policyTotal}, l.limits.Total},
		{counter{kind: policyNode, name: m.From}, l.limits.PerNode},
		{counter{kind: policyNamespace, namespace: m.Namespace}, l.limits.PerNamespace},
		{counter{kind: goalNode, goal: m.Goal, name: m.From}, m.Traits.PerNode},
	}
	if l.halfOpen && m.Action == move.Migrate && !m.Traits.Ordered {
		limits = append(limits, limit{counter{kind: breaker}, new(1)})
	}
	return limits
}

// kubeVirtLimits lets a move that unblocks other migrations take a slot that they are counted for, and cannot use.
func (l *limiter) kubeVirtLimits(from *cluster.Node, unblocks bool) []limit {
	total := &l.kubeVirt.PerCluster
	if unblocks {
		total = nil
	}
	return []limit{
		{counter{kind: kubeVirtTotal}, total},
		{counter{kind: kubeVirtHeld}, &l.kubeVirt.PerCluster},
		{counter{kind: kubeVirtNode, name: from.Name}, &l.kubeVirt.PerNode},
	}
}

func (l *limiter) limitsOn(m search.Move) []limit {
	w, namespace := m.Workload, m.Workload.Namespace.Name
	limits := l.policyLimits(move.Move{Action: w.Action(), Goal: m.Goal, Namespace: namespace, From: m.From.Name, Traits: m.Traits})
	switch {
	case w.VM != nil:
		return append(append(limits, l.kubeVirtLimits(m.From, m.Traits.Unblocks)...), limit{counter{kind: hourly}, l.limits.MigrationsPerHour})
	case w.Finished:
		return limits // its going disrupts nothing
	}
	if w.OwnerGroup != nil {
		limits = append(limits, limit{counter{kind: owner, namespace: namespace, name: w.Owner()}, new(1)})
	}
	if w.ControlPlane() != nil {
		limits = append(limits, limit{counter{kind: controlPlane, namespace: namespace}, new(1)})
	}
	for _, b := range w.DrawsOn() {
		limits = append(limits, limit{counter{kind: disruptionBudget, namespace: namespace, name: b.Name}, new(max(1, b.Allowed))})
	}
	return limits
}

// allows says whether the wave has room for one more move.
func (l *limiter) allows(m search.Move) move.Refusal {
	full := func(x limit) bool { return x.most != nil && l.used[x.counter] >= *x.most }
	switch {
	case l.evacuating && m.Workload.VM != nil && !m.Traits.Unblocks:
		return move.Refuse(move.LimitReached, evacuationWaits)
	case m.Waits && l.startsNow, m.Traits.WaitsForHost && l.leaving[m.From]:
		return move.Refuse(move.Busy, "it has to wait for its turn")
	case m.Traits.EmptiesNodes && !l.emptying[m.From] && len(l.emptying) == emptiedAtOnce, slices.ContainsFunc(l.limitsOn(m), full):
		return move.Refuse(move.LimitReached, "the moves under way take up a limit")
	}
	return move.Refusal{}
}

func (l *limiter) count(m search.Move) {
	l.use(l.limitsOn(m))
	l.leaving[m.From] = l.leaving[m.From] || m.Relocates()
	if m.Traits.EmptiesNodes {
		l.emptying[m.From] = true
	}
}

func (l *limiter) use(limits []limit) {
	for _, x := range limits {
		l.used[x.counter]++
	}
}
