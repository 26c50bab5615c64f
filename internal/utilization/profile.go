package utilization

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// profileSource gives each node one score, by a profile over Prometheus's readings. Load lasts if both windows show it.
type profileSource struct {
	nodes  *Classifier
	ledger *ledger.Ledger
	// scales holds one for each group.
	scales []profileScale
	// readings and scores are room for a calibration, of which there is one for every move.
	readings []threshold.Reading
	scores   []float64
}

type profileScale struct {
	// profile is the policy's, or the nearest one that needs no PSI where the group has none.
	profile threshold.Profile
	scorers [usage.Windows]threshold.Scorer
	bands   [usage.Windows]threshold.Band
	mean    cluster.Use
}

func newProfileSource(c *Classifier) *profileSource {
	nodes := len(c.ledger.Nodes)
	return &profileSource{nodes: c, ledger: c.ledger, scales: make([]profileScale, nodes), readings: make([]threshold.Reading, nodes), scores: make([]float64, nodes)}
}

// withoutPressure holds what stands in for each profile that cannot do without PSI.
var withoutPressure = map[threshold.Profile]threshold.Profile{
	threshold.CPUCombined:              threshold.CPUUsage,
	threshold.CPUPressure:              threshold.CPUUsage,
	threshold.CPUPressureByUtilization: threshold.CPUUsage,
	threshold.IOPressure:               threshold.CPUUsage,
	threshold.MemoryPressure:           threshold.MemoryUsage,
}

// profileOf returns the profile by which the group is scored. One node without
// PSI would pass for calm, so pressure counts only if all of the group report it.
func (p *profileSource) profileOf(g *Group) threshold.Profile {
	if g == nil {
		return p.nodes.load.Profile
	}
	scale := &p.scales[g.index]
	if scale.profile == "" {
		scale.profile = p.nodes.load.Profile
		if slices.ContainsFunc(g.Measured, p.lacksPressure) {
			scale.profile = cmp.Or(withoutPressure[scale.profile], scale.profile)
		}
	}
	return scale.profile
}

// lacksPressure leaves out a cordoned node, which takes nothing however calm it looks.
func (p *profileSource) lacksPressure(n *cluster.Node) bool {
	return !p.ledger.LoadOn(n).HasPressure && !n.Cordoned
}

func (p *profileSource) knows(n *cluster.Node) bool { return p.ledger.LoadOn(n).Known() }

func (p *profileSource) Lags(n *cluster.Node) bool { return p.ledger.LoadOn(n).Settling }

func (p *profileSource) Estimated(w *cluster.Workload) bool { return p.ledger.LoadOf(w).Estimated }

func (p *profileSource) predicts(g *Group, n *cluster.Node) bool {
	scale, now := &p.scales[g.index], p.reading(n, usage.Short, cluster.Use{})
	calm := threshold.Reading{CPU: now.CPU, Memory: now.Memory}
	return scale.scorers[usage.Short].Score(calm) > scale.bands[usage.Short].High
}

func (p *profileSource) calibrate(g *Group) {
	scale := &p.scales[g.index]
	scale.mean = cluster.Use{}
	readings, scores := p.readings[:len(g.Measured)], p.scores[:len(g.Measured)]
	for window := range usage.Windows {
		for i, n := range g.Measured {
			readings[i] = p.reading(n, window, cluster.Use{})
			scale.mean = scale.mean.Plus(cluster.Use{CPU: readings[i].CPU, Memory: readings[i].Memory}.Times(1 / float64(len(g.Measured)*int(usage.Windows))))
		}
		scale.scorers[window] = p.profileOf(g).Scorer(readings)
		for i, r := range readings {
			scores[i] = scale.scorers[window].Score(r)
		}
		scale.bands[window] = p.nodes.load.Thresholds.Band(scores)
	}
}

// reading returns the node's reading with some more use. Pressure does not add up, so it stays as measured.
func (p *profileSource) reading(n *cluster.Node, window usage.Window, more cluster.Use) threshold.Reading {
	share, load := p.ledger.On(n).Use(window).Plus(more).Over(n.Capacity), &p.ledger.LoadOn(n).Mean[window]
	return threshold.Reading{
		CPU: share.CPU, Memory: share.Memory, Query: load.Query,
		CPUPressure: load.Pressure.CPU, MemoryPressure: load.Pressure.Memory, IOPressure: load.Pressure.IO,
	}
}

func (p *profileSource) position(g *Group, n *cluster.Node) Position {
	scale := &p.scales[g.index]
	at := Position{Band: scale.bands[usage.Short], AboveLow: math.Inf(1), AboveHigh: math.Inf(1)}
	for window := range p.lasting(n) {
		score, band := scale.scorers[window].Score(p.reading(n, window, cluster.Use{})), scale.bands[window]
		at.AboveLow, at.AboveHigh = min(at.AboveLow, score-band.Low), min(at.AboveHigh, score-band.High)
		if window == usage.Short {
			at.Load = score
		}
	}
	if p.ledger.LoadOn(n).LacksHistory && p.lasting(n) == usage.Windows {
		at.AboveHigh = min(at.AboveHigh, 0)
	}
	return at
}

// lasting is the number of windows that must agree about the node's load. Contention does not wait for the long one.
func (p *profileSource) lasting(n *cluster.Node) usage.Window {
	if load := p.ledger.LoadOn(n); load.Saturated && load.Mean[usage.Short].Use.Over(n.Capacity).CPU >= usage.SaturatedCPU {
		return usage.Short + 1
	}
	return usage.Windows
}

// limitOf returns the node's upper threshold in each sample. No other score than CPU use can be had from samples.
func (p *profileSource) limitOf(n *cluster.Node) (l limit, sampled bool) {
	g := p.nodes.calibrated(n)
	if g == nil || p.scales[g.index].scorers[usage.Long].Profile() != threshold.CPUUsage {
		return l, false
	}
	l = limit{p.scales[g.index].bands[usage.Long].High, p.nodes.Forecast.zeros.Lists()}
	if p.nodes.load.Thresholds.Deviation {
		l.shifts = p.nodes.Forecast.groupDeviations(g).Lists()
	}
	return l, true
}

func (p *profileSource) ExpectedGain(from, to *cluster.Node, e Exchange) float64 {
	gain := p.Gain(from, to, e)
	if l, sampled := p.limitOf(from); sampled {
		return min(gain, p.nodes.Forecast.gain(from, to, e, l))
	}
	return gain
}

func (p *profileSource) MostExpectedGain(from *cluster.Node, w *cluster.Workload) float64 {
	if l, sampled := p.limitOf(from); sampled {
		return min(p.MostGain(from, w), p.nodes.Forecast.mostGain(from, w, l))
	}
	return p.MostGain(from, w)
}

func (p *profileSource) AlwaysHot(n *cluster.Node) bool {
	l, sampled := p.limitOf(n)
	return !sampled || p.nodes.Forecast.alwaysOver(n, l)
}

func (p *profileSource) exceeds(g *Group, n *cluster.Node, e Exchange) (limit float64, over bool) {
	scale := &p.scales[g.index]
	for window := range usage.Windows {
		if scale.scorers[window].Score(p.reading(n, window, e.use(p.ledger.Cluster, window))) > scale.bands[window].High+Rounding {
			return scale.bands[usage.Short].High, true
		}
	}
	return 0, false
}

// scarce returns a function that picks, from a use, the resource of which the node has to be relieved.
func (p *profileSource) scarce(n *cluster.Node) func(cluster.Use) float64 {
	profile := p.profileOf(p.nodes.groups[n.Index])
	memory := profile == threshold.MemoryPressure || profile == threshold.MemoryUsage
	if profile == threshold.CPUMemoryCombined {
		if g := p.nodes.calibrated(n); g != nil {
			share, mean := p.ledger.On(n).Use(usage.Short).Over(n.Capacity), p.scales[g.index].mean
			memory = share.Memory-mean.Memory > share.CPU-mean.CPU
		}
	}
	if memory {
		return func(u cluster.Use) float64 { return u.Memory }
	}
	return func(u cluster.Use) float64 { return u.CPU }
}

func (p *profileSource) Gain(from, to *cluster.Node, e Exchange) float64 {
	of, gain := p.scarce(from), math.Inf(1)
	for window := range p.lasting(from) {
		source, target, use := p.ledger.On(from).Use(window), p.ledger.On(to).Use(window), e.use(p.ledger.Cluster, window)
		before := max(of(source.Over(from.Capacity)), of(target.Over(to.Capacity)))
		after := max(of(source.Minus(use).Over(from.Capacity)), of(target.Plus(use).Over(to.Capacity)))
		gain = min(gain, before-after)
	}
	return gain
}

func (p *profileSource) MostGain(from *cluster.Node, w *cluster.Workload) float64 {
	return p.Share(from)(w)
}

func (p *profileSource) Share(n *cluster.Node) func(*cluster.Workload) float64 {
	of, last := p.scarce(n), p.lasting(n)-1
	return func(w *cluster.Workload) float64 {
		return min(of(p.ledger.LoadOf(w).Use[usage.Short].Over(n.Capacity)), of(p.ledger.LoadOf(w).Use[last].Over(n.Capacity)))
	}
}

func (p *profileSource) Fullness(n *cluster.Node) float64 {
	account := p.ledger.On(n)
	return max(account.Use(usage.Short).Over(n.Capacity).CPU, account.SharedPoolUse(nil))
}

func (p *profileSource) lacks() (warning string, blind bool) {
	if !p.ledger.Measured() {
		return noLoadRead, true
	}
	wanted := p.nodes.load.Profile
	lacking := p.nodes.NamesOfMeasured(p.lacksPressure)
	if standIn := withoutPressure[wanted]; standIn != "" && lacking != "" {
		return fmt.Sprintf("not every node reports pressure (PSI), so %s stands in for %s within the host group; there is none from %s", standIn, wanted, lacking), false
	}
	return "", false
}

func (p *profileSource) longWindow(g *Group, n *cluster.Node) (load float64, band threshold.Band, ok bool) {
	scale := &p.scales[g.index]
	return scale.scorers[usage.Long].Score(p.reading(n, usage.Long, cluster.Use{})), scale.bands[usage.Long], true
}
