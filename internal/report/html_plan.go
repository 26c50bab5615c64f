package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// openBlocked is how many of each reason show before the reader unfolds the rest.
const openBlocked = 5

func (d *Document) webPage() webPage {
	o := &outline{}
	p := &page{outline: o}
	p.ticket(d)
	p.turns(d)
	p.warnings(d.Warnings)
	if len(d.Nodes) > 0 {
		o.add(nodeSection(d.Nodes))
	}
	p.worstOff(d.WorstOff)
	if len(d.Pools) > 0 {
		o.add(poolSection(d.Pools, d.Nodes))
	}
	if len(d.Moves) > 0 {
		o.add(moveSection(d.Moves))
	}
	if len(d.Blocked) > 0 {
		o.add(blockedSection(d.Blocked))
	}
	p.emptied(d)
	p.taints(d.Taints, d.TaintsCleared)
	return webPage{Title: "Plan", Subtitle: stamp(d.Created), Lead: []string{d.summary()}, Sections: o.sections}
}

func moveSection(moves []Move) section {
	head := []string{"wave", "action", "workload", "size", "from → to", "goal", "why"}
	if slices.ContainsFunc(moves, func(m Move) bool { return restraintOf(m) != "" }) {
		head = append(head, "approval")
	}
	var rows []row
	for _, m := range moves {
		rows = append(rows, row{
			dim.ofFormat("%d", m.Wave), plain.of(string(m.Action)), plain.of(m.Namespace + "/" + m.Name), plain.of(describeSize(m.Size)),
			fromTo(m.From, m.To, m.Landed), cyan.of(string(m.Goal)), plain.of(m.Reason), yellow.of(restraintOf(m)),
		}[:len(head)])
	}
	return section{
		Title: "Moves", Note: "The moves of a wave run together.",
		Tables: []table{newTable(head, rows, openRows)},
	}
}

func blockedSection(all []move.Blocked) section {
	groups := map[move.Reason][]row{}
	for _, b := range all {
		groups[b.Reason] = append(groups[b.Reason], row{
			plain.of(strings.Trim(b.Namespace+"/"+b.Name, "/")), plain.of(b.Node), cyan.of(string(b.Goal)),
			plain.of(strings.Join(slices.DeleteFunc([]string{b.Problem, b.Detail}, func(s string) bool { return s == "" }), " — ")),
		})
	}
	s := section{Title: "Left as it is", Note: "Problems that no move mends, by reason."}
	for _, reason := range slices.Sorted(maps.Keys(groups)) {
		t := newTable([]string{"workload", "host", "goal", "the problem, and why it stays"}, groups[reason], openBlocked)
		t.Caption = plain.ofFormat("%s (%d)", reason, len(groups[reason])).text
		s.Tables = append(s.Tables, t)
	}
	return s
}
