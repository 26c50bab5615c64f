package goal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// hotNodes returns a problem for each hot node, the hottest first.
func hotNodes(s *State) []Problem {
	if s.Policy.Goals.Load == nil {
		return nil
	}
	var hot []*cluster.Node
	excess := make([]float64, len(s.Ledger.Nodes))
	for _, n := range s.Ledger.Nodes {
		if s.hot(n) {
			hot, excess[n.Index] = append(hot, n), s.Standing(n).aboveHigh
		}
	}
	slices.SortStableFunc(hot, func(a, b *cluster.Node) int { return lowerFirst(excess[b.Index], excess[a.Index]) })
	problems := make([]Problem, len(hot))
	for i, n := range hot {
		problems[i] = func() Outcome { return s.cool(n) }
	}
	return problems
}

// relief is the search for a way to cool one node.
type relief struct {
	search
	node *cluster.Node
	// residents are the busiest first.
	residents []*cluster.Workload
	// share is a workload's lasting part of the node's load.
	share     func(*cluster.Workload) float64
	leastGain float64
	// doubt is the part of any gain that may be only noise.
	doubt float64
}

func (s *State) cool(n *cluster.Node) Outcome {
	if !s.hot(n) {
		return Outcome{}
	}
	standing := s.Standing(n)
	problem := fmt.Sprintf("%s is hot: %.0f%%%s against a threshold of %.0f%%", n.Name, 100*standing.Load, standing.unit, 100*standing.Band.High)
	wholeNode := func(reason move.Reason, detail string) Outcome {
		return Outcome{Blocked: []move.Blocked{{Node: n.Name, Goal: move.Load, Problem: problem, Reason: reason, Detail: detail}}}
	}
	if refusal := s.withheld(s.group(n)); refusal.Refused() {
		return wholeNode(refusal.Reason, refusal.Detail())
	}
	if s.unsettled(n) {
		return wholeNode(move.Settling, "its readings do not yet show the last move")
	}
	r := s.newRelief(n, problem)
	if !standing.contended {
		swing := s.gauge.swing(n, trade{})
		if r.doubt = s.caution().gainSwings * swing; standing.aboveHigh < s.caution().excessSwings*swing {
			return wholeNode(move.GainTooSmall, fmt.Sprintf("it is %.1f points over, and its load swings by %.1f", 100*standing.aboveHigh, 100*swing))
		}
	}
	if len(r.residents) == 0 {
		return wholeNode(move.NoBetterNode, "no workload accounts for its load")
	}
	if !r.among(r.residents) && !r.amongSmaller(standing.aboveHigh) {
		if swap := r.swap(); swap != nil {
			return Outcome{Steps: []Step{swap}}
		}
		return r.outcome()
	}
	outcome := r.outcome()
	outcome.Blocked = r.report(slices.DeleteFunc(r.refused, func(other refusedWorkload) bool {
		return r.share(other.workload) <= r.share(r.best.workload) || !s.mayMove(other.workload, r.scopes).Refused()
	}))
	return outcome
}

// withheld says why the policy allows no load move in the group, if so.
func (s *State) withheld(g *group) move.Refusal {
	load := s.Policy.Goals.Load
	if load.PerNode != nil && *load.PerNode == 0 {
		return move.Refuse(move.LimitReached, "the policy's limit on load moves off a node is 0")
	}
	if load.MoreCoolNodesThan == 0 {
		return move.Refusal{}
	}
	cool := 0
	for _, n := range g.nodes {
		if s.Standing(n).Class != threshold.Cool {
			continue
		}
		if cool++; cool > load.MoreCoolNodesThan {
			return move.Refusal{}
		}
	}
	return move.Refuse(move.NoBetterNode, "the policy waits for more cool nodes than %d, and the group has %d", load.MoreCoolNodesThan, cool)
}

// unsettled reports whether a move has changed the node's load by an amount that only new readings can tell.
func (s *State) unsettled(n *cluster.Node) bool {
	account := s.Ledger.On(n)
	guessedArrival := func(w *cluster.Workload) bool { return s.gauge.guesses(w) && w.Node != n }
	return s.gauge.lags(n) || slices.ContainsFunc(account.Assumed(), guessedArrival) ||
		(!s.gauge.predicts(s.group(n), n) && (s.Ledger.LoadOn(n).Relieved || account.Departures() > 0))
}

func (s *State) newRelief(n *cluster.Node, problem string) *relief {
	r := &relief{node: n, share: s.gauge.share(s.group(n), n)}
	r.search = search{
		State: s, goal: move.Load, level: levels, scopes: []policy.Scope{s.Policy.Goals.Load.Scope},
		problem:   func(*cluster.Workload) string { return problem },
		worthless: r.tooSmall,
		helps: func(w *cluster.Workload, to *cluster.Node) move.Refusal {
			return r.worthwhile(to, trade{out: w}, s.cost(w))
		},
	}
	r.residents = slices.Clone(s.Ledger.On(n).Assumed())
	slices.SortStableFunc(r.residents, func(a, b *cluster.Workload) int { return cmp.Compare(r.share(b), r.share(a)) })
	// On a host so large that no workload is worth the usual gain, the largest still are worth moving.
	r.leastGain = s.Policy.Goals.Load.MinGain * s.caution().gainFactor
	if i := slices.IndexFunc(r.residents, func(w *cluster.Workload) bool { return !s.mayEverMove(w, r.scopes).Refused() }); i >= 0 {
		r.leastGain = min(r.leastGain, r.share(r.residents[i])/2)
	}
	return r
}

// amongSmaller lowers the least gain to what the workloads that could go are worth, if between them they would cool the node.
func (r *relief) amongSmaller(excess float64) bool {
	var small []*cluster.Workload
	var largest, together float64
	for _, refused := range r.refused {
		if share := r.share(refused.workload); share < r.leastGain && share >= largest/2 && !r.mayMove(refused.workload, r.scopes).Refused() {
			small, largest, together = append(small, refused.workload), max(largest, share), together+share
		}
	}
	if together < excess {
		return false
	}
	r.leastGain = largest / 2
	return r.among(small)
}

// worthwhile says whether to make a trade from the hot node to another, at a cost.
func (r *relief) worthwhile(to *cluster.Node, t trade, cost float64) move.Refusal {
	switch {
	case r.groups[to.Index] != r.groups[r.node.Index]:
		return noBetterNode
	case !r.measured(to):
		return move.Refuse(move.LoadUnknown, "the load of %s is unknown", to.Name)
	case r.gauge.lags(to):
		return move.Refuse(move.Settling, "the readings of %s do not yet show the last move", to.Name)
	}
	least := r.leastGain + r.doubt + cost
	limit, heats := r.gauge.exceeds(r.group(to), to, t)
	switch gain := r.gauge.gain(r.node, to, t); {
	case heats && gain <= rounding && !r.heats(to, trade{}):
		return move.Refuse(move.TooLargeToHelp, "it would make %s as hot as %s is", to.Name, r.node.Name)
	case heats:
		return move.Refuse(move.TargetTooHot, "%s would be over its threshold of %.0f%%", to.Name, 100*limit)
	case gain < least-rounding || gain <= rounding:
		return move.Refuse(move.GainTooSmall, "a move to %s would gain %.1f points, and has to earn %.1f", to.Name, 100*max(0, gain), 100*least)
	}
	return move.Refusal{}
}
