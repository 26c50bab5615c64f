package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Text lays the history out for people. The summary comes last, where a terminal leaves it in sight.
func (h *History) Text(colour bool) string {
	p := &page{colour: colour}
	var rows []row
	for _, m := range h.Moves {
		rows = append(rows,
			row{dim.of(minute(m.Started)), mark(m.Result), plain.of(string(m.Action)), plain.of(m.Namespace + "/" + m.Name), fromTo(m.From, m.To, m.Landed), m.outcome()},
			row{{}, {}, dim.of("why"), plain.of(m.why())})
		if m.Detail != "" {
			rows = append(rows, row{{}, {}, dim.of("detail"), yellow.of(m.Detail)})
		}
		label := "gain"
		for _, line := range m.gain() {
			rows, label = append(rows, row{{}, {}, dim.of(label), plain.of(line)}), ""
		}
	}
	p.section("Moves", "oldest first; times are UTC", rows)
	p.warnings(h.Warnings)
	p.gap()
	p.grid("", []row{{bold.of(h.summary())}})
	return p.String()
}

func (h *History) webPage() webPage {
	o := &outline{}
	(&page{outline: o}).warnings(h.Warnings)
	if len(h.Moves) > 0 {
		o.add(section{Title: "Moves", Note: "Newest first. Times are UTC.", Tables: []table{h.table()}})
	}
	subtitle := strings.TrimSuffix(stamp(h.Created)+" · "+Escape(h.Cluster), " · ")
	return webPage{Title: "History", Subtitle: subtitle, Lead: []string{Escape(h.summary())}, Sections: o.sections}
}

// section is the history as a part of another page.
func (h *History) section() section {
	s := section{Title: "History", Note: "Newest first. Times are UTC."}
	for _, warning := range h.Warnings {
		s.Note += " " + Escape(sentence(warning))
	}
	if len(h.Moves) > 0 {
		s.Tables = []table{h.table()}
	}
	return s
}

func (h *History) table() table {
	var rows []row
	for _, m := range slices.Backward(h.Moves) {
		outcome := m.outcome()
		if m.Detail != "" {
			outcome.text += ": " + Escape(m.Detail)
		}
		rows = append(rows, row{
			dim.of(minute(m.Started)), plain.of(string(m.Action)), plain.of(m.Namespace + "/" + m.Name), fromTo(m.From, m.To, m.Landed),
			outcome, plain.of(m.why()), plain.of(strings.Join(m.gain(), ". ")),
		})
	}
	return newTable([]string{"started", "action", "workload", "from → to", "result", "why", "gain"}, rows, openRows)
}

func (h *History) summary() string {
	scope := "in the last " + brief(h.Created.Sub(h.Since))
	for _, part := range [][2]string{{"in the namespace", h.Filter.Namespace}, {"from or to", h.Filter.Node}, {"of the VM", h.Filter.VM}} {
		if part[1] != "" {
			scope = part[0] + " " + part[1] + " " + scope
		}
	}
	if len(h.Moves) == 0 {
		return "No moves " + scope + "."
	}
	actions, results := map[move.Action]int{}, map[move.Result]int{}
	for _, m := range h.Moves {
		actions[m.Action]++
		results[m.Result]++
	}
	return fmt.Sprintf("%s %s: %s.%s", describeActions(actions), scope, describeResults(results), h.gainSummary())
}

// gainSummary averages over the moves, since the gains of a wave cannot be added up.
func (h *History) gainSummary() string {
	var before, predicted, after float64
	counts := map[Measurement]int{}
	for _, m := range h.Moves {
		if counts[m.Measurement]++; m.Measurement == Measured {
			before, predicted, after = before+m.Prediction.Before.From.CPU, predicted+m.Prediction.After.From.CPU, after+m.Receipt.Loads.From.CPU
		}
	}
	text := ""
	if n := float64(counts[Measured]); n > 0 {
		text = fmt.Sprintf(" Over %s, the source host's mean CPU use went %s.", count(counts[Measured], "measured move"), change(before/n, after/n, predicted/n))
	}
	if n := counts[NotYet]; n > 0 {
		text += fmt.Sprintf(" %d not measured yet.", n)
	}
	if n := counts[Unmeasurable]; n > 0 {
		text += fmt.Sprintf(" %d could not be measured.", n)
	}
	return text
}

func (m PastMove) why() string { return strings.TrimSuffix(string(m.Goal)+": "+m.Reason, ": ") }

func (m PastMove) outcome() cell {
	style := mark(m.Result).style
	switch {
	case m.Result == underWay:
		return style.of("under way")
	case m.Seconds == nil:
		return style.ofFormat("%s, at an unknown time", m.Result)
	}
	return style.ofFormat("%s after %s", m.Result, brief(time.Duration(*m.Seconds*float64(time.Second))))
}

func (m PastMove) gain() (lines []string) {
	p, got := m.Prediction, m.Receipt
	switch m.Measurement {
	case NotYet:
		return []string{"not measured yet: a later cycle does that, once the load has settled"}
	case Unmeasurable:
		lines = []string{"could not be measured: " + m.whyUnmeasurable()}
	case Measured:
		lines = []string{hostGain(m.From, p.Before.From, got.Loads.From, p.After.From), hostGain(m.To, p.Before.To, got.Loads.To, p.After.To)}
	}
	if got != nil && got.CPUDelay != nil && max(p.CPUDelay, *got.CPUDelay) > 0 {
		lines = append(lines, fmt.Sprintf("vCPU delay %.0f → %.0f ms/s", 1000*p.CPUDelay, 1000**got.CPUDelay))
	}
	if m.Measurement == Measured && got.LaterMoves > 0 {
		lines = append(lines, "the figures include "+count(got.LaterMoves, "later move")+" to or from these hosts")
	}
	return lines
}

func (m PastMove) whyUnmeasurable() string {
	switch {
	case m.Prediction.Made.IsZero():
		return "no prediction was recorded"
	case !m.Prediction.Known:
		return "the hosts' load was unknown before the move"
	case cmp.Or(m.Landed, m.To) != m.To:
		return "it landed on another host than predicted"
	}
	return "the hosts' load was unknown after the move"
}

func hostGain(name string, before, after, predicted move.HostLoad) string {
	return fmt.Sprintf("%s: CPU %s, memory %s", name, change(before.CPU, after.CPU, predicted.CPU), change(before.Memory, after.Memory, predicted.Memory))
}

func change(before, after, predicted float64) string {
	return fmt.Sprintf("%.0f%% → %.0f%% (predicted %.0f%%)", 100*before, 100*after, 100*predicted)
}

func minute(t time.Time) string { return t.UTC().Format("Mon 02 Jan 15:04") }

// brief leaves out the zeros that end a duration, as in 12h for 12h0m0s.
func brief(d time.Duration) string {
	switch d = d.Round(time.Second); {
	case d > 0 && d%time.Hour == 0:
		return strings.TrimSuffix(d.String(), "0m0s")
	case d > 0 && d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}
