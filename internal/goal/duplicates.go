package goal

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func duplicates(s *State) []Problem {
	scopes := func(term *cluster.Term) (scopes []policy.Scope) {
		for _, g := range s.Policy.Goals.Duplicates {
			if !slices.Contains(g.ExcludeOwnerKinds, term.DeclaredBy[0].OwnerGroup.Kind) {
				scopes = append(scopes, g.Scope)
			}
		}
		return scopes
	}
	return s.brokenTerms(cluster.Duplicates, false, scopes, func(term *cluster.Term, there ledger.Count, node string) string {
		return fmt.Sprintf("%s has %d of the %d replicas of %s", node, there.Members, len(term.Members), term)
	})
}

// newSurplus prices the replicas that a node has beyond its even share. Each costs
// more than the last, so that they even out also where some nodes have no room.
func newSurplus(s *State, term *cluster.Term, tally *ledger.Tally) measure {
	nodes := max(1, s.reach(term).open)
	share := (len(term.Members) + nodes - 1) / nodes
	return domainwise{tally.Assumed, func(_ cluster.Domain, c ledger.Count) int {
		surplus := max(0, c.Members-share)
		return surplus * (surplus + 1) / 2
	}}
}

// fewAndApart means that there is no surplus, since every node's even share is at least one.
func (s *State) fewAndApart(replicas []*cluster.Workload) bool {
	const few = 16
	if len(replicas) > few {
		return false
	}
	homes := make([]*cluster.Node, 0, few)
	for _, w := range replicas {
		home := s.Ledger.AssumedNode(w)
		if slices.Contains(homes, home) {
			return false
		}
		homes = append(homes, home)
	}
	return true
}
