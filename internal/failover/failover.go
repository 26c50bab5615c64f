// Package failover says whether the VMs of hosts that fail could all restart on the others.
// It says yes only with a proof, so it may be cautious but is never wrong that way.
package failover

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Checker plays failures on a ledger of its own, to which each question brings the moves so far.
type Checker struct {
	// Spend hears of the work done, in looks at a node.
	Spend func(work int)

	ledger *ledger.Ledger
	fit    *fit.Checker
	count  int
	// domains are in the order of their memory, the most first.
	domains  []*Domain
	domainOf []*Domain
	failures []Failure
	// triesAll is unset if there are too many failures to try each.
	triesAll bool

	// restarts holds the last placement that was found for each failure.
	restarts [][]ledger.Placement
	pins     map[pin]move.Refusal
	last     baseline
}

// New returns a checker for the loss of so many domains. Its questions take ledgers that began as this one did.
func New(l *ledger.Ledger, f *fit.Checker, count int, topologyKey string) *Checker {
	settled := l.Settled()
	c := &Checker{
		ledger: settled, fit: f.On(settled), domains: Domains(hosts(l.Snapshot), topologyKey),
		domainOf: make([]*Domain, len(l.Nodes)), pins: map[pin]move.Refusal{}, Spend: func(int) {},
	}
	memory := map[*Domain]int64{}
	for _, d := range c.domains {
		for _, n := range d.Nodes {
			c.domainOf[n.Index], memory[d] = d, memory[d]+n.Allocatable(cluster.Memory)
		}
	}
	slices.SortStableFunc(c.domains, func(a, b *Domain) int { return cmp.Compare(memory[b], memory[a]) })
	c.count = min(count, len(c.domains))
	c.failures, c.triesAll = failuresOf(c.domains, c.count)
	c.restarts = make([][]ledger.Placement, len(c.failures))
	return c
}

// Status is how far the VMs are protected.
type Status struct {
	// Short holds the failures that would leave VMs without room, the worst first.
	Short []Outcome
	// Pinned are the VMs that no room could protect.
	Pinned []Stranded
	// Unproved is set if only some failures were tried, and no other proof was found.
	Unproved bool

	// stranded counts the VMs without room in each failure. It is nil where room is ample.
	stranded []int
}

// HasRoom reports whether every VM that is not pinned is proved to have a place.
func (s Status) HasRoom() bool { return len(s.Short) == 0 && !s.Unproved }

// Shortfall sums, over all failures, the VMs without room.
func (s Status) Shortfall() (vms int) {
	for _, o := range s.Short {
		vms += len(o.Short())
	}
	return vms
}

// Status judges the cluster after a ledger's moves, and without some nodes that are to go.
func (c *Checker) Status(l *ledger.Ledger, gone ...*cluster.Node) (s Status) {
	c.after(l.Moves(), func() {
		r := c.restarter(gone)
		s = r.status()
		_, s.Pinned = r.vmsOn(c.ledger.Nodes)
	})
	return s
}

// Outcomes returns that of each of the failures, after a ledger's moves.
func (c *Checker) Outcomes(l *ledger.Ledger, failures []Failure) (outcomes []Outcome) {
	c.after(l.Moves(), func() {
		r := c.restarter(nil)
		for _, f := range failures {
			outcomes = append(outcomes, r.outcome(f, nil))
		}
	})
	return outcomes
}

func (c *Checker) after(moves []ledger.Placement, ask func()) {
	c.ledger.Attempt(func() bool {
		for _, m := range moves {
			c.ledger.Move(m.Workload, m.Node)
		}
		ask()
		return false
	})
}

func (r *restarter) status() Status {
	if r.ample(nil) {
		return Status{}
	}
	s := Status{Unproved: !r.triesAll, stranded: make([]int, len(r.failures))}
	for i := range r.failures {
		if o := r.try(i); len(o.Short()) > 0 {
			s.Short, s.stranded[i] = append(s.Short, o), len(o.Short())
		}
	}
	slices.SortStableFunc(s.Short, func(a, b Outcome) int { return len(b.Short()) - len(a.Short()) })
	return s
}

func (r *restarter) try(failure int) Outcome {
	o := r.outcome(r.failures[failure], r.restarts[failure])
	if len(o.Short()) == 0 {
		r.restarts[failure] = o.Restarts
	}
	return o
}

// pin is all that decides whether a VM is pinned.
type pin struct {
	fit.Needs
	domain *Domain
}

// pinned refuses a VM that no host outside its domain would ever take. Where there is no other host, one may yet come.
func (c *Checker) pinned(w *cluster.Workload) move.Refusal {
	here := c.domainOf[c.ledger.AssumedNode(w).Index]
	key := pin{c.fit.BootNeeds(w), here}
	why, known := c.pins[key]
	if known || here == nil {
		return why
	}
	for _, d := range c.domains {
		if d == here {
			continue
		}
		for _, n := range d.Nodes {
			if why = c.fit.Bars(w, n); !why.Refused() {
				c.pins[key] = why
				return why
			}
		}
	}
	c.pins[key] = why
	return why
}
