package goal

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// search chooses victim and destination together, for one problem.
type search struct {
	*State
	goal move.Goal
	// level is the one that the move must improve. With levels, it must only worsen none.
	level  level
	scopes []policy.Scope
	// problem says what is wrong with the workload's place.
	problem func(w *cluster.Workload) string
	// helps says whether a move would do this problem any good.
	helps func(w *cluster.Workload, to *cluster.Node) move.Refusal
	// worthless says, without looking at any node, if no move of the workload would help. It may be nil.
	worthless func(w *cluster.Workload) move.Refusal

	best    *option
	refused []refusedWorkload
}

type option struct {
	workload *cluster.Workload
	to       *cluster.Node
	merit    merit
}

// withstands reports whether there is an option, and a move of that merit would be no better.
func (o *option) withstands(m merit) bool { return o != nil && !m.better(o.merit) }

type refusedWorkload struct {
	workload *cluster.Workload
	why      move.Refusal
}

// stage is how far a destination got. The refusal of the one that got furthest says most.
type stage int

const (
	useless stage = iota
	barred
	notWorthwhile
	harmful
	misfit
	accepted
)

// verdict is what became of one destination.
type verdict struct {
	stage   stage
	merit   merit
	refusal move.Refusal
}

func (v verdict) saysMoreThan(other verdict) bool {
	return v.stage > other.stage || (v.stage == other.stage && v.stage > barred && v.merit.better(other.merit))
}

// among weighs the workloads, and reports whether the search has a move by now.
func (h *search) among(workloads []*cluster.Workload) bool {
	for _, w := range workloads {
		refusal := h.mayMove(w, h.scopes)
		if !refusal.Refused() || waived(refusal, w, h.goal) {
			if refusal = h.hopeless(w); !refusal.Refused() {
				refusal = h.trial(w).run()
			}
		}
		h.note(w, refusal)
		if refusal.Refused() {
			h.refused = append(h.refused, refusedWorkload{w, refusal})
		}
	}
	return h.best != nil
}

// trial weighs the destinations of one workload.
type trial struct {
	*search
	workload *cluster.Workload
	home     *cluster.Node
	merits   *appraisal
	hope     merit
	shunned  map[string]move.Refusal
	probe    *fit.Probe
	allowed  []labels.Selector
}

func (h *search) trial(w *cluster.Workload) *trial {
	merits := h.appraise(w)
	return &trial{
		search: h, workload: w, home: h.Ledger.AssumedNode(w), merits: merits, hope: merits.hope(),
		shunned: h.shunned(w, h.goal), probe: h.Fit.Probe(w), allowed: h.destinations(w, h.scopes),
	}
}

// run makes the workload's best move the search's, if it beats that. It refuses
// only where the workload has no move at all.
func (t *trial) run() move.Refusal {
	rival := t.best
	if t.prunes() && rival.withstands(t.hope) {
		return move.Refusal{}
	}
	t.weighed += len(t.Ledger.Nodes)
	furthest, outdone := verdict{refusal: noBetterNode}, false
	for _, n := range t.Ledger.Nodes {
		if t.outdoneOn(n, rival) {
			outdone = true
			continue
		}
		// Once a node has given a reason as telling as any, one without room has nothing to add.
		if !t.considers(n, rival != nil || furthest.stage == misfit) {
			continue
		}
		v := t.weigh(n)
		if v.stage == accepted {
			if rival.withstands(v.merit) {
				outdone = true
				continue // fit costs more than merit, so it is asked only of a winner
			}
			v = t.check(n, v)
		}
		switch {
		case v.stage == accepted && !t.workload.Requirements.Pinned:
			return t.leaveToScheduler()
		case v.stage == accepted:
			rival = &option{t.workload, n, v.merit}
		case v.saysMoreThan(furthest):
			furthest = v
		}
	}
	if rival == t.best && !outdone {
		return furthest.refusal
	}
	t.best = rival
	return move.Refusal{}
}

func (t *trial) considers(n *cluster.Node, onlyWithRoom bool) bool {
	return n != t.home && t.Fit.InScope(n) && (!onlyWithRoom || !t.takesShortcuts() || t.probe.HasRoom(n))
}

// weigh asks all but whether there is room.
func (t *trial) weigh(n *cluster.Node) verdict {
	help := t.helps(t.workload, n)
	if help.Reason == move.NoBetterNode {
		return verdict{stage: useless, refusal: help}
	}
	if refusal := t.Fit.Receives(t.workload.Requirements, n, t.goal); refusal.Refused() {
		return verdict{stage: barred, refusal: refusal}
	}
	if refusal := amongDestinations(t.allowed, n); refusal.Refused() {
		return verdict{stage: barred, refusal: refusal}
	}
	v := verdict{stage: accepted, merit: t.merits.meritTo(n)}
	switch change := v.merit.strain; {
	case help.Refused():
		v.stage, v.refusal = notWorthwhile, help
	case change.worsensAbove(t.level):
		v.stage, v.refusal = harmful, move.Refuse(move.WorsensPlacement, "on %s it would be worse placed by a rule or a spread that ranks higher", n.Name)
	case t.level < levels && change[t.level] >= 0:
		v.stage, v.refusal = harmful, move.Refuse(move.WorsensPlacement, "on %s it would break as much as it mends", n.Name)
	}
	return v
}

func (t *trial) check(n *cluster.Node, v verdict) verdict {
	if v.refusal = t.shunned[n.Name]; !v.refusal.Refused() {
		v.refusal = t.probe.Fits(n, t.goal)
	}
	if v.refusal.Refused() {
		v.stage = misfit
	}
	return v
}

// leaveToScheduler offers a workload that cannot be steered, if every node that the scheduler might pick would do.
func (t *trial) leaveToScheduler() move.Refusal {
	if refusal := t.probe.Predictable(); refusal.Refused() {
		return refusal
	}
	landings := t.probe.Landings(t.Taints)
	if len(landings) == 0 || slices.Contains(landings, t.home) {
		return move.Refuse(move.WouldReturn, "a better node fits it, but the scheduler is expected to put it back on %s", t.home.Name)
	}
	for _, n := range landings {
		v := t.weigh(n)
		if v.stage == accepted {
			v = t.check(n, v)
		}
		if v.stage != accepted {
			return move.Refuse(v.refusal.Reason, "a better node fits it, but the scheduler may choose %s: %s", n.Name, v.refusal.Detail())
		}
	}
	if likeliest := (option{t.workload, landings[0], t.merits.meritTo(landings[0])}); !t.best.withstands(likeliest.merit) {
		t.best = &likeliest
	}
	return move.Refusal{}
}

// namedInFull is how many workloads are named for one problem. Beyond that, only those with a new reason are.
const namedInFull = 3

// outcome gives the best move, or else why each workload stays.
func (h *search) outcome() Outcome {
	if h.best != nil {
		w := h.best.workload
		return Outcome{Steps: []Step{h.step(w, h.best.to, h.problem(w))}}
	}
	if steps := h.makeRoom(); steps != nil {
		return Outcome{Steps: steps}
	}
	return Outcome{Blocked: h.report(h.refused)}
}

func (h *search) step(w *cluster.Workload, to *cluster.Node, reason string) Step {
	return Step{{Workload: w, From: h.Ledger.AssumedNode(w), To: to, Goal: h.goal, Reason: reason}}
}

func (h *search) report(refused []refusedWorkload) []move.Blocked {
	var blocked []move.Blocked
	for _, r := range refused {
		if len(blocked) < namedInFull || !slices.ContainsFunc(blocked, func(b move.Blocked) bool { return b.Reason == r.why.Reason }) {
			blocked = append(blocked, h.blocked(r.workload, h.goal, h.problem(r.workload), r.why))
		}
	}
	return blocked
}
