package metrics

import (
	"slices"
	"time"
)

const (
	// counterSlack allows for a slow scrape, whose time is not that at which the kernel was read.
	counterSlack = 5 * time.Second
	// uptimeSlack is far beyond what the clocks of two scrapers differ by, and far below what two machines' idle times do.
	uptimeSlack = 2 * time.Hour
	// memorySlack is the part of a node's memory by which two scrapers' readings may stay apart.
	memorySlack = 0.1
)

// twoMachines reports whether the series contradict each other while both run.
func twoMachines(a, b *series, memoryBytes int64) bool {
	idleA, idleB := a.history(idleTime), b.history(idleTime)
	return idleA.contradicts(idleB) || idleB.contradicts(idleA) ||
		memoryApart(a.history(availableMemory), b.history(availableMemory)) > memorySlack*float64(memoryBytes)
}

// contradicts compares two counters of idle time. One grows by 0 to 1 in a second, so two of its samples
// bound it in between, however bursty the load. The same machine's counter keeps within those bounds.
func (h history) contradicts(other history) bool {
	var since time.Time
	var least, most float64 // bound how far other is ahead of h
	next := 1
	for j, s := range other {
		for next < len(h) && h[next].at.Before(s.at) {
			if next++; h[next-1].value < h[next-2].value {
				since = time.Time{}
			}
		}
		if next >= len(h) || s.at.Before(h[0].at) {
			continue
		}
		a, b := h[next-1], h[next]
		if b.value < a.value || j > 0 && s.value < other[j-1].value { // a reboot
			since = time.Time{}
			continue
		}
		low := s.value - min(b.value, a.value+s.at.Sub(a.at).Seconds())
		high := s.value - max(a.value, b.value-b.at.Sub(s.at).Seconds())
		if since.IsZero() {
			since, least, most = s.at, low, high
		}
		least, most = max(least, low), min(most, high)
		if least-most > counterSlack.Seconds()+rateTolerance*s.at.Sub(since).Seconds() || max(low, -high) > uptimeSlack.Seconds() {
			return true
		}
	}
	return false
}

// memoryApart is the distance between the ranges of two gauges over the time that both cover.
func memoryApart(a, b history) float64 {
	leastA, mostA, okA := a.rangeWithin(histories{b}.extent())
	leastB, mostB, okB := b.rangeWithin(histories{a}.extent())
	if !okA || !okB {
		return 0
	}
	return max(leastA-mostB, leastB-mostA)
}

// rangeWithin takes two samples, since one may have caught a passing peak.
func (h history) rangeWithin(s span) (least, most float64, ok bool) {
	var values []float64
	for _, sample := range h {
		if !sample.at.Before(s.from) && !sample.at.After(s.to) {
			values = append(values, sample.value)
		}
	}
	if len(values) < 2 {
		return 0, 0, false
	}
	return slices.Min(values), slices.Max(values), true
}
