package goal

import (
	"fmt"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func requiredAntiAffinity(s *State) []Problem { return clashing(s, true) }

func preferredAntiAffinity(s *State) []Problem { return clashing(s, false) }

func clashing(s *State, required bool) []Problem {
	scopes := s.antiAffinityScopes(required)
	return s.brokenTerms(cluster.AntiAffinity, required, func(*cluster.Term) []policy.Scope { return scopes }, describeClash)
}

func (s *State) antiAffinityScopes(required bool) (scopes []policy.Scope) {
	for _, g := range s.Policy.Goals.AntiAffinity {
		if (required && g.Required) || (!required && g.Preferred) {
			scopes = append(scopes, g.Scope)
		}
	}
	return scopes
}

func describeClash(term *cluster.Term, there ledger.Count, domain string) string {
	return fmt.Sprintf("%s has %d of %s, against an anti-affinity", domain, there.Members, term)
}

// newClashes counts the pairs of a holder and another workload that it would not be near.
func newClashes(_ *State, term *cluster.Term, tally *ledger.Tally) measure {
	weight := term.Weight
	if term.Required {
		weight = fullWeight
	}
	return domainwise{tally.Assumed, func(_ cluster.Domain, c ledger.Count) int { return weight * (c.Declaring*c.Members - c.Both) }}
}

// newUnpriced is for a term that only filters: nobody asks for it any more.
func newUnpriced(*State, *cluster.Term, *ledger.Tally) measure {
	return domainwise{price: func(cluster.Domain, ledger.Count) int { return 0 }}
}
