package goal

import "github.com/virt-rebalancer/virt-rebalancer/internal/policy"

// caution is how much evidence a load move needs. Most of it is counted in swings
// of the hot node's load, so that steady load is always balanced, and noise is not chased.
type caution struct {
	// excessSwings is how far over its threshold a node has to be.
	excessSwings float64
	// gainSwings is what a move has to gain on top of the least gain, which gainFactor scales.
	gainSwings, gainFactor float64
}

// The figures come from replaying real traces: see docs/balancing.md.
var cautions = map[policy.Eagerness]caution{
	policy.Conservative: {excessSwings: 0.5, gainSwings: 0.4, gainFactor: 1.5},
	policy.Balanced:     {excessSwings: 0.1, gainSwings: 0.25, gainFactor: 1},
	policy.Eager:        {gainFactor: 0.5},
}

func (s *State) caution() caution {
	if c, set := cautions[s.loadGoal().Eagerness]; set {
		return c
	}
	return cautions[policy.Balanced]
}
