package fit

import (
	"math"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// eligibility is all that decides which nodes the scheduler counts for a constraint.
type eligibility struct {
	needs    *cluster.Needs
	topology *cluster.Topology
	// keys are those of all the pod's constraints of that hardness. A node must have each.
	keys     string
	excluded Objections
	// withoutDrained is for our own check of a pinned VM. Counting a node that may hold nothing would forbid its drain.
	withoutDrained bool
}

type eligibleNodes struct {
	counted []bool
	domains int
}

// constraints returns the workload's own hard or soft topology spread constraints.
func (p *Probe) constraints(hard bool) []cluster.Tie {
	var ties []cluster.Tie
	for _, tie := range p.workload.Ties {
		if tie.Holder && tie.Term.Kind == cluster.TopologySpread && tie.Term.Required == hard {
			ties = append(ties, tie)
		}
	}
	return ties
}

func hasKeys(n *cluster.Node, ties []cluster.Tie) bool {
	return !slices.ContainsFunc(ties, func(tie cluster.Tie) bool { return tie.Term.Topology.Of(n) == cluster.NoDomain })
}

func (p *Probe) eligibleFor(term *cluster.Term, all []cluster.Tie, inTransit bool) *eligibleNodes {
	keys := make([]string, len(all))
	for i, tie := range all {
		keys[i] = tie.Term.Topology.Key
	}
	e := eligibility{needs: p.workload.Needs, topology: term.Topology, keys: strings.Join(keys, " ")}
	e.withoutDrained = p.workload.Needs.Pinned && !inTransit && !p.restarts
	if term.HonorsAffinity {
		e.excluded |= WrongLabels
	}
	if term.HonorsTaints {
		e.excluded |= Tainted
	}
	if known := p.eligible[e]; known != nil {
		return known
	}
	nodes := &eligibleNodes{counted: make([]bool, len(p.ledger.Nodes))}
	seen := make([]bool, len(term.Topology.Names))
	for i, n := range p.ledger.Nodes {
		nodes.counted[i] = hasKeys(n, all) && !p.Objections(e.needs, n).Any(e.excluded) && (!e.withoutDrained || p.Fate(n) != Drained)
		if domain := term.Topology.Of(n); nodes.counted[i] && !seen[domain] {
			seen[domain] = true
			nodes.domains++
		}
	}
	p.eligible[e] = nodes
	return nodes
}

// census counts a constraint's members in each domain.
type census struct {
	cluster.Tie
	// over is the term's topology, unless a pin narrows each domain to one host.
	over    *cluster.Topology
	members map[cluster.Domain]int
	// fewest is the count from which skew is measured.
	fewest int
}

// census counts the other members where they will settle. In transit, it also
// counts the source pods of migrations, as the scheduler does.
func (p *Probe) census(tie cluster.Tie, all []cluster.Tie, inTransit bool) census {
	return p.censusOver(tie.Term.Topology, tie, all, inTransit)
}

func (p *Probe) censusOver(over *cluster.Topology, tie cluster.Tie, all []cluster.Tie, inTransit bool) census {
	term, eligible := tie.Term, p.eligibleFor(tie.Term, all, inTransit)
	c := census{Tie: tie, over: over, members: map[cluster.Domain]int{}}
	count := func(n *cluster.Node) {
		if eligible.counted[n.Index] {
			c.members[over.Of(n)]++
		}
	}
	for _, w := range term.Members {
		lingers := inTransit && w.VM != nil
		if w.Leaving || (w == p.workload && !lingers) {
			continue
		}
		count(p.ledger.Home(w))
		if lingers {
			for _, n := range p.ledger.Haunts(w) {
				count(n)
			}
		}
	}
	for _, b := range p.ledger.Batches() {
		if eligible.counted[b.On.Index] && b.Of.TieTo(term).Member {
			c.members[over.Of(b.On)] += b.Copies
		}
	}
	if len(c.members) >= max(eligible.domains, term.MinDomains) {
		c.fewest = math.MaxInt
		for _, members := range c.members {
			c.fewest = min(c.fewest, members)
		}
	}
	return c
}

// topologySpread enforces DoNotSchedule. A pin narrows the scheduler's own
// check to one node, so for a pinned VM this is the only check there is.
func topologySpread(p *Probe) test {
	hard := p.constraints(true)
	if len(hard) == 0 {
		return nil
	}
	var censuses []census
	for _, tie := range hard {
		censuses = append(censuses, p.census(tie, hard, false))
		if p.restarts {
			continue
		}
		if !p.workload.Needs.Pinned || !tie.Term.HonorsAffinity {
			censuses = append(censuses, p.census(tie, hard, true))
		} else if tie.Term.MinDomains > 1 {
			// The scheduler sees only the one host and, as that is too few domains, measures skew from zero.
			narrowed := p.censusOver(p.ledger.Hosts, tie, hard, true)
			narrowed.fewest = 0
			censuses = append(censuses, narrowed)
		}
	}
	return func(n *cluster.Node) move.Refusal {
		for _, c := range censuses {
			if c.Term.Topology.Of(n) == cluster.NoDomain {
				return move.Refuse(move.TopologySkew, "%s lacks the label %s", n.Name, c.Term.Topology.Key)
			}
			skew := c.members[c.over.Of(n)] - c.fewest
			if c.Member {
				skew++
			}
			if skew > c.Term.MaxSkew {
				return move.Refuse(move.TopologySkew, "on %s the skew of %s would be %d, over its maxSkew of %d", n.Name, c.Term, skew, c.Term.MaxSkew)
			}
		}
		return move.Refusal{}
	}
}
