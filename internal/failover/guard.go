package failover

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// baseline is what is known of the cluster after some moves. A search asks about many next moves in a row.
type baseline struct {
	moves  []ledger.Placement
	status *Status
	// ample says, for each workload that was asked about, whether no move of it could matter.
	ample map[*cluster.Workload]bool
}

// Allows refuses a move that would strand more VMs in some failure.
func (c *Checker) Allows(l *ledger.Ledger, w *cluster.Workload, to *cluster.Node) move.Refusal {
	return c.allows(l.Moves(), ledger.Placement{Workload: w, Node: to})
}

// AllowsLast is Allows for each of the last so many moves of a ledger.
func (c *Checker) AllowsLast(l *ledger.Ledger, last int) move.Refusal {
	moves := l.Moves()
	for i := len(moves) - last; i < len(moves); i++ {
		if refusal := c.allows(moves[:i], moves[i]); refusal.Refused() {
			return refusal
		}
	}
	return move.Refusal{}
}

func (c *Checker) allows(moves []ledger.Placement, next ledger.Placement) (refusal move.Refusal) {
	if c.last.ample == nil || !slices.Equal(c.last.moves, moves) {
		c.last = baseline{moves: moves, ample: map[*cluster.Workload]bool{}}
	}
	b, w := &c.last, next.Workload
	if b.ample[w] {
		return refusal
	}
	c.after(moves, func() {
		if _, asked := b.ample[w]; !asked {
			if b.ample[w] = harmsOnlyItsHost(w) && c.restarter(nil).ample(w); b.ample[w] {
				return
			}
		}
		if b.status == nil {
			b.status = new(c.restarter(nil).status())
		}
		c.ledger.Move(w, next.Node)
		refusal = c.restarter(nil).worsens(*b.status)
	})
	return refusal
}

// harmsOnlyItsHost reports whether the workload's move could take nothing from a restart but places on its destination.
func harmsOnlyItsHost(w *cluster.Workload) bool {
	return !slices.ContainsFunc(w.Terms, func(ref cluster.TermRef) bool {
		return ref.Term.Required && (ref.Term.Kind != cluster.AntiAffinity || !ref.Term.Topology.PerHost())
	})
}

func (r *restarter) worsens(before Status) move.Refusal {
	if r.ample(nil) {
		return move.Refusal{}
	}
	if before.HasRoom() && !r.triesAll {
		return move.Refuse(move.FailoverAtRisk, "the room for failover could no longer be proved")
	}
	for i := range r.failures {
		if o := r.try(i); len(o.Short()) > 0 && (before.stranded == nil || len(o.Short()) > before.stranded[i]) {
			return o.Refusal()
		}
	}
	return move.Refusal{}
}

// Refusal describes an outcome that is short of room.
func (o Outcome) Refusal() move.Refusal {
	return move.Refuse(move.FailoverAtRisk, "after the loss of %s, %s could restart nowhere", o.Failure, o.Short()[0].VM)
}

// Refusal describes the worst that could happen, and refuses nothing if there is room.
func (s Status) Refusal() move.Refusal {
	switch {
	case len(s.Short) > 0:
		return s.Short[0].Refusal()
	case s.Unproved:
		return move.Refuse(move.FailoverAtRisk, "room is too scarce to be proved at once, and there are too many failures to try each")
	}
	return move.Refusal{}
}
