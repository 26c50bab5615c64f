// Package lifecycle is the goal that evicts pods which have failed, keep restarting or are too old.
// It never moves a VM, since a migration does not restart a guest.
package lifecycle

import (
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// rule is one part of the policy.
type rule struct {
	scope policy.Scope
	// expired says why the pod is to go, or returns "".
	expired func(w *cluster.Workload, now time.Time) string
}

type evictor struct{ rules []rule }

// New returns the goal.
func New(p policy.Policy) goal.Goal {
	var g evictor
	for _, part := range p.Goals.FailedPods {
		g.rules = append(g.rules, failed(part))
	}
	for _, part := range p.Goals.Restarts {
		g.rules = append(g.rules, restarting(part))
	}
	for _, part := range p.Goals.Lifetime {
		g.rules = append(g.rules, tooOld(part))
	}
	return g
}

func (evictor) Name() move.Goal { return move.Lifecycle }

func (evictor) Traits() move.Traits { return move.Traits{InPlace: true} }

func (g evictor) Scopes() (scopes []policy.Scope) {
	for _, r := range g.rules {
		scopes = append(scopes, r.scope)
	}
	return scopes
}

// Problems has one for each pod that a rule names, the oldest first.
func (g evictor) Problems(s *search.Simulation) (problems []goal.Problem) {
	for _, r := range g.rules {
		pods := slices.DeleteFunc(slices.Concat(s.Ledger.Workloads, s.Ledger.Finished), func(w *cluster.Workload) bool { return !r.names(s, w) })
		slices.SortStableFunc(pods, func(a, b *cluster.Workload) int { return a.Pod.CreationTimestamp.Compare(b.Pod.CreationTimestamp.Time) })
		for _, w := range pods {
			problems = append(problems, func() search.Result {
				if s.Eligibility.Planned(w) {
					return search.Result{}
				}
				m, refusal := g.evict(s, w, r)
				if refusal.Refused() {
					return search.Result{Blocked: []move.Blocked{search.Refused{Workload: w, Why: refusal}.Blocked(g.Name(), m.Reason)}}
				}
				return search.Result{Steps: []search.Step{search.NewStep(m)}}
			})
		}
	}
	return problems
}

// Admit takes the eviction of a pod that a rule still names.
func (g evictor) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	w, refusal := step.Moves[0].Workload, move.Refuse(move.OutOfScope, "no rule of the policy on age, restarts or failure names it")
	for _, r := range g.rules {
		if len(step.Moves) > 1 || !r.names(s, w) {
			continue
		}
		var m search.Move
		if m, refusal = g.evict(s, w, r); !refusal.Refused() {
			m.Reason = step.Moves[0].Reason
			return search.Step{ID: step.ID, Moves: []search.Move{m}}, refusal
		}
	}
	return step, refusal
}

// names leaves out the pods that every node has and that grow old by design, unless the policy asks for them.
func (r rule) names(s *search.Simulation, w *cluster.Workload) bool {
	return w.VM == nil && !w.Terminating && r.expired(w, s.Ledger.Now) != "" && s.Eligibility.Concerns(w, r.scope) &&
		(w.Ownership != cluster.NodeBound || eligibility.EvictsUnmovable(r.scope, w))
}

// evict returns the move to where the pod's replacement is expected, if there will be one.
func (g evictor) evict(s *search.Simulation, w *cluster.Workload, r rule) (search.Move, move.Refusal) {
	purpose := goal.Purpose(g)
	purpose.Scopes = []policy.Scope{r.scope}
	m := search.Move{Workload: w, From: w.Node, Goal: g.Name(), Traits: g.Traits(), Reason: r.expired(w, s.Ledger.Now)}
	if w.Ownership == cluster.Replaceable && !w.Finished {
		return purpose.Admit(s, m)
	}
	if w.Ownership == cluster.NodeBound && !w.Finished {
		m.To = w.Node
	}
	return m, s.Eligibility.Check(w, &purpose.Request)
}
