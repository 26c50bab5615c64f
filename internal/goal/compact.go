package goal

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// compaction empties underused nodes. It chooses them before any goal has moved anything, so
// that none fills them, and proves the choice again when its own turn comes.
type compaction struct {
	*State
	policy *policy.Compact
	chosen []*cluster.Node
	// underused holds the nodes that it would like to empty, the cheapest first.
	underused []*cluster.Node
	// strained holds a node over a ceiling, for each group that has one. Such a group needs even its empty nodes.
	strained map[*group]*cluster.Node
	tooFew   bool
	// spreads stand for all the terms that have two or more domains to be spread over.
	spreads []*cluster.Term
	// blocked is nil until it has had its turn.
	blocked []move.Blocked
}

func (s *State) newCompaction() *compaction {
	if s.Policy.Goals.Compact == nil {
		return nil
	}
	c := &compaction{State: s, policy: s.Policy.Goals.Compact, strained: map[*group]*cluster.Node{}}
	for _, n := range s.Ledger.Nodes {
		if !s.Fit.InScope(n) || !n.Ready {
			continue
		}
		if c.overCeiling(n) {
			c.strained[s.groups[n.Index]] = n
		}
		if !n.Cordoned && c.isUnderused(n) {
			c.underused = append(c.underused, n)
		}
	}
	c.tooFew = len(c.underused) <= c.policy.MoreUnderusedNodesThan && !slices.ContainsFunc(c.underused, marked)
	c.spreads = s.distinctSpreads()
	slices.SortStableFunc(c.underused, func(a, b *cluster.Node) int { return c.effort(a).compare(c.effort(b)) })
	c.choose(c.underused)
	return c
}

func marked(n *cluster.Node) bool { return carries(n, wellknown.Compacting) }

func (c *compaction) overCeiling(n *cluster.Node) bool {
	lasting := func(window usage.Window) bool {
		share := c.Ledger.On(n).Use(window).Over(n.Capacity)
		return share.CPU > c.Policy.Ceilings.CPU+rounding || share.Memory > c.Policy.Ceilings.Memory+rounding
	}
	return c.Ledger.LoadOn(n).Known() && lasting(usage.Short) && lasting(usage.Long)
}

func (c *compaction) isUnderused(n *cluster.Node) bool {
	for name, below := range c.policy.Below {
		if r := slices.Index(c.Ledger.Resources, name); r >= 0 && c.requested(n, cluster.Resource(r)) > below+rounding {
			return false
		}
	}
	return true
}

func underusedNodes(s *State) []Problem {
	if s.compaction == nil {
		return nil
	}
	return []Problem{s.compaction.empty}
}

func (c *compaction) empty() Outcome {
	if c.blocked != nil {
		return Outcome{Blocked: c.blocked}
	}
	c.setFate(c.chosen, fit.NotEmptied)
	c.choose(c.chosen)
	// Node by node, the first are empty soonest. That packs less well, so it may not work.
	shifts, ok := c.pack(c.queue(c.chosen, true))
	if !ok {
		shifts, _ = c.pack(c.queue(c.chosen, false))
	}
	c.blocked = c.explain(shifts)
	if room := c.Policy.Limits.PlanSize - c.taken; len(shifts) > room {
		c.warnf("emptying the nodes takes %d moves, of which this plan holds %d; later cycles plan the rest", len(shifts), room)
		shifts = shifts[:room]
	}
	var outcome Outcome
	for _, shift := range shifts {
		shift.Reason = fmt.Sprintf("%s is underused, with %.0f%% requested, and can be emptied", shift.From.Name, 100*(1-c.slack(shift.From)))
		_, shift.Waits = c.mayLeave(shift.Workload)
		outcome.Steps = append(outcome.Steps, Step{shift})
	}
	if len(outcome.Steps) == 0 {
		outcome.Blocked = c.blocked
	}
	return outcome
}

func (c *compaction) queue(nodes []*cluster.Node, nodeByNode bool) (queue []*cluster.Workload) {
	for _, n := range nodes {
		tenants := c.tenants(n)
		if nodeByNode {
			c.hardestFirst(tenants)
		}
		queue = append(queue, tenants...)
	}
	if !nodeByNode {
		c.hardestFirst(queue)
	}
	return queue
}

const compactPatience = 3000

func (c *compaction) packer() *packer {
	return &packer{State: c.State, goal: move.Compact, patience: compactPatience, destinations: func(w *cluster.Workload) iter.Seq[*cluster.Node] {
		return c.evacuee(w).destinations(c.fullestFirst)
	}}
}

func (c *compaction) pack(queue []*cluster.Workload) ([]Shift, bool) {
	return c.packer().rehearse(queue, 0, compactPatience)
}

func (c *compaction) evacuee(w *cluster.Workload) *evacuee {
	e, allowed := c.State.evacuee(w, move.Compact), c.destinations(w, []policy.Scope{c.policy.Scope})
	e.objects = func(n *cluster.Node) move.Refusal {
		if e.strainTo(n).worsensAbove(levels) {
			return move.Refuse(move.WorsensPlacement, "on %s it would be worse placed by a rule or a spread that ranks higher", n.Name)
		}
		if c.Policy.Goals.Load != nil && c.heats(n, trade{out: w}) {
			return move.Refuse(move.TargetTooHot, "%s would be hot, and load balancing would undo the move", n.Name)
		}
		if term := c.lastApart(w, n); term != nil {
			return move.Refuse(move.WorsensPlacement, "on %s it would put all of %s together", n.Name, term)
		}
		return amongDestinations(allowed, n)
	}
	return e
}

// lastApart returns a spread that the move would bring down to one host, or one domain.
func (s *State) lastApart(w *cluster.Workload, to *cluster.Node) *cluster.Term {
	for _, tie := range w.Terms {
		term := tie.Term
		if !tie.Member || !asksToBeSpread(term) {
			continue
		}
		oneHost, oneDomain := true, term.Topology.Of(s.Ledger.AssumedNode(w)) != term.Topology.Of(to)
		for _, other := range term.Members {
			if home := s.Ledger.AssumedNode(other); other != w && home != nil {
				oneHost, oneDomain = oneHost && home == to, oneDomain && term.Topology.Of(home) == term.Topology.Of(to)
			}
		}
		if oneHost || oneDomain {
			return term
		}
	}
	return nil
}

// mayLeave says why the workload cannot go now, and whether to wait for it. A node
// that is already marked waits out what will pass, so that it is not left half empty.
func (c *compaction) mayLeave(w *cluster.Workload) (why move.Refusal, waits bool) {
	requesting := func() bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.policy.Below)), func(name corev1.ResourceName) bool {
			r := slices.Index(c.Ledger.Resources, name)
			return r >= 0 && w.Requests.Of(cluster.Resource(r)) > 0
		})
	}
	switch {
	case w.DoNotDisrupt != "":
		return move.Refuse(move.Held, "it asks autoscalers to keep its node: %s", w.DoNotDisrupt), false
	case c.policy.OnlyRequesting && !requesting():
		return move.Refuse(move.OutOfScope, "it requests none of the resources that the policy compacts"), false
	}
	switch why = c.mayMove(w, []policy.Scope{c.policy.Scope}); why.Reason {
	case move.OwnerDisrupted, move.OutsideWindow, move.HourlyBudgetSpent, move.MigrationsFailing:
		waits = true
	case move.BackingOff:
		waits = w.VM != nil // a pod that came back shows that this node cannot be emptied
	case move.BudgetSpent:
		waits = len(w.Budgets()) == 1 && w.Budgets()[0].Frees
	default:
	}
	return why, waits && marked(w.Node)
}
