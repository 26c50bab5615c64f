package goal

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Inquiry is what the planner made of one workload.
type Inquiry struct {
	// Restraints keep it from moving anywhere, before any move of the plan.
	Restraints []move.Refusal
	// Open has every node as it stands before any move, judged only by whether a move there would do harm.
	Open Look
	// Looks holds the last look that each goal's search took, up to the one that moved it.
	Looks map[move.Goal]Look

	workload *cluster.Workload
}

// Look is one weighing of a workload's destinations.
type Look struct {
	Problem string
	// Refusal is empty if the workload had a move, although another's may have been better.
	Refusal move.Refusal
	// Destinations would do, the best first.
	Destinations []*cluster.Node
	// Against holds the reason against each other node.
	Against map[*cluster.Node]move.Refusal
}

// Inquire makes the searches note what they make of the workload. Call it before any move.
func (s *State) Inquire(w *cluster.Workload) *Inquiry {
	s.inquiry = &Inquiry{workload: w, Looks: map[move.Goal]Look{}}
	if w.Terminating || w.Finished {
		s.inquiry.Restraints = []move.Refusal{move.Refuse(move.NotRunning, "it has ended, or is being deleted")}
		return s.inquiry
	}
	var scopes []policy.Scope
	for _, g := range Ranked {
		scopes = append(scopes, s.scopesOf(g)...)
	}
	for _, refusal := range []move.Refusal{w.Unmovable, s.permitted(w, scopes), s.mayMoveNow(w), s.backingOff(w), s.coolingDown(w)} {
		if refusal.Refused() && !slices.ContainsFunc(s.inquiry.Restraints, func(r move.Refusal) bool { return r.Reason == refusal.Reason }) {
			s.inquiry.Restraints = append(s.inquiry.Restraints, refusal)
		}
	}
	if w.Ownership != cluster.NodeBound && s.Fit.InScope(w.Node) {
		s.inquiry.Open = s.look(w, s.harmless(w, move.Spread, scopes).judge)
	}
	return s.inquiry
}

// note records a search's look at the workload of the inquiry. A search that only makes room has no problem of its own.
func (h *search) note(w *cluster.Workload, refusal move.Refusal) {
	if h.inquiry == nil || h.inquiry.workload != w || h.problem == nil || h.planned(w) {
		return
	}
	var look Look
	if w.Ownership != cluster.NodeBound {
		t := h.trial(w)
		look = h.look(w, func(n *cluster.Node) move.Refusal {
			v := t.weigh(n)
			if v.stage == accepted {
				v = t.check(n, v)
			}
			return v.refusal
		})
	}
	look.Problem, look.Refusal = h.problem(w), refusal
	h.inquiry.Looks[h.goal] = look
}

func (s *State) look(w *cluster.Workload, judge func(*cluster.Node) move.Refusal) Look {
	look := Look{Against: map[*cluster.Node]move.Refusal{}}
	appraisal, merits := s.appraise(w), map[*cluster.Node]merit{}
	for _, n := range s.Ledger.Nodes {
		if n == s.Ledger.AssumedNode(w) {
			continue
		}
		if !s.Fit.InScope(n) {
			look.Against[n] = s.Fit.Receives(w.Requirements, n, move.Spread)
		} else if refusal := judge(n); refusal.Refused() {
			// The detail is put into words now, since the ledger moves on.
			look.Against[n] = move.Refuse(refusal.Reason, "%s", refusal.Detail())
		} else {
			look.Destinations, merits[n] = append(look.Destinations, n), appraisal.meritTo(n)
		}
	}
	slices.SortStableFunc(look.Destinations, func(a, b *cluster.Node) int {
		return unsetFirst(merits[b].better(merits[a]), merits[a].better(merits[b]))
	})
	return look
}
