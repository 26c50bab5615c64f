package search

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Diagnosis is what the searches made of one workload.
type Diagnosis struct {
	// Refusals keep it from moving anywhere, before any move of the plan.
	Refusals []move.Refusal
	// Harmless has every node as it stands before any move, judged only by whether a move there would do harm.
	Harmless Ranking
	// ByGoal holds the last ranking that each goal's search made, up to the one that moved the workload.
	ByGoal map[move.Goal]Ranking

	workload *cluster.Workload
}

// Ranking is one look at all of a workload's destinations.
type Ranking struct {
	Problem string
	// Refusal is empty if the workload had a move, although another's may have been better.
	Refusal move.Refusal
	// Destinations would do, the best first.
	Destinations []*cluster.Node
	// Against holds the reason against each other node.
	Against map[*cluster.Node]move.Refusal
}

// Diagnose makes the searches note what they make of the workload, under the scopes of all goals. Call it before any move.
func (s *Simulation) Diagnose(w *cluster.Workload, scopes []policy.Scope) *Diagnosis {
	d := &Diagnosis{workload: w, ByGoal: map[move.Goal]Ranking{}}
	if s.diagnosis = d; w.Terminating || w.Finished {
		d.Refusals = []move.Refusal{move.Refuse(move.NotRunning, "it has ended, or is being deleted")}
		return d
	}
	harmless := &Purpose{Request: eligibility.Request{Scopes: scopes}}
	for _, refusal := range s.Eligibility.Refusals(w, &harmless.Request) {
		if !slices.ContainsFunc(d.Refusals, func(r move.Refusal) bool { return r.Reason == refusal.Reason }) {
			d.Refusals = append(d.Refusals, refusal)
		}
	}
	if w.Ownership != cluster.NodeBound && s.Fit.InScope(w.Node) {
		candidate := s.Candidate(w, harmless)
		d.Harmless = candidate.rank(candidate.Filter)
	}
	return d
}

func (d *Diagnosis) isOf(w *cluster.Workload) bool { return d != nil && d.workload == w }

// diagnose notes what the search made of the workload. A search that only makes room has no problem of its own.
func (s *Search) diagnose(w *cluster.Workload, refusal move.Refusal) {
	if !s.Sim.diagnosis.isOf(w) || s.Problem == nil || s.Sim.Eligibility.Planned(w) {
		return
	}
	var ranking Ranking
	if w.Ownership != cluster.NodeBound {
		candidate := s.Sim.Candidate(w, &s.Purpose)
		ranking = candidate.rank(candidate.filterByPurpose)
	}
	ranking.Problem, ranking.Refusal = s.Problem(w), refusal
	s.Sim.diagnosis.ByGoal[s.Goal] = ranking
}

func (c *Candidate) rank(filter func(*cluster.Node) move.Refusal) Ranking {
	ranking := Ranking{Against: map[*cluster.Node]move.Refusal{}}
	scorer, scores := c.scorer(), map[*cluster.Node]score{}
	for _, n := range c.sim.Ledger.Nodes {
		if n == c.from {
			continue
		}
		if !c.sim.Fit.InScope(n) {
			ranking.Against[n] = c.sim.Fit.Receives(c.workload.Requirements, n, move.Ordinary)
		} else if refusal := filter(n); refusal.Refused() {
			// The detail is put into words now, since the ledger moves on.
			ranking.Against[n] = move.Refuse(refusal.Reason, "%s", refusal.Detail())
		} else {
			ranking.Destinations, scores[n] = append(ranking.Destinations, n), scorer.score(n)
		}
	}
	slices.SortStableFunc(ranking.Destinations, func(a, b *cluster.Node) int {
		return FalseFirst(scores[b].better(scores[a]), scores[a].better(scores[b]))
	})
	return ranking
}
