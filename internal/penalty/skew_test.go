package penalty

import (
	"math"
	"testing"
)

// leastMoves tries every way of putting the members on the domains.
func leastMoves(counts []int, maxSkew int) int {
	least, members := math.MaxInt, 0
	for _, c := range counts {
		members += c
	}
	var place func(domain, left, lowest, highest, moves int)
	place = func(domain, left, lowest, highest, moves int) {
		if domain == len(counts) {
			if left == 0 && highest-lowest <= maxSkew {
				least = min(least, moves)
			}
			return
		}
		for here := range left + 1 {
			place(domain+1, left-here, min(lowest, here), max(highest, here), moves+max(0, counts[domain]-here))
		}
	}
	place(0, members, math.MaxInt, 0, 0)
	return least
}

func TestSkewIsTheFewestMovesThatRestoreIt(t *testing.T) {
	const domains, most = 4, 5
	for code := range most * most * most * most {
		counts, bins := make([]int, domains), []bin{{size{0, open}, domains}}
		for i := range counts {
			counts[i], code = code%most, code/most
			bins = resized(bins, size{0, open}, counts[i])
		}
		for _, maxSkew := range []int{1, 2} {
			m := skew{maxSkew: maxSkew, eligible: &Domains{Open: domains}}
			if got, want := m.fewestMoves(bins), leastMoves(counts, maxSkew); got != want {
				t.Errorf("%v with a maxSkew of %d takes %d moves, want %d", counts, maxSkew, got, want)
			}
		}
	}
}
