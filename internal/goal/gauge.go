package goal

import (
	"math"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// uses is a use in each window.
type uses = [cluster.Windows]cluster.Use

// group is a set of hosts that are compared with one another, and its thresholds as the ledger stands.
type group struct {
	name string
	// nodes are those whose load is known.
	nodes []*cluster.Node

	version int
	scorers [cluster.Windows]threshold.Scorer
	bands   [cluster.Windows]threshold.Band
	mean    cluster.Use
}

var defaultLoad = *policy.Default().Goals.Load

// loadGoal returns the policy's Load goal. Without one, nodes are still classed, to choose destinations and to report.
func (s *State) loadGoal() *policy.Load {
	if s.Policy.Goals.Load != nil {
		return s.Policy.Goals.Load
	}
	return &defaultLoad
}

// profile returns the policy's profile, or the nearest one that needs no PSI where there is none.
func (s *State) profile() threshold.Profile {
	switch p := s.loadGoal().Profile; {
	case s.Ledger.HasPressure || p == threshold.Query || p == threshold.CPUMemoryCombined:
		return p
	case p == threshold.MemoryPressure:
		return threshold.MemoryUsage
	}
	return threshold.CPUUsage
}

// group returns the node's group, or nil if the node is outside the policy or its load is unknown.
func (s *State) group(n *cluster.Node) *group {
	g := s.groups[n.Index]
	if g == nil || !measured(n) {
		return nil
	}
	if g.version != s.Ledger.Version() {
		s.gauge(g)
	}
	return g
}

func (s *State) gauge(g *group) {
	g.version, g.mean = s.Ledger.Version(), cluster.Use{}
	readings, scores := make([]threshold.Reading, len(g.nodes)), make([]float64, len(g.nodes))
	for window := range cluster.Windows {
		for i, n := range g.nodes {
			readings[i] = s.reading(n, window, cluster.Use{})
			g.mean = g.mean.Plus(cluster.Use{CPU: readings[i].CPU, Memory: readings[i].Memory}.Times(1 / float64(len(g.nodes)*int(cluster.Windows))))
		}
		g.scorers[window] = s.profile().Scorer(readings)
		for i, r := range readings {
			scores[i] = g.scorers[window].Score(r)
		}
		g.bands[window] = s.loadGoal().Thresholds.Band(scores)
	}
}

// reading returns the node's reading with some more use. Pressure does not add up, so it stays as measured.
func (s *State) reading(n *cluster.Node, window cluster.Window, more cluster.Use) threshold.Reading {
	share, load := s.Ledger.On(n).Use(window).Plus(more).Over(n.Capacity), &n.Load[window]
	return threshold.Reading{
		CPU: share.CPU, Memory: share.Memory, Query: load.Query,
		CPUPressure: load.Pressure.CPU, MemoryPressure: load.Pressure.Memory, IOPressure: load.Pressure.IO,
	}
}

func (s *State) score(g *group, n *cluster.Node, window cluster.Window, more cluster.Use) float64 {
	return g.scorers[window].Score(s.reading(n, window, more))
}

// Standing is a node's place within its group.
type Standing struct {
	Group string
	Class threshold.Class
	// Load and Band are the short window's. Where the class is Unknown, Load is the share of CPU requested.
	Load float64
	Band threshold.Band

	// aboveLow and aboveHigh are the lasting distances from the thresholds: the lesser of the two windows'.
	aboveLow, aboveHigh float64
}

// Standing classes a node that the policy selects.
func (s *State) Standing(n *cluster.Node) Standing {
	g := s.group(n)
	if g == nil {
		requested := float64(s.Ledger.On(n).Requested(cluster.CPU)) / float64(max(1, n.Allocatable(cluster.CPU)))
		return Standing{Group: s.groups[n.Index].name, Class: threshold.Unknown, Load: requested}
	}
	st := Standing{Group: g.name, Band: g.bands[cluster.Short], aboveLow: math.Inf(1), aboveHigh: math.Inf(1)}
	for window := range cluster.Windows {
		score := s.score(g, n, window, cluster.Use{})
		st.aboveLow, st.aboveHigh = min(st.aboveLow, score-g.bands[window].Low), min(st.aboveHigh, score-g.bands[window].High)
		if window == cluster.Short {
			st.Load = score
		}
	}
	switch {
	case st.aboveLow <= rounding && !n.Object.Spec.Unschedulable:
		st.Class = threshold.Cool
	case st.aboveHigh > rounding:
		st.Class = threshold.Hot
	default:
		st.Class = threshold.Middle
	}
	return st
}

func (s *State) hot(n *cluster.Node) bool {
	return s.group(n) != nil && s.Standing(n).Class == threshold.Hot
}

// heats reports whether the node would be over its threshold in either window, with some more use.
func (s *State) heats(n *cluster.Node, more uses) bool {
	g := s.group(n)
	for window := range cluster.Windows {
		if g != nil && s.score(g, n, window, more[window]) > g.bands[window].High+rounding {
			return true
		}
	}
	return false
}

// strained returns a function that picks, from a use, the resource of which the node has to be relieved.
func (s *State) strained(n *cluster.Node) func(cluster.Use) float64 {
	profile, g := s.profile(), s.group(n)
	memory := profile == threshold.MemoryPressure || profile == threshold.MemoryUsage
	if profile == threshold.CPUMemoryCombined && g != nil {
		share := s.Ledger.On(n).Use(cluster.Short).Over(n.Capacity)
		memory = share.Memory-g.mean.Memory > share.CPU-g.mean.CPU
	}
	if memory {
		return func(u cluster.Use) float64 { return u.Memory }
	}
	return func(u cluster.Use) float64 { return u.CPU }
}

// gain is the lasting fall in the higher of two nodes' loads, if some use goes from one to the other.
func (s *State) gain(from, to *cluster.Node, use uses) float64 {
	of, gain := s.strained(from), math.Inf(1)
	for window := range cluster.Windows {
		source, target := s.Ledger.On(from).Use(window), s.Ledger.On(to).Use(window)
		before := max(of(source.Over(from.Capacity)), of(target.Over(to.Capacity)))
		after := max(of(source.Minus(use[window]).Over(from.Capacity)), of(target.Plus(use[window]).Over(to.Capacity)))
		gain = min(gain, before-after)
	}
	return gain
}

// predictable reports whether arithmetic can tell what the node's score will be after a move.
func (s *State) predictable(n *cluster.Node) bool {
	scorer, now := s.group(n).scorers[cluster.Short], s.reading(n, cluster.Short, cluster.Use{})
	calm := threshold.Reading{CPU: now.CPU, Memory: now.Memory}
	return scorer.Score(calm) > s.group(n).bands[cluster.Short].High
}
