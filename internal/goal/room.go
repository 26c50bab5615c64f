package goal

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// These bound the search, which runs for every problem that lacks room.
const (
	roomHosts   = 4
	roomFillers = 6
)

// makesRoomFor begins the reason of such a move, by which an approved plan is known to hold one.
const makesRoomFor = "it makes room for "

func lacksRoom(refusal move.Refusal) bool {
	return refusal.Reason == move.InsufficientResources || refusal.Reason == move.AboveCeiling || refusal.Reason == move.TooManyVolumes
}

// makeRoom moves one VM aside, where a search for better placement has failed only for lack of room. It returns that step
// and the one that it serves. Both are pinned: the room would not wait for a pod that cannot be steered.
func (h *search) makeRoom() []Step {
	i := slices.IndexFunc(h.refused, func(r refusedWorkload) bool { return r.workload.Requirements.Pinned && lacksRoom(r.why) })
	if h.level == levels || i < 0 || h.migrationsLeft() < 2 {
		return nil
	}
	w := h.refused[i].workload
	t := h.trial(w)
	var hosts []*cluster.Node
	for _, n := range h.Ledger.Nodes {
		if len(hosts) == roomHosts || n == t.home || !h.Fit.InScope(n) {
			continue
		}
		if v := t.weigh(n); v.stage == accepted && lacksRoom(t.check(n, v).refusal) {
			hosts = append(hosts, n)
		}
	}
	for _, host := range hosts {
		for _, filler := range h.fillers(w, host) {
			if aside := h.aside(filler, w, host); aside != nil {
				return []Step{aside, h.step(w, host, h.problem(w))}
			}
		}
	}
	return nil
}

// fillers returns the host's VMs that might make room, those nearest to the workload's size first.
func (h *search) fillers(w *cluster.Workload, host *cluster.Node) []*cluster.Workload {
	fillers := slices.DeleteFunc(slices.Clone(h.Ledger.On(host).Assumed()), func(other *cluster.Workload) bool {
		return !other.Requirements.Pinned || h.mayMove(other, h.scopes).Refused()
	})
	unlike := func(other *cluster.Workload) int64 {
		difference := other.Requests.Of(cluster.Memory) - w.Requests.Of(cluster.Memory)
		return max(difference, -difference)
	}
	slices.SortStableFunc(fillers, func(a, b *cluster.Workload) int { return cmp.Compare(unlike(a), unlike(b)) })
	return fillers[:min(len(fillers), roomFillers)]
}

// aside returns a harmless move of the filler after which the workload's own would be accepted.
func (h *search) aside(filler, w *cluster.Workload, host *cluster.Node) (step Step) {
	// It has to be as harmless as a load move, whatever the goal that it serves.
	away := search{State: h.State, goal: move.Load, level: levels, scopes: h.scopes}
	away.helps = func(_ *cluster.Workload, to *cluster.Node) move.Refusal {
		if h.heats(to, trade{out: filler}) {
			return noBetterNode
		}
		return move.Refusal{}
	}
	if !away.among([]*cluster.Workload{filler}) {
		return nil
	}
	candidate := h.step(filler, away.best.to, makesRoomFor+w.String())
	h.Ledger.Attempt(func() bool {
		h.Ledger.Move(filler, away.best.to)
		t := h.trial(w)
		if v := t.weigh(host); v.stage == accepted && t.check(host, v).stage == accepted {
			step = candidate
		}
		return false
	})
	return step
}
