package goal

import (
	"cmp"
	"iter"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// packer finds a place for every one of some workloads, by a search that backs out of dead ends.
type packer struct {
	*State
	goal move.Goal
	// destinations yields the nodes that would take the workload as the ledger stands, the best first.
	destinations func(w *cluster.Workload) iter.Seq[*cluster.Node]
	// fillers returns the VMs whose going might make room for the workload.
	fillers func(w *cluster.Workload) []*cluster.Workload
	// patience is how many more nodes may be weighed on the way to dead ends. Packing is NP-hard.
	patience int
	placed   []Shift
}

// place moves all of the queue in the ledger, with at most so many extra moves, or leaves the ledger as it was.
func (p *packer) place(queue []*cluster.Workload, extra int) bool {
	if len(queue) == 0 {
		return true
	}
	w := queue[0]
	for to := range p.destinations(w) {
		p.placed = append(p.placed, Shift{Workload: w, From: p.Ledger.AssumedNode(w), To: to, Goal: p.goal})
		if p.Ledger.Attempt(func() bool { p.Ledger.Move(w, to); return p.place(queue[1:], extra) }) {
			return true
		}
		p.placed = p.placed[:len(p.placed)-1]
		if p.patience <= 0 {
			return false
		}
	}
	if p.patience -= len(p.Ledger.Nodes); extra == 0 {
		return false
	}
	for _, filler := range p.fillers(w) {
		if p.patience > 0 && !slices.Contains(queue, filler) && p.place(append([]*cluster.Workload{filler}, queue...), extra-1) {
			return true
		}
	}
	return false
}

// rehearse returns the moves that would place the queue, and takes them back.
func (p *packer) rehearse(queue []*cluster.Workload, extra, patience int) (shifts []Shift, ok bool) {
	p.placed, p.patience = nil, patience
	p.Ledger.Attempt(func() bool {
		ok = p.place(queue, extra)
		return false
	})
	return p.placed, ok
}

// hardestFirst sorts workloads for packing. Those that cannot be steered come after those that
// can, and those that must be near others come after the others.
func (s *State) hardestFirst(queue []*cluster.Workload) {
	choices := map[*cluster.Requirements]int{}
	for _, w := range queue {
		if _, counted := choices[w.Requirements]; !counted {
			choices[w.Requirements] = len(s.openNodes(w.Requirements))
		}
	}
	follower := func(w *cluster.Workload) bool {
		return slices.ContainsFunc(w.Terms, func(t cluster.TermRef) bool { return t.Declares && t.Term.Required && t.Term.Kind == cluster.Affinity })
	}
	// Cluster API deletes a marked VM as soon as it has drained the guest.
	marked := func(w *cluster.Workload) bool { return w.VM != nil && w.VM.MarkedForEvacuation }
	slices.SortStableFunc(queue, func(a, b *cluster.Workload) int {
		return cmp.Or(
			unsetFirst(follower(a), follower(b)),
			unsetFirst(b.Requirements.Pinned, a.Requirements.Pinned),
			unsetFirst(marked(b), marked(a)),
			cmp.Compare(choices[a.Requirements], choices[b.Requirements]),
			largestFirst(a, b),
		)
	})
}

func largestFirst(a, b *cluster.Workload) int {
	return cmp.Or(cmp.Compare(b.Requests.Of(cluster.Memory), a.Requests.Of(cluster.Memory)), cmp.Compare(b.Requests.Of(cluster.CPU), a.Requests.Of(cluster.CPU)))
}

func (s *State) openNodes(needs *cluster.Requirements) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(s.Ledger.Nodes), func(n *cluster.Node) bool { return !s.Fit.Open(needs, n) })
}

// slack is the share of the node that nothing has requested, by the scarcer of CPU and memory.
func (s *State) slack(n *cluster.Node) float64 {
	return 1 - max(s.requested(n, cluster.CPU), s.requested(n, cluster.Memory))
}

func (s *State) requested(n *cluster.Node, r cluster.Resource) float64 {
	return float64(s.Ledger.On(n).Requested(r)) / float64(max(1, n.Allocatable(r)))
}

// tenants returns the workloads that have to leave for the node to count as empty.
func (s *State) tenants(n *cluster.Node) []*cluster.Workload {
	return slices.DeleteFunc(slices.Clone(s.Ledger.On(n).Assumed()), func(w *cluster.Workload) bool {
		return w.Ownership == cluster.NodeBound || w.Follows
	})
}

// setFate also forgets all that followed from which domains are open.
func (s *State) setFate(nodes []*cluster.Node, fate fit.Emptying) {
	for _, n := range nodes {
		s.Fit.SetEmptying(n, fate)
	}
	clear(s.reaches)
	s.fates++
}

// Emptied returns the nodes that the plan empties.
func (s *State) Emptied() []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(s.Ledger.Nodes), func(n *cluster.Node) bool {
		return s.Fit.Emptying(n) == fit.NotEmptied || (s.Fit.Emptying(n) == fit.Drained && len(s.tenants(n)) > 0)
	})
}
