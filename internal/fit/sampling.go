package fit

import (
	"cmp"
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// On a large cluster the scheduler scores only the first feasible nodes that it finds, going on from where it last stopped.
const (
	leastSample        = 100
	leastSamplePercent = 5
	// sampleRisk is the chance that we take of its missing all the nodes that we expect, if its order is not ours.
	sampleRisk = 0.01
)

// sampleSize is how many feasible nodes the scheduler looks for.
func sampleSize(nodes, percent int) int {
	return max(leastSample, nodes*cmp.Or(percent, max(leastSamplePercent, 50-nodes/125))/100)
}

// leastWinningScore returns the lowest score with which one of the feasible nodes may be picked.
func leastWinningScore(p *Probe, feasible []*cluster.Node, total []float64) float64 {
	size := sampleSize(len(p.ledger.Nodes), p.workload.Scheduler.PercentageOfNodesToScore)
	scoreOf := func(n *cluster.Node) float64 { return total[n.Index] }
	if len(feasible) <= size {
		return slices.Max(scoreEach(feasible, scoreOf))
	}
	scores := scoreEach(inSearchOrder(p, feasible), scoreOf)
	ranked := slices.Sorted(slices.Values(scores))
	slices.Reverse(ranked)
	likely := int(math.Ceil(math.Log(sampleRisk) / math.Log(1-float64(size)/float64(len(feasible)))))
	ranked = ranked[min(likely, len(ranked))-1:]
	// The first score that every sample reaches is that of the worst sample's best node.
	i, _ := slices.BinarySearchFunc(ranked, size, func(least float64, size int) int { return size - 1 - longestRunBelow(scores, least) })
	return ranked[i]
}

// longestRunBelow counts the most scores in a row, round the end too, that are lower than least.
func longestRunBelow(scores []float64, least float64) (longest int) {
	run := 0
	for i := range 2 * len(scores) {
		if run++; scores[i%len(scores)] >= least {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// inSearchOrder takes a node of each zone in turn, as the scheduler lists them when it starts.
func inSearchOrder(p *Probe, nodes []*cluster.Node) []*cluster.Node {
	turn, seen := make([]int, len(p.ledger.Nodes)), map[cluster.Domain]int{}
	for _, n := range p.ledger.Nodes {
		zone := p.ledger.Zones.Of(n)
		turn[n.Index] = seen[zone]
		seen[zone]++
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b *cluster.Node) int { return turn[a.Index] - turn[b.Index] })
}
