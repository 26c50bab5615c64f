package load

import "github.com/virt-rebalancer/virt-rebalancer/internal/policy"

// margins say how much evidence a move needs. Most of it is counted in standard deviations
// of the hot node's load, so that steady load is always balanced, and noise is not chased.
type margins struct {
	// excess is how far over its threshold a node has to be.
	excess float64
	// noise is what a move has to gain on top of the least gain, which minGainFactor scales.
	noise, minGainFactor float64
}

// The figures come from replaying real traces: see docs/performance.md.
func marginsOf(eagerness policy.Eagerness) margins {
	switch eagerness {
	case policy.Conservative:
		return margins{excess: 0.5, noise: 0.4, minGainFactor: 1.5}
	case policy.Eager:
		return margins{minGainFactor: 0.5}
	default:
		return margins{excess: 0.1, noise: 0.25, minGainFactor: 1}
	}
}
