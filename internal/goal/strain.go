package goal

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// level is a rank of placement. Duplicates lie below the rest of Spread, since nobody asked for them by name.
type level int

const (
	rulesLevel level = iota
	spreadLevel
	duplicatesLevel
	levels
)

func (l level) goal() move.Goal {
	if l == rulesLevel {
		return move.Rules
	}
	return move.Spread
}

// strain is how badly placement is broken at each level, whether or not the policy mends it. Every
// step lowers it in dictionary order, or leaves it alone and lowers load, which is why plans converge.
type strain [levels]int

func (a strain) compare(b strain) int { return slices.Compare(a[:], b[:]) }

func (a strain) plus(b strain) strain {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

func (a strain) minus(b strain) strain {
	for i := range a {
		a[i] -= b[i]
	}
	return a
}

// worsensAbove reports whether a change of strain worsens what ranks above a level.
func (a strain) worsensAbove(l level) bool {
	var none strain
	return a[rulesLevel] > 0 || slices.Compare(a[spreadLevel:max(l, spreadLevel)], none[spreadLevel:max(l, spreadLevel)]) > 0
}

// fullWeight puts a broken constraint on a par with the heaviest preference.
const fullWeight = 100

// measure prices one term as the ledger stands.
type measure interface {
	// total is zero if the term holds.
	total() int
	// shift is the change of the total if a workload with that tie changes domains.
	shift(tie cluster.TermRef, from, to cluster.Domain) int
	// lowestShift is no more than the shift to any domain.
	lowestShift(tie cluster.TermRef, from cluster.Domain) int
}

var measureOf = map[cluster.TermKind]func(*State, *cluster.Term, *ledger.Tally) measure{
	cluster.TopologySpread:       newSkew,
	cluster.AntiAffinity:         newClashes,
	cluster.LauncherAntiAffinity: newUnpriced,
	cluster.Affinity:             newStranded,
	cluster.Duplicates:           newSurplus,
}

type cachedMeasure struct {
	measure
	version, fates int
}

func (s *State) measure(term *cluster.Term) measure {
	tally, cached := s.Ledger.Tally(term), &s.measures[term.Index]
	if cached.measure == nil || cached.version != tally.Version || cached.fates != s.fates {
		*cached = cachedMeasure{measureOf[term.Kind](s, term, tally), tally.Version, s.fates}
	}
	return cached.measure
}

func levelOf(term *cluster.Term) level {
	switch {
	case term.Required:
		return rulesLevel
	case term.Kind == cluster.Duplicates:
		return duplicatesLevel
	}
	return spreadLevel
}

// strainOf returns a function that gives the change of strain if the workload moves to a node.
func (s *State) strainOf(w *cluster.Workload) func(to *cluster.Node) strain {
	from := s.Ledger.AssumedNode(w)
	measures := make([]measure, len(w.Terms))
	for i, tie := range w.Terms {
		measures[i] = s.measure(tie.Term)
	}
	here := s.nodeStrain(w, from)
	return func(to *cluster.Node) strain {
		change := s.nodeStrain(w, to).minus(here)
		for i, tie := range w.Terms {
			if a, b := tie.Term.Topology.Of(from), tie.Term.Topology.Of(to); a != b {
				change[levelOf(tie.Term)] += measures[i].shift(tie, a, b)
			}
		}
		return change
	}
}

// domainwise is a measure that is a sum over the domains.
type domainwise struct {
	counts map[cluster.Domain]ledger.Count
	price  func(cluster.Domain, ledger.Count) int
}

func (m domainwise) total() int {
	sum := 0
	for domain, count := range m.counts {
		sum += m.price(domain, count)
	}
	return sum
}

func (m domainwise) shift(tie cluster.TermRef, from, to cluster.Domain) int {
	change := func(domain cluster.Domain, sign int) int {
		if domain == cluster.NoDomain {
			return 0
		}
		count := m.counts[domain]
		return m.price(domain, count.With(tie, sign)) - m.price(domain, count)
	}
	return change(from, -1) + change(to, +1)
}

// lowestShift supposes that the workload leaves, and mends the domain that it could mend most.
func (m domainwise) lowestShift(tie cluster.TermRef, from cluster.Domain) int {
	arriving := 0
	for domain := range m.counts {
		arriving = min(arriving, m.shift(tie, cluster.NoDomain, domain))
	}
	return min(0, m.shift(tie, from, cluster.NoDomain)+arriving)
}
