package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// misplacement is a way in which a workload can be wrong for its node, whatever else runs there.
type misplacement struct {
	level level
	// fault says what is wrong with the workload on the node, and under which scopes, if anything is.
	fault func(w *cluster.Workload, n *cluster.Node) (problem string, scopes []policy.Scope)
	// better reports whether the workload would be better placed on a node than at home.
	better func(w *cluster.Workload, home, to *cluster.Node) bool
}

// misplaced returns a problem for each workload that has the fault.
func (s *State) misplaced(m misplacement) []Problem {
	var problems []Problem
	for _, w := range s.Ledger.Workloads {
		if !s.staysPut(w) {
			continue
		}
		if problem, scopes := m.fault(w, w.Node); len(scopes) > 0 && s.concerns(w, scopes) {
			problems = append(problems, func() Outcome { return s.rehouse(w, m, problem, scopes) })
		}
	}
	return problems
}

// staysPut reports whether the workload is where it began, and could be elsewhere. Whatever binds a pod to its node also answers for its being there.
func (s *State) staysPut(w *cluster.Workload) bool {
	return !w.Terminating && w.Ownership != cluster.NodeBound && s.Ledger.AssumedNode(w) == w.Node
}

func (s *State) rehouse(w *cluster.Workload, m misplacement, problem string, scopes []policy.Scope) Outcome {
	if s.Ledger.Moved(w) {
		return Outcome{}
	}
	hunt := search{
		State: s, goal: m.level.goal(), level: m.level, scopes: scopes,
		problem: func(*cluster.Workload) string { return problem },
		helps: func(_ *cluster.Workload, to *cluster.Node) move.Refusal {
			if m.better(w, w.Node, to) {
				return move.Refusal{}
			}
			return noBetterNode
		},
	}
	hunt.among([]*cluster.Workload{w})
	return hunt.outcome()
}

// nodeStrain prices a workload on a node, apart from what else runs there.
func (s *State) nodeStrain(w *cluster.Workload, n *cluster.Node) strain {
	price := strain{spreadLevel: -s.Fit.Preference(w.Requirements, n)}
	objections := s.Fit.Objections(w.Requirements, n)
	if objections.Any(fit.Tainted) || (objections.Any(fit.WrongLabels) && !s.Fit.MeetsOwnSelector(w, n)) {
		price[rulesLevel] += fullWeight
	}
	if objections.Any(fit.Avoided) && s.mindsSoftTaints() {
		price[rulesLevel]++
	}
	return price
}
