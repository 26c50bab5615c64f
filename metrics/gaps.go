package metrics

import (
	"slices"
	"time"
)

// slowestScrape is the longest scrape interval that is supported.
const slowestScrape = time.Minute

// missing returns the part of a window for which none of the series has samples. Each step sees only
// the newest sample before it, so a gap is measured to within a step, and one of a lost scrape is none.
func (hs histories) missing(window span, step time.Duration) float64 {
	var times []time.Time
	for _, h := range hs {
		for _, s := range h {
			times = append(times, s.at)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	spacing := min(hs.spacing(), max(step, slowestScrape))
	harmless := step + 2*min(spacing, slowestScrape) + time.Second

	var empty time.Duration
	last := window.from
	for _, at := range append(times, window.to) {
		if at.Sub(last) > harmless {
			empty += max(0, min(at.Sub(last), at.Sub(window.from))-spacing)
		}
		last = at
	}
	return min(1, empty.Seconds()/window.length().Seconds())
}

// spacing is the median time between two samples of one series, which gaps do not stretch as they would the mean.
func (hs histories) spacing() time.Duration {
	var all []time.Duration
	for _, h := range hs {
		for i := 1; i < len(h); i++ {
			all = append(all, h[i].at.Sub(h[i-1].at))
		}
	}
	if len(all) == 0 {
		return 0
	}
	slices.Sort(all)
	return all[len(all)/2]
}
