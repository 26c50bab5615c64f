package metrics

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"
)

// Counters are read step by step, beside the time at which each value was scraped,
// and their rates are taken here. PromQL's rate() divides by the whole window, so a
// new node or a VM that has just moved would look idle, and no range function tells
// when a series began or ended.

// A part is one of several expressions that are read in a single query. Separate
// queries could straddle a scrape, and pair one sample's time with another's value.
type part string

const (
	partLabel = "virt_rebalancer_part"

	// scrapedAt is the part that dates the others: timestamp() of a series from the same scrape.
	scrapedAt part = "time"
)

// joinParts makes one query of expressions that give equal label sets.
func joinParts(exprs map[part]string) string {
	var terms []string
	for _, p := range slices.Sorted(maps.Keys(exprs)) {
		terms = append(terms, fmt.Sprintf(`label_replace(%s, %q, %q, "", "")`, exprs[p], partLabel, p))
	}
	return strings.Join(terms, " or ")
}

type sample struct {
	at    time.Time
	value float64
}

// history holds distinct samples of one series, oldest first.
type history []sample

// history dates each value of a part by the scrape that its step saw. Steps that saw the same scrape count once.
func (s *series) history(p part) history {
	values, times := s.points(p), s.points(scrapedAt)
	h := make(history, 0, len(values))
	for _, v := range values {
		for len(times) > 0 && times[0].step < v.step {
			times = times[1:]
		}
		if len(times) == 0 || times[0].step != v.step {
			continue
		}
		if at := unixTime(times[0].value); len(h) == 0 || at.After(h[len(h)-1].at) {
			h = append(h, sample{at, v.value})
		}
	}
	return h
}

func unixTime(seconds float64) time.Time {
	return time.UnixMilli(int64(seconds*1000 + 0.5)).UTC()
}

// histories are the series of one quantity. They may overlap, as those of two replicas
// do, or follow each other, as after a change of labels; a mean over time suits both.
type histories []history

// rate is a counter's mean growth a second. It takes two samples of one series.
func (hs histories) rate() (float64, bool) {
	var growth, seconds float64
	for _, h := range hs {
		for i := 1; i < len(h); i++ {
			if h[i].value < h[i-1].value {
				continue // A reset: what happened between these two samples is lost.
			}
			growth += h[i].value - h[i-1].value
			seconds += h[i].at.Sub(h[i-1].at).Seconds()
		}
	}
	if seconds == 0 {
		return 0, false
	}
	return growth / seconds, true
}

// mean is a gauge's mean over the same time that rate covers.
func (hs histories) mean() (float64, bool) {
	var area, seconds float64
	for _, h := range hs {
		for i := 1; i < len(h); i++ {
			elapsed := h[i].at.Sub(h[i-1].at).Seconds()
			area += elapsed * (h[i].value + h[i-1].value) / 2
			seconds += elapsed
		}
	}
	if seconds == 0 {
		return 0, false
	}
	return area / seconds, true
}

// span is a stretch of time.
type span struct{ from, to time.Time }

// within returns the samples of a span, each series with the one before it.
func (hs histories) within(s span) histories {
	cut := make(histories, len(hs))
	for i, h := range hs {
		after := func(t time.Time) int { return sort.Search(len(h), func(j int) bool { return h[j].at.After(t) }) }
		cut[i] = h[max(0, after(s.from)-1):after(s.to)]
	}
	return cut
}

// extent runs from the oldest sample to the newest. It is zero without samples.
func (hs histories) extent() span {
	var s span
	for _, h := range hs {
		if len(h) == 0 {
			continue
		}
		if first := h[0].at; s.from.IsZero() || first.Before(s.from) {
			s.from = first
		}
		if last := h[len(h)-1].at; last.After(s.to) {
			s.to = last
		}
	}
	return s
}

// interval is the mean time between samples, in the series where it is longest.
func (hs histories) interval() time.Duration {
	var longest time.Duration
	for _, h := range hs {
		if gaps := len(h) - 1; gaps > 0 {
			longest = max(longest, h[gaps].at.Sub(h[0].at)/time.Duration(gaps))
		}
	}
	return longest
}

func (s span) overlap(other span) time.Duration {
	return max(0, min(s.to.Sub(s.from), s.to.Sub(other.from), other.to.Sub(s.from), other.to.Sub(other.from)))
}

// share is the part of the covered time during which any of the series existed.
func (hs histories) share(covered coverage, jitter time.Duration) float64 {
	interval := hs.interval()
	var lifetimes []span
	for _, h := range hs {
		if len(h) > 0 {
			lifetimes = append(lifetimes, h.lifetime(covered.whole, interval, jitter))
		}
	}
	slices.SortFunc(lifetimes, func(a, b span) int { return a.from.Compare(b.from) })
	var seen, all time.Duration
	for _, part := range covered.parts {
		all += part.length()
		for _, life := range lifetimes {
			seen += life.overlap(part)
			if life.to.After(part.from) {
				part.from = life.to // series may overlap, and their time counts once
			}
		}
	}
	return seen.Seconds() / all.Seconds()
}

// lifetime estimates when, within whole, the series existed. Targets are scraped at
// different moments, so a series that misses no scrape at an end of whole reaches that
// end. Otherwise it began or ended between two scrapes, on average half-way.
func (h history) lifetime(whole span, interval, jitter time.Duration) span {
	first, last := h[0].at, h[len(h)-1].at
	life := whole
	if first.Sub(whole.from) >= interval+jitter {
		life.from = first.Add(-interval / 2)
	}
	if whole.to.Sub(last) >= interval+jitter {
		life.to = last.Add(interval / 2)
	}
	return life
}
