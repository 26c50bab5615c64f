package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Explanation shows why a VM, pod or node is, or is not, being helped.
type Explanation struct{ *plan.Explanation }

// Text lays the explanation out for people, with the answer first.
func (e Explanation) Text(colour bool) string {
	p := &page{colour: colour}
	p.grid("", []row{{bold.of(e.answer())}})
	p.section("Readings", "load is the policy's score, as in the plan; use is the share of one resource", e.readingRows())
	p.section("Workload rules", "all that select it bind it", e.ruleRows())
	p.section("Goals", "highest first; figures count the plan's earlier moves", e.goalRows())
	p.moves("Moves", "", planned(e.Moves))
	var restraints, destinations, remedies []row
	for _, r := range e.Restraints {
		restraints = append(restraints, row{yellow.of(string(r.Reason)), plain.of(r.Detail)})
	}
	for _, h := range e.Destinations {
		destinations = append(destinations, row{plain.of(h.Name), plain.of(describeLoad(h.Standing))})
	}
	for _, r := range e.Remedies {
		remedies = append(remedies, row{yellow.of(string(r.Reason)), plain.of(r.Advice)})
	}
	note := "if it had to move"
	if e.DestinationsFor != "" {
		note = "for " + string(e.DestinationsFor)
	}
	p.section("What keeps it in place", "", restraints)
	p.section("Best destinations", note, destinations)
	if e.Pending {
		p.objections("Against the nodes", "before any move", e.Against)
	} else {
		p.objections("Against the other nodes", note, e.Against)
	}
	p.section("Recent moves", "", e.historyRows())
	p.section("What would unblock it", "", remedies)
	p.warnings(e.Warnings)
	return p.String()
}

func (p *page) section(title, note string, rows []row) {
	if len(rows) > 0 {
		p.heading(title, note)
		p.grid("  ", rows)
	}
}

func (e Explanation) answer() string {
	found := func(finding plan.Finding) int {
		return slices.IndexFunc(e.Goals, func(v plan.GoalFinding) bool { return v.Finding == finding })
	}
	stays := fmt.Sprintf("%s stays on %s", e.Subject, e.Node.Name)
	switch blocked := found(plan.Stays); {
	case e.Subject.Kind == plan.OfNode:
		return e.nodeAnswer()
	case e.Pending && len(e.Moves) > 0:
		return fmt.Sprintf("%s is Pending for lack of room, and has room on %s after %s.", e.Subject, e.Node.Name, count(len(e.Moves), "migration"))
	case e.Pending:
		return fmt.Sprintf("%s%s: %s.", e.Subject, strings.TrimPrefix(e.Goals[0].Problem, "it"), e.Goals[0].Blocked[0].Detail)
	case len(e.Moves) > 0:
		m := e.Moves[0]
		return fmt.Sprintf("%s leaves %s in wave %d, for %s: %s.", e.Subject, m.From, m.Wave, m.Goal, m.Reason)
	case found(plan.Moves) >= 0:
		return fmt.Sprintf("%s waits on %s: %s.", e.Subject, e.Node.Name, e.Goals[found(plan.Moves)].Problem)
	case blocked >= 0:
		return fmt.Sprintf("%s, although %s: %s.", stays, e.Goals[blocked].Problem, e.Goals[blocked].Blocked[0].Detail)
	case found(plan.PassedOver) >= 0:
		return stays + ": it could move, but other moves come first."
	case len(e.Restraints) > 0:
		return fmt.Sprintf("%s: %s.", stays, e.Restraints[0].Detail)
	}
	return stays + ": no goal asks it to move."
}

func (e Explanation) nodeAnswer() string {
	if e.Node.Standing == nil {
		return e.Subject.String() + " is left alone: the policy does not select it."
	}
	var off, blocked int
	for _, m := range e.Moves {
		if m.From == e.Node.Name {
			off++
		}
	}
	for _, v := range e.Goals {
		blocked += len(v.Blocked)
	}
	standing := string(e.Node.Standing.Class)
	if state, _ := shortageOf(*e.Node.Standing); state != "" {
		standing += ", and " + state
	}
	return fmt.Sprintf("%s is %s: %s off it, %d on to it, %d blocked.", e.Subject, standing, count(off, "move"), len(e.Moves)-off, blocked)
}

func (e Explanation) readingRows() []row {
	const mebibyte, gibibyte = 1 << 20, 1 << 30
	if e.Node.Name == "" {
		return nil
	}
	rows := []row{{plain.of(e.Node.Name), plain.of(describeLoad(e.Node.Standing))}}
	if n := e.Node.Standing; n != nil && describeShortage(*n) != "" {
		rows = append(rows, row{{}, yellow.of(describeShortage(*n))})
	}
	if short, long := e.Node.Short, e.Node.Long; short != nil && long != nil {
		rows = append(rows, row{{}, plain.ofFormat("CPU use %.0f%% and memory use %.0f%% in the short window, %.0f%% and %.0f%% in the long window",
			100*short.CPU, 100*short.Memory, 100*long.CPU, 100*long.Memory)})
	}
	if e.Use == nil {
		return rows
	}
	text := fmt.Sprintf("%.2f cores and %.1f GiB", e.Use.Cores, float64(e.Use.MemoryBytes)/gibibyte)
	if e.Use.DirtyRate > 0 {
		text += fmt.Sprintf(", dirtying %.0f MiB/s", float64(e.Use.DirtyRate)/mebibyte)
	}
	if e.Use.Estimated {
		text += ", estimated from its size"
	}
	rows = append(rows, row{plain.of(e.Subject.Name), plain.of(text)})
	if e.Loss != nil {
		rows = append(rows, row{{}, plain.of(describeLoss(*e.Loss))})
	}
	return rows
}

func (e Explanation) ruleRows() (rows []row) {
	for _, r := range e.Rules {
		rows = append(rows, row{cyan.of(r.Name), plain.of(describeRule(r))})
	}
	return rows
}

var modeTerms = map[policy.Mode]string{
	policy.Automatic:  "the rule asks for no approval",
	policy.Manual:     "its moves wait for approval",
	policy.Predictive: "its moves are only shown",
}

func describeRule(r plan.Rule) string {
	var terms []string
	if r.NodeSelector != "" {
		terms = append(terms, "it may run only on nodes that match "+r.NodeSelector)
	}
	if r.Scheduled {
		terms = append(terms, "it moves only within the rule's time windows")
	}
	if r.MigrationsPerDay != nil {
		terms = append(terms, "the rule's VMs in its namespace share "+count(*r.MigrationsPerDay, "migration")+" a day")
	}
	if r.Mode != "" {
		terms = append(terms, modeTerms[r.Mode])
	}
	return cmp.Or(strings.Join(terms, "; "), "it sets nothing")
}

func (e Explanation) goalRows() (rows []row) {
	findings := map[plan.Finding]cell{
		plan.GoalOff: dim.of("not in the policy"), plan.NoProblem: plain.of("asks for no move"),
		plan.Moves: green.of("moves"), plan.PassedOver: plain.of("passed over"), plan.Stays: yellow.of("blocked"),
	}
	for _, v := range e.Goals {
		rows = append(rows, row{cyan.of(string(v.Goal)), findings[v.Finding], plain.of(v.Problem)})
		var blocked []row
		for _, b := range v.Blocked {
			text := fmt.Sprintf("%s: %s", b.Reason, b.Detail)
			if b.Name != "" && (b.Name != e.Subject.Name || b.Namespace != e.Subject.Namespace) {
				text = fmt.Sprintf("%s/%s: %s", b.Namespace, b.Name, text)
			}
			blocked = append(blocked, row{{}, {}, yellow.of(text)})
		}
		rows = append(rows, shorten(blocked, maxNames)...)
	}
	return rows
}

func (p *page) objections(title, note string, all []plan.Objection) {
	if len(all) > 0 {
		p.heading(title, note)
	}
	for _, o := range all {
		var rows []row
		for _, n := range o.Nodes {
			rows = append(rows, row{plain.of(n.Name), dim.of(n.Detail)})
		}
		p.grid("  ", []row{{yellow.ofFormat("%s (%d)", o.Reason, len(o.Nodes))}})
		p.grid("    ", shorten(rows, maxExamples))
	}
}

func (e Explanation) historyRows() (rows []row) {
	for _, r := range slices.Backward(e.History) {
		result := cmp.Or(r.Result, underWay)
		rows = append(rows, row{
			mark(result), dim.of(r.Started.UTC().Format("2 Jan 15:04 MST")), plain.of(r.Namespace + "/" + r.Name),
			fromTo(r.From, r.To, r.Landed), cyan.of(string(r.Goal)), plain.of(strings.TrimSuffix(string(result)+": "+r.Detail, ": ")),
		})
		if r.Receipt != nil {
			rows = append(rows, row{{}, dim.of(r.DescribeReceipt())})
		}
	}
	return shorten(rows, 2*maxNames)
}

// skipped lists the approved moves that no longer hold.
func skipped(skips []plan.Skip) (moves []Move) {
	for _, s := range skips {
		moves = append(moves, Move{Move: s.Move, Result: move.Skipped, Detail: string(s.Reason) + ": " + s.Detail})
	}
	return moves
}
