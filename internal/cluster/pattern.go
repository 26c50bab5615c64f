package cluster

import (
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// Pattern is how far CPU use lay from its mean in each part of the long window, in cores.
// Patterns add up, so workloads that peak together show as one wide swing.
type Pattern [metrics.PatternParts]float64

// Add adds another pattern, or with a sign of -1 takes it away.
func (p *Pattern) Add(other *Pattern, sign float64) {
	if other != nil {
		for i := range p {
			p[i] += sign * other[i]
		}
	}
}

// Swing returns the standard deviation of the sum of two patterns, of which the other may be nil.
func (p *Pattern) Swing(other *Pattern) float64 {
	var squares float64
	for i, above := range p {
		if other != nil {
			above += other[i]
		}
		squares += above * above
	}
	return math.Sqrt(squares / float64(len(p)))
}

type patterned struct {
	workload *Workload
	entry    *metrics.WorkloadLoad
}

// addPattern fills in the parts of the window that one series covers. A workload that has moved has several.
func (w *Workload) addPattern(entry *metrics.WorkloadLoad) {
	for i, cores := range entry.Pattern[:min(len(entry.Pattern), metrics.PatternParts)] {
		if cores >= 0 {
			if w.Pattern == nil {
				w.Pattern = &Pattern{}
			}
			w.Pattern[i] = cores - w.Use[Long].CPU
		}
	}
}
