package goal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// wake is how long after a move's end its old pod may still take room, or its owner still be short of a replica.
const wake = time.Minute

// NewApproved returns the state in which approved moves are rechecked. The nodes
// that are being emptied are those that the moves say, not those that compaction would now choose.
func NewApproved(snapshot *usage.Cluster, p policy.Policy, approved []move.Move) *State {
	s := NewState(snapshot, p)
	if s.compaction == nil {
		return s
	}
	s.setFate(s.compaction.chosen, fit.NotEmptied)
	s.compaction.chosen = nil
	for _, m := range approved {
		if n := snapshot.Node(m.From); m.Goal == move.Compact && n != nil && !slices.Contains(s.compaction.chosen, n) {
			s.compaction.chosen = append(s.compaction.chosen, n)
		}
	}
	s.setFate(s.compaction.chosen, fit.Compacted)
	return s
}

// Recheck returns the step that an approved move of the workload is as the ledger stands, or why it no longer holds.
func (s *State) Recheck(w *cluster.Workload, m move.Move) (Step, move.Refusal) {
	if refusal := s.outdated(w, m); refusal.Refused() {
		return nil, refusal
	}
	shift := Shift{Workload: w, From: w.Node, To: s.Ledger.Node(m.To), Goal: m.Goal, Reason: m.Reason}
	var refusal move.Refusal
	if m.Goal == move.Lifecycle {
		shift.To, refusal = s.recheckRenewal(w)
	} else {
		shift.To, refusal = s.recheckRelocation(shift)
	}
	if s.passes(refusal, m) {
		shift.To, shift.Waits = s.Ledger.Node(m.To), true
	} else if refusal.Refused() {
		return nil, refusal
	}
	return Step{shift}, move.Refusal{}
}

// RecheckSwap returns two approved moves as one step if they are a swap that still holds, and otherwise nil.
func (s *State) RecheckSwap(out, in *cluster.Workload, there, back move.Move) Step {
	if there.From != back.To || there.To != back.From || s.atOnce(move.Migrate) < 2 || s.Pause.Probing {
		return nil
	}
	scopes := s.scopesOf(move.Load)
	swappable := func(w *cluster.Workload, m move.Move) bool {
		return m.Goal == move.Load && !s.outdated(w, m).Refused() && w.Requirements.Pinned && s.measured(w.Node) && !s.gauge.lags(w.Node) &&
			!s.mayMove(w, scopes).Refused() && !amongDestinations(s.destinations(w, scopes), s.Ledger.Node(m.To)).Refused()
	}
	if !swappable(out, there) || !swappable(in, back) || s.heats(in.Node, trade{out, in}) {
		return nil
	}
	// The two loads may have changed places since, so that the swap would now heat the node that it was to cool.
	if s.heats(out.Node, trade{in, out}) && s.gauge.gain(out.Node, in.Node, trade{out, in}) <= rounding {
		return nil
	}
	step := Step{
		{Workload: out, From: out.Node, To: in.Node, Goal: move.Load, Reason: there.Reason},
		{Workload: in, From: in.Node, To: out.Node, Goal: move.Load, Reason: back.Reason},
	}
	if !s.feasible(step) {
		return nil
	}
	return step
}

// outdated refuses a move whose workload, nodes or goal are not what they were.
func (s *State) outdated(w *cluster.Workload, m move.Move) move.Refusal {
	switch {
	case w == nil || w.Terminating:
		return move.Refuse(move.NotRunning, "it is gone, or is being deleted")
	case m.UID != "" && w.UID != m.UID:
		return move.Refuse(move.NotRunning, "another of the same name has taken its place")
	case w.Node.Name != m.From:
		return move.Refuse(move.NotRunning, "it is no longer on %s, but on %s", m.From, w.Node.Name)
	case w.Finished && m.Goal != move.Lifecycle:
		return move.Refuse(move.NotRunning, "it has run to its end")
	case m.Goal != move.Lifecycle && s.Ledger.Node(m.To) == nil:
		return move.Refuse(move.NodeUnavailable, "there is no node %s", m.To)
	case w.VM != nil && !w.Requirements.Pinned && !m.Unpinned:
		return move.Refuse(move.NotPinnable, "its migration can no longer be pinned to %s", m.To)
	case !s.Enabled(m.Goal):
		return move.Refuse(move.OutOfScope, "the policy has no %s goal; give the --config with which the plan was made", m.Goal)
	}
	return move.Refusal{}
}

func (s *State) recheckRenewal(w *cluster.Workload) (*cluster.Node, move.Refusal) {
	refusal := move.Refuse(move.Busy, "this plan moves it already")
	for _, scope := range s.scopesOf(move.Lifecycle) {
		outcome := s.renew(w, scope, "")
		if len(outcome.Steps) > 0 {
			return outcome.Steps[0][0].To, move.Refusal{}
		}
		for _, b := range outcome.Blocked {
			if refusal.Reason == move.Busy || b.Reason != move.OutOfScope {
				refusal = move.Refuse(b.Reason, "%s", b.Detail)
			}
		}
	}
	return nil, refusal
}

// recheckRelocation returns the approved node or, for what cannot be steered, the one that is now expected.
func (s *State) recheckRelocation(shift Shift) (*cluster.Node, move.Refusal) {
	w, scopes := shift.Workload, s.scopesOf(shift.Goal)
	if refusal := s.mayMove(w, scopes); refusal.Refused() && !waived(refusal, w, shift.Goal) {
		return nil, refusal
	}
	if shift.Goal == move.Compact && (w.DoNotDisrupt != "" || w.Node.DoNotDisrupt != "") {
		return nil, move.Refuse(move.Held, "autoscalers are asked to keep %s: %s", w.Node.Name, cmp.Or(w.DoNotDisrupt, w.Node.DoNotDisrupt))
	}
	e := s.harmless(w, shift.Goal, scopes)
	if strings.HasPrefix(shift.Reason, makesRoomFor) {
		// It mends nothing itself, so it has none of the liberties of the goal that it serves.
		e = s.harmless(w, move.Compact, scopes)
	}
	if w.Requirements.Pinned {
		return shift.To, e.judge(shift.To)
	}
	return e.landing()
}

// waived holds for a pod's cooldown, which only guards against churn, and is no reason to leave a rule broken.
func waived(refusal move.Refusal, w *cluster.Workload, g move.Goal) bool {
	return refusal.Reason == move.CoolingDown && w.VM == nil && g.Urgent()
}

// harmless judges nodes by whether a move there would fit and do no harm, whatever good it would do.
func (s *State) harmless(w *cluster.Workload, g move.Goal, scopes []policy.Scope) *evacuee {
	e, allowed, above := s.evacuee(w, g), s.destinations(w, scopes), levels
	if g == move.Rules {
		above = rulesLevel
	}
	e.objects = func(n *cluster.Node) move.Refusal {
		switch {
		case e.strainTo(n).worsensAbove(above):
			return move.Refuse(move.WorsensPlacement, "on %s it would be worse placed by a rule or a spread", n.Name)
		case g == move.Compact && s.lastApart(w, n) != nil:
			return move.Refuse(move.WorsensPlacement, "on %s it would put all of %s together", n.Name, s.lastApart(w, n))
		case g == move.Load && (!s.measured(n) || !s.measured(w.Node)):
			return move.Refuse(move.LoadUnknown, "the load of %s or of %s is unknown", w.Node.Name, n.Name)
		case g == move.Load && s.gauge.lags(n):
			return move.Refuse(move.Settling, "the readings of %s do not yet show the last move", n.Name)
		case (g == move.Load || g == move.Compact) && s.Policy.Goals.Load != nil && s.heats(n, trade{out: w}):
			return move.Refuse(move.TargetTooHot, "%s would be hot", n.Name)
		}
		return amongDestinations(allowed, n)
	}
	return e
}

// passes reports whether a refusal is only the wake of an earlier move, and so worth waiting out.
func (s *State) passes(refusal move.Refusal, m move.Move) bool {
	disrupted := refusal.Reason == move.OwnerDisrupted || refusal.Reason == move.BudgetSpent
	return refusal.Reason == move.Settling || slices.ContainsFunc(s.Ledger.History, func(r move.Record) bool {
		recent := r.UnderWay() || (r.Result == move.Succeeded && s.Ledger.Now.Sub(r.Ended) < wake)
		return recent && ((disrupted && r.Action == move.Evict && r.Namespace == m.Namespace) || (lacksRoom(refusal) && r.From == m.To))
	})
}

// HasTenants reports whether the node still has a workload that would have to leave for it to be empty.
func (s *State) HasTenants(n *cluster.Node) bool { return len(s.tenants(n)) > 0 }

// Keep takes back the choice of a node for compaction.
func (s *State) Keep(n *cluster.Node) { s.setFate([]*cluster.Node{n}, fit.NotEmptied) }
