package cycle

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const (
	// mostInFocus bounds the sources whose workloads are read, and likewise the ends of recent moves.
	// It is several waves' worth, and only the first wave is carried out.
	mostInFocus = 40
	// mostForSwaps bounds the cool nodes that are read because one of their VMs might change places with a busier one.
	mostForSwaps = 8
)

// Focus returns the nodes of a large cluster whose workloads are worth reading: the
// ends of recent moves, and those that a draft plan, which may be nil, puts in question.
func (s *State) Focus(draft *plan.Plan) usage.Focus {
	if !s.lacksWorkloads() {
		return usage.Focus{}
	}
	return focusOf(cmp.Or(draft, &plan.Plan{}), s.Lagging())
}

// focusOf takes the sources of the whole draft, since any of its steps may end up in the first wave.
func focusOf(draft *plan.Plan, lagging []string) usage.Focus {
	var sources, stuck, partners []string
	for _, m := range draft.Moves {
		sources = append(sources, m.From)
	}
	byLoad := slices.SortedStableFunc(slices.Values(draft.Nodes), func(a, b plan.Node) int { return cmp.Compare(b.LoadBefore, a.LoadBefore) })
	// The draft guesses loads from sizes, so a node that it cools may need a swap after all.
	hasHot := map[string]bool{}
	for _, n := range byLoad {
		if n.Class != threshold.Hot {
			continue
		}
		if hasHot[n.Group] = true; n.HasVMToSwap {
			sources = append(sources, n.Name)
		} else {
			stuck = append(stuck, n.Name)
		}
	}
	// However hot they are, nodes that no swap could cool must not crowd out those that one could.
	sources = append(sources, stuck...)
	for _, b := range draft.Blocked {
		sources = append(sources, b.Node)
	}
	for _, n := range slices.Backward(byLoad) {
		if len(partners) < mostForSwaps && hasHot[n.Group] && n.Class != threshold.Hot && n.HasVMToSwap {
			partners = append(partners, n.Name)
		}
	}
	nodes := slices.Concat(firstInFocus(sources), firstInFocus(lagging), partners)
	slices.Sort(nodes)
	return usage.Focus{Nodes: slices.Compact(nodes), Moved: len(lagging) > 0}
}

func firstInFocus(nodes []string) (first []string) {
	for _, node := range nodes {
		if len(first) < mostInFocus && node != "" && !slices.Contains(first, node) {
			first = append(first, node)
		}
	}
	return first
}
