package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// neighbours counts a term's workloads as the next pod will find them.
type neighbours struct {
	cluster.Tie
	tally *ledger.Tally
	// vacated is the domain that an evicted pod leaves.
	vacated cluster.Domain
}

func (p *Probe) neighbours(kind cluster.TermKind, required bool) []neighbours {
	var found []neighbours
	for _, tie := range p.workload.Ties {
		if tie.Term.Kind == kind && tie.Term.Required == required {
			nb := neighbours{Tie: tie, tally: p.ledger.Tally(tie.Term), vacated: cluster.NoDomain}
			if p.vacates(p.home) {
				nb.vacated = tie.Term.Topology.Of(p.home)
			}
			found = append(found, nb)
		}
	}
	return found
}

// staying counts those in the node's domain that are not on their way out.
func (nb neighbours) staying(n *cluster.Node) ledger.Count {
	domain := nb.Term.Topology.Of(n)
	count := nb.tally.Residents[domain]
	if domain == nb.vacated && domain != cluster.NoDomain {
		count = count.With(nb.Tie, -1)
	}
	return count
}

// present counts ghosts too.
func (nb neighbours) present(n *cluster.Node) ledger.Count {
	count, ghosts := nb.staying(n), nb.tally.Ghosts[nb.Term.Topology.Of(n)]
	count.Holders += ghosts.Holders
	count.Members += ghosts.Members
	return count
}

func (nb neighbours) anywhere() int {
	members := 0
	for _, count := range nb.tally.Residents {
		members += count.Members
	}
	for _, count := range nb.tally.Ghosts {
		members += count.Members
	}
	if nb.Member && nb.vacated != cluster.NoDomain {
		members--
	}
	return members
}

// podAntiAffinity holds in both directions: the workload's own terms, and others' terms that select it.
func podAntiAffinity(p *Probe) test {
	terms := append(p.neighbours(cluster.AntiAffinity, true), p.neighbours(cluster.LauncherAntiAffinity, true)...)
	if len(terms) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		for _, nb := range terms {
			switch count := nb.present(n); {
			case nb.Holder && count.Members > 0 && nb.Term.Kind == cluster.AntiAffinity:
				return move.Refuse(move.PodAntiAffinity, "on %s it would break its anti-affinity to %s", n.Name, nb.Term)
			case nb.Member && count.Holders > 0:
				return move.Refuse(move.PodAntiAffinity, "on %s it would break another's anti-affinity to %s", n.Name, nb.Term)
			}
		}
		return move.Refusal{}
	}
}

// expected counts the members that are only on their way to the node's domain, and may never arrive.
func expected(term *cluster.Term, n *cluster.Node) (members int) {
	domain := term.Topology.Of(n)
	for _, w := range term.Members {
		if w.Heading != nil && !w.Leaving && term.Topology.Of(w.Heading) == domain && term.Topology.Of(w.Node) != domain {
			members++
		}
	}
	return members
}

func podAffinity(p *Probe) test {
	var terms []neighbours
	// The first of a set of pods that want each other may go anywhere.
	first := true
	for _, nb := range p.neighbours(cluster.Affinity, true) {
		if nb.Holder {
			terms = append(terms, nb)
			first = first && nb.Member && nb.anywhere() == 0
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return func(n *cluster.Node) move.Refusal {
		for _, nb := range terms {
			if nb.Term.Topology.Of(n) == cluster.NoDomain || (!first && nb.staying(n).Members == expected(nb.Term, n)) {
				return move.Refuse(move.PodAffinity, "on %s it would break its affinity to %s", n.Name, nb.Term)
			}
		}
		return move.Refusal{}
	}
}
