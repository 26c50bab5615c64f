package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Bar is what a VM that starts has to clear.
type Bar int

// ByRequests is the scheduler's filters. UnderCeilings is those, and the policy's ceilings on use.
const (
	ByRequests Bar = iota
	UnderCeilings
)

// Copies counts the further VMs like a probe's that could start. It holds until the ledger changes.
type Copies struct{ probe *Probe }

// Copies prepares the questions about copies of the workload.
func (p *Probe) Copies() Copies { return Copies{p} }

// Interdependent reports whether where one copy of the workload starts may decide where the next can.
func (c Copies) Interdependent() bool {
	return len(c.probe.workload.Ports) > 0 || slices.ContainsFunc(c.probe.workload.Terms, binds)
}

// OnePerHost reports whether a copy of the workload closes its own host to the next, and no other.
func (c Copies) OnePerHost() bool {
	return OnlyHostsMatter(c.probe.workload) && slices.ContainsFunc(c.probe.workload.Terms, func(ref cluster.TermRef) bool { return binds(ref) && ref.Declares && ref.Member })
}

// On counts those that could start on the node. If it is Interdependent, only the first is proved.
func (c Copies) On(n *cluster.Node, bar Bar) int {
	p := c.probe
	if needs := p.checker.Needs(p.workload); !n.Ready || !needs.Fence.Allows(n) ||
		p.checker.Objections(needs.Requirements, n).Any(WrongLabels|WrongVolumes|Tainted|Cordoned) {
		return 0
	}
	if !p.HasRoom(n) || firstRefusal(p.schedulerTests, n).Refused() || c.portsTaken(n) {
		return 0
	}
	return c.within(n, p.workload.Requests, bar)
}

// BySize is On for VMs that have this one's CPU and memory, and ask nothing else of a node.
func (c Copies) BySize(n *cluster.Node, bar Bar) int {
	return c.within(n, slices.DeleteFunc(slices.Clone(c.probe.workload.Requests), func(a cluster.Amount) bool { return a.Resource > cluster.Pods }), bar)
}

func (c Copies) within(n *cluster.Node, requests cluster.Requests, bar Bar) int {
	copies := math.MaxInt
	for _, amount := range requests {
		copies = min(copies, int(max(0, c.probe.free(n, amount.Resource))/amount.Quantity))
	}
	if bar == UnderCeilings {
		return min(copies, c.underCeilings(n))
	}
	return copies
}

func (c Copies) portsTaken(n *cluster.Node) bool {
	return slices.ContainsFunc(c.probe.workload.Ports, func(own corev1.ContainerPort) bool {
		return slices.ContainsFunc(c.probe.ledger.Batches(), func(b ledger.Batch) bool {
			return b.On == n && slices.ContainsFunc(b.Of.Ports, func(port corev1.ContainerPort) bool { return collide(own, port) })
		})
	})
}

func (c Copies) underCeilings(n *cluster.Node) int {
	p := c.probe
	account, copies := p.ledger.On(n), float64(math.MaxInt32)
	limit := cluster.Use{CPU: p.checker.policy.Ceilings.CPU + rounding, Memory: p.checker.policy.Ceilings.Memory + rounding}.Of(n.Capacity)
	bound := func(room, each float64) {
		if room < 0 {
			copies = 0
		} else if each > 0 {
			copies = min(copies, room/each)
		}
	}
	for window := range usage.Windows {
		use, each := account.Use(window), account.UseOf(p.workload, window)
		for _, reserved := range account.Reservations() {
			use = use.Plus(account.UseOf(reserved, window))
		}
		bound(limit.CPU-use.CPU, each.CPU)
		bound(limit.Memory-use.Memory, each.Memory)
	}
	return int(copies)
}

// Admissible counts the further copies of the workload that its namespace's quotas would admit.
func (c Copies) Admissible() int {
	copies := math.MaxInt
	for _, q := range c.probe.workload.Namespace.Quotas {
		if !governs(q, c.probe.workload.Pod) {
			continue
		}
		own, taken := charge(c.probe.workload.Pod), c.charged(q)
		for name, hard := range q.Spec.Hard {
			if each, used := own[name], q.Status.Used[name]; !each.IsZero() {
				room := hard.AsApproximateFloat64() - used.AsApproximateFloat64() - taken[name]
				copies = min(copies, int(min(math.MaxInt32, max(0, room/each.AsApproximateFloat64()+rounding))))
			}
		}
	}
	return copies
}

func (c Copies) charged(q *corev1.ResourceQuota) map[corev1.ResourceName]float64 {
	started, taken := map[*cluster.Workload]int{}, map[corev1.ResourceName]float64{}
	for _, b := range c.probe.ledger.Batches() {
		if b.Of.Namespace == c.probe.workload.Namespace && governs(q, b.Of.Pod) {
			started[b.Of] += b.Copies
		}
	}
	for w, copies := range started {
		for name, each := range charge(w.Pod) {
			taken[name] += float64(copies) * each.AsApproximateFloat64()
		}
	}
	return taken
}
