package cycle

import (
	"cmp"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// setUpTime is a first guess at how long a target pod, or a replacement, takes to start.
const setUpTime = 15 * time.Second

// ExpectedTime adds up the waves, each of which lasts as long as its slowest move. Bandwidth is in bytes a second.
func ExpectedTime(moves []move.Move, bandwidth float64) (total time.Duration) {
	slowest := map[int]time.Duration{}
	for _, m := range moves {
		copying := time.Duration(float64(m.MemoryBytes) / min(bandwidth, cmp.Or(m.BandwidthLimit, bandwidth)) * float64(time.Second))
		slowest[m.Wave] = max(slowest[m.Wave], setUpTime+copying)
	}
	for _, d := range slowest {
		total += d
	}
	return total
}

// pace compares how long the waves so far took with what was expected of them.
type pace struct {
	expected, taken time.Duration
	// wave is what is expected of the one that began last.
	wave  time.Duration
	began time.Time
}

func (p pace) scale(d time.Duration) time.Duration {
	if p.expected > 0 {
		d = time.Duration(float64(d) * float64(p.taken) / float64(p.expected))
	}
	return d.Round(time.Second)
}

// next takes in the start of a cycle, which ends the wave before it, and how long its own wave should take.
func (p *pace) next(now time.Time, wave time.Duration) {
	if p.wave > 0 {
		p.expected, p.taken = p.expected+p.wave, p.taken+now.Sub(p.began)
	}
	p.began, p.wave = now, wave
}
