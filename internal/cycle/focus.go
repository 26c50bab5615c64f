package cycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// mostInFocus bounds the sources whose workloads are read, and likewise the ends of recent moves.
// It is several waves' worth, and only the first wave is carried out.
const mostInFocus = 40

// readWorkloads completes readings that hold only nodes, where a draft plan puts a move in question.
// The draft is a whole plan, since any of a route's steps may end up in the first wave.
// It returns the draft if the input is still the one that it was made from.
func (c *Cycle) readWorkloads(ctx context.Context, in *usage.Input) (*plan.Plan, error) {
	source, ok := c.Load.(WorkloadSource)
	if !ok || in.Readings.Short == nil || in.Readings.Short.WorkloadsOn == nil {
		return nil, nil
	}
	draft := c.Planner(*in, c.Policy)
	focus := focusOf(draft, usage.Build(*in).Lagging())
	if len(focus.Nodes) == 0 {
		return draft, nil
	}
	closer, err := source.Workloads(ctx, in.Objects.Nodes, c.Policy, focus)
	if err != nil {
		in.Warnings = append(in.Warnings, err.Error())
	} else {
		in.Readings = in.Readings.With(closer)
	}
	return nil, ctx.Err()
}

func focusOf(draft *plan.Plan, lagging []string) usage.Focus {
	var sources []string
	for _, m := range draft.Moves {
		sources = append(sources, m.From)
	}
	hot := slices.DeleteFunc(slices.Clone(draft.Nodes), func(n plan.Node) bool { return n.Class != threshold.Hot })
	slices.SortStableFunc(hot, func(a, b plan.Node) int { return cmp.Compare(b.LoadBefore, a.LoadBefore) })
	for _, n := range hot {
		sources = append(sources, n.Name)
	}
	for _, b := range draft.Blocked {
		sources = append(sources, b.Node)
	}
	nodes := slices.Concat(firstInFocus(sources), firstInFocus(lagging))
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

func warnOfUnread(p *plan.Plan, readings usage.Readings) {
	guessed := 0
	for _, m := range p.Moves {
		if readings.Unread(m.From) {
			guessed++
		}
	}
	if guessed > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(
			"%d of the moves take a workload's load from its size: a cycle reads workloads on only some of a large cluster's nodes", guessed))
	}
}
