package metrics

import "slices"

// A VM arrives or leaves at some moment between two scrapes, so no series says how much of that
// interval it spent on the node. A guess would be off by a tenth of the VM's load at the usual
// settings, which is enough to pass a hot node for a cooled one. So a node's reading leaves such intervals out.

const (
	// A series that misses nearly a whole interval at one end has missed a scrape there, since scrapes are not quite regular.
	missedInterval = 0.9
	// leastKept is the part of a reading that must be left. With less, noise would outweigh what is gained.
	leastKept = 1.0 / 3
)

// coverage is the time over which a node's reading is the mean.
type coverage struct {
	whole span
	// parts are all of the whole, or what is left of it without handovers.
	parts []span
}

func covering(whole span) coverage { return coverage{whole, []span{whole}} }

// noteHandovers tells each node of the intervals in which a VM's series began or ended there.
func noteHandovers(vms map[placement]workloadReadings, nodes map[string]*nodeReadings) {
	for id, vm := range vms {
		node := nodes[id.node]
		if node == nil {
			continue
		}
		whole := node.idle.extent()
		for _, c := range vm {
			seen, interval := c.cpu.extent(), c.cpu.interval()
			if interval == 0 {
				interval = node.idle.interval() // it has a single sample
			}
			if seen.from.Sub(whole.from).Seconds() >= missedInterval*interval.Seconds() {
				node.handovers = append(node.handovers, span{seen.from.Add(-interval), seen.from})
			}
			if whole.to.Sub(seen.to).Seconds() >= missedInterval*interval.Seconds() {
				node.handovers = append(node.handovers, span{seen.to, seen.to.Add(interval)})
			}
		}
	}
	for _, node := range nodes {
		if len(node.handovers) > 0 && node.idle.without(node.handovers).seconds() < leastKept*node.idle.seconds() {
			node.handovers = nil
		}
	}
}

func (r *nodeReadings) coverage() coverage {
	c := covering(r.idle.extent())
	if len(r.handovers) > 0 {
		c.parts = nil
		for _, h := range r.idle.without(r.handovers) {
			c.parts = append(c.parts, histories{h}.extent())
		}
	}
	return c
}

// without cuts each history wherever one of the spans reaches between two samples.
func (hs histories) without(spans []span) histories {
	if len(spans) == 0 {
		return hs
	}
	var kept histories
	for _, h := range hs {
		start := 0
		for end := 1; end <= len(h); end++ {
			if end < len(h) && !slices.ContainsFunc(spans, func(s span) bool { return s.overlap(span{h[end-1].at, h[end].at}) > 0 }) {
				continue
			}
			if end-start > 1 {
				kept = append(kept, h[start:end])
			}
			start = end
		}
	}
	return kept
}

// seconds adds up the time that each history covers.
func (hs histories) seconds() (sum float64) {
	for _, h := range hs {
		sum += histories{h}.extent().length().Seconds()
	}
	return sum
}
