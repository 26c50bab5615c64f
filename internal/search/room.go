package search

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// The search for room runs for every problem that lacks it. It may look at so many pairs of
// a workload and a node: enough to try everything on a few dozen nodes, and linear beyond.
const leastRoomWork, roomWorkPerNode = 5000, 24

// LacksRoom reports whether a refusal would end if something else left the node.
func LacksRoom(reason move.Reason) bool {
	return reason == move.InsufficientResources || reason == move.AboveCeiling || reason == move.TooManyVolumes
}

// makeRoom moves one VM aside, where a search for better placement has failed only for lack of room.
// Both moves are pinned: the room would not wait for a pod that the scheduler places.
func (s *Search) makeRoom() (Step, bool) {
	if s.Lowers == nil || s.Sim.Eligibility.MigrationsLeft() < 2 {
		return Step{}, false
	}
	r := roomSearch{search: s, asides: map[*cluster.Workload]*cluster.Node{}}
	r.workLimit = s.Sim.Work + max(leastRoomWork, roomWorkPerNode*len(s.Sim.Ledger.Nodes))
	for _, refused := range s.Refused {
		if refused.Workload.Requirements.Pinned && LacksRoom(refused.Why.Reason) {
			if step, found := r.forWorkload(refused.Workload); found {
				return step, true
			}
			if r.spent() {
				s.cutShort = true
				break
			}
		}
	}
	return Step{}, false
}

type roomSearch struct {
	search    *Search
	workLimit int
	// asides holds where each victim could go, or nil if nowhere.
	asides map[*cluster.Workload]*cluster.Node
}

func (r *roomSearch) spent() bool { return r.search.Sim.Work >= r.workLimit }

func (r *roomSearch) forWorkload(w *cluster.Workload) (Step, bool) {
	s, sim := r.search, r.search.Sim
	for _, host := range sim.Ledger.Nodes {
		if sim.Work++; r.spent() {
			break
		}
		if host == sim.Ledger.AssumedNode(w) || !sim.Fit.InScope(host) {
			continue
		}
		if candidate := sim.Candidate(w, &s.Purpose); candidate.wants(host).stage != accepted || !LacksRoom(candidate.fits(host).Reason) {
			continue
		}
		for _, victim := range r.victims(w, host) {
			if to := r.aside(victim); to != nil && !sim.Eligibility.OverDailyBudget(victim, w).Refused() && r.opens(host, w, victim, to) {
				first := Move{Workload: victim, From: host, To: to, Goal: s.Goal, Role: move.MakesRoom, Reason: "it makes room for " + w.String()}
				return NewStep(first, s.Move(sim, w, host, s.Problem(w))), true
			}
		}
	}
	return Step{}, false
}

// victims returns the host's VMs that might make room, those nearest to the workload's size first.
func (r *roomSearch) victims(w *cluster.Workload, host *cluster.Node) []*cluster.Workload {
	sim := r.search.Sim
	sim.Work += len(sim.Ledger.On(host).Assumed())
	victims := slices.DeleteFunc(slices.Clone(sim.Ledger.On(host).Assumed()), func(other *cluster.Workload) bool {
		return !other.Requirements.Pinned || sim.tooBig(other).Refused()
	})
	unlike := func(other *cluster.Workload) int64 {
		difference := other.Requests.Of(cluster.Memory) - w.Requests.Of(cluster.Memory)
		return max(difference, -difference)
	}
	slices.SortStableFunc(victims, func(a, b *cluster.Workload) int { return cmp.Compare(unlike(a), unlike(b)) })
	return victims
}

// Aside returns the purpose of a move that only makes room. It mends nothing itself, so it has none of its goal's liberties.
func (s *Simulation) Aside(scopes []policy.Scope) *Purpose {
	return &Purpose{Request: eligibility.Request{Scopes: scopes}, Helps: func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		if s.Utilization.Heats(to, utilization.Exchange{Out: w}) {
			return NoBetterNode
		}
		return move.Refusal{}
	}}
}

// aside returns the victim's best destination, or nil.
func (r *roomSearch) aside(victim *cluster.Workload) *cluster.Node {
	if to, known := r.asides[victim]; known || r.spent() {
		return to
	}
	away := Search{Sim: r.search.Sim, Purpose: *r.search.Sim.Aside(r.search.Scopes)}
	if r.asides[victim] = nil; away.Among(victim) {
		r.asides[victim] = away.best.to
	}
	return r.asides[victim]
}

// opens reports whether the host would take the workload once the victim has gone.
func (r *roomSearch) opens(host *cluster.Node, w, victim *cluster.Workload, to *cluster.Node) (opens bool) {
	sim := r.search.Sim
	sim.Work++
	sim.Ledger.Attempt(func() bool {
		sim.Ledger.Move(victim, to)
		opens = !sim.Candidate(w, &r.search.Purpose).Filter(host).Refused()
		return false
	})
	return opens
}
