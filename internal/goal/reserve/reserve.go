// Package reserve is the goal that restores the room for failover, where that is there but in pieces.
package reserve

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/failover"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// mostFailedSearches bounds the searches of a plan that find nothing, and mostNamed the failures that it reports.
const mostFailedSearches, mostNamed = 4, 20

type restorer struct {
	policy *policy.Failover
	// tried holds the failures for which no moves were found, by their names.
	tried    map[string]bool
	cutShort bool
}

// New returns the goal.
func New(p policy.Policy) goal.Goal { return &restorer{policy: p.Failover, tried: map[string]bool{}} }

func (*restorer) Name() move.Goal { return move.Failover }

func (*restorer) Traits() move.Traits { return move.Traits{} }

func (g *restorer) Scopes() []policy.Scope {
	if !g.policy.On() {
		return nil
	}
	return []policy.Scope{g.policy.Scope}
}

func (g *restorer) purpose() *search.Purpose {
	p := goal.Purpose(g)
	p.SpoilsSpread = true
	return &p
}

func (g *restorer) Warn(s *search.Simulation) {
	key := g.policy.TopologyKey
	if key != "" && !slices.ContainsFunc(s.Ledger.Nodes, func(n *cluster.Node) bool { return n.Object.Labels[key] != "" }) {
		s.Warnf("failover: no node has the label %s, so each host counts as failing by itself", key)
	}
}

func (g *restorer) Problems(s *search.Simulation) []goal.Problem {
	return []goal.Problem{func() search.Result { return g.restore(s) }}
}

// restore takes the first moves that it finds after which fewer VMs lack room.
func (g *restorer) restore(s *search.Simulation) (result search.Result) {
	status := s.Failover().Status(s.Ledger)
	for _, o := range status.Short {
		name := o.Failure.String()
		if g.tried[name] || !pooledRoomDoes(s, o) {
			continue
		}
		if len(g.tried) == mostFailedSearches {
			g.cutShort = true
			break
		}
		opening, cutShort := g.open(s, o, status.Shortfall(), min(s.MovesLeft(), s.Eligibility.MigrationsLeft()))
		g.cutShort = g.cutShort || cutShort
		if g.tried[name] = opening == nil; opening == nil {
			continue
		}
		delete(g.tried, name)
		for _, m := range opening.Moves {
			m.Goal, m.Role, m.Reason = move.Failover, move.MakesRoom, fmt.Sprintf("it makes room on %s to restart VMs after the loss of %s", opening.Host.Name, name)
			result.Steps = append(result.Steps, search.NewStep(m))
		}
		return result
	}
	if status.Unproved {
		result.Blocked = append(result.Blocked, move.Blocked{Goal: move.Failover, Problem: "failover is not proved", Reason: move.SearchCutShort, Detail: status.Refusal().Detail()})
	}
	for _, o := range status.Short[:min(len(status.Short), mostNamed)] {
		result.Blocked = append(result.Blocked, g.short(s, o))
	}
	for _, vm := range status.Pinned[:min(len(status.Pinned), mostNamed)] {
		result.Blocked = append(result.Blocked, search.Refused{Workload: vm.VM, Why: vm.Why}.Blocked(move.Failover, "it is pinned, so no room could protect it"))
	}
	return result
}

// open makes room for one of the stranded VMs, beside the others that the failure would restart.
func (g *restorer) open(s *search.Simulation, o failover.Outcome, shortfall, most int) (opening *search.Opening, cutShort bool) {
	vm, lost := o.Short()[len(o.Short())-1].VM, o.Failure.Nodes()
	s.Ledger.Attempt(func() bool {
		for _, p := range o.Restarts {
			s.Ledger.Nominate(p.Workload, p.Node)
		}
		start := s.Fit.Restart(vm)
		opener := s.Opener(vm, slices.DeleteFunc(slices.Clone(s.Ledger.Nodes), func(n *cluster.Node) bool {
			return slices.Contains(lost, n) || !s.Fit.InScope(n) || start.ButForRoom(n).Refused()
		}), g.purpose())
		opener.Accept = func(*cluster.Node) bool {
			return s.Failover().Status(s.Ledger).Shortfall() < shortfall
		}
		opening = opener.Within(most)
		cutShort = opening == nil && opener.CutShort()
		return false
	})
	return opening, cutShort
}

// pooledRoomDoes reports whether the hosts that are left would have room, if it were all in one piece. No move changes that.
func pooledRoomDoes(s *search.Simulation, o failover.Outcome) bool {
	lost := o.Failure.Nodes()
	for _, r := range []cluster.Resource{cluster.CPU, cluster.Memory} {
		var free int64
		for _, n := range s.Ledger.Nodes {
			if n.Ready && !n.Cordoned && !slices.Contains(lost, n) {
				free += max(0, s.Ledger.On(n).FreeSoon(r))
			}
		}
		for _, p := range o.Restarts {
			free -= p.Workload.Requests.Of(r)
		}
		if free < o.Short()[len(o.Short())-1].VM.Requests.Of(r) {
			return false
		}
	}
	return true
}

func (g *restorer) short(s *search.Simulation, o failover.Outcome) move.Blocked {
	var cpu, memory int64
	for _, stranded := range o.Short() {
		cpu, memory = cpu+stranded.VM.Requests.Of(cluster.CPU), memory+stranded.VM.Requests.Of(cluster.Memory)
	}
	const gibibyte = 1 << 30
	first, memory := o.Short()[0], (memory+gibibyte-1)/gibibyte*gibibyte
	b := move.Blocked{
		Node: o.Failure.String(), Goal: move.Failover, Reason: first.Why.Reason,
		Problem: fmt.Sprintf("after the loss of %s, %d of the VMs could restart nowhere", o.Failure, len(o.Short())),
		Detail: fmt.Sprintf("add hosts with room for %v and %v; for %s, %s",
			s.Ledger.Quantity(cluster.Memory, memory), s.Ledger.Quantity(cluster.CPU, cpu), first.VM, first.Why.Detail()),
	}
	if g.cutShort {
		b.Reason, b.Detail = move.SearchCutShort, "the search for moves gave up before it had tried everything; "+b.Detail
	}
	return b
}

// Admit takes a move that helps to make room for one of the failures that restore would have got to.
func (g *restorer) Admit(s *search.Simulation, step search.Step) (search.Step, move.Refusal) {
	status := s.Failover().Status(s.Ledger)
	if status.Shortfall() == 0 {
		return step, search.NoBetterNode
	}
	admitted, refusal := goal.AdmitOne(s, step, *g.purpose())
	if refusal.Refused() {
		return admitted, refusal
	}
	short := slices.DeleteFunc(slices.Clone(status.Short), func(o failover.Outcome) bool { return !pooledRoomDoes(s, o) })
	for _, o := range short[:min(len(short), mostFailedSearches)] {
		// A move may change which VMs are stranded, and so seem to shorten nothing although the goal would make it.
		opening, _ := g.open(s, o, status.Shortfall(), s.Policy.Limits.PlanSize)
		if m := admitted.Moves[0]; opening.Has(m) || goal.Shortens(s, m, g.movesNeeded(s, o.Failure, status.Shortfall())) {
			return admitted, refusal
		}
	}
	return step, search.NoBetterNode
}

// movesNeeded counts those after which fewer VMs lack room than so many, by way of one failure.
func (g *restorer) movesNeeded(s *search.Simulation, failure failover.Failure, shortfall int) goal.MovesNeeded {
	return func(most int) (int, bool) {
		status := s.Failover().Status(s.Ledger)
		if status.Shortfall() < shortfall {
			return 0, true
		}
		i := slices.IndexFunc(status.Short, func(o failover.Outcome) bool { return o.Failure.String() == failure.String() })
		if i < 0 {
			return 0, false
		}
		opening, _ := g.open(s, status.Short[i], shortfall, most)
		return opening.Size()
	}
}
