package ledger

import "github.com/virt-rebalancer/virt-rebalancer/internal/cluster"

// Count is a number of workloads by how they relate to a term.
type Count struct {
	Declaring, Members int
	// Both are counted among the declaring workloads and the members too.
	Both int
}

// With returns the count with one more, or with a sign of -1 one fewer, such workload.
func (c Count) With(ref cluster.TermRef, sign int) Count {
	if ref.Declares {
		c.Declaring += sign
	}
	if ref.Member {
		c.Members += sign
	}
	if ref.Declares && ref.Member {
		c.Both += sign
	}
	return c
}

// Tally counts a term's workloads in each domain that has any.
type Tally struct {
	Assumed, Reserved map[cluster.Domain]Count
	// Version changes whenever the counts do.
	Version int
	// Edits counts the changes to the assumed members, of which recent holds the last.
	Edits  int
	recent [4]Edit
}

// Edit is a change of a domain's assumed members. Members is their number before it.
type Edit struct {
	Domain      cluster.Domain
	Members, By int
}

// Edit returns the one of that number, if it is recent. So what follows from the counts can be brought up to date without a look at all of them.
func (t *Tally) Edit(number int) (e Edit, known bool) {
	return t.recent[number%len(t.recent)], number >= t.Edits-len(t.recent)
}

// Tally returns the term's counts, which the ledger keeps up to date from then on.
func (l *Ledger) Tally(term *cluster.Term) *Tally {
	if t := l.state.tallies[term.Index]; t != nil {
		return t
	}
	t := &Tally{Assumed: map[cluster.Domain]Count{}, Version: l.state.version}
	count := func(w *cluster.Workload, ref cluster.TermRef) {
		if current := l.AssumedNode(w); current != nil {
			t.assume(ref, current, +1)
		}
		for _, n := range l.ReservedOn(w) {
			t.reserve(ref, n, +1)
		}
	}
	for _, w := range term.DeclaredBy {
		count(w, w.RefTo(term))
	}
	for _, w := range term.Members {
		if ref := w.RefTo(term); !ref.Declares {
			count(w, ref)
		}
	}
	l.state.tallies[term.Index] = t
	return t
}

func (t *Tally) assume(ref cluster.TermRef, n *cluster.Node, sign int) {
	if domain := ref.Term.Topology.Of(n); ref.Member && domain != cluster.NoDomain {
		t.recent[t.Edits%len(t.recent)] = Edit{domain, t.Assumed[domain].Members, sign}
		t.Edits++
	}
	add(t.Assumed, ref, n, sign)
}

func (t *Tally) reserve(ref cluster.TermRef, n *cluster.Node, sign int) {
	if t.Reserved == nil {
		t.Reserved = map[cluster.Domain]Count{}
	}
	add(t.Reserved, ref, n, sign)
}

func add(counts map[cluster.Domain]Count, ref cluster.TermRef, n *cluster.Node, sign int) {
	domain := ref.Term.Topology.Of(n)
	if domain == cluster.NoDomain {
		return
	}
	if count := counts[domain].With(ref, sign); count == (Count{}) {
		delete(counts, domain)
	} else {
		counts[domain] = count
	}
}
