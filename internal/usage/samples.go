package usage

import (
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// Samples say how far CPU use lay from its mean in each part of the long window, in cores.
// They add up, so workloads that peak together show as one large deviation.
type Samples [reading.PatternParts]float64

// Add adds other samples, or with a sign of -1 takes them away.
func (s *Samples) Add(other *Samples, sign float64) {
	if other != nil {
		for i := range s {
			s[i] += sign * other[i]
		}
	}
}

// StdDev returns the standard deviation of the sum of two sets of samples, of which the other may be nil.
func (s *Samples) StdDev(other *Samples) float64 {
	var squares float64
	for i, above := range s {
		if other != nil {
			above += other[i]
		}
		squares += above * above
	}
	return math.Sqrt(squares / float64(len(s)))
}

type sampled struct {
	workload *Workload
	entry    *reading.WorkloadLoad
}

// addSamples fills in the parts of the window that one series covers. A workload that has moved has several.
func (w *Workload) addSamples(entry *reading.WorkloadLoad) {
	for i, cores := range entry.Pattern[:min(len(entry.Pattern), reading.PatternParts)] {
		if cores >= 0 {
			if w.Samples == nil {
				w.Samples = &Samples{}
			}
			w.Samples[i] = cores - w.Use[Long].CPU
		}
	}
}
