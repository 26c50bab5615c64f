// Package threshold turns the loads of a group of comparable nodes into scores,
// and scores into hot, middle and cool. It does no I/O. Loads, scores and
// thresholds are all fractions of 1.
package threshold

import "math"

// Class is a node's standing within its group.
type Class string

// A node whose load cannot be read is Unknown, never Cool.
const (
	Hot     Class = "Hot"
	Middle  Class = "Middle"
	Cool    Class = "Cool"
	Unknown Class = "Unknown"
)

// Rule says where a group's thresholds lie.
type Rule struct {
	Low, High float64
	// Deviation makes Low and High distances below and above the group's mean.
	Deviation bool
}

// Band is the range of scores that a group counts as neither cool nor hot.
type Band struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Band places the thresholds for a group with the given scores.
func (r Rule) Band(scores []float64) Band {
	if !r.Deviation {
		return Band{Low: r.Low, High: r.High}
	}
	var sum, known float64
	for _, score := range scores {
		if finite(score) {
			sum, known = sum+score, known+1
		}
	}
	mean := sum / max(1, known)
	return Band{Low: max(0, mean-r.Low), High: min(1, mean+r.High)}
}

// rounding keeps a node that sits exactly on a threshold, as all do in an even
// group, from being classed by the last bit of a sum.
const rounding = 1e-9

func finite(score float64) bool { return !math.IsNaN(score) && !math.IsInf(score, 0) }

// Class returns the class of a score. NaN and infinities are Unknown, and count towards no mean.
func (b Band) Class(score float64) Class {
	switch {
	case !finite(score):
		return Unknown
	case score <= b.Low+rounding:
		return Cool
	case score > b.High+rounding:
		return Hot
	default:
		return Middle
	}
}
