package replay

import (
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// saturatedAbove is the CPU use beyond which a VM's delay is demand that went unserved.
// Below it, delay comes from limits and scheduling, and a move would not end it.
const saturatedAbove = 0.95

// curve is the cores in use at each step. NaN is unknown.
type curve []float64

func unknownCurve(steps int) curve { return slices.Repeat(curve{math.NaN()}, steps) }

func isKnown(cores float64) bool { return !math.IsNaN(cores) }

// bridge lets each value hold until the next, and the first reach back. It returns how many it filled in.
func (c curve) bridge() (gaps int) {
	last := 0.0
	if first := slices.IndexFunc(c, isKnown); first >= 0 {
		last = c[first]
	}
	for i := range c {
		if !isKnown(c[i]) {
			c[i] = last
			gaps++
		}
		last = c[i]
	}
	return gaps
}

// play gives the workloads this load, to the millicore. Through a gap the last value holds, and their host has no readings.
func (c curve) play(w *sim.Workloads, step time.Duration) {
	held := slices.Clone(c)
	held.bridge()
	rounded := func(i int) float64 { return math.Round(max(0, held[i])*1000) / 1000 }
	w.Busy = rounded(0)
	last := sim.Step{Busy: w.Busy}
	for i := range c {
		next := sim.Step{At: metav1.Duration{Duration: time.Duration(i) * step}, Busy: rounded(i), Unknown: !isKnown(c[i])}
		if next.Busy != last.Busy || next.Unknown != last.Unknown {
			w.Steps, last = append(w.Steps, next), next
		}
	}
}

type seriesName struct {
	kind            metrics.Kind
	namespace, name string
}

// sighting is a workload's load on one host in one step.
type sighting struct {
	step int
	*metrics.WorkloadLoad
}

// attribution divides each host's past load between today's workloads and a remainder.
type attribution struct {
	cluster *usage.Cluster
	steps   []*metrics.Load
	step    time.Duration
	start   time.Time
	seen    map[seriesName][]sighting
	// total and remainder hold the hosts that have any history, by name.
	total, remainder map[string]curve
	// patchy names the hosts with gaps, and guessed the workloads without series.
	patchy, guessed []string
}

func newAttribution(s *usage.Cluster, steps []*metrics.Load) *attribution {
	step := steps[0].Window
	a := &attribution{
		cluster: s,
		steps:   steps, step: step, start: s.Now.Add(-step * time.Duration(len(steps))),
		seen: map[seriesName][]sighting{}, total: map[string]curve{}, remainder: map[string]curve{},
	}
	for i, load := range steps {
		for j, w := range load.Workloads {
			name := seriesName{w.Kind, w.Namespace, w.Name}
			a.seen[name] = append(a.seen[name], sighting{i, &load.Workloads[j]})
		}
	}
	for _, n := range s.Nodes {
		total := unknownCurve(len(steps))
		for i, load := range steps {
			if reading, known := load.Nodes[n.Name]; known {
				total[i] = reading.CPU * n.Capacity.CPU
			}
		}
		remainder := slices.Clone(total) // It keeps the gaps.
		if gaps := total.bridge(); gaps < len(steps) {
			a.total[n.Name], a.remainder[n.Name] = total, remainder
			if gaps > 0 {
				a.patchy = append(a.patchy, n.Name)
			}
		}
	}
	return a
}

// take returns what a workload wanted at each step, and takes what it got off the hosts on which it then ran.
func (a *attribution) take(w *cluster.Workload) curve {
	seen := a.seen[seriesName{metrics.VM, w.Namespace.Name, w.Name}]
	if w.VM == nil || len(seen) == 0 {
		seen = a.seen[seriesName{metrics.Pod, w.Namespace.Name, w.Pod.Name}]
	}
	if len(seen) == 0 {
		return a.guess(w)
	}
	wanted := make(curve, len(a.steps))
	here, first := seen[:1], seen[0].step
	for i := range wanted {
		if i < first && !a.existed(w, i) {
			continue
		}
		// A step without series, as when a migration starts new ones, repeats the one before.
		count := 0
		for count < len(seen) && seen[count].step == i {
			count++
		}
		if count > 0 {
			here, seen = seen[:count], seen[count:]
		}
		wanted[i] = a.takeStep(w, i, here)
	}
	return wanted
}

func (a *attribution) takeStep(w *cluster.Workload, step int, here []sighting) (wanted float64) {
	var whole float64
	for _, s := range here {
		whole += s.Share
	}
	for _, s := range here {
		host, part := s.Node, s.Share/whole
		if host == "" {
			host = w.Node.Name
		}
		wanted += s.CPU * part
		if a.steps[step].Nodes[host].CPU > saturatedAbove {
			wanted += s.CPUDelay * part
		}
		if remainder := a.remainder[host]; remainder != nil {
			remainder[step] -= s.CPU * part
		}
	}
	return wanted
}

// guess gives a workload without series the part of its host's load that it is reckoned to have now.
func (a *attribution) guess(w *cluster.Workload) curve {
	a.guessed = append(a.guessed, w.String())
	wanted := make(curve, len(a.steps))
	now, hostNow, total := a.cluster.LoadOf(w).Use[usage.Long].CPU, a.cluster.LoadOn(w.Node).Mean[usage.Long].Use.CPU, a.total[w.Node.Name]
	for i := range wanted {
		if !a.existed(w, i) {
			continue
		}
		if wanted[i] = now; total == nil {
			continue
		}
		if hostNow > 0 {
			wanted[i] = total[i] * min(1, now/hostNow)
		}
		a.remainder[w.Node.Name][i] -= wanted[i]
	}
	return wanted
}

// existed reports whether the workload had been made by the end of a step.
func (a *attribution) existed(w *cluster.Workload, step int) bool {
	return !createdAt(w).After(a.start.Add(time.Duration(step+1) * a.step))
}

func createdAt(w *cluster.Workload) time.Time {
	if w.VM != nil {
		return w.VM.Instance.CreationTimestamp.Time
	}
	return w.Pod.CreationTimestamp.Time
}
