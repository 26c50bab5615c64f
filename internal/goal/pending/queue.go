package pending

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// mostWastedWork bounds the pairs of a workload and a node that a plan looks at for VMs that it does not serve.
const mostWastedWork = 8_000_000

// queue serves the VMs of the highest priority first, and of those the one that takes the fewest moves.
type queue struct {
	goal *admitter
	sim  *search.Simulation
	// waiting is in the order of priority, and then of size.
	waiting []*cluster.Unscheduled
	// needs holds the fewest moves that each VM is known to take.
	needs  map[*cluster.Unscheduled]int
	given  map[*cluster.Unscheduled]move.Refusal
	wasted int
}

func newQueue(g *admitter, s *search.Simulation) *queue {
	q := &queue{goal: g, sim: s, needs: map[*cluster.Unscheduled]int{}, given: map[*cluster.Unscheduled]move.Refusal{}}
	for _, u := range Waiting(s) {
		switch room := s.Eligibility.RoomFor(u); {
		case room.UnderWay && (room.Left > 0 || !room.BackOff.Refused()):
			q.given[u] = move.Refuse(move.Busy, "room is being made for it")
		case room.BackOff.Refused():
			q.given[u] = room.BackOff
		default:
			q.waiting = append(q.waiting, u)
		}
	}
	slices.SortStableFunc(q.waiting, func(a, b *cluster.Unscheduled) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cluster.LargestFirst(b.Workload, a.Workload))
	})
	return q
}

// serveNext returns the moves for one more VM. Once there are none, it says why each of the others waits.
func (q *queue) serveNext() search.Result {
	for {
		q.waiting = slices.DeleteFunc(q.waiting, func(u *cluster.Unscheduled) bool {
			return q.given[u].Refused() || q.sim.Ledger.Nominated(u) != nil
		})
		if len(q.waiting) == 0 {
			return search.Result{Blocked: q.stillBlocked()}
		}
		u := slices.MinFunc(q.waiting, func(a, b *cluster.Unscheduled) int {
			return cmp.Or(cmp.Compare(b.Priority, a.Priority), q.needs[a]-q.needs[b])
		})
		before := q.sim.Work
		if opening := q.try(u); opening != nil {
			return q.goal.steps(u, opening)
		}
		q.wasted += q.sim.Work - before
	}
}

// try looks for an opening of as many moves as the VM is known to need. If there is none, it raises that number or gives the VM up.
func (q *queue) try(u *cluster.Unscheduled) *search.Opening {
	s := q.sim
	if keep(s, u) {
		return nil // the room that was made for others has some to spare
	}
	hosts := suitable(s, u)
	switch {
	case len(hosts) == 0:
		q.waiting = slices.DeleteFunc(q.waiting, func(other *cluster.Unscheduled) bool { return other == u })
		return nil
	case q.wasted > mostWastedWork:
		q.giveUp(u, move.Refuse(move.SearchCutShort, "the search for other VMs has used up this plan's effort"))
		return nil
	}
	o := q.goal.opener(s, u, hosts)
	o.MoreWait = len(q.waiting) > 1
	fewest, most := o.Bounds()
	size := max(fewest, q.needs[u])
	// With no other VM to compare, it is cheaper to look at all sizes at once.
	if !slices.ContainsFunc(q.waiting, func(other *cluster.Unscheduled) bool { return other.Priority == u.Priority && !q.alike(u, other) }) {
		size = max(size, min(most, movesLeft(s)))
	} else if size > q.needs[u] {
		q.raise(u, size)
		return nil
	}
	if opening := o.Within(min(size, movesLeft(s))); opening != nil {
		return opening
	}
	if size < min(most, movesLeft(s)) {
		q.raise(u, size+1)
	} else {
		q.giveUp(u, q.whyNot(o, hosts))
	}
	return nil
}

func (q *queue) whyNot(o *search.Opener, hosts []*cluster.Node) move.Refusal {
	s := q.sim
	switch fewest, most := o.Bounds(); {
	case fewest > s.Eligibility.MigrationsLeft():
		return move.Refuse(move.HourlyBudgetSpent, "it takes at least %d migrations, and the hourly budget has %d left", fewest, s.Eligibility.MigrationsLeft())
	case most > 0 && (fewest > s.MovesLeft() || (most > s.MovesLeft() && s.MovesLeft() < s.Policy.Limits.PlanSize)):
		return move.Refuse(move.LimitReached, "it takes more moves than the %d that are left of the plan's limit of %d", s.MovesLeft(), s.Policy.Limits.PlanSize)
	case o.CutShort():
		return move.Refuse(move.SearchCutShort, "the search gave up before it had tried everything; %s", o.WhyNot(hosts).Detail())
	}
	return o.WhyNot(hosts)
}

// alike reports whether what is found for one VM holds for the other.
func (q *queue) alike(a, b *cluster.Unscheduled) bool {
	return a == b || (q.sim.Fit.Needs(a.Workload) == q.sim.Fit.Needs(b.Workload) && slices.Equal(a.Requests, b.Requests) &&
		a.Source == nil && b.Source == nil && a.Priority == b.Priority &&
		((fit.Independent(a.Workload) && fit.Independent(b.Workload)) || (len(a.Terms) > 0 && slices.Equal(a.Terms, b.Terms))))
}

func (q *queue) raise(u *cluster.Unscheduled, moves int) {
	for _, other := range q.waiting {
		if q.alike(u, other) {
			q.needs[other] = moves
		}
	}
}

func (q *queue) giveUp(u *cluster.Unscheduled, why move.Refusal) {
	for _, other := range q.waiting {
		if q.alike(u, other) {
			q.given[other] = why
		}
	}
}

// stillBlocked leaves out the VMs for which other goals' moves have made room since.
func (q *queue) stillBlocked() (blocked []move.Blocked) {
	for _, u := range q.sim.Ledger.Unscheduled {
		if why := q.given[u]; why.Refused() && q.sim.Ledger.Nominated(u) == nil {
			blocked = append(blocked, blockedAs(u, lacksRoom, why))
		}
	}
	return blocked
}
