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
	if len(feasible) <= size {
		return slices.Max(scoreEach(feasible, func(n *cluster.Node) float64 { return total[n.Index] }))
	}
	scores := inSearchOrder(p, feasible, total)
	least, reaching := worstSample(scores, size), 0
	for _, score := range scores {
		if score >= least {
			reaching++
		}
	}
	// In another order, a sample is likely to hold one of so many of the best.
	likely := min(len(scores), int(math.Ceil(math.Log(sampleRisk)/math.Log(1-float64(size)/float64(len(scores))))))
	if reaching >= likely {
		return least
	}
	slices.Sort(scores)
	return scores[len(scores)-likely]
}

// worstSample returns the lowest best score of so many in a row, round the end too.
func worstSample(scores []float64, size int) float64 {
	worst, ring := math.Inf(1), slices.Concat(scores, scores[:size-1])
	// Every later sample that still holds the best score is no worse, so the next to look at starts after it.
	for start := 0; start < len(scores); {
		best := start
		for i := start; i < start+size; i++ {
			if ring[i] >= ring[best] {
				best = i
			}
		}
		worst, start = min(worst, ring[best]), best+1
	}
	return worst
}

// inSearchOrder returns the scores of the feasible nodes, in the order in which the scheduler comes to them.
func inSearchOrder(p *Probe, feasible []*cluster.Node, total []float64) []float64 {
	isFeasible, scores := make([]bool, len(total)), make([]float64, 0, len(feasible))
	for _, n := range feasible {
		isFeasible[n.Index] = true
	}
	for _, n := range p.checker.searchOrder() {
		if isFeasible[n.Index] {
			scores = append(scores, total[n.Index])
		}
	}
	return scores
}

// searchOrder takes a node of each zone in turn, as the scheduler lists them when it starts.
func searchOrder(s *cluster.Snapshot) []*cluster.Node {
	turn, seen := make([]int, len(s.Nodes)), map[cluster.Domain]int{}
	for _, n := range s.Nodes {
		zone := s.Zones.Of(n)
		turn[n.Index] = seen[zone]
		seen[zone]++
	}
	return slices.SortedStableFunc(slices.Values(s.Nodes), func(a, b *cluster.Node) int { return turn[a.Index] - turn[b.Index] })
}
