package failover

import (
	"cmp"
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

const (
	// deadEnds bounds those that the search for one failure backs out of. Packing is NP-hard.
	deadEnds = 300
	// restartWork is about what placing one VM costs, in looks at a node.
	restartWork = 30
)

// Stranded is a VM that could restart nowhere.
type Stranded struct {
	VM  *cluster.Workload
	Why move.Refusal
	// Pinned is set if no room would help, since its labels or volumes allow no host outside its own domain.
	Pinned bool
}

// Outcome is what would become of the VMs of a failure.
type Outcome struct {
	Failure  Failure
	Restarts []ledger.Placement
	// Stranded has the pinned VMs last.
	Stranded []Stranded
}

// Short returns the stranded VMs that another host could help.
func (o Outcome) Short() []Stranded {
	if i := slices.IndexFunc(o.Stranded, func(s Stranded) bool { return s.Pinned }); i >= 0 {
		return o.Stranded[:i]
	}
	return o.Stranded
}

// restarter places the VMs of lost nodes on the others, by the scheduler's rules alone. It holds until the ledger changes.
type restarter struct {
	*Checker
	// survivors are the nodes that are to stay, those with most memory free first.
	survivors []*cluster.Node
	// free is each node's memory before any failure, and 0 for one that is not to stay.
	free []int64
	lost []bool

	budget int
	placed []ledger.Placement
}

func (c *Checker) restarter(gone []*cluster.Node) *restarter {
	r := &restarter{Checker: c, free: make([]int64, len(c.ledger.Nodes)), lost: make([]bool, len(c.ledger.Nodes))}
	c.Spend(len(c.ledger.Workloads))
	r.setLost(gone, true)
	for _, n := range c.ledger.Nodes {
		if n.Ready && n.MarkedForDeletion == "" && !r.lost[n.Index] {
			r.survivors, r.free[n.Index] = append(r.survivors, n), c.ledger.On(n).FreeSoon(cluster.Memory)
		}
	}
	r.setLost(gone, false)
	slices.SortStableFunc(r.survivors, func(a, b *cluster.Node) int { return cmp.Compare(r.free[b.Index], r.free[a.Index]) })
	return r
}

func (r *restarter) setLost(nodes []*cluster.Node, lost bool) {
	for _, n := range nodes {
		r.lost[n.Index] = lost
	}
}

// outcome leaves the ledger as it was. Earlier is a placement that did for this failure before, and may still do.
func (r *restarter) outcome(f Failure, earlier []ledger.Placement) Outcome {
	o, nodes := Outcome{Failure: f}, f.Nodes()
	r.setLost(nodes, true)
	defer r.setLost(nodes, false)
	queue, pinned := r.vmsOn(nodes)
	if r.stillFits(earlier, queue) {
		return Outcome{f, earlier, pinned}
	}
	r.ledger.Attempt(func() bool {
		for _, n := range nodes {
			for _, w := range slices.Clone(r.ledger.On(n).Assumed()) {
				r.ledger.Stop(w)
			}
		}
		if r.budget, r.placed = deadEnds, nil; !r.placeAll(queue) {
			o.Stranded = r.placeSome(queue)
		}
		return false
	})
	o.Restarts, o.Stranded = r.placed, append(o.Stranded, pinned...)
	return o
}

// vmsOn returns those that are to be restarted, the largest first, and those that cannot be.
func (r *restarter) vmsOn(nodes []*cluster.Node) (queue []*cluster.Workload, pinned []Stranded) {
	for _, n := range nodes {
		for _, w := range r.ledger.On(n).Assumed() {
			if w.VM == nil {
				continue
			}
			if why := r.pinned(w); why.Refused() {
				pinned = append(pinned, Stranded{w, why, true})
			} else {
				queue = append(queue, w)
			}
		}
	}
	slices.SortStableFunc(queue, cluster.LargestFirst)
	return queue, pinned
}

// stillFits spares the search where only requests decide, and they are still met.
func (r *restarter) stillFits(earlier []ledger.Placement, queue []*cluster.Workload) bool {
	if !slices.EqualFunc(earlier, queue, func(p ledger.Placement, w *cluster.Workload) bool { return p.Workload == w && fit.Independent(w) }) {
		return false
	}
	for _, p := range earlier {
		for _, amount := range p.Workload.Requests {
			free := r.ledger.On(p.Node).FreeSoon(amount.Resource)
			for _, other := range earlier {
				if other.Node == p.Node {
					free -= other.Workload.Requests.Of(amount.Resource)
				}
			}
			if free < 0 || r.free[p.Node.Index] <= 0 {
				return false
			}
		}
	}
	return true
}

func (r *restarter) placeAll(queue []*cluster.Workload) bool {
	if len(queue) == 0 {
		return true
	}
	w := queue[0]
	for n := range r.hostsFor(w) {
		r.placed = append(r.placed, ledger.Placement{Workload: w, Node: n})
		if r.ledger.Attempt(func() bool { r.ledger.Move(w, n); return r.placeAll(queue[1:]) }) {
			return true
		}
		if r.placed = r.placed[:len(r.placed)-1]; r.budget <= 0 {
			break
		}
	}
	r.budget -= 1 + len(r.survivors)/50
	return false
}

// placeSome goes round again for a VM that an affinity or a hard spread refuses until others have started.
func (r *restarter) placeSome(queue []*cluster.Workload) (stranded []Stranded) {
	waiting := slices.Clone(queue)
	for before := 0; before != len(waiting); {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(w *cluster.Workload) bool {
			for n := range r.hostsFor(w) {
				r.ledger.Move(w, n)
				r.placed = append(r.placed, ledger.Placement{Workload: w, Node: n})
				return true
			}
			return false
		})
	}
	// The reason is sought among the emptiest nodes, or a full cluster would take time by the square of its size.
	const mostAsked = 32
	asked := slices.DeleteFunc(slices.Clone(r.survivors[:min(len(r.survivors), mostAsked)]), func(n *cluster.Node) bool { return r.lost[n.Index] })
	for _, w := range waiting {
		stranded = append(stranded, Stranded{VM: w, Why: r.fit.Restart(w).Nearest(asked)})
	}
	return stranded
}

func (r *restarter) hostsFor(w *cluster.Workload) iter.Seq[*cluster.Node] {
	return func(yield func(*cluster.Node) bool) {
		r.Spend(restartWork)
		start, memory := r.fit.Restart(w), w.Requests.Of(cluster.Memory)
		for _, n := range r.survivors {
			if r.free[n.Index] < memory {
				return
			}
			if !r.lost[n.Index] && r.ledger.On(n).HasRoomSoon(w) && !start.ButForRoom(n).Refused() && !yield(n) {
				return
			}
		}
	}
}
