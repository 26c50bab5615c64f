package load

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/goal"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

// trouble is what ails one node: contention, heat, or contention that its past foretells.
type trouble interface {
	// String is the reason of the moves that mend it.
	String() string
	// size is the gain that would end it.
	size() float64
	// mostGain is no less than the gain of any move of the workload.
	mostGain(w *cluster.Workload) float64
	// gain is what an exchange with another node does against it.
	gain(to *cluster.Node, e utilization.Exchange) float64
	// harm refuses an exchange for what it would do to the other node.
	harm(to *cluster.Node, e utilization.Exchange) move.Refusal
	// Worth ranks the moves whose gain beats the price.
	search.Worth
}

// relief is the search for a step against one node's trouble. All troubles share it.
type relief struct {
	trouble
	search *search.Search
	sim    *search.Simulation
	node   *cluster.Node
	// workloads are the node's, those that could gain most first.
	workloads []*cluster.Workload
	most      map[*cluster.Workload]float64
	// price is what a move has to gain, besides its cost.
	price float64
}

func (g balancer) newRelief(s *search.Simulation, n *cluster.Node, t trouble, price float64) *relief {
	r := &relief{trouble: t, sim: s, node: n, price: price, workloads: slices.Clone(s.Ledger.On(n).Assumed()), most: map[*cluster.Workload]float64{}}
	for _, w := range r.workloads {
		r.most[w] = t.mostGain(w)
	}
	slices.SortStableFunc(r.workloads, func(a, b *cluster.Workload) int { return cmp.Compare(r.most[b], r.most[a]) })
	r.search = &search.Search{Sim: s, Purpose: goal.Purpose(g), TooSmall: r.tooSmall, Problem: func(*cluster.Workload) string { return t.String() }}
	r.search.Worth = t
	_, r.search.Pressing = t.(contention)
	r.search.Helps = func(w *cluster.Workload, to *cluster.Node) move.Refusal {
		return r.worthwhile(to, utilization.Exchange{Out: w}, s.Cost.Of(w))
	}
	return r
}

// leave reports a node's trouble that no workload in particular is to blame for.
func leave(n *cluster.Node, t trouble, why move.Refusal) search.Result {
	return search.Result{Blocked: []move.Blocked{{Node: n.Name, Goal: move.Load, Problem: t.String(), Reason: why.Reason, Detail: why.Detail()}}}
}

// single looks for one move at the full price, and gives no reasons if there is none.
func (r *relief) single() search.Result {
	if r.search.Among(r.workloads...) {
		return r.result()
	}
	return search.Result{}
}

// singleOrSwap looks for a step at the full price.
func (r *relief) singleOrSwap() search.Result {
	if result := r.single(); len(result.Steps) > 0 {
		return result
	}
	return r.swapOrReasons()
}

// insist is for a trouble that is certain. It lowers the price on a host so large that no one workload is worth it.
func (r *relief) insist() search.Result {
	movable := func(w *cluster.Workload) bool { return !r.sim.Eligibility.CheckLasting(w, &r.search.Request).Refused() }
	if i := slices.IndexFunc(r.workloads, movable); i >= 0 {
		r.price = min(r.price, r.most[r.workloads[i]]/2)
	}
	if r.search.Among(r.workloads...) || r.amongSmaller() {
		return r.result()
	}
	return r.swapOrReasons()
}

func (r *relief) swapOrReasons() search.Result {
	if len(r.workloads) == 0 {
		return leave(r.node, r.trouble, move.Refuse(move.NoBetterNode, "no workload accounts for its load"))
	}
	if step, found := r.swap(); found {
		return search.Result{Steps: []search.Step{step}}
	}
	return r.search.Result()
}

func (r *relief) eligible(w *cluster.Workload) bool {
	return !r.sim.Eligibility.Check(w, &r.search.Request).Refused()
}

// result gives the best move, and names the busier workloads that may not move.
func (r *relief) result() search.Result {
	result := r.search.Result()
	result.Blocked = r.search.Report(slices.DeleteFunc(r.search.Refused, func(other search.Refused) bool {
		return r.most[other.Workload] <= r.most[r.search.Victim()] || r.eligible(other.Workload)
	}))
	return result
}

// amongSmaller lowers the price to what the workloads that could go are worth, if between them they would end the trouble.
func (r *relief) amongSmaller() bool {
	var small []*cluster.Workload
	var largest, together float64
	for _, refused := range r.search.Refused {
		if most := r.most[refused.Workload]; most < r.price && most >= largest/2 && r.eligible(refused.Workload) {
			small, largest, together = append(small, refused.Workload), max(largest, most), together+most
		}
	}
	if together < r.size() {
		return false
	}
	r.price = largest / 2
	return r.search.Among(small...)
}

func (r *relief) tooSmall(w *cluster.Workload) move.Refusal {
	if least := r.price + r.sim.Cost.Of(w); r.most[w] < least-utilization.Rounding {
		gain, needed := move.Versus(100*r.most[w], 100*least, 1)
		return move.Refuse(move.GainTooSmall, "a move would gain at most %s points, and has to earn %s", gain, needed)
	}
	return move.Refusal{}
}

// worthwhile says whether to make an exchange with another node, at a cost.
func (r *relief) worthwhile(to *cluster.Node, e utilization.Exchange, cost float64) move.Refusal {
	u := r.sim.Utilization
	if u.Group(to) != u.Group(r.node) {
		return search.NoBetterNode
	}
	if refusal := u.Unsure(r.node, to); refusal.Refused() {
		return refusal
	}
	if refusal := r.harm(to, e); refusal.Refused() {
		return refusal
	}
	if e.In == nil {
		// This spares most workloads a look at the samples of every node.
		if refusal := r.tooSmall(e.Out); refusal.Refused() {
			return refusal
		}
	}
	switch gain, least := r.gain(to, e), r.price+cost; {
	case gain <= utilization.Rounding:
		return move.Refuse(move.GainTooSmall, "a move to %s would gain nothing", to.Name)
	case gain < least-utilization.Rounding:
		gained, needed := move.Versus(100*gain, 100*least, 1)
		return move.Refuse(move.GainTooSmall, "a move to %s would gain %s points, and has to earn %s", to.Name, gained, needed)
	}
	return move.Refusal{}
}
