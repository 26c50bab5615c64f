package plan

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Skip is a planned move that no longer holds.
type Skip struct {
	Move   move.Move
	Reason move.Reason
	Detail string
}

// workloadKey tells a VM from a pod of the same name.
type workloadKey struct {
	action          move.Action
	namespace, name string
}

func keyOf(m move.Move) workloadKey { return workloadKey{m.Action, m.Namespace, m.Name} }

// Approved plans those of the approved moves that have not been tried and still hold, and no
// others. Each is rechecked with the moves before it, and the waves are built afresh.
func Approved(c *usage.Cluster, p policy.Policy, approved, tried []move.Move) *Plan {
	b := newBalancer(search.New(c, p))
	b.sim.Eligibility.UpTo = policy.Manual
	made := b.begin()
	made.Skipped = b.takeEarlier(approved, true, tried...)
	b.finish(made)
	markFromFile(made.Moves, approved)
	for _, step := range made.Steps {
		markFromFile(step.Moves, approved)
	}
	made.Taints = taintChanges(b.sim)
	made.Emptied = slices.DeleteFunc(made.Emptied, func(name string) bool { return len(b.sim.Ledger.On(c.Node(name)).Occupants()) > 0 })
	return made
}

// markFromFile carries the mark over to the moves as they were planned again.
func markFromFile(moves, approved []move.Move) {
	for i, m := range moves {
		moves[i].FromFile = slices.ContainsFunc(approved, func(a move.Move) bool { return a.FromFile && a.Same(m) })
	}
}

// emptiedBy returns the nodes that the moves say are being emptied, and not those that a goal would now choose.
// It leaves out a node that the goal has no cause to empty, or an edit could have any node marked.
func (b *builder) emptiedBy(approved []move.Move) (nodes []*cluster.Node) {
	r, unearned := newRechecker(b.sim, b.goals), map[*cluster.Node]bool{}
	for _, named := range approved {
		m, g, refusal := r.resolve(named)
		n := b.sim.Ledger.Node(named.From)
		if !isOn(g) || !g.Traits().EmptiesNodes || n == nil {
			continue
		}
		if nodes = append(nodes, n); !refusal.Refused() {
			_, refusal = g.Admit(b.sim, search.NewStep(m))
			unearned[n] = unearned[n] || refusal.Reason == move.NoBetterNode
		}
	}
	return slices.DeleteFunc(nodes, func(n *cluster.Node) bool { return unearned[n] })
}

// takeEarlier takes those moves of an earlier plan that have not been tried and still hold, and returns those that do not hold.
func (b *builder) takeEarlier(moves []move.Move, approved bool, tried ...move.Move) (skipped []Skip) {
	emptying := b.emptiedBy(moves)
	b.sim.SetEmptying(fit.Compacted, emptying...)
	for _, step := range stepsOf(slices.DeleteFunc(slices.Clone(moves), func(m move.Move) bool { return slices.ContainsFunc(tried, m.Same) })) {
		skipped = append(skipped, b.takeStep(step, approved)...)
	}
	// With its moves deleted or skipped, a node is not emptied after all.
	b.sim.SetEmptying(fit.NotEmptied, slices.DeleteFunc(emptying, func(n *cluster.Node) bool {
		account := b.sim.Ledger.On(n)
		return len(account.Occupants()) == 0 || account.Departures() > 0
	})...)
	return skipped
}

// takeRecommended keeps to an earlier recommendation, so that noise in the load does not change it under an approver's hands.
func (b *builder) takeRecommended(moves []move.Move) (skipped []Skip) {
	if b.sim.Policy.HasMode(policy.Manual) {
		b.mode = move.Manual
		return b.takeEarlier(moves, false)
	}
	for _, m := range moves {
		skipped = append(skipped, Skip{m, move.OutOfScope, "the policy no longer asks for approval"})
	}
	return skipped
}

// takeStep takes the step if it holds as a whole, and otherwise those of its moves that hold by themselves.
func (b *builder) takeStep(earlier move.Step, approved bool) (skipped []Skip) {
	r := newRechecker(b.sim, b.goals)
	if len(earlier.Moves) == 2 {
		if step, holds := r.pair(earlier); holds {
			b.take(step)
			return nil
		}
	}
	for _, m := range earlier.Moves {
		if step, refusal := r.one(m, approved); refusal.Refused() {
			skipped = append(skipped, Skip{m, refusal.Reason, refusal.Detail()})
		} else {
			b.take(step)
		}
	}
	return skipped
}

// stepsOf groups a file's moves. In a file without step ids, a swap is two moves in a row that exchange their nodes.
func stepsOf(moves []move.Move) (steps []move.Step) {
	for _, m := range moves {
		last := len(steps) - 1
		i := slices.IndexFunc(steps, func(step move.Step) bool { return m.Step != "" && step.ID == m.Step })
		if m.Step == "" && last >= 0 && steps[last].ID == "" && steps[last].Moves[0].From == m.To && steps[last].Moves[0].To == m.From {
			i = last
		}
		if i >= 0 && len(steps[i].Moves) == 1 {
			steps[i].Moves = append(steps[i].Moves, m)
		} else {
			steps = append(steps, move.Step{ID: m.Step, Moves: []move.Move{m}})
		}
	}
	return steps
}

// CheckEvictions returns ErrEvictsVM if one of the evictions names a VM, or its launcher.
func CheckEvictions(c *usage.Cluster, moves []move.Move) error {
	for _, m := range moves {
		ns := c.NamespaceNamed(m.Namespace)
		if m.Action != move.Evict || ns == nil || c.Find(m.Action, m.Namespace, m.Name) != nil {
			continue
		}
		if slices.ContainsFunc(ns.Workloads, func(w *cluster.Workload) bool { return w.VM != nil && (w.Name == m.Name || w.Pod.Name == m.Name) }) {
			return fmt.Errorf("%s/%s: %w", m.Namespace, m.Name, ErrEvictsVM)
		}
	}
	return nil
}
