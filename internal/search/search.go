package search

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Search chooses victim and destination together, for one problem.
type Search struct {
	Sim *Simulation
	Purpose
	// Problem says what is wrong with the workload's place.
	Problem func(w *cluster.Workload) string
	// TooSmall says, without looking at any node, if no move of the workload would help. It may be nil.
	TooSmall func(w *cluster.Workload) move.Refusal
	// Refused holds the workloads that have no move.
	Refused []Refused

	best *option
	// cutShort is set if the search for room gave up.
	cutShort bool
}

type option struct {
	workload *cluster.Workload
	to       *cluster.Node
	score    score
}

// atLeast reports whether there is an option, and a move of that score would be no better.
func (o *option) atLeast(other score) bool { return o != nil && !other.better(o.score) }

// outscores is atLeast for the move to a node. It asks the cheaper upper bound first.
func (o *option) outscores(n *cluster.Node, scorer *scorer, bound score) bool {
	return o != nil && (scorer.pruned(n, bound, o) || o.atLeast(scorer.score(n)))
}

// Among looks at the workloads, and reports whether the search has a move by now.
func (s *Search) Among(workloads ...*cluster.Workload) bool {
	for _, w := range workloads {
		refusal := s.Sim.Eligibility.Check(w, &s.Request)
		if !refusal.Refused() {
			refusal = s.PreFilter(w)
		}
		if !refusal.Refused() {
			refusal = s.consider(w)
		}
		s.diagnose(w, refusal)
		if refusal.Refused() {
			s.Refused = append(s.Refused, Refused{w, refusal})
		}
	}
	return s.best != nil
}

// Victim returns the workload of the best move so far, or nil.
func (s *Search) Victim() *cluster.Workload {
	if s.best == nil {
		return nil
	}
	return s.best.workload
}

// consider makes the workload's best move the search's, if it beats that. It refuses only where the workload has no move at all.
func (s *Search) consider(w *cluster.Workload) move.Refusal {
	candidate := s.Sim.Candidate(w, &s.Purpose)
	scorer, best, shortcuts := candidate.scorer(), s.best, s.Sim.takesShortcuts()
	// A diagnosis wants the reason against every move.
	bound, prunes := scorer.upperBound(), shortcuts && !s.Sim.diagnosis.isOf(w)
	if prunes && best.atLeast(bound) {
		return move.Refusal{}
	}
	s.Sim.Work += len(s.Sim.Ledger.Nodes)
	nearest, outscored := nearestMiss{status: status{useless, NoBetterNode}}, false
	for _, n := range s.Sim.Ledger.Nodes {
		if prunes && best.outscores(n, scorer, bound) {
			outscored = true
			continue
		}
		if !candidate.considers(n, shortcuts && nearest.settled(best)) {
			continue
		}
		result := candidate.wants(n)
		if result.stage != accepted {
			nearest.offer(result, n, scorer)
			continue
		}
		score := scorer.score(n)
		if best.atLeast(score) {
			outscored = true
			continue // fit costs more than a score, so it is asked only of a winner
		}
		if refusal := candidate.fits(n); refusal.Refused() {
			nearest.offer(status{unfit, refusal}, n, scorer)
			continue
		}
		if !w.Requirements.Pinned {
			return s.leaveToScheduler(candidate, scorer)
		}
		best = &option{w, n, score}
	}
	if best == s.best && !outscored {
		return nearest.refusal
	}
	s.best = best
	return move.Refusal{}
}

func (c *Candidate) considers(n *cluster.Node, onlyWithRoom bool) bool {
	return n != c.from && c.sim.Fit.InScope(n) && (!onlyWithRoom || c.probe.HasRoom(n))
}

// nearestMiss is the status of the node that got furthest and, of those, would have scored best.
type nearestMiss struct {
	status
	score score
}

// settled reports whether there is a move, or a reason as telling as any. A node without room then has nothing to add.
func (m *nearestMiss) settled(best *option) bool { return best != nil || m.stage == unfit }

func (m *nearestMiss) offer(other status, n *cluster.Node, scorer *scorer) {
	switch {
	case other.stage < m.stage:
	case other.stage <= unavailable:
		if other.stage > m.stage {
			m.status = other
		}
	default:
		if score := scorer.roughScore(n); other.stage > m.stage || score.better(m.score) {
			*m = nearestMiss{other, score}
		}
	}
}

// leaveToScheduler offers a workload that cannot be pinned, once a node has been found that would do.
func (s *Search) leaveToScheduler(candidate *Candidate, scorer *scorer) move.Refusal {
	to, refusal := s.Sim.Landing(candidate.probe, s.Traits, candidate.filterByPurpose)
	if refusal.Refused() {
		return move.Refuse(refusal.Reason, "a better node fits it, but %s", refusal.Detail())
	}
	if score := scorer.score(to); !s.best.atLeast(score) {
		s.best = &option{candidate.workload, to, score}
	}
	return move.Refusal{}
}

// Result gives the best move, or one that another makes room for, or else why each workload stays.
func (s *Search) Result() Result {
	if s.best != nil {
		w := s.best.workload
		return Result{Steps: []Step{NewStep(s.Move(s.Sim, w, s.best.to, s.Problem(w)))}}
	}
	if step, found := s.makeRoom(); found {
		return Result{Steps: []Step{step}}
	}
	if s.cutShort {
		s.Sim.Warnf("the search for a move that makes room for %s was cut short, so some that are blocked for lack of room might yet move", s.Goal)
	}
	return Result{Blocked: s.Report(s.Refused)}
}

// NamedInFull is how many workloads are named for one problem. Beyond that, only those with a new reason are.
const NamedInFull = 3

// Report names some of the workloads that stay.
func (s *Search) Report(refused []Refused) []move.Blocked {
	var blocked []move.Blocked
	for _, r := range refused {
		if len(blocked) < NamedInFull || !slices.ContainsFunc(blocked, func(b move.Blocked) bool { return b.Reason == r.Why.Reason }) {
			blocked = append(blocked, r.Blocked(s.Goal, s.Problem(r.Workload)))
		}
	}
	return blocked
}
