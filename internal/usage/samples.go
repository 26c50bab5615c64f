package usage

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// Samples are the cores that a workload wanted at earlier times, or reading.Unseen. In each list the newest is last.
type Samples struct {
	// Recent has one for each part of the long window, and Past one for each step of the last days. Either may be nil.
	Recent, Past []float32
}

// Lists returns Recent and Past.
func (s Samples) Lists() [2][]float32 { return [2][]float32{s.Recent, s.Past} }

// Varies reports whether more is known of the workload's CPU use than its mean.
func (w *Workload) Varies() bool { return w.Samples.Recent != nil || w.Samples.Past != nil }

// AddDeviations adds how far each sample lay from the workload's mean, or with a sign of -1 takes that away.
// Deviations add up, so workloads that peak together show as one large peak.
func (w *Workload) AddDeviations(sum Samples, sign float32) {
	add := func(sum, own []float32) {
		mean := float32(w.Use[Long].CPU)
		sum = sum[len(sum)-len(own):]
		for i, cores := range own {
			if cores >= 0 && (cores <= w.bounds.absurd || w.bounds.absurd == 0) {
				sum[i] += sign * (w.bounds.usable(cores) - mean)
			}
		}
	}
	add(sum.Recent, w.Samples.Recent)
	add(sum.Past, w.Samples.Past)
}

// NewSum returns zeros to which any workload's deviations can be added.
func (c *Cluster) NewSum() Samples {
	all := make([]float32, reading.PatternParts+c.pastSteps)
	return Samples{all[:reading.PatternParts], all[reading.PatternParts:]}
}

// addPattern fills in the parts of the long window that one series covers. A workload that has moved has several.
func (w *Workload) addPattern(pattern []float64) {
	if w.Samples.Recent == nil {
		w.Samples.Recent = make([]float32, reading.PatternParts)
		for i := range w.Samples.Recent {
			w.Samples.Recent[i] = reading.Unseen
		}
	}
	for i, cores := range pattern[:min(len(pattern), reading.PatternParts)] {
		if cores >= 0 {
			w.Samples.Recent[i] = float32(cores)
		}
	}
}

func (m meter) addPast(past *reading.Past) {
	if past == nil {
		return
	}
	for _, vm := range past.VMs {
		if w := m.Find(move.Migrate, vm.Namespace, vm.Name); w != nil && len(vm.Cores) > 0 && !m.LoadOf(w).Estimated {
			cores := vm.Cores[max(0, len(vm.Cores)-reading.PastSteps):]
			m.LoadOf(w).Samples.Past, m.pastSteps = cores, max(m.pastSteps, len(cores))
		}
	}
}
