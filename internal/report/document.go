// Package report shows plans and what came of them: as JSON and YAML for
// programs, and as tables, web pages and live progress for people. Text from the
// cluster never becomes markup, nor reaches a terminal with its control characters intact.
package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// Mode says whether a document's plan was acted on and, if not, why.
type Mode string

// Only Automatic moves anything.
const (
	Automatic  Mode = "Automatic"
	Preview    Mode = "Preview"
	DryRun     Mode = "DryRun"
	Predictive Mode = "Predictive"
	Manual     Mode = "Manual"
	Paused     Mode = "Paused"
	Unmanaged  Mode = "Unmanaged"
	Removed    Mode = "Removed"
	// Refused is a drain that could not have finished.
	Refused Mode = "Refused"
)

// underWay tells a move that has started from one that is only planned, which has no result.
const underWay move.Result = "UnderWay"

// Document is a RebalancePlan: a plan, with what became of it if it was acted on.
type Document struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Created    time.Time `json:"created"`
	Mode       Mode      `json:"mode"`
	// Cluster is only for the page, so that a snapshot gives the same document as its cluster.
	Cluster string `json:"-"`
	Policy  Origin `json:"policy,omitzero"`
	// ExpectedSeconds is how long the moves of a plan that was not acted on would take.
	ExpectedSeconds float64 `json:"expectedSeconds,omitempty"`
	// Moves are those that were started or, if the mode is not Automatic, those that would be.
	Moves []Move `json:"moves"`
	// NotStarted moves no longer held when their turn came, or were rejected. Each workload appears once.
	NotStarted []Move `json:"notStarted,omitempty"`
	// Remaining moves are left for a later run. Their waves are those of the last plan.
	Remaining []Move `json:"remaining,omitempty"`
	// Adopted migrations had been left under way by an earlier run.
	Adopted []move.Record  `json:"adopted,omitempty"`
	Blocked []move.Blocked `json:"blocked"`
	Nodes   []plan.Node    `json:"nodes"`
	// WorstOff lists the few VMs that lost most to others before the moves.
	WorstOff []plan.VMLoss      `json:"worstOff,omitempty"`
	Taints   []plan.TaintChange `json:"taints"`
	// TaintsCleared says that the run took its taints off again as it ended.
	TaintsCleared bool        `json:"taintsCleared,omitempty"`
	Pools         []plan.Pool `json:"pools"`
	// Emptied are the nodes that compaction or a drain would leave empty or, after a run to the end, has.
	Emptied []string `json:"emptied,omitempty"`
	// Turns are those that a rolling maintenance would take, and LeftOut names its hosts that cannot be emptied.
	Turns   []Turn   `json:"turns,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Hosts say how far a rolling maintenance has come.
	Hosts []maintenance.Host `json:"hosts,omitempty"`
	// Cordoned are the nodes that a drain leaves cordoned.
	Cordoned []string `json:"cordoned,omitempty"`
	Warnings []string `json:"warnings"`
}

// Move is a planned move and, once it has been tried, its result.
type Move struct {
	move.Move
	// Size is a VM's, in a plan that was not acted on.
	Size plan.Size `json:"size,omitzero"`
	// WaitsForHost marks a pod that a drain evicts with no destination.
	WaitsForHost bool        `json:"waitsForHost,omitempty"`
	Result       move.Result `json:"result,omitempty"`
	Migration    string      `json:"migration,omitempty"`
	Landed       string      `json:"landed,omitempty"`
	Detail       string      `json:"detail,omitempty"`
}

// OfPlan describes a plan that was not acted on.
func OfPlan(p *plan.Plan, mode Mode) *Document {
	return &Document{
		APIVersion:      plan.APIVersion,
		Kind:            plan.Kind,
		Created:         p.Created,
		Mode:            mode,
		Moves:           sized(p),
		Policy:          originOf(p),
		ExpectedSeconds: expectedTime(p).Seconds(),
		NotStarted:      skipped(p.Skipped),
		Blocked:         list(p.Blocked),
		Nodes:           list(p.Nodes),
		WorstOff:        p.WorstOff,
		Taints:          list(p.Taints),
		Pools:           list(p.Pools),
		Emptied:         p.Emptied,
		Turns:           turnsOf(p),
		LeftOut:         p.LeftOut,
		Warnings:        list(p.Warnings),
	}
}

// OfOutcome describes a run. After one cycle the loads and pools are those that its
// whole plan expects; after a run until balanced, those that its last cycle found.
func OfOutcome(o *cycle.Outcome) *Document {
	d := OfPlan(o.Last, Automatic)
	d.Created, d.ExpectedSeconds, d.WorstOff = o.First.Created, 0, o.First.WorstOff
	d.Emptied, d.Cordoned = o.Emptied, o.Cordoned
	d.Adopted, d.Warnings = o.Adopted, list(o.Warnings)
	d.Taints, d.TaintsCleared = list(o.Taints), o.TaintsCleared && len(o.Taints) > 0
	d.Moves, d.Remaining = []Move{}, planned(o.Remaining)
	for _, attempt := range o.Attempts {
		r := attempt.Record
		m := Move{Move: attempt.Move, WaitsForHost: attempt.Move.Traits.WaitsForHost, Result: cmp.Or(r.Result, underWay), Migration: r.Migration, Landed: r.Landed, Detail: r.Detail}
		d.NotStarted = slices.DeleteFunc(d.NotStarted, func(s Move) bool { return s.Namespace == m.Namespace && s.Name == m.Name })
		if attempt.Began {
			d.Moves = append(d.Moves, m)
		} else {
			d.NotStarted = append(d.NotStarted, m)
		}
	}
	if o.Repeated {
		d.Nodes, d.Pools = nodesBetween(o.First, o.Last), poolsBetween(o.First, o.Last)
	}
	return d
}

// emptyNow reports whether the moves off the Emptied nodes have all been made.
func (d *Document) emptyNow() bool {
	results := map[string]move.Result{}
	for _, m := range slices.Concat(d.Moves, d.NotStarted, d.Remaining) {
		if slices.Contains(d.Emptied, m.From) {
			results[m.Namespace+"/"+m.Name] = m.Result
		}
	}
	for _, result := range results {
		if result != move.Succeeded {
			return false
		}
	}
	return d.Mode == Automatic
}

func planned(moves []move.Move) []Move {
	all := make([]Move, len(moves))
	for i, m := range moves {
		all[i] = Move{Move: m, WaitsForHost: m.Traits.WaitsForHost}
	}
	return all
}

// list copies items into a slice that is never null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }

func nodesBetween(first, last *plan.Plan) []plan.Node {
	before := make(map[string]plan.Node, len(first.Nodes))
	for _, n := range first.Nodes {
		before[n.Name] = n
	}
	nodes := list(last.Nodes)
	for i, n := range nodes {
		nodes[i].ClassAfter, nodes[i].LoadAfter = n.Class, n.LoadBefore
		if b, ok := before[n.Name]; ok {
			nodes[i].Class, nodes[i].LoadBefore, nodes[i].WhyCooler = b.Class, b.LoadBefore, b.WhyCooler
			nodes[i].Saturated, nodes[i].ShortOfMemory = b.Saturated, b.ShortOfMemory
		}
	}
	return nodes
}

func poolsBetween(first, last *plan.Plan) []plan.Pool {
	before := make(map[string]map[string]int, len(first.Pools))
	for _, p := range first.Pools {
		before[p.Namespace+"/"+p.Name] = p.Before
	}
	pools := list(last.Pools)
	for i, p := range pools {
		pools[i].After = p.Before
		if b, ok := before[p.Namespace+"/"+p.Name]; ok {
			pools[i].Before = b
		}
	}
	return pools
}
