package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Turn is one of a rolling maintenance, with the sum of its moves.
type Turn struct {
	plan.Turn
	Migrations      int     `json:"migrations"`
	Evictions       int     `json:"evictions"`
	ExpectedSeconds float64 `json:"expectedSeconds"`
}

func turnsOf(p *plan.Plan) (turns []Turn) {
	moves := p.Moves
	for _, planned := range p.Turns {
		t, end := Turn{Turn: planned}, 0
		for ; end < len(moves) && moves[end].Wave <= t.LastWave; end++ {
			if moves[end].Action == move.Migrate {
				t.Migrations++
			} else {
				t.Evictions++
			}
		}
		t.ExpectedSeconds = cycle.ExpectedTime(moves[:end], p.Policy().Cost.Bandwidth).Round(time.Second).Seconds()
		turns, moves = append(turns, t), moves[end:]
	}
	return turns
}

// OfCampaign describes a run of a rolling maintenance.
func OfCampaign(r *maintenance.Result) *Document {
	if r.Outcome == nil {
		return OfPlan(r.Rehearsal, Refused)
	}
	d := OfOutcome(r.Outcome)
	d.Hosts, d.Turns, d.LeftOut = r.Hosts, nil, r.Rehearsal.LeftOut
	if len(r.Outcome.Remaining) == 0 {
		d.Blocked = list(r.Rehearsal.Blocked)
	}
	for _, warning := range r.Rehearsal.Warnings {
		if !slices.Contains(d.Warnings, warning) {
			d.Warnings = append(d.Warnings, warning)
		}
	}
	return d
}

func (p *page) turns(d *Document) {
	var rows []row
	for i, t := range d.Turns {
		moves, waves := "nothing has to move", ""
		if t.FirstWave > 0 {
			moves = describeActions(map[move.Action]int{move.Migrate: t.Migrations, move.Evict: t.Evictions})
			waves = fmt.Sprintf("from wave %d, about %s", t.FirstWave, brief(time.Duration(t.ExpectedSeconds)*time.Second))
		}
		rows = append(rows, row{dim.ofFormat("%d", i+1), plain.of(cmp.Or(strings.Join(t.Nodes, ", "), "the refill")), cyan.of(t.Domain), plain.of(moves), dim.of(waves)})
	}
	p.section("Order", "the times are those of the moves, without the work on each host", rows)
	p.hosts(d.Hosts)
	if len(d.LeftOut) > 0 {
		p.heading("Hosts that cannot be emptied", "")
		p.names(d.LeftOut)
	}
}

var phases = []wellknown.Phase{
	wellknown.Done, wellknown.Recovering, wellknown.Returning, wellknown.Maintaining, wellknown.Draining, wellknown.Waiting, wellknown.Skipped,
}

func (p *page) hosts(hosts []maintenance.Host) {
	var rows []row
	for _, phase := range phases {
		var names []string
		for _, h := range hosts {
			if h.Phase == phase {
				names = append(names, h.Name)
			}
		}
		if len(names) > maxNames {
			names = append(names[:maxNames], fmt.Sprintf("and %d more", len(names)-maxNames))
		}
		if len(names) > 0 {
			rows = append(rows, row{cyan.of(string(phase)), plain.of(strings.Join(names, ", "))})
		}
	}
	p.section("Rolling maintenance", describeHosts(hosts), rows)
}

func describeHosts(hosts []maintenance.Host) string {
	done := slices.DeleteFunc(slices.Clone(hosts), func(h maintenance.Host) bool { return h.Phase != wellknown.Done })
	return fmt.Sprintf("%d of %s done", len(done), count(len(hosts), "host"))
}

// campaignSummary returns the parts of the summary that only a rolling maintenance has.
func (d *Document) campaignSummary() (parts []string) {
	hosts, turns := 0, 0
	for _, t := range d.Turns {
		hosts, turns = hosts+len(t.Nodes), turns+min(1, len(t.Nodes))
	}
	if turns > 0 {
		parts = append(parts, fmt.Sprintf("%s in %s", count(hosts, "host"), count(turns, "turn")))
	}
	if turns > 0 && d.ExpectedSeconds > 0 {
		parts = append(parts, "about "+brief(time.Duration(d.ExpectedSeconds)*time.Second)+" of moves")
	}
	if len(d.Hosts) > 0 {
		parts = append(parts, describeHosts(d.Hosts))
	}
	return parts
}

func (p *page) drains(drains []maintenance.Drain) {
	var rows []row
	for _, d := range drains {
		rows = append(rows, row{plain.of(d.Node), cyan.of(cmp.Or(string(d.Status), "not begun")), dim.of(d.Detail)})
	}
	p.section("Drains by annotation", "", shorten(rows, maxNodes))
}

// Aborted is a rolling maintenance that has been called off.
type Aborted struct {
	// Hosts are as they were then.
	Hosts []maintenance.Host `json:"hosts"`
}

// Text implements Printable.
func (a Aborted) Text(colour bool) string {
	p, text := &page{colour: colour}, "No maintenance is under way."
	if p.hosts(a.Hosts); len(a.Hosts) > 0 {
		p.gap()
		text = "The maintenance is called off. No host was uncordoned."
	}
	rows := []row{{bold.of(text)}}
	for _, h := range a.Hosts {
		if h.Phase.InTurn() && h.Phase != wellknown.Recovering {
			rows = append(rows, row{plain.ofFormat("Once %s is well: kubectl uncordon %[1]s", h.Name)})
		}
	}
	p.grid("", rows)
	return p.String()
}
