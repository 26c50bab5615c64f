package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

const (
	// maxExamples is how many of a kind a person needs to get the picture.
	maxExamples = 3
	maxNames    = 8
	maxWarnings = 15
)

// Text lays the document out for people. It stays short on a large cluster, but leaves out no move.
func (d *Document) Text(colour bool) string {
	p := &page{colour: colour}
	p.nodes(d.Nodes)
	p.worstOff(d.WorstOff)
	p.pools(d.Pools, d.Nodes)
	p.adopted(d.Adopted)
	waitsForHost := func(m Move) bool { return m.WaitsForHost }
	p.moves("Moves", "", slices.DeleteFunc(slices.Clone(d.Moves), waitsForHost))
	p.moves("Evicted to wait for their host", "down until it is back", slices.DeleteFunc(slices.Clone(d.Moves), func(m Move) bool { return !waitsForHost(m) }))
	p.notStarted(d.NotStarted)
	p.moves("Still to do", d.howToGoOn(), d.Remaining)
	p.turns(d)
	p.emptied(d)
	p.taints(d.Taints, d.TaintsCleared)
	p.blocked(d.Blocked)
	p.warnings(d.Warnings)
	p.gap()
	p.grid("", []row{{bold.of(d.summary())}})
	return p.String()
}

func (d *Document) howToGoOn() string {
	if len(d.Hosts) > 0 {
		return "run the same command again"
	}
	if len(d.Cordoned) > 0 {
		return "run the drain again"
	}
	return "run again, or use --until-balanced"
}

func (p *page) emptied(d *Document) {
	if len(d.Emptied) > 0 {
		if d.emptyNow() {
			p.heading("Nodes emptied", "")
		} else {
			p.heading("Nodes that can go", "empty once all the moves are made")
		}
		p.names(d.Emptied)
	}
	if len(d.Cordoned) > 0 {
		p.heading("Cordoned", "until 'kubectl uncordon'")
		p.names(d.Cordoned)
	}
}

// names lists them all, a few to a line.
func (p *page) names(all []string) {
	for line := range slices.Chunk(all, maxNames) {
		p.grid("  ", []row{{plain.of(strings.Join(line, ", "))}})
	}
}

func (p *page) moves(title, note string, moves []Move) {
	if len(moves) == 0 {
		return
	}
	var rows []row
	for i, m := range moves {
		wave := ""
		if i == 0 || m.Wave != moves[i-1].Wave {
			wave = fmt.Sprintf("wave %d", m.Wave)
		}
		rows = append(rows, row{
			dim.of(wave), mark(m.Result), plain.of(string(m.Action)), plain.of(m.Namespace + "/" + m.Name),
			fromTo(m.From, m.To, m.Landed), cyan.of(string(m.Goal)), dim.of(m.Reason),
		})
		if m.WaitsFor != "" && m.Result == "" {
			rows = append(rows, row{{}, {}, yellow.of("waits: " + m.WaitsFor)})
		}
		if restraint := restraintOf(m); restraint != "" {
			rows = append(rows, row{{}, {}, yellow.of(restraint)})
		}
		if !slices.Contains([]move.Result{"", underWay, move.Succeeded}, m.Result) {
			rows = append(rows, row{{}, {}, red.ofFormat("%s: %s", m.Result, m.Detail)})
		}
	}
	p.heading(title, note)
	p.grid("  ", rows)
}

func mark(result move.Result) cell {
	switch result {
	case "":
		return cell{}
	case underWay:
		return yellow.of("…")
	case move.Succeeded:
		return green.of("✓")
	case move.Skipped:
		return yellow.of("-")
	default:
		return red.of("✗")
	}
}

func fromTo(from, to, landed string) cell {
	if to == "" && landed == "" {
		return plain.of("on " + from)
	}
	if landed != "" && landed != to && landed != from {
		return plain.ofFormat("%s → %s (not %s)", from, landed, to)
	}
	return plain.of(from + " → " + to)
}

func (p *page) adopted(records []move.Record) {
	if len(records) == 0 {
		return
	}
	var rows []row
	for _, r := range records {
		result := cmp.Or(r.Result, underWay)
		rows = append(rows, row{
			mark(result), plain.of(r.Namespace + "/" + r.Name), fromTo(r.From, r.To, r.Landed),
			plain.of(string(result)), dim.of(r.Detail),
		})
	}
	p.heading("Adopted", "left under way by an earlier run")
	p.grid("  ", rows)
}

func (p *page) notStarted(moves []Move) {
	if len(moves) == 0 {
		return
	}
	var rows []row
	for _, m := range moves {
		rows = append(rows, row{mark(m.Result), plain.of(m.Namespace + "/" + m.Name), fromTo(m.From, m.To, ""), dim.of(m.Detail)})
	}
	p.heading("Not started", "")
	p.grid("  ", rows)
}

func (p *page) taints(changes []plan.TaintChange, cleared bool) {
	nodes := map[string][]string{}
	for _, change := range changes {
		for _, edit := range taintEdits(change) {
			nodes[edit] = append(nodes[edit], change.Node)
		}
	}
	if len(nodes) == 0 {
		return
	}
	var rows []row
	for _, edit := range slices.Sorted(maps.Keys(nodes)) {
		names := slices.Compact(slices.Sorted(slices.Values(nodes[edit])))
		if len(names) > maxNames {
			names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
		}
		rows = append(rows, row{plain.of(edit), plain.of(strings.Join(names, ", "))})
	}
	note := ""
	if cleared {
		note = "all taken off again at the end"
	}
	p.heading("Soft taints", note)
	p.grid("  ", rows)
}

// taintEdits gives a change in short, as in "+overutilized".
func taintEdits(change plan.TaintChange) []string {
	var edits []string
	for _, key := range change.Add {
		edits = append(edits, "+"+path.Base(key))
	}
	for _, key := range change.Remove {
		edits = append(edits, "-"+path.Base(key))
	}
	return edits
}

func (p *page) blocked(all []move.Blocked) {
	if len(all) == 0 {
		return
	}
	groups := map[move.Reason][]row{}
	for _, b := range all {
		subject := b.Node
		if b.Name != "" {
			subject = strings.TrimSuffix(fmt.Sprintf("%s/%s on %s", b.Namespace, b.Name, b.Node), " on ")
		}
		groups[b.Reason] = append(groups[b.Reason], row{plain.of(subject), plain.of(b.Detail), dim.of(b.Problem)})
	}
	title, examples := "Left as it is", maxExamples
	if all[0].Goal == move.Drain {
		title, examples = "Cannot leave", len(all) // each has to be cleared
	}
	p.heading(title, "")
	for _, reason := range slices.Sorted(maps.Keys(groups)) {
		p.grid("  ", []row{{yellow.ofFormat("%s (%d)", reason, len(groups[reason]))}})
		p.grid("    ", shorten(groups[reason], examples))
	}
}

func (p *page) warnings(warnings []string) {
	if len(warnings) == 0 {
		return
	}
	var rows []row
	for _, warning := range warnings {
		rows = append(rows, row{yellow.of("! " + warning)})
	}
	p.heading("Warnings", "")
	p.grid("  ", p.fitted(rows, maxWarnings))
}
