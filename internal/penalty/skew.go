package penalty

import (
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
)

// skew is the fewest moves that would restore maxSkew. The skew itself would not
// do, since it may not fall with the first move: 3,3,0,0,0,0.
type skew struct {
	maxSkew  int
	eligible *Domains
	counts   map[cluster.Domain]ledger.Count
	bins     []bin
	moves    int
	// edits is the tally's count of them.
	edits int
	// Domains of one size are alike, so a thousand destinations need only a few answers.
	changes []knownChange
}

type knownChange struct {
	from, to size
	change   int
}

// size is all that tells domains apart.
type size struct {
	members int
	access  access
}

// bin is a number of domains of one size. To describe a change, it may be negative.
type bin struct {
	size
	domains int
}

func newSkew(model *Model, term *cluster.Term, tally *ledger.Tally) measure {
	m := &skew{maxSkew: term.MaxSkew, eligible: model.Domains(term), counts: tally.Assumed, edits: tally.Edits}
	m.bins = []bin{{size{0, open}, m.eligible.Open}}
	for domain := range tally.Assumed {
		at := m.size(domain)
		m.bins = resized(m.bins, size{0, at.access}, at.members)
	}
	m.moves = m.fewestMoves(m.bins)
	return m
}

// updated returns the measure after the tally's latest edits, or nil if there were too many. A pool may be on thousands of hosts.
func (m *skew) updated(tally *ledger.Tally) measure {
	next := &skew{maxSkew: m.maxSkew, eligible: m.eligible, counts: m.counts, edits: tally.Edits, bins: slices.Clone(m.bins)}
	for number := m.edits; number < tally.Edits; number++ {
		e, known := tally.Edit(number)
		if !known {
			return nil
		}
		next.bins = resized(next.bins, size{e.Members, m.eligible.of(e.Domain)}, e.By)
	}
	next.bins = slices.DeleteFunc(next.bins, func(b bin) bool { return b.domains == 0 })
	next.moves = next.fewestMoves(next.bins)
	return next
}

func (m *skew) size(domain cluster.Domain) size {
	return size{m.counts[domain].Members, m.eligible.of(domain)}
}

// resized changes the members of one domain.
func resized(bins []bin, from size, by int) []bin {
	if from.access == unreachable {
		return bins
	}
	for _, change := range []bin{{from, -1}, {size{from.members + by, from.access}, +1}} {
		if i := slices.IndexFunc(bins, func(b bin) bool { return b.size == change.size }); i >= 0 {
			bins[i].domains += change.domains
		} else {
			bins = append(bins, change)
		}
	}
	return bins
}

// fewestMoves tries every floor at which the open domains could settle.
func (m *skew) fewestMoves(bins []bin) int {
	if m.eligible.Open == 0 {
		return 0
	}
	members := 0
	for _, b := range bins {
		members += b.members * b.domains
	}
	fewest := math.MaxInt
	for floor := members / m.eligible.Open; floor >= 0; floor-- {
		var excess, deficit, supply, room int
		for _, b := range bins {
			excess += b.domains * max(0, b.members-floor-m.maxSkew)
			supply += b.domains * max(0, b.members-floor)
			if b.access == open {
				deficit += b.domains * max(0, floor-b.members)
				room += b.domains * max(0, floor+m.maxSkew-b.members)
			}
		}
		if room < excess {
			break // and a lower floor has less room still
		}
		if supply >= deficit {
			fewest = min(fewest, max(excess, deficit))
		}
	}
	return fewest
}

func (m *skew) total() int { return fullWeight * m.moves }

func (m *skew) change(ref cluster.TermRef, from, to cluster.Domain) int {
	if !ref.Member {
		return 0
	}
	return m.between(m.size(from), m.size(to))
}

func (m *skew) lowestChange(ref cluster.TermRef, from cluster.Domain) (lowest int) {
	if !ref.Member {
		return 0
	}
	// Empty domains that are closed have no bin.
	for _, b := range append(slices.Clip(m.bins), bin{size{0, closed}, 1}) {
		if b.domains > 0 {
			lowest = min(lowest, m.between(m.size(from), b.size))
		}
	}
	return lowest
}

func (m *skew) between(from, to size) int {
	for _, known := range m.changes {
		if known.to == to && known.from == from {
			return known.change
		}
	}
	change := fullWeight * (m.fewestMoves(resized(resized(slices.Clone(m.bins), from, -1), to, +1)) - m.moves)
	if to.access == unreachable {
		change = max(0, change) // to leave the count is not to be spread
	}
	m.changes = append(m.changes, knownChange{from, to, change})
	return change
}
