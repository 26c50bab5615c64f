package sim

import (
	"sort"
	"time"
)

// series is a value that changes in steps. Its first value reaches back for
// ever. It keeps running integrals, so a mean costs the same over any window.
type series []point

type point struct {
	at    time.Duration
	value float64
	// area is the integral from the first point to this one, in value-seconds.
	area float64
}

// set changes the value from a time on, which must not be before the last change.
func (s *series) set(at time.Duration, value float64) {
	switch {
	case len(*s) == 0:
		*s = series{{at: at, value: value}}
	case (*s)[len(*s)-1].value != value:
		*s = append(*s, point{at, value, s.area(at)})
	}
}

func (s series) pointAt(at time.Duration) point {
	later := sort.Search(len(s), func(i int) bool { return s[i].at > at })
	return s[max(0, later-1)]
}

func (s series) at(at time.Duration) float64 { return s.pointAt(at).value }

func (s series) area(until time.Duration) float64 {
	p := s.pointAt(until)
	return p.area + p.value*(until-p.at).Seconds()
}

func (s series) mean(over span) float64 {
	return (s.area(over.to) - s.area(over.from)) / over.length().Seconds()
}

// span is a stretch of virtual time.
type span struct{ from, to time.Duration }

func (s span) length() time.Duration { return s.to - s.from }

// within returns the part of s inside other, whose length is not positive if there is none.
func (s span) within(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }
