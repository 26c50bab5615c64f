package fit

import (
	"math"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// eligibleKey is all that decides which nodes the scheduler counts for a constraint.
type eligibleKey struct {
	required *cluster.Requirements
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
func (p *Probe) constraints(hard bool) []cluster.TermRef {
	var refs []cluster.TermRef
	for _, ref := range p.workload.Terms {
		if ref.Declares && ref.Term.Kind == cluster.TopologySpread && ref.Term.Required == hard {
			refs = append(refs, ref)
		}
	}
	return refs
}

func hasKeys(n *cluster.Node, refs []cluster.TermRef) bool {
	return !slices.ContainsFunc(refs, func(ref cluster.TermRef) bool { return ref.Term.Topology.Of(n) == cluster.NoDomain })
}

func (p *Probe) eligibleFor(term *cluster.Term, all []cluster.TermRef, inTransit bool) *eligibleNodes {
	keys := make([]string, len(all))
	for i, ref := range all {
		keys[i] = ref.Term.Topology.Key
	}
	e := eligibleKey{required: p.workload.Requirements, topology: term.Topology, keys: strings.Join(keys, " ")}
	e.withoutDrained = p.workload.Requirements.Pinned && !inTransit && !p.restarts
	if term.HonorsAffinity {
		e.excluded |= WrongLabels
	}
	if term.HonorsTaints {
		e.excluded |= Tainted
	}
	if known := p.checker.eligible[e]; known != nil {
		return known
	}
	nodes := &eligibleNodes{counted: make([]bool, len(p.ledger.Nodes))}
	seen := make([]bool, len(term.Topology.Names))
	for i, n := range p.ledger.Nodes {
		nodes.counted[i] = hasKeys(n, all) && !p.checker.Objections(e.required, n).Any(e.excluded) && (!e.withoutDrained || p.checker.Emptying(n) != Drained)
		if domain := term.Topology.Of(n); nodes.counted[i] && !seen[domain] {
			seen[domain] = true
			nodes.domains++
		}
	}
	p.checker.eligible[e] = nodes
	return nodes
}

// countMembers counts a constraint's members in each domain.
type domainCounts struct {
	cluster.TermRef
	// over is the term's topology, unless a pin narrows each domain to one host.
	over    *cluster.Topology
	members map[cluster.Domain]int
	// fewest is the count from which skew is measured.
	fewest int
}

// countMembers counts the other members where they will end up. In transit, it also
// counts the source pods of migrations, as the scheduler does.
func (p *Probe) countMembers(ref cluster.TermRef, all []cluster.TermRef, inTransit bool) domainCounts {
	return p.countMembersOver(ref.Term.Topology, ref, all, inTransit)
}

func (p *Probe) countMembersOver(over *cluster.Topology, ref cluster.TermRef, all []cluster.TermRef, inTransit bool) domainCounts {
	term, eligible := ref.Term, p.eligibleFor(ref.Term, all, inTransit)
	c := domainCounts{TermRef: ref, over: over, members: map[cluster.Domain]int{}}
	count := func(n *cluster.Node) {
		if n != nil && eligible.counted[n.Index] {
			c.members[over.Of(n)]++
		}
	}
	p.visitMembers(term, inTransit, count)
	for _, b := range p.ledger.Batches() {
		if eligible.counted[b.On.Index] && b.Of.RefTo(term).Member {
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

// visitMembers calls count with the node of each pod that counts for the term. That may be nil.
func (p *Probe) visitMembers(term *cluster.Term, inTransit bool, count func(*cluster.Node)) {
	for _, w := range term.Members {
		lingers := inTransit && w.VM != nil
		if w.Terminating || (w == p.workload && !lingers) {
			continue
		}
		count(p.ledger.AssumedNode(w))
		if lingers {
			for _, n := range p.ledger.ReservedOn(w) {
				count(n)
			}
		}
	}
	for _, nominated := range p.ledger.Nominations() {
		if w := nominated.Workload; w.Node == nil && w != p.workload && w.RefTo(term).Member {
			count(nominated.Node)
		}
	}
}

// topologySpread enforces DoNotSchedule. A pin narrows the scheduler's own
// check to one node, so for a pinned VM this is the only check there is.
func topologySpread(p *Probe) test {
	hard := p.constraints(true)
	if len(hard) == 0 {
		return nil
	}
	var counts []domainCounts
	for _, ref := range hard {
		counts = append(counts, p.countMembers(ref, hard, false))
		if p.restarts {
			continue
		}
		if !p.workload.Requirements.Pinned || !ref.Term.HonorsAffinity {
			counts = append(counts, p.countMembers(ref, hard, true))
		} else if ref.Term.MinDomains > 1 {
			// The scheduler sees only the one host and, as that is too few domains, measures skew from zero.
			narrowed := p.countMembersOver(p.ledger.Hosts, ref, hard, true)
			narrowed.fewest = 0
			counts = append(counts, narrowed)
		}
	}
	return func(n *cluster.Node) move.Refusal {
		for _, c := range counts {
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
