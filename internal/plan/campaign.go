package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal/drain"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Campaign is a person's order to take nodes through maintenance in turn.
type Campaign struct {
	// First are in their turn already, and Nodes are still to come.
	First, Nodes []string
	// MaxUnavailable is the most nodes of a turn. They share their value of TopologyKey.
	MaxUnavailable int
	TopologyKey    string
	// Refill evens the nodes out after the last turn.
	Refill bool
}

// Turn is the nodes that are down together, and the waves that empty them. The refill is a turn without nodes.
type Turn struct {
	Nodes  []string `json:"nodes"`
	Domain string   `json:"domain,omitempty"`
	// FirstWave and LastWave are 0 if nothing has to move.
	FirstWave int `json:"firstWave,omitempty"`
	LastWave  int `json:"lastWave,omitempty"`
}

// Maintain plans every turn of a campaign. A node that could not be emptied is among the plan's LeftOut.
func Maintain(c *usage.Cluster, p policy.Policy, campaign Campaign) *Plan {
	made := rehearse(c, p, campaign)
	if len(made.LeftOut) == 0 {
		return made
	}
	// A run knows from the start which nodes it leaves out, and so sends VMs there.
	campaign.Nodes = slices.DeleteFunc(slices.Clone(campaign.Nodes), func(name string) bool { return slices.Contains(made.LeftOut, name) })
	rest := rehearse(c, p, campaign)
	if len(rest.LeftOut) > 0 {
		return made
	}
	rest.LeftOut, rest.Blocked = made.LeftOut, made.Blocked
	return rest
}

func rehearse(c *usage.Cluster, p policy.Policy, campaign Campaign) *Plan {
	r := rehearsal{Campaign: campaign, builder: &builder{sim: search.New(c, drain.Policy(p))}, later: setOf(campaign.Nodes)}
	r.made = r.begin()
	r.made.Moves = []move.Move{}
	if len(campaign.First) > 0 {
		r.unsolved = r.turn(nodesNamed(r.sim, campaign.First))
	}
	var queue []*cluster.Node
	for _, n := range r.ordered() {
		if n.Ready {
			queue = append(queue, n)
		} else {
			r.leaveOut(n, move.Blocked{Node: n.Name, Goal: move.Drain, Problem: n.Name + " is to be maintained", Reason: move.NodeUnavailable, Detail: "it is not Ready"})
		}
	}
	// What the others' moves leave may be enough for a node that could not be emptied at first.
	for _, n := range r.inTurns(queue) {
		if blocked := r.turn([]*cluster.Node{n}); len(blocked) > 0 {
			r.leaveOut(n, blocked...)
		}
	}
	if campaign.Refill {
		refill := newRefiller(r.sim.Under(refillPolicy(p)))
		refill.solve(never)
		r.add(Turn{Nodes: []string{}}, refill)
	}
	r.describe(r.made)
	return r.made
}

// rehearsal plays the turns one after another on one ledger.
type rehearsal struct {
	Campaign
	*builder
	made *Plan
	// later holds the nodes whose turn is still to come.
	later map[string]bool
	waves int
	// exposed is set once a turn is known to use up the room for failover.
	exposed bool
}

func (r *rehearsal) leaveOut(n *cluster.Node, why ...move.Blocked) {
	r.unsolved, r.made.LeftOut = append(r.unsolved, why...), append(r.made.LeftOut, n.Name)
	delete(r.later, n.Name)
}

func (r *rehearsal) domain(n *cluster.Node) string { return n.Object.Labels[r.TopologyKey] }

// ordered keeps each failure domain together. The first node's VMs are the ones that move twice, and its room then takes the
// next one's, and so on: so the largest go first, and of those the emptiest. A cordoned node gives no room, and goes last.
func (r *rehearsal) ordered() []*cluster.Node {
	const sameSize = 1.2
	size := func(n *cluster.Node) float64 { return math.Round(math.Log(n.Capacity.Memory) / math.Log(sameSize)) }
	vms := make([]int, len(r.sim.Ledger.Nodes))
	for _, w := range r.sim.Ledger.Workloads {
		if w.VM != nil && !w.Terminating {
			vms[r.sim.Ledger.AssumedNode(w).Index]++
		}
	}
	nodes := nodesNamed(r.sim, r.Nodes)
	slices.SortFunc(nodes, func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), vms[a.Index]-vms[b.Index], a.Index-b.Index)
	})
	rank := map[string]int{}
	for _, n := range slices.Concat(nodesNamed(r.sim, r.First), nodes) {
		if _, ranked := rank[r.domain(n)]; !ranked {
			rank[r.domain(n)] = len(rank)
		}
	}
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int {
		return cmp.Or(search.FalseFirst(a.Cordoned, b.Cordoned), rank[r.domain(a)]-rank[r.domain(b)])
	})
	return nodes
}

// inTurns takes as many nodes at a time as may and can be emptied together. It returns those that cannot be even alone.
func (r *rehearsal) inTurns(queue []*cluster.Node) (stuck []*cluster.Node) {
	for len(queue) > 0 {
		size := 1
		for size < min(r.MaxUnavailable, len(queue)) && r.domain(queue[size]) == r.domain(queue[0]) {
			size++
		}
		for size > 0 && len(r.turn(queue[:size])) > 0 {
			size /= 2
		}
		if size == 0 {
			stuck = append(stuck, queue[0])
		}
		queue = queue[max(1, size):]
	}
	return stuck
}

// turn empties the nodes and opens them again, or changes nothing and returns the blockers.
func (r *rehearsal) turn(nodes []*cluster.Node) (blocked []move.Blocked) {
	if len(nodes) == 0 {
		return nil
	}
	t := Turn{Domain: r.domain(nodes[0])}
	for _, n := range nodes {
		t.Nodes = append(t.Nodes, n.Name)
	}
	s, warnings := r.sim, len(r.sim.Warnings)
	b := &builder{sim: s, goals: goals{drain.New(t.Nodes, r.later)}}
	b.prepare()
	defer s.SetEmptying(fit.NotEmptied, nodes...)
	emptied := s.Ledger.Attempt(func() bool {
		b.round(b.goals[0].Problems(s), never)
		blocked = slices.Concat(b.unsolved, b.passedOver)
		return len(blocked) == 0
	})
	if !emptied {
		s.Warnings = s.Warnings[:warnings]
		s.Commit()
		return blocked
	}
	for _, n := range nodes {
		delete(r.later, n.Name)
	}
	if !r.exposed {
		if why := b.failoverWithout(t.Nodes); why.Refused() {
			s.Warnf("the turn of %s uses up the room for failover, and later turns may too: %s", t.Nodes[0], why.Detail())
			r.exposed = true
		}
	}
	r.add(t, b)
	return nil
}

// add gives a turn's steps the waves after those so far, and makes their end the start of the next turn.
func (r *rehearsal) add(t Turn, b *builder) {
	_, moves := buildWaves(b.sim, b.steps, len(r.made.Turns) == 0)
	for i := range moves {
		moves[i].Wave += r.waves
	}
	if len(moves) > 0 {
		t.FirstWave, t.LastWave = moves[0].Wave, moves[len(moves)-1].Wave
		r.waves = t.LastWave
	}
	r.steps, r.made.Moves, r.made.Turns = append(r.steps, b.steps...), append(r.made.Moves, moves...), append(r.made.Turns, t)
	b.sim.Commit()
}
