package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// side is who was measured.
type side string

const (
	ours     side = "virt-rebalancer"
	theirs   side = "descheduler"
	fetching side = "fetching alone"
)

// figure is one measure of one run.
type figure struct {
	name     string
	decimals int
	value    float64
}

// table gathers the runs of one row.
type table struct {
	title string
	sides []side
	runs  map[side][][]figure
}

func newTable(title string) *table { return &table{title: title, runs: map[side][][]figure{}} }

func (t *table) add(who side, run []figure) {
	if !slices.Contains(t.sides, who) {
		t.sides = append(t.sides, who)
	}
	t.runs[who] = append(t.runs[who], run)
	var parts []string
	for _, f := range run {
		parts = append(parts, fmt.Sprintf("%s: %.*f", f.name, f.decimals, f.value))
	}
	log.Printf("%s; %s: %s", t.title, who, strings.Join(parts, "; "))
}

func (t *table) String() string {
	text := fmt.Sprintf("\n### %s\n\n| Median (range) of %d |", t.title, len(t.runs[ours]))
	for _, who := range t.sides {
		text += fmt.Sprintf(" %s |", who)
	}
	others := t.sides[1:]
	for _, who := range others {
		text += fmt.Sprintf(" Ratio to %s |", who)
	}
	text += "\n|---|" + strings.Repeat("---|", len(t.sides)+len(others)) + "\n"
	for _, measure := range t.runs[ours][0] {
		text += "| " + measure.name + " |"
		for _, who := range t.sides {
			text += " " + t.cell(who, measure) + " |"
		}
		for _, who := range others {
			text += " " + t.ratio(who, measure) + " |"
		}
		text += "\n"
	}
	return text
}

func (t *table) values(who side, measure figure) (values []float64) {
	for _, f := range slices.Concat(t.runs[who]...) {
		if f.name == measure.name {
			values = append(values, f.value)
		}
	}
	return values
}

// ratio sets our sum over all runs against another's.
func (t *table) ratio(other side, measure figure) string {
	sum := func(who side) (sum float64) {
		for _, value := range t.values(who, measure) {
			sum += value
		}
		return sum
	}
	if sum(other) == 0 {
		return ""
	}
	return fmt.Sprintf("%.3f", sum(ours)/sum(other))
}

func (t *table) cell(who side, measure figure) string {
	values := t.values(who, measure)
	if len(values) == 0 {
		return ""
	}
	slices.Sort(values)
	n := len(values)
	show := func(value float64) string { return fmt.Sprintf("%.*f", measure.decimals, value) }
	if show(values[0]) == show(values[n-1]) {
		return show(values[0])
	}
	return fmt.Sprintf("%s (%s-%s)", show((values[(n-1)/2]+values[n/2])/2), show(values[0]), show(values[n-1]))
}
