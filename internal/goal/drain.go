package goal

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const (
	// mostExtraMoves bounds the moves that only make room.
	mostExtraMoves = 4
	drainPatience  = 100_000
)

// NewDrain returns the state from which the nodes are drained. Being a person's order, a drain
// overrides the policy's scope, windows and pauses, but keeps its limits, ceilings and placement rules.
func NewDrain(snapshot *usage.Cluster, p policy.Policy, nodes []*cluster.Node) *State {
	p.Nodes, p.VirtualizationNodesOnly, p.Namespaces = labels.Everything(), false, policy.Namespaces{}
	p.Schedule, p.Limits.MigrationsPerHour, p.Goals = policy.Schedule{}, nil, policy.Goals{}
	for _, limit := range []**int{&p.Limits.Total, &p.Limits.PerNode, &p.Limits.PerNamespace} {
		if !allows(*limit, 1) {
			*limit = nil
		}
	}
	s := NewState(snapshot, p)
	s.Pause, s.Warnings = Pause{}, nil
	for i, n := range snapshot.Nodes {
		s.Taints[i] = CurrentTaints(n)
	}
	s.setFate(nodes, fit.Drained)
	return s
}

// Drain returns the steps that take all that can leave off the drained nodes, and names the rest.
func (s *State) Drain() Outcome {
	var queue []*cluster.Workload
	var stuck []refusedWorkload
	for _, n := range s.Ledger.Nodes {
		if s.Fit.Emptying(n) != fit.Drained {
			continue
		}
		for _, w := range s.tenants(n) {
			if refusal, waits := s.mayBeDrained(w); refusal.Refused() && !waits {
				stuck = append(stuck, refusedWorkload{w, refusal})
			} else {
				queue = append(queue, w)
			}
		}
	}
	s.hardestFirst(queue)
	shifts, homeless := s.evacuate(queue)

	var outcome Outcome
	for _, shift := range shifts {
		if shift.Reason = shift.From.Name + " is being drained"; s.Fit.Emptying(shift.From) != fit.Drained {
			shift.Reason = "it makes room for a drain"
		}
		if shift.Workload.Vital != "" {
			s.warnf("the drain evicts %s, which is %s", shift.Workload, shift.Workload.Vital)
		}
		_, shift.Waits = s.mayBeDrained(shift.Workload)
		outcome.Steps = append(outcome.Steps, Step{shift})
	}
	for _, r := range slices.Concat(stuck, homeless) {
		b := s.blocked(r.workload, move.Drain, "", r.why)
		b.Node = s.Ledger.AssumedNode(r.workload).Name
		b.Problem = b.Node + " is to be drained"
		outcome.Blocked = append(outcome.Blocked, b)
	}
	return outcome
}

// evacuate tries for a balanced result, then for any, then with ever more extra moves. Failing that, it places what it can.
func (s *State) evacuate(queue []*cluster.Workload) (shifts []Shift, homeless []refusedWorkload) {
	order := s.coolestFirst
	p := packer{State: s, goal: move.Drain, fillers: s.drainFillers}
	p.destinations = func(w *cluster.Workload) iter.Seq[*cluster.Node] { return s.evacuee(w, move.Drain).destinations(order) }
	if shifts, ok := p.rehearse(queue, 0, 0); ok {
		return shifts, nil
	}
	order = s.fullestFirst
	for extra := range mostExtraMoves + 1 {
		if shifts, ok := p.rehearse(queue, extra, drainPatience); ok {
			return shifts, nil
		}
	}
	p.placed = nil
	s.Ledger.Attempt(func() bool {
		homeless = p.settle(queue, 1, drainPatience/len(queue), func(w *cluster.Workload) move.Refusal { return s.evacuee(w, move.Drain).whyNot() })
		return false
	})
	return p.placed, homeless
}

func (s *State) coolestFirst(a, b *cluster.Node) int {
	use := func(n *cluster.Node) float64 {
		share := s.Ledger.On(n).Use(usage.Short).Over(n.Capacity)
		return max(share.CPU, share.Memory, s.Ledger.On(n).SharedPoolUse(nil))
	}
	return cmp.Or(unsetFirst(s.Ledger.LoadOn(b).Known(), s.Ledger.LoadOn(a).Known()), lowerFirst(use(a), use(b)))
}

// mayBeDrained says why the workload cannot leave now, and whether that will pass.
func (s *State) mayBeDrained(w *cluster.Workload) (why move.Refusal, waits bool) {
	for _, refusal := range []move.Refusal{w.Unmovable, held(w), s.allowance(w), s.tooDirty(w)} {
		if refusal.Refused() {
			return refusal, false
		}
	}
	budgets := w.DrawsOn()
	switch spent := len(budgets) == 1 && budgets[0].Allowed < 1; {
	case w.Busy.Refused() && !w.Drainable:
		// Only a migration that is under way is sure to end.
		return w.Busy, w.Busy.Reason == move.Busy && s.inFlight(w) || w.VM == nil
	case !w.Node.Ready:
		return move.Refuse(move.NodeUnavailable, "its node is not Ready"), false
	case len(budgets) > 1:
		return disruption(w), false
	case spent:
		return move.Refuse(move.BudgetSpent, "the PodDisruptionBudget %s allows no eviction", budgets[0].Name), budgets[0].Frees
	}
	if s.awaitsSibling(w) {
		return disruption(w), true
	}
	return move.Refusal{}, false
}

// awaitsSibling holds a pod back for the replacement of one that we evicted, or if it is all that
// still serves. Any other sibling that never gets Ready must not hold a drain for ever.
func (s *State) awaitsSibling(w *cluster.Workload) bool {
	if w.VM != nil || w.OwnerGroup == nil {
		return false
	}
	if plane := w.ControlPlane(); w.OwnerGroup.Evicting || (w.Ready && w.OwnerGroup.Replacing) || (plane != nil && plane.Evicting) {
		return true
	}
	return w.Ready && w.OwnerGroup.Unready != "" && (w.OwnerGroup.ReadyMembers() == 1 || len(failures(s.past.of(w))) > 0)
}

func (s *State) inFlight(w *cluster.Workload) bool {
	return slices.ContainsFunc(s.Ledger.KubeVirt.InFlight, func(f cluster.Migration) bool { return f.VM == w })
}

// drainFillers returns the VMs on the nodes that refuse the workload only for what runs there, the smallest first.
func (s *State) drainFillers(w *cluster.Workload) (fillers []*cluster.Workload) {
	probe := s.Fit.Probe(w)
	for _, n := range s.openNodes(w.Requirements) {
		if n == s.Ledger.AssumedNode(w) || (!probe.Fits(n, move.Drain).Refused() && len(s.Ledger.Nodes) > exactlyUpTo) {
			continue
		}
		for _, other := range s.Ledger.On(n).Assumed() {
			if other.Requirements.Pinned && !s.Ledger.Moved(other) {
				if refusal, _ := s.mayBeDrained(other); !refusal.Refused() {
					fillers = append(fillers, other)
				}
			}
		}
	}
	slices.SortStableFunc(fillers, func(a, b *cluster.Workload) int { return largestFirst(b, a) })
	return fillers
}
