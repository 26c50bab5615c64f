package cycle

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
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
	runsVM := func(node string) bool {
		return slices.ContainsFunc(s.Node(node).Workloads, func(w *cluster.Workload) bool { return w.VM != nil && !w.Unmovable.Refused() })
	}
	return focusOf(cmp.Or(draft, &plan.Plan{}), s.Lagging(), runsVM)
}

// focusOf takes the sources of the whole draft, since any of its steps may end up in the first wave.
func focusOf(draft *plan.Plan, lagging []string, runsVM func(node string) bool) usage.Focus {
	var sources, partners []string
	for _, m := range draft.Moves {
		sources = append(sources, m.From)
	}
	byLoad := slices.SortedStableFunc(slices.Values(draft.Nodes), func(a, b plan.Node) int { return cmp.Compare(b.LoadBefore, a.LoadBefore) })
	staysHot := map[string]bool{}
	for _, n := range byLoad {
		if n.Class == threshold.Hot {
			sources = append(sources, n.Name)
			staysHot[n.Group] = staysHot[n.Group] || n.ClassAfter == threshold.Hot
		}
	}
	for _, b := range draft.Blocked {
		sources = append(sources, b.Node)
	}
	for _, n := range slices.Backward(byLoad) {
		if len(partners) < mostForSwaps && staysHot[n.Group] && n.Class != threshold.Hot && n.Class != threshold.Unknown && runsVM(n.Name) {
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
