package ledger

import "github.com/virt-rebalancer/virt-rebalancer/internal/cluster"

// Count is a number of workloads by their tie to a term.
type Count struct {
	Holders, Members int
	// Both are counted among the holders and the members too.
	Both int
}

// With returns the count with one more, or with a sign of -1 one fewer, workload of the tie.
func (c Count) With(tie cluster.Tie, sign int) Count {
	if tie.Holder {
		c.Holders += sign
	}
	if tie.Member {
		c.Members += sign
	}
	if tie.Holder && tie.Member {
		c.Both += sign
	}
	return c
}

// Tally counts a term's workloads in each domain that has any.
type Tally struct {
	Residents, Ghosts map[cluster.Domain]Count
	// Version changes whenever the counts do.
	Version int
}

// Tally returns the term's counts, which the ledger keeps up to date from then on.
func (l *Ledger) Tally(term *cluster.Term) *Tally {
	if t := l.tallies[term.Index]; t != nil {
		return t
	}
	t := &Tally{Residents: map[cluster.Domain]Count{}, Version: l.version}
	count := func(w *cluster.Workload, tie cluster.Tie) {
		if home := l.Home(w); home != nil {
			t.house(tie, home, +1)
		}
		for _, n := range l.Haunts(w) {
			t.haunt(tie, n, +1)
		}
	}
	for _, w := range term.Holders {
		count(w, w.TieTo(term))
	}
	for _, w := range term.Members {
		if tie := w.TieTo(term); !tie.Holder {
			count(w, tie)
		}
	}
	l.tallies[term.Index] = t
	return t
}

func (t *Tally) house(tie cluster.Tie, n *cluster.Node, sign int) { add(t.Residents, tie, n, sign) }

func (t *Tally) haunt(tie cluster.Tie, n *cluster.Node, sign int) {
	if t.Ghosts == nil {
		t.Ghosts = map[cluster.Domain]Count{}
	}
	add(t.Ghosts, tie, n, sign)
}

func add(counts map[cluster.Domain]Count, tie cluster.Tie, n *cluster.Node, sign int) {
	domain := tie.Term.Topology.Of(n)
	if domain == cluster.NoDomain {
		return
	}
	if count := counts[domain].With(tie, sign); count == (Count{}) {
		delete(counts, domain)
	} else {
		counts[domain] = count
	}
}
