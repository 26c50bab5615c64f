package goal

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// profileGauge gives each node one score, by a profile over Prometheus's readings. Load lasts if both windows show it.
type profileGauge struct {
	state *State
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

func newProfileGauge(s *State) *profileGauge {
	nodes := len(s.Ledger.Nodes)
	return &profileGauge{state: s, scales: make([]profileScale, nodes), readings: make([]threshold.Reading, nodes), scores: make([]float64, nodes)}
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
func (p *profileGauge) profileOf(g *group) threshold.Profile {
	if g == nil {
		return p.state.loadGoal().Profile
	}
	scale := &p.scales[g.index]
	if scale.profile == "" {
		scale.profile = p.state.loadGoal().Profile
		if slices.ContainsFunc(g.nodes, p.lacksPressure) {
			scale.profile = cmp.Or(withoutPressure[scale.profile], scale.profile)
		}
	}
	return scale.profile
}

// lacksPressure leaves out a cordoned node, which takes nothing however calm it looks.
func (p *profileGauge) lacksPressure(n *cluster.Node) bool {
	return !p.state.Ledger.LoadOn(n).HasPressure && !n.Cordoned
}

func (p *profileGauge) knows(n *cluster.Node) bool { return p.state.Ledger.LoadOn(n).Known() }

func (p *profileGauge) lags(n *cluster.Node) bool { return p.state.Ledger.LoadOn(n).Settling }

func (p *profileGauge) guesses(w *cluster.Workload) bool { return p.state.Ledger.LoadOf(w).Estimated }

func (p *profileGauge) predicts(g *group, n *cluster.Node) bool {
	scale, now := &p.scales[g.index], p.reading(n, usage.Short, cluster.Use{})
	calm := threshold.Reading{CPU: now.CPU, Memory: now.Memory}
	return scale.scorers[usage.Short].Score(calm) > scale.bands[usage.Short].High
}

func (p *profileGauge) calibrate(g *group) {
	scale := &p.scales[g.index]
	scale.mean = cluster.Use{}
	readings, scores := p.readings[:len(g.nodes)], p.scores[:len(g.nodes)]
	for window := range usage.Windows {
		for i, n := range g.nodes {
			readings[i] = p.reading(n, window, cluster.Use{})
			scale.mean = scale.mean.Plus(cluster.Use{CPU: readings[i].CPU, Memory: readings[i].Memory}.Times(1 / float64(len(g.nodes)*int(usage.Windows))))
		}
		scale.scorers[window] = p.profileOf(g).Scorer(readings)
		for i, r := range readings {
			scores[i] = scale.scorers[window].Score(r)
		}
		scale.bands[window] = p.state.loadGoal().Thresholds.Band(scores)
	}
}

// reading returns the node's reading with some more use. Pressure does not add up, so it stays as measured.
func (p *profileGauge) reading(n *cluster.Node, window usage.Window, more cluster.Use) threshold.Reading {
	share, load := p.state.Ledger.On(n).Use(window).Plus(more).Over(n.Capacity), &p.state.Ledger.LoadOn(n).Mean[window]
	return threshold.Reading{
		CPU: share.CPU, Memory: share.Memory, Query: load.Query,
		CPUPressure: load.Pressure.CPU, MemoryPressure: load.Pressure.Memory, IOPressure: load.Pressure.IO,
	}
}

func (p *profileGauge) position(g *group, n *cluster.Node) position {
	scale := &p.scales[g.index]
	at := position{Band: scale.bands[usage.Short], aboveLow: math.Inf(1), aboveHigh: math.Inf(1), contended: p.lasting(n) < usage.Windows}
	for window := range p.lasting(n) {
		score, band := scale.scorers[window].Score(p.reading(n, window, cluster.Use{})), scale.bands[window]
		at.aboveLow, at.aboveHigh = min(at.aboveLow, score-band.Low), min(at.aboveHigh, score-band.High)
		if window == usage.Short {
			at.Load = score
		}
	}
	if p.state.Ledger.LoadOn(n).LacksHistory && !at.contended {
		at.aboveHigh = min(at.aboveHigh, 0)
	}
	return at
}

const (
	// A host is contended when over the whole short window it was this busy, and its tasks waited this much.
	saturatedCPU, contendedPressure = 0.95, 0.02
)

// lasting is the number of windows that must agree about the node's load. Contention does not wait for the long one.
func (p *profileGauge) lasting(n *cluster.Node) usage.Window {
	now := &p.state.Ledger.LoadOn(n).Mean[usage.Short]
	if now.Use.Over(n.Capacity).CPU >= saturatedCPU && (now.Pressure.CPU >= contendedPressure || !p.state.Ledger.LoadOn(n).HasPressure) {
		return usage.Short + 1
	}
	return usage.Windows
}

func (p *profileGauge) swing(n *cluster.Node, t trade) float64 {
	if !p.state.Ledger.HasSamples || n.Capacity.CPU <= 0 || p.strained(n)(cluster.Use{CPU: 1}) == 0 {
		return 0 // memory has no pattern
	}
	var more usage.Samples
	if t.out != nil {
		more.Add(p.state.Ledger.LoadOf(t.out).Samples, +1)
	}
	if t.in != nil {
		more.Add(p.state.Ledger.LoadOf(t.in).Samples, -1)
	}
	return p.state.Ledger.On(n).StdDev(&more) / n.Capacity.CPU
}

func (p *profileGauge) exceeds(g *group, n *cluster.Node, t trade) (limit float64, over bool) {
	scale := &p.scales[g.index]
	for window := range usage.Windows {
		if scale.scorers[window].Score(p.reading(n, window, t.use(p.state.Ledger, window))) > scale.bands[window].High+rounding {
			return scale.bands[usage.Short].High, true
		}
	}
	return 0, false
}

// strained returns a function that picks, from a use, the resource of which the node has to be relieved.
func (p *profileGauge) strained(n *cluster.Node) func(cluster.Use) float64 {
	profile := p.profileOf(p.state.groups[n.Index])
	memory := profile == threshold.MemoryPressure || profile == threshold.MemoryUsage
	if profile == threshold.CPUMemoryCombined {
		if g := p.state.group(n); g != nil {
			share, mean := p.state.Ledger.On(n).Use(usage.Short).Over(n.Capacity), p.scales[g.index].mean
			memory = share.Memory-mean.Memory > share.CPU-mean.CPU
		}
	}
	if memory {
		return func(u cluster.Use) float64 { return u.Memory }
	}
	return func(u cluster.Use) float64 { return u.CPU }
}

func (p *profileGauge) gain(from, to *cluster.Node, t trade) float64 {
	of, gain := p.strained(from), math.Inf(1)
	for window := range p.lasting(from) {
		source, target, use := p.state.Ledger.On(from).Use(window), p.state.Ledger.On(to).Use(window), t.use(p.state.Ledger, window)
		before := max(of(source.Over(from.Capacity)), of(target.Over(to.Capacity)))
		after := max(of(source.Minus(use).Over(from.Capacity)), of(target.Plus(use).Over(to.Capacity)))
		gain = min(gain, before-after)
	}
	return gain
}

func (p *profileGauge) mostGain(from *cluster.Node, w *cluster.Workload) float64 {
	return p.share(nil, from)(w)
}

func (p *profileGauge) share(_ *group, n *cluster.Node) func(*cluster.Workload) float64 {
	of, last := p.strained(n), p.lasting(n)-1
	return func(w *cluster.Workload) float64 {
		return min(of(p.state.Ledger.LoadOf(w).Use[usage.Short].Over(n.Capacity)), of(p.state.Ledger.LoadOf(w).Use[last].Over(n.Capacity)))
	}
}

func (p *profileGauge) crowding(n *cluster.Node) float64 {
	account := p.state.Ledger.On(n)
	return max(account.Use(usage.Short).Over(n.Capacity).CPU, account.SharedPoolUse(nil))
}

func (p *profileGauge) shortfall() (warning string, blind bool) {
	if !p.state.Ledger.Measured() {
		return noLoadRead, true
	}
	wanted := p.state.loadGoal().Profile
	lacking := p.state.namesOfMeasured(p.lacksPressure)
	if standIn := withoutPressure[wanted]; standIn != "" && lacking != "" {
		return fmt.Sprintf("not every node reports pressure (PSI), so %s stands in for %s within the host group; there is none from %s", standIn, wanted, lacking), false
	}
	return "", false
}
