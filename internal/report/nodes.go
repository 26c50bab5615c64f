package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const (
	barWidth = 20
	// maxNodes and maxPools keep each part within about a screen.
	maxNodes, maxPools = 30, 15
	// maxGridNodes is the most nodes for which a pool's counts fit on a line twice.
	maxGridNodes = 12
)

var classStyles = map[threshold.Class]style{
	threshold.Hot: red, threshold.Middle: green, threshold.Cool: cyan, threshold.Unknown: dim,
}

func (p *page) nodes(nodes []plan.Node) {
	if len(nodes) == 0 {
		return
	}
	note := "load before → after; │ marks the hot threshold"
	if !slices.ContainsFunc(nodes, func(n plan.Node) bool { return n.Thresholds != nil }) {
		note = "CPU requests before → after; the load is unknown"
	}
	if len(nodes) > maxNodes+1 {
		nodes = slices.SortedStableFunc(slices.Values(nodes), byInterest)
	}
	grouped := slices.ContainsFunc(nodes, func(n plan.Node) bool { return n.Group != nodes[0].Group })
	var rows, notes []row
	for _, n := range nodes {
		r, figures := row{plain.of(n.Name)}, figuresOf(n)
		r = append(r, loadBar(n.LoadBefore, figures.before, n.Class, n.Thresholds)...)
		r = append(r, dim.of("→"))
		r = append(r, loadBar(n.LoadAfter, figures.after, n.ClassAfter, n.Thresholds)...)
		limit := ""
		if n.Thresholds != nil {
			limit = "hot > " + figures.high
		}
		r = append(r, dim.of(limit))
		if grouped {
			r = append(r, dim.of(n.Group))
		}
		rows = append(rows, r)
		if note := classNote(n); note != "" && len(rows) <= maxNodes+1 {
			notes = append(notes, row{dim.of(n.Name + ": " + note)})
		}
		if short := describeShortage(n); short != "" && len(rows) <= maxNodes+1 {
			notes = append(notes, row{yellow.of(n.Name + ": " + short)})
		}
	}
	p.heading("Nodes", note)
	p.grid("  ", shorten(rows, maxNodes))
	p.grid("  ", notes)
}

// byInterest puts first the nodes that stay hot or whose workloads wait, then those that change most, then the busiest.
func byInterest(a, b plan.Node) int {
	interest := func(n plan.Node) float64 {
		if n.ClassAfter == threshold.Hot || n.Saturated || n.ShortOfMemory {
			return 1 + n.LoadAfter
		}
		return math.Abs(n.LoadAfter - n.LoadBefore)
	}
	return cmp.Or(cmp.Compare(interest(b), interest(a)), cmp.Compare(b.LoadBefore, a.LoadBefore))
}

func loadBar(load float64, figure string, class threshold.Class, band *threshold.Band) row {
	cells := func(fraction float64) int { return int(math.Round(barWidth * min(1, max(0, fraction)))) }
	bar := []rune(strings.Repeat("█", cells(load)) + strings.Repeat("·", barWidth-cells(load)))
	if band != nil {
		bar = slices.Insert(bar, cells(band.High), '│')
	}
	s := classStyles[class]
	return row{s.of(string(bar)), s.ofFormat("%4s %s", figure, class)}
}

func (p *page) pools(pools []plan.Pool, nodes []plan.Node) {
	if len(pools) == 0 {
		return
	}
	note, describe := "before → after", poolExtent
	if len(nodes) > 0 && len(nodes) <= maxGridNodes {
		note = "VMs on each node above, before → after"
		describe = func(counts map[string]int) string { return poolCounts(counts, nodes) }
	}
	var changed, unchanged []row
	for _, pool := range pools {
		r := row{plain.of(pool.Namespace + "/" + pool.Name), plain.of(describe(pool.Before))}
		if maps.Equal(pool.Before, pool.After) {
			unchanged = append(unchanged, append(r, dim.of(" "), dim.of("unchanged")))
		} else {
			changed = append(changed, append(r, dim.of("→"), green.of(describe(pool.After))))
		}
	}
	p.heading("Node pools", note)
	p.grid("  ", shorten(append(changed, unchanged...), maxPools))
}

func poolCounts(counts map[string]int, nodes []plan.Node) string {
	var line strings.Builder
	for _, n := range nodes {
		if vms := counts[n.Name]; vms > 0 {
			fmt.Fprintf(&line, " %2d", vms)
		} else {
			line.WriteString("  ·")
		}
	}
	return line.String()[1:]
}

func poolExtent(counts map[string]int) string {
	var vms, nodes, most int
	for _, n := range counts {
		vms, nodes, most = vms+n, nodes+min(n, 1), max(most, n)
	}
	return fmt.Sprintf("%s on %s, at most %d on one", count(vms, "VM"), count(nodes, "node"), most)
}
