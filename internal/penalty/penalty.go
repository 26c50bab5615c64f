// Package penalty prices how badly workloads are placed, whether or not the policy mends that.
// Every step lowers the penalty in dictionary order, or leaves it alone and lowers load, which is why plans converge.
package penalty

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// Level is a rank of placement.
type Level int

// Duplicates lie below the rest of Spread, since nobody asked for them by name. Levels is their number.
const (
	Rules Level = iota
	Spread
	Duplicates
	Levels
)

// LevelOf returns the level at which a term is priced.
func LevelOf(term *cluster.Term) Level {
	switch {
	case term.Required:
		return Rules
	case term.Kind == cluster.Duplicates:
		return Duplicates
	}
	return Spread
}

// fullWeight puts a broken constraint on a par with the heaviest preference.
const fullWeight = 100

// Penalty is how badly placement is broken at each level, or a change of that.
type Penalty [Levels]int

// Compare orders penalties by their highest level that differs.
func (a Penalty) Compare(b Penalty) int {
	for i := range a { // With slices.Compare, a search moves both to the heap for each node.
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return 0
}

// Plus returns the sum of two penalties.
func (a Penalty) Plus(b Penalty) Penalty {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

func (a Penalty) minus(b Penalty) Penalty {
	for i := range a {
		a[i] -= b[i]
	}
	return a
}

// WorsensAbove reports whether a change worsens a rule, or what else ranks above a level.
func (a Penalty) WorsensAbove(l Level) bool {
	var none Penalty
	return a[Rules] > 0 || slices.Compare(a[Spread:max(l, Spread)], none[Spread:max(l, Spread)]) > 0
}
