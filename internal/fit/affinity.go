package fit

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// neighbours counts a term's workloads as the next pod will find them.
type neighbours struct {
	cluster.TermRef
	tally *ledger.Tally
	// vacated is the domain that an evicted pod leaves.
	vacated cluster.Domain
}

func (p *Probe) neighbours(kind cluster.TermKind, required bool) []neighbours {
	var found []neighbours
	for _, ref := range p.workload.Terms {
		if ref.Term.Kind == kind && ref.Term.Required == required {
			nb := neighbours{TermRef: ref, tally: p.ledger.Tally(ref.Term), vacated: cluster.NoDomain}
			if p.from != nil && p.vacates(p.from) {
				nb.vacated = ref.Term.Topology.Of(p.from)
			}
			found = append(found, nb)
		}
	}
	return found
}

// staying counts those in the node's domain that are not on their way out.
func (nb neighbours) staying(n *cluster.Node) ledger.Count {
	domain := nb.Term.Topology.Of(n)
	count := nb.tally.Assumed[domain]
	if domain == nb.vacated && domain != cluster.NoDomain {
		count = count.With(nb.TermRef, -1)
	}
	return count
}

// present counts reservations too.
func (nb neighbours) present(n *cluster.Node) ledger.Count {
	count, reserved := nb.staying(n), nb.tally.Reserved[nb.Term.Topology.Of(n)]
	count.Declaring += reserved.Declaring
	count.Members += reserved.Members
	return count
}

func (nb neighbours) anywhere() int {
	members := 0
	for _, count := range nb.tally.Assumed {
		members += count.Members
	}
	for _, count := range nb.tally.Reserved {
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
			case nb.Declares && count.Members > 0 && nb.Term.Kind == cluster.AntiAffinity:
				return move.Refuse(move.PodAntiAffinity, "on %s it would break its anti-affinity to %s", n.Name, nb.Term)
			case nb.Member && count.Declaring > 0:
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
		if w.TargetNode != nil && !w.Terminating && term.Topology.Of(w.TargetNode) == domain && term.Topology.Of(w.Node) != domain {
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
		if nb.Declares {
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
