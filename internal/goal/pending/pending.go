// Package pending is the goal that makes room for VMs which the scheduler cannot place.
package pending

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

type admitter struct {
	// policy is nil if the goal is off.
	policy *policy.Pending
	// queue is nil until the goal has had its turn. No VM is searched for twice in a plan, since a search that fails is dear.
	queue *queue
}

// New returns the goal.
func New(p policy.Policy) goal.Goal { return &admitter{policy: p.Goals.Pending} }

func (*admitter) Name() move.Goal { return move.Pending }

func (*admitter) Traits() move.Traits { return move.Traits{} }

func (g *admitter) Scopes() []policy.Scope {
	if g.policy == nil {
		return nil
	}
	return []policy.Scope{g.policy.Scope}
}

func (g *admitter) purpose(u *cluster.Unscheduled) *search.Purpose {
	p := goal.Purpose(g)
	p.SpoilsSpread, p.Unblocks = true, u.Source != nil
	return &p
}

// Pressing goes on with the room that earlier plans have begun, before any other move can take it.
func (g *admitter) Pressing(s *search.Simulation) (problems []goal.Problem) {
	for _, u := range Waiting(s) {
		if s.Eligibility.RoomFor(u).Host != nil {
			problems = append(problems, func() search.Result { return g.resume(s, u) })
		}
	}
	return problems
}

func (g *admitter) resume(s *search.Simulation, u *cluster.Unscheduled) search.Result {
	room := s.Eligibility.RoomFor(u)
	if keep(s, u) {
		return search.Result{}
	}
	if !s.Fit.Start(u).ButForRoom(room.Host).Refused() {
		if opening := g.opener(s, u, []*cluster.Node{room.Host}).Within(min(room.Left, movesLeft(s))); opening != nil {
			return g.steps(u, opening)
		}
	}
	if room.UnderWay && room.Left > 0 {
		s.Ledger.Nominate(u.Workload, room.Host) // the next move may need the room of one that has not ended
	}
	return search.Result{}
}

// Problems has one for each VM that waits for room. Each serves whichever VM is next.
func (g *admitter) Problems(s *search.Simulation) []goal.Problem {
	if len(s.Ledger.Unscheduled) == 0 {
		return nil
	}
	if g.queue == nil {
		g.queue = newQueue(g, s)
	}
	KeepRoom(s)
	var done bool
	return slices.Repeat([]goal.Problem{func() (result search.Result) {
		if !done {
			result = g.queue.serveNext()
			done = len(result.Steps) == 0
		}
		return result
	}}, len(g.queue.waiting)+1)
}

func (g *admitter) opener(s *search.Simulation, u *cluster.Unscheduled, hosts []*cluster.Node) *search.Opener {
	o := s.Opener(u.Workload, hosts, g.purpose(u))
	o.Accept = func(host *cluster.Node) bool { return !s.Fit.Start(u).ButForRoom(host).Refused() }
	return o
}

func movesLeft(s *search.Simulation) int { return min(s.MovesLeft(), s.Eligibility.MigrationsLeft()) }

// steps has one for each move, since each is safe by itself. With the last, the room is kept.
func (g *admitter) steps(u *cluster.Unscheduled, opening *search.Opening) (result search.Result) {
	reason := "it makes room for " + u.String() + ", which is Pending, on " + opening.Host.Name
	if u.Source != nil {
		reason = "it makes room for the stuck migration of " + u.String() + " on " + opening.Host.Name
	}
	for _, m := range opening.Moves {
		m.Goal, m.Traits, m.Role, m.Reason = move.Pending, g.purpose(u).Traits, move.MakesRoom, reason
		m.Room = move.Room{Namespace: u.Namespace.Name, Name: u.Name, Node: opening.Host.Name, Moves: len(opening.Moves)}
		result.Steps = append(result.Steps, search.NewStep(m))
	}
	result.Steps[len(result.Steps)-1].Admits = u
	return result
}

// Admit takes a move that helps to open a host for a VM that still waits for room, and could start there.
func (g *admitter) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	room := step.Moves[0].Room
	u, host := s.Ledger.FindUnscheduled(room.Namespace, room.Name), s.Ledger.Node(room.Node)
	switch {
	case room == move.Room{}:
		return step, search.NoBetterNode
	case u == nil || host == nil || !waits(s, u):
		return step, move.Refuse(move.NoLongerPending, "the VM that it was to make room for no longer waits for that")
	}
	if refusal := s.Fit.Start(u).ButForRoom(host); refusal.Refused() {
		return step, move.Refuse(move.NoLongerPending, "the VM that it was to make room for could no longer start on %s", host.Name)
	}
	admitted, refusal := goal.AdmitOne(s, step, *g.purpose(u))
	if refusal.Refused() {
		return admitted, refusal
	}
	var opens bool
	if !goal.Shortens(s, admitted.Moves[0], func(most int) (int, bool) {
		if s.Ledger.On(host).HasRoomSoon(u.Workload) {
			opens = true
			return 0, true
		}
		return g.opener(s, u, []*cluster.Node{host}).Within(most).Size()
	}) {
		return step, search.NoBetterNode
	}
	if opens {
		admitted.Admits = u
	}
	return admitted, refusal
}

// Audit gives the reason for each unscheduled VM that the plan makes no room for.
func (g *admitter) Audit(s *search.Simulation) (blocked []move.Blocked) {
	for _, u := range s.Ledger.Unscheduled {
		if !s.MakesRoomFor(u) {
			problem, why := g.whyLeft(s, u)
			blocked = append(blocked, blockedAs(u, problem, why))
		}
	}
	return blocked
}

func (g *admitter) whyLeft(s *search.Simulation, u *cluster.Unscheduled) (problem, move.Refusal) {
	if host := s.Ledger.Nominated(u); host != nil {
		return awaitsPlacing, describeKept(s, u, host)
	}
	if u.Awaits.Refused() {
		return otherCause, u.Awaits
	}
	if len(suitable(s, u)) == 0 {
		return whyNoHost(s, u)
	}
	if why := leftAlone(s, u); why.Refused() {
		return lacksRoom, why
	}
	if g.policy == nil {
		return lacksRoom, move.Refuse(move.OutOfScope, "the policy has no goals.pending, which would make room for it")
	}
	return lacksRoom, move.Refuse(move.LimitReached, "the plan ends before its turn")
}

func whyNoHost(s *search.Simulation, u *cluster.Unscheduled) (problem, move.Refusal) {
	start := s.Fit.Start(u)
	for _, n := range s.Ledger.Nodes {
		if !s.Fit.InScope(n) && !start.ButForRoom(n).Refused() {
			return lacksRoom, move.Refuse(move.OutOfScope, "the policy leaves alone the hosts that would suit it, such as %s", n.Name)
		}
	}
	return otherCause, start.Nearest(s.Ledger.Nodes)
}

func describeKept(s *search.Simulation, u *cluster.Unscheduled, host *cluster.Node) move.Refusal {
	if room := s.Eligibility.RoomFor(u); room.UnderWay {
		return move.Refuse(move.Busy, "room is being made for it on %s", host.Name)
	}
	return move.Refuse(move.AwaitsScheduler, "%s has room for it, or is about to; if the scheduler does not place it, the Events of its pod say why", host.Name)
}

// problem is why a VM has no node, after "it is Pending".
type problem string

const (
	lacksRoom     problem = " for lack of room"
	otherCause    problem = ", and no move would change that"
	awaitsPlacing problem = ""
)

func blockedAs(u *cluster.Unscheduled, p problem, why move.Refusal) move.Blocked {
	b := move.Blocked{Namespace: u.Namespace.Name, Name: u.Name, Goal: move.Pending, Problem: "it is Pending" + string(p), Reason: why.Reason, Detail: why.Detail()}
	if u.Source != nil {
		b.Node, b.Problem = u.Source.Node.Name, "its migration is stuck"+string(p)
	}
	return b
}

// byTurn orders VMs as the scheduler serves them: by priority, and then by age.
func byTurn(a, b *cluster.Unscheduled) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), a.Since.Compare(b.Since))
}
