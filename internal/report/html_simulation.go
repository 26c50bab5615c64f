package report

import (
	"fmt"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/replay"
)

func (s *Simulation) webPage() webPage {
	w := webPage{Title: "Simulation", Subtitle: s.extent()}
	for _, sentence := range s.unserved() {
		w.Lead = append(w.Lead, plain.of(sentence).text)
	}
	for _, comparison := range s.comparisons() {
		w.Lead = append(w.Lead, comparison[0].text)
	}
	o := &outline{}
	(&page{outline: o}).warnings(s.Warnings)
	load := section{Title: "Load over time", Note: "The solid line is the hottest host's CPU demand, up to 100%, and the dashed line the cluster's mean."}
	var rows []row
	for _, r := range s.Runs {
		rows = append(rows, row{
			bold.of(r.Policy), plain.ofFormat("%.3f%%", 100*r.UnservedCPU), plain.ofFormat("%d", r.Migrations), plain.ofFormat("%.0f", r.GiBMoved), plain.ofFormat("%.1f", r.ExcessLoad),
			plain.ofFormat("%d", r.RepeatMoves),
		})
		load.Charts = append(load.Charts, loadOverTime(r))
	}
	o.add(section{Title: "Policies", Note: "Less is better. Unserved CPU is demand beyond a host's cores. Excess load is the hosts' points of demand above the cluster's mean + 10, summed, and averaged over time. " +
		"A repeat is a move of a VM within an hour of its last."})
	o.table(newTable([]string{"policy", "unserved CPU", "migrations", "GiB moved", "excess load", "repeats"}, rows, len(rows)))
	o.add(load)
	w.Sections = o.sections
	return w
}

func loadOverTime(r replay.Run) chart {
	const ticks = 6
	c := newChart("Load over time under "+r.Policy, 180)
	c.Caption = Escape(r.Policy)
	plot := box{45, 10, chartWidth - 75, 145}
	c.percentAxis(plot)
	length := r.Series.Step * time.Duration(len(r.Series.Hottest))
	for i := range ticks + 1 {
		minutes := int((length * time.Duration(i) / ticks).Round(time.Minute).Minutes())
		c.text("dim middle", plot.across(float64(i)/ticks), plot.up(0)+20, fmt.Sprintf("%dh%02d", minutes/60, minutes%60))
	}
	c.path("low", curve(plot, r.Series.Mean), "mean")
	c.path("line", curve(plot, r.Series.Hottest), "hottest host")
	return c
}
