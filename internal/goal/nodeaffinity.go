package goal

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func (s *State) nodeAffinityScopes(required bool) (scopes []policy.Scope) {
	for _, g := range s.Policy.Goals.NodeAffinity {
		if (required && g.Required) || (!required && g.Preferred) {
			scopes = append(scopes, g.Scope)
		}
	}
	return scopes
}

func requiredNodeAffinity(s *State) []Problem {
	scopes := s.nodeAffinityScopes(true)
	if len(scopes) == 0 {
		return nil
	}
	return s.misplaced(misplacement{
		level: rulesLevel,
		fault: func(w *cluster.Workload, n *cluster.Node) (string, []policy.Scope) {
			if s.Fit.MeetsOwnSelector(w, n) {
				return "", nil
			}
			return unmetSelector(n), scopes
		},
		better: func(*cluster.Workload, *cluster.Node, *cluster.Node) bool { return true },
	})
}

func unmetSelector(n *cluster.Node) string {
	return n.Name + " no longer meets its node selector or required node affinity"
}

func preferredNodeAffinity(s *State) []Problem {
	scopes := s.nodeAffinityScopes(false)
	if len(scopes) == 0 {
		return nil
	}
	best := map[*cluster.Needs]int{}
	return s.misplaced(misplacement{
		level: spreadLevel,
		fault: func(w *cluster.Workload, n *cluster.Node) (string, []policy.Scope) {
			if _, known := best[w.Needs]; !known {
				best[w.Needs] = s.bestPreference(w.Needs)
			}
			if here := s.Fit.Preference(w.Needs, n); here < best[w.Needs] {
				return fmt.Sprintf("its preferred node affinity gives %s a weight of %d, and another node %d", n.Name, here, best[w.Needs]), scopes
			}
			return "", nil
		},
		better: func(w *cluster.Workload, home, to *cluster.Node) bool {
			return s.Fit.Preference(w.Needs, to) > s.Fit.Preference(w.Needs, home)
		},
	})
}

func (s *State) bestPreference(needs *cluster.Needs) (best int) {
	if needs.Affinity == nil {
		return 0
	}
	for _, n := range s.Ledger.Nodes {
		if s.Fit.Open(needs, n) {
			best = max(best, s.Fit.Preference(needs, n))
		}
	}
	return best
}
