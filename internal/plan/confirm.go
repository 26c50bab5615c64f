package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/pending"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// basis is what a plan's first wave has to be checked against again.
type basis struct {
	policy policy.Policy
	scopes map[move.Goal][]policy.Scope
	// emptying is by the node's name.
	emptying map[string]fit.Emptying
	// ordered is set for a person's order, which comes before a Pending VM.
	ordered bool
}

func basisOf(s *search.Simulation, all goals) basis {
	b := basis{policy: s.Policy, scopes: map[move.Goal][]policy.Scope{}, emptying: map[string]fit.Emptying{}}
	for _, g := range all {
		b.scopes[g.Name()], b.ordered = g.Scopes(), b.ordered || g.Traits().Ordered
	}
	for _, n := range s.Ledger.Nodes {
		if emptying := s.Fit.Emptying(n); emptying != fit.NotEmptied {
			b.emptying[n.Name] = emptying
		}
	}
	return b
}

// Confirm looks at the first wave again, in the cluster as it is now, since reading load and planning take time.
// It returns the steps whose first move may start, and the moves that have to wait for a new plan.
func (p *Plan) Confirm(planned, now *usage.Cluster) (steps []move.Step, postponed []Skip) {
	s := search.New(now, p.basis.policy)
	s.Eligibility.UpTo = policy.Manual // an approved move may start, but no Predictive one
	s.Taints = utilization.CurrentTaints(now.Nodes)
	for _, n := range now.Nodes {
		s.Fit.SetEmptying(n, p.basis.emptying[n.Name])
	}
	if !p.basis.ordered {
		pending.KeepRoom(s)
	}
	c := confirmer{p.basis, wave{s, s.Ledger, s.Fit, newLimiter(s, true)}, movedSince(planned, now)}
	for _, step := range p.Steps {
		m := step.Moves[0]
		if m.Wave != 1 || m.Mode != "" {
			continue
		}
		if refusal := c.confirm(m); refusal.Refused() {
			postponed = append(postponed, Skip{m, refusal.Reason, refusal.Detail()})
		} else {
			steps = append(steps, step)
		}
	}
	return steps, postponed
}

type confirmer struct {
	basis basis
	wave  wave
	// moved holds the moves that the plan could not know of.
	moved []search.Move
}

func (c confirmer) confirm(named move.Move) move.Refusal {
	s := c.wave.sim
	m, refusal := resolve(s.Ledger.Snapshot, named)
	if refusal.Refused() {
		return refusal
	}
	request := &eligibility.Request{Traits: m.Traits, Scopes: c.basis.scopes[m.Goal]}
	if refusal := s.Eligibility.Check(m.Workload, request); refusal.Refused() {
		return refusal
	}
	if m.Room != (move.Room{}) {
		if u := s.Ledger.FindUnscheduled(m.Room.Namespace, m.Room.Name); u == nil || s.Ledger.Nominated(u) != nil {
			return move.Refuse(move.NoLongerPending, "the VM that it was to make room for has started or gone, or has room")
		}
	}
	refusedNodes := s.Eligibility.RefusedNodes(m.Workload, request)
	notRefused := func(n *cluster.Node) move.Refusal { return refusedNodes[n.Name] }
	if refusal := c.wave.admits(m, notRefused, s.Eligibility.Destinations(m.Workload, request).Admit); refusal.Refused() {
		return refusal
	}
	// Whoever is to leave a node anyway needs only room. Any other move was worth making only as things stood.
	if i := slices.IndexFunc(c.moved, func(other search.Move) bool { return bearsOn(other, m) }); i >= 0 && !m.Traits.Ordered && !m.Traits.InPlace {
		return move.Refuse(move.Settling, "%s has been moved since the plan was made", c.moved[i].Workload)
	}
	c.wave.start(m)
	s.Eligibility.Plan(m.Workload)
	return move.Refusal{}
}

func bearsOn(other, m search.Move) bool {
	ends := []*cluster.Node{m.From, m.To}
	return slices.Contains(ends, other.From) || slices.Contains(ends, other.To) || shareTerm(m.Workload, other.Workload)
}

// movedSince returns the migrations that anyone has started or given up between two snapshots, and the evictions that virt-rebalancer has.
func movedSince(planned, now *usage.Cluster) (moved []search.Move) {
	assumedNode := func(w *cluster.Workload) string { return cmp.Or(w.TargetNode, w.Node).Name }
	for _, w := range now.Workloads {
		if w.VM == nil {
			continue
		}
		if was := planned.Find(move.Migrate, w.Namespace.Name, w.Name); was != nil && assumedNode(was) != assumedNode(w) {
			moved = append(moved, search.Move{Workload: w, From: now.Node(assumedNode(was)), To: now.Node(assumedNode(w))})
		}
	}
	known := map[types.UID]bool{}
	for _, r := range planned.History {
		known[r.UID] = r.Result != move.Skipped
	}
	for _, r := range now.History {
		if r.Action != move.Evict || r.Result == move.Skipped || known[r.UID] {
			continue
		}
		if w := planned.Find(move.Evict, r.Namespace, r.Name); w != nil {
			moved = append(moved, search.Move{Workload: cmp.Or(now.Find(move.Evict, r.Namespace, r.Name), w), From: now.Node(r.From), To: now.Node(r.To)})
		}
	}
	return moved
}
