// Package fit says whether a workload may run on a node, and if not, why.
//
// It answers for the workload's next pod. An evicted pod is gone when its
// replacement needs the room, whereas a VM's source pod stays until the migration ends.
package fit

import (
	"sync"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// A rule prepares its test for one workload. It returns nil if it has nothing to ask of that workload.
type (
	rule func(p *Probe) test
	test func(n *cluster.Node) move.Refusal
)

// Cheap rules come first.
var (
	// schedulerRules are the scheduler's filters that depend on what else runs.
	schedulerRules = []rule{requests, hostPorts, attachLimits, podAntiAffinity, podAffinity, topologySpread}
	// ownRules are what we ask besides.
	ownRules = []rule{workloadRules, pinnable, unpinnedCPU, serviceAffinity, preemption, memoryCeiling, quota}
)

// Checker answers from a ledger as it stands.
type Checker struct {
	ledger *ledger.Ledger
	policy policy.Policy
	// inScope marks the nodes that the policy selects.
	inScope     []bool
	emptying    []Emptying
	matchers    []*matcher
	fences      *fences
	eligible    map[eligibleKey]*eligibleNodes
	members     map[*cluster.Service][]*cluster.Workload
	images      imageCache
	searchOrder func() []*cluster.Node
}

// New returns a checker for the ledger.
func New(l *ledger.Ledger, p policy.Policy) *Checker {
	return &Checker{
		ledger:      l,
		policy:      p,
		inScope:     nodesInScope(l.Cluster, p),
		emptying:    make([]Emptying, len(l.Nodes)),
		matchers:    make([]*matcher, len(l.Requirements)),
		fences:      newFences(p.WorkloadRules, l.Nodes),
		eligible:    map[eligibleKey]*eligibleNodes{},
		members:     map[*cluster.Service][]*cluster.Workload{},
		images:      imageCache{},
		searchOrder: sync.OnceValue(func() []*cluster.Node { return searchOrder(l.Snapshot) }),
	}
}

// On returns a checker for another ledger of the same snapshot. The two share what no move changes.
func (c *Checker) On(l *ledger.Ledger) *Checker {
	other := *c
	other.ledger = l
	return &other
}

// Probe asks about one workload on many nodes. It holds until the ledger changes.
type Probe struct {
	checker  *Checker
	ledger   *ledger.Ledger
	workload *cluster.Workload
	from     *cluster.Node
	// restarts is set for a VM that starts afresh, and so leaves no pod behind.
	restarts bool

	schedulerTests, ownTests []test
}

// Probe prepares the questions about a workload, which must not be terminating.
func (c *Checker) Probe(w *cluster.Workload) *Probe {
	p := &Probe{checker: c, ledger: c.ledger, workload: w, from: c.ledger.AssumedNode(w)}
	p.schedulerTests, p.ownTests = p.prepare(schedulerRules), p.prepare(ownRules)
	return p
}

func (p *Probe) prepare(rules []rule) []test {
	var tests []test
	for _, prepare := range rules {
		if t := prepare(p); t != nil {
			tests = append(tests, t)
		}
	}
	return tests
}

// Schedulable says whether the scheduler's filters would accept the next pod on the node.
func (p *Probe) Schedulable(n *cluster.Node) move.Refusal {
	if refusal := p.checker.Suits(p.workload.Requirements, n); refusal.Refused() {
		return refusal
	}
	if p.workload.VM != nil && n == p.from {
		return move.Refuse(move.PodAntiAffinity, "it runs on %s already", n.Name)
	}
	return firstRefusal(p.schedulerTests, n)
}

// Fits says whether the workload may be moved to the node.
func (p *Probe) Fits(n *cluster.Node, urgency move.Urgency) move.Refusal {
	if refusal := p.checker.Receives(p.workload.Requirements, n, urgency); refusal.Refused() {
		return refusal
	}
	if refusal := p.Schedulable(n); refusal.Refused() {
		return refusal
	}
	if refusal := firstRefusal(p.ownTests, n); refusal.Refused() || urgency == move.Urgent {
		return refusal
	}
	return p.CPUCeiling(n)
}

func firstRefusal(tests []test, n *cluster.Node) move.Refusal {
	for _, t := range tests {
		if refusal := t(n); refusal.Refused() {
			return refusal
		}
	}
	return move.Refusal{}
}

// vacates reports whether the workload will have left the node when its next pod is placed.
func (p *Probe) vacates(n *cluster.Node) bool {
	return (p.workload.VM == nil || p.restarts) && n == p.from
}

// From returns the node that the workload would leave.
func (p *Probe) From() *cluster.Node { return p.from }
