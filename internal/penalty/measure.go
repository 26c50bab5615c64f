package penalty

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
)

// measure prices one term as the ledger stands.
type measure interface {
	// total is zero if the term holds.
	total() int
	// change is that of the total if a workload goes from one domain to another.
	change(ref cluster.TermRef, from, to cluster.Domain) int
	// lowestChange is no more than the change for any domain.
	lowestChange(ref cluster.TermRef, from cluster.Domain) int
}

var measureOf = map[cluster.TermKind]func(*Model, *cluster.Term, *ledger.Tally) measure{
	cluster.TopologySpread:       newSkew,
	cluster.AntiAffinity:         newConflicts,
	cluster.LauncherAntiAffinity: newUnpriced,
	cluster.Affinity:             newUnmetAffinity,
	cluster.Duplicates:           newSurplus,
}

type cachedMeasure struct {
	measure
	version, generation int
}

func (m *Model) measure(term *cluster.Term) measure {
	tally, cached := m.ledger.Tally(term), &m.measures[term.Index]
	current := cached.measure != nil && cached.generation == m.generation
	if current && cached.version == tally.Version {
		return cached.measure
	}
	var next measure
	if earlier, ok := cached.measure.(*skew); ok && current {
		next = earlier.updated(tally)
	}
	if next == nil {
		next = measureOf[term.Kind](m, term, tally)
	}
	*cached = cachedMeasure{next, tally.Version, m.generation}
	return cached.measure
}

// newUnmetAffinity counts the workloads with a required affinity that have none of its
// members near, so that no move takes away the workload on which another depends.
// A preferred affinity costs nothing: it asks for the piling up that a rebalancer is there to undo.
func newUnmetAffinity(_ *Model, term *cluster.Term, tally *ledger.Tally) measure {
	return perDomain{tally.Assumed, func(c ledger.Count) int {
		if !term.Required || c.Members > 0 {
			return 0
		}
		return fullWeight * c.Declaring
	}}
}

// newConflicts counts the pairs of a workload and another that it would not be near.
func newConflicts(_ *Model, term *cluster.Term, tally *ledger.Tally) measure {
	weight := term.Weight
	if term.Required {
		weight = fullWeight
	}
	return perDomain{tally.Assumed, func(c ledger.Count) int { return weight * (c.Declaring*c.Members - c.Both) }}
}

// newUnpriced is for a term that only filters: nobody asks for it any more.
func newUnpriced(*Model, *cluster.Term, *ledger.Tally) measure {
	return perDomain{price: func(ledger.Count) int { return 0 }}
}

// newSurplus prices the replicas that a node has beyond its even share. Each costs
// more than the last, so that they even out also where some nodes have no room.
func newSurplus(m *Model, term *cluster.Term, tally *ledger.Tally) measure {
	nodes := max(1, m.Domains(term).Open)
	share := (len(term.Members) + nodes - 1) / nodes
	return perDomain{tally.Assumed, func(c ledger.Count) int {
		surplus := max(0, c.Members-share)
		return surplus * (surplus + 1) / 2
	}}
}

// fewAndApart means that there is no surplus, since every node's even share is at least one.
func (m *Model) fewAndApart(replicas []*cluster.Workload) bool {
	const few = 16
	if len(replicas) > few {
		return false
	}
	nodes := make([]*cluster.Node, 0, few)
	for _, w := range replicas {
		n := m.ledger.AssumedNode(w)
		if slices.Contains(nodes, n) {
			return false
		}
		nodes = append(nodes, n)
	}
	return true
}

// perDomain is a measure that is a sum over the domains.
type perDomain struct {
	counts map[cluster.Domain]ledger.Count
	price  func(ledger.Count) int
}

func (m perDomain) total() int {
	sum := 0
	for _, count := range m.counts {
		sum += m.price(count)
	}
	return sum
}

func (m perDomain) change(ref cluster.TermRef, from, to cluster.Domain) int {
	in := func(domain cluster.Domain, sign int) int {
		if domain == cluster.NoDomain {
			return 0
		}
		count := m.counts[domain]
		return m.price(count.With(ref, sign)) - m.price(count)
	}
	return in(from, -1) + in(to, +1)
}

// lowestChange supposes that the workload leaves, and mends the domain that it could mend most.
func (m perDomain) lowestChange(ref cluster.TermRef, from cluster.Domain) int {
	arriving := 0
	for domain := range m.counts {
		arriving = min(arriving, m.change(ref, cluster.NoDomain, domain))
	}
	return min(0, m.change(ref, from, cluster.NoDomain)+arriving)
}
