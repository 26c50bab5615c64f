package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// reading is a node's load on one side of a plan.
type reading struct {
	load  float64
	class threshold.Class
	band  *threshold.Band
	// figure is the load as it is printed.
	figure string
}

var sides = [2]string{"Before", "After"}

func readings(n plan.Node) [2]reading {
	f := figuresOf(n)
	return [2]reading{{n.LoadBefore, n.Class, n.Thresholds, f.before}, {n.LoadAfter, n.ClassAfter, n.Thresholds, f.after}}
}

func (r reading) cell() cell {
	switch r.class {
	case threshold.Unknown:
		return dim.of(r.figure + " requested")
	case threshold.Hot:
		return red.of(r.figure + " Hot")
	default:
		return plain.ofFormat("%s %s", r.figure, r.class)
	}
}

func (r reading) fill() string {
	return cmp.Or(map[threshold.Class]string{threshold.Hot: "hot", threshold.Unknown: "unknown"}[r.class], "bar")
}

func nodeSection(nodes []plan.Node) section {
	s := section{Title: "Host load", Note: "The solid line is the hot threshold, and the dashed line the cool one."}
	if !slices.ContainsFunc(nodes, func(n plan.Node) bool { return n.Thresholds != nil }) {
		s.Note = "The load is unknown, so the bars show CPU requests."
	} else if slices.ContainsFunc(nodes, func(n plan.Node) bool { return n.Thresholds == nil }) {
		s.Note += " Where the load is unknown, a pale bar shows CPU requests."
	}
	s.Charts = []chart{nodeBars(nodes[:min(len(nodes), maxNodes)])}
	if len(nodes) > maxNodes {
		bars := nodeBars(slices.SortedStableFunc(slices.Values(nodes), byInterest)[:openRows])
		bars.Caption = fmt.Sprintf("The %d hosts that stay hot or change most", openRows)
		s.Charts = []chart{nodeSkyline(nodes), bars}
	}
	heads := []string{"host", "before", "after", "cool below", "hot above", "group"}
	annotated := slices.ContainsFunc(nodes, func(n plan.Node) bool { return classNote(n) != "" })
	if annotated {
		heads = append(heads, "note")
		s.Note += " A host may be past a line and keep its class, because the class goes by lasting load; the table says where."
	}
	var rows []row
	for _, n := range nodes {
		r := row{plain.of(n.Name), readings(n)[0].cell(), readings(n)[1].cell(), {}, {}, dim.of(n.Group)}
		if f := figuresOf(n); n.Thresholds != nil {
			r[3], r[4] = plain.of(f.low), plain.of(f.high)
		}
		if annotated {
			r = append(r, dim.of(classNote(n)))
		}
		rows = append(rows, r)
	}
	s.Tables = []table{newTable(heads, rows, 0)}
	return s
}

// nodeBars gives each node a row.
func nodeBars(nodes []plan.Node) chart {
	const panel, bar = (chartWidth - labelWidth) / 2, 280
	c := newChart("Each host's load before and after", rowHeight*float64(len(nodes)+1))
	for side, title := range sides {
		c.text("bold", labelWidth+panel*float64(side), baseline, title)
	}
	for i, n := range nodes {
		y := rowHeight * float64(i+1)
		c.name("end", labelWidth-10, y+baseline, n.Name)
		for side, r := range readings(n) {
			track := box{labelWidth + panel*float64(side), y + 5, bar, rowHeight - 10}
			c.path("track", track.path(), "")
			c.path(r.fill(), track.part(0, r.load).path(), "")
			if r.band != nil {
				c.path("low", fmt.Sprintf("M%.1f %.1fv22", track.across(r.band.Low), y+1), "cool below "+percent(r.band.Low))
				c.path("high", fmt.Sprintf("M%.1f %.1fv%.1f", track.across(r.band.High), y, rowHeight), "hot above "+percent(r.band.High))
			}
			label := r.cell()
			c.text(styleClasses[label.style], track.across(1)+8, y+baseline, label.text)
		}
	}
	return c
}

// nodeSkyline gives each node a thin column. Nodes with the same thresholds stand together, the busiest first.
func nodeSkyline(nodes []plan.Node) chart {
	c := newChart("All hosts' load before and after", 240)
	c.Caption = fmt.Sprintf("All %d hosts, the busiest of each group first", len(nodes))
	for side, title := range sides {
		sorted := slices.SortedStableFunc(slices.Values(nodes), func(a, b plan.Node) int {
			loadA, loadB := [2]float64{a.LoadBefore, a.LoadAfter}, [2]float64{b.LoadBefore, b.LoadAfter}
			return cmp.Or(cmp.Compare(hotAbove(b), hotAbove(a)), cmp.Compare(loadB[side], loadA[side]))
		})
		plot := box{45 + chartWidth/2*float64(side), 32, chartWidth/2 - 65, 200}
		c.percentAxis(plot)
		paths, hot := map[string][]byte{}, 0
		for i, n := range sorted {
			r := readings(n)[side]
			column := plot.part(float64(i)/float64(len(nodes)), float64(i+1)/float64(len(nodes)))
			column.y, column.height = plot.up(r.load), plot.height*clamp(r.load)
			paths[r.fill()] = append(paths[r.fill()], column.path()...)
			if r.class == threshold.Hot {
				hot++
			}
		}
		for _, fill := range slices.Sorted(maps.Keys(paths)) {
			c.path(fill, string(paths[fill]), "")
		}
		c.thresholds(plot, sorted)
		if sorted[0].Thresholds != nil {
			title = fmt.Sprintf("%s: %d hot", title, hot)
		}
		c.text("bold", plot.x, baseline, title)
	}
	return c
}

func hotAbove(n plan.Node) float64 {
	if n.Thresholds == nil {
		return -1
	}
	return n.Thresholds.High
}

// thresholds draws one pair of lines over each run of nodes that share them.
func (c *chart) thresholds(plot box, nodes []plan.Node) {
	for from, to := 0, 0; from < len(nodes) && nodes[from].Thresholds != nil; from = to {
		band := *nodes[from].Thresholds
		to = from + 1
		for to < len(nodes) && nodes[to].Thresholds != nil && *nodes[to].Thresholds == band {
			to++
		}
		run := plot.part(float64(from)/float64(len(nodes)), float64(to)/float64(len(nodes)))
		c.path("low", fmt.Sprintf("M%.1f %.1fh%.1f", run.x, plot.up(band.Low), run.width), "cool below "+percent(band.Low))
		c.path("high", fmt.Sprintf("M%.1f %.1fh%.1f", run.x, plot.up(band.High), run.width), "hot above "+percent(band.High))
	}
}
