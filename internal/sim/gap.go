package sim

import (
	"slices"
	"time"
)

func gapsIn(steps []Step) (gaps []span) {
	for i, step := range steps {
		if !step.Unknown {
			continue
		}
		gap := span{step.At.Duration, never}
		if i+1 < len(steps) {
			gap.to = steps[i+1].At.Duration
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// guessedAt says, of each host whose load just before that time is only a guess, why.
func (m *monitoring) guessedAt(at time.Duration) map[*host]string {
	guessed := map[*host]string{}
	covers := func(s span) bool { return s.from < at && at <= s.to }
	for _, wl := range m.store.workloads {
		if !slices.ContainsFunc(wl.gaps, covers) {
			continue
		}
		if s := find(wl.stays, func(s stay) bool { return covers(s.span) }); s.host != nil {
			guessed[s.host] = "the recorded load of " + wl.name + " has a gap"
		}
	}
	return guessed
}
