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
	best := map[*cluster.Requirements]int{}
	return s.misplaced(misplacement{
		level: spreadLevel,
		fault: func(w *cluster.Workload, n *cluster.Node) (string, []policy.Scope) {
			if _, known := best[w.Requirements]; !known {
				best[w.Requirements] = s.bestPreference(w.Requirements)
			}
			if here := s.Fit.Preference(w.Requirements, n); here < best[w.Requirements] {
				return fmt.Sprintf("its preferred node affinity gives %s a weight of %d, and another node %d", n.Name, here, best[w.Requirements]), scopes
			}
			return "", nil
		},
		better: func(w *cluster.Workload, home, to *cluster.Node) bool {
			return s.Fit.Preference(w.Requirements, to) > s.Fit.Preference(w.Requirements, home)
		},
	})
}

func (s *State) bestPreference(needs *cluster.Requirements) (best int) {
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
