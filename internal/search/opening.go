package search

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/penalty"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
)

const (
	// An opener may look at so many pairs of a workload and a node, and at the least of them again for asides.
	// That is enough to try everything in a small cluster, and linear beyond.
	leastOpeningWork, openingWorkPerNode = 400_000, 400
	// mostCompared is the number of hosts, of those that take equally few moves, among which the best is chosen.
	mostCompared = 32
	// mostSets bounds the sets of one host's VMs that are tried for one number of moves.
	mostSets = 64
	// An aside only makes room for another move. The search for them grows fast, so it ends at so many, in an opening of so many.
	mostAsides, mostMovesWithAsides = 2, 5
)

// Opening is the migrations after which a host has room for a VM that the scheduler places. Each fits once those before it have ended.
type Opening struct {
	Host *cluster.Node
	// Moves have only a workload and its two nodes.
	Moves []Move

	// worsens is set if the penalty rises, and waste is how much harder the destinations become to open.
	worsens     bool
	waste, cost float64
}

// Size is the number of moves, if there is an opening.
func (a *Opening) Size() (moves int, found bool) {
	if a == nil {
		return 0, false
	}
	return len(a.Moves), true
}

// Has reports whether there is an opening, and the move is part of it.
func (a *Opening) Has(m Move) bool {
	return a != nil && slices.ContainsFunc(a.Moves, func(own Move) bool { return own.Workload == m.Workload && own.To == m.To })
}

func (a *Opening) better(b *Opening) bool {
	return b == nil || cmp.Or(FalseFirst(a.worsens, b.worsens), LowerFirst(a.waste, b.waste), LowerFirst(a.cost, b.cost)) < 0
}

// Opener looks for an opening. It leaves the ledger as it was, and holds until that changes.
// Only pinned VMs are moved, since the scheduler would put any other workload into the room that it has left.
type Opener struct {
	sim     *Simulation
	purpose *Purpose
	vm      *cluster.Workload
	// MoreWait has it spare the hosts that could be opened for the next VM.
	MoreWait bool
	// Accept has the last word, with the moves in the ledger.
	Accept func(host *cluster.Node) bool

	// prospects are in the order of their promise.
	prospects []*prospect
	// byNode holds those that could be opened without asides.
	byNode    map[*cluster.Node]*prospect
	workLimit int
	stays     map[*cluster.Workload]bool
	best      *Opening
	cutShort  bool
}

// Opener prepares the search among hosts that suit the VM but for room.
func (s *Simulation) Opener(vm *cluster.Workload, hosts []*cluster.Node, p *Purpose) *Opener {
	o := &Opener{
		sim: s, purpose: p, vm: vm, byNode: map[*cluster.Node]*prospect{}, stays: map[*cluster.Workload]bool{},
	}
	for _, host := range hosts {
		p := o.prospect(host, o.movable(host))
		if p.fewest == 0 {
			continue
		}
		small := slices.DeleteFunc(slices.Clone(p.vms), func(w *cluster.Workload) bool { return s.tooBig(w).Refused() })
		if o.prospects, p.direct = append(o.prospects, p), p.fewestOf(small, nil); p.direct <= len(small) {
			o.byNode[host] = p
		} else {
			p.direct = math.MaxInt
		}
	}
	slices.SortStableFunc(o.prospects, func(a, b *prospect) int {
		return cmp.Or(cmp.Compare(a.direct, b.direct), LowerFirst(b.readiness, a.readiness))
	})
	return o
}

// Bounds returns the fewest moves that an opening could take, and the most that are worth trying. Both are 0 if there is none.
func (o *Opener) Bounds() (fewest, most int) {
	if len(o.prospects) == 0 || !o.roomInAll() {
		return 0, 0
	}
	fewest = math.MaxInt
	for _, p := range o.prospects {
		fewest, most = min(fewest, p.fewest), max(most, len(p.vms), mostMovesWithAsides)
	}
	return fewest, most
}

// CutShort reports whether a search has passed over something that it could have tried.
func (o *Opener) CutShort() bool { return o.cutShort }

// Within returns the best of the openings with the fewest moves, or nil if each takes more than so many.
func (o *Opener) Within(moves int) *Opening {
	fewest, most := o.Bounds()
	most, o.workLimit = min(most, moves), o.sim.Work+leastOpeningWork+openingWorkPerNode*len(o.sim.Ledger.Nodes)
	for size := max(1, fewest); size <= most && o.best == nil; size++ {
		o.compare(size, 0)
	}
	direct := o.best
	if direct != nil {
		most = len(direct.Moves) - 1
	}
	if o.best, o.workLimit = nil, o.sim.Work+leastOpeningWork; direct != nil && o.sim.takesShortcuts() {
		o.workLimit = o.sim.Work + leastOpeningWork/8 // at most a move or two could be saved
	}
	for size := fewest + 1; size <= min(most, mostMovesWithAsides) && o.best == nil; size++ {
		for asides := 1; asides <= min(mostAsides, size-fewest) && o.best == nil; asides++ {
			o.compare(size-asides, asides)
		}
	}
	return cmp.Or(o.best, direct)
}

func (o *Opener) spent() bool {
	o.cutShort = o.cutShort || o.sim.Work >= o.workLimit
	return o.sim.Work >= o.workLimit
}

// compare tries the hosts with so many of their VMs leaving, and at most so many other moves.
func (o *Opener) compare(leaving, asides int) {
	opened := 0
	for _, p := range o.prospects {
		if opened == mostCompared || o.spent() {
			return
		}
		if p.fewest <= leaving && (asides > 0 || p.direct <= leaving) && o.open(p, leaving, asides) {
			opened++
		}
	}
}

// open takes the first set of the host's VMs that can leave, which is about the cheapest.
func (o *Opener) open(p *prospect, leaving, asides int) bool {
	vms, sets := p.vms, 0
	if asides == 0 {
		vms = slices.DeleteFunc(slices.Clone(vms), o.hasNoDestination)
	}
	for set := range p.sets(vms, leaving) {
		if sets++; sets > mostSets || o.spent() {
			o.cutShort = true
			break
		}
		queue := slices.SortedStableFunc(slices.Values(set), cluster.LargestFirst)
		if o.pack(p.host, queue, asides) {
			return true
		}
		// A small VM's going may be what lets another change places with a large one.
		if slices.Reverse(queue); asides > 0 && len(queue) > 1 && o.pack(p.host, queue, asides) {
			return true
		}
	}
	return false
}

func (o *Opener) pack(host *cluster.Node, queue []*cluster.Workload, asides int) bool {
	const budgetPerMove = 2000
	packer := &Packer{Sim: o.sim, Destinations: o.destinations, Victims: o.victims}
	packer.Accept = func() bool {
		return o.sim.Ledger.On(host).HasRoomSoon(o.vm) && !o.sim.Eligibility.OverDailyBudget(Step{Moves: packer.Placed}.Workloads()...).Refused() &&
			o.Accept(host) && !o.sim.LastKeepFailover(len(packer.Placed)).Refused()
	}
	moves, ok := packer.All(queue, asides, budgetPerMove*(1+10*asides))
	if !ok {
		o.cutShort = o.cutShort || packer.Budget <= 0
		return false
	}
	found := &Opening{Host: host, Moves: moves}
	o.sim.Ledger.Attempt(func() bool {
		var change penalty.Penalty
		for _, m := range moves {
			found.cost, change = found.cost+o.sim.Cost.Memory(m.Workload)/(1<<30), change.Plus(o.sim.Penalty.Change(m.Workload)(m.To))
			found.waste += o.promise(m.To, nil) - o.promise(m.To, m.Workload)
			found.worsens = found.worsens || m.Workload.VM.LatencySensitive()
			o.sim.Ledger.Move(m.Workload, m.To)
		}
		found.worsens = found.worsens || change.Compare(penalty.Penalty{}) > 0
		return false
	})
	if found.better(o.best) {
		o.best = found
	}
	return true
}

func (o *Opener) destinations(w *cluster.Workload) iter.Seq[*cluster.Node] {
	s := o.sim
	if s.Work += len(s.Ledger.Nodes); o.spent() {
		return slices.Values([]*cluster.Node(nil))
	}
	type rank struct {
		heats bool
		waste float64
	}
	ranks := map[*cluster.Node]rank{}
	rankOf := func(n *cluster.Node) rank {
		r, known := ranks[n]
		if !known {
			r = rank{s.Utilization.Heats(n, utilization.Exchange{Out: w}), o.promise(n, nil) - o.promise(n, w)}
			ranks[n] = r
		}
		return r
	}
	return s.Candidate(w, o.purpose).Destinations(func(a, b *cluster.Node) int {
		x, y := rankOf(a), rankOf(b)
		return cmp.Or(LowerFirst(x.waste, y.waste), FalseFirst(x.heats, y.heats), s.FullestFirst(a, b))
	})
}

// promise is what a node's free room is worth to the next VM, with an arrival that may be nil. It grows
// faster than the room, so that VMs go into the gaps that are of least use.
func (o *Opener) promise(n *cluster.Node, arrival *cluster.Workload) float64 {
	if !o.MoreWait || o.byNode[n] == nil {
		return 0
	}
	readiness := o.readiness(n, arrival)
	return readiness * readiness
}

func (o *Opener) hasNoDestination(w *cluster.Workload) bool {
	stays, known := o.stays[w]
	if !known {
		if stays = o.sim.tooBig(w).Refused(); !stays {
			o.sim.Work += len(o.sim.Ledger.Nodes) / 4
			candidate := o.sim.Candidate(w, o.purpose)
			stays = !slices.ContainsFunc(o.sim.Ledger.Nodes, candidate.takes)
		}
		o.stays[w] = stays
	}
	return stays
}

// victims returns the VMs on the nodes that refuse a workload only for what runs there.
func (o *Opener) victims(w *cluster.Workload) (victims []*cluster.Workload) {
	s := o.sim
	if s.Work += len(s.Ledger.Nodes); o.spent() {
		return nil
	}
	candidate := s.Candidate(w, o.purpose)
	for _, n := range s.OpenNodes(s.Fit.Needs(w)) {
		if candidate.stays(n) && !candidate.takes(n) {
			victims = append(victims, o.movable(n)...)
		}
	}
	if s.takesShortcuts() {
		victims = slices.DeleteFunc(victims, func(other *cluster.Workload) bool {
			return !makesRoomAlone(s.Ledger, other, w) || s.tooBig(other).Refused()
		})
	}
	return victims
}

func makesRoomAlone(l *ledger.Ledger, victim, w *cluster.Workload) bool {
	n := l.AssumedNode(victim)
	return !slices.ContainsFunc(w.Requests, func(a cluster.Amount) bool {
		return a.Quantity > l.On(n).FreeSoon(a.Resource)+victim.Reserved.Of(a.Resource)
	})
}

// movable returns the node's VMs that may be moved, the cheapest first.
func (o *Opener) movable(n *cluster.Node) (vms []*cluster.Workload) {
	s := o.sim
	s.Work += len(s.Ledger.On(n).Assumed())
	for _, w := range s.Ledger.On(n).Assumed() {
		if w.Requirements.Pinned && !s.Eligibility.Check(w, &o.purpose.Request).Refused() {
			vms = append(vms, w)
		}
	}
	slices.SortStableFunc(vms, func(a, b *cluster.Workload) int {
		return cmp.Or(FalseFirst(a.VM.LatencySensitive(), b.VM.LatencySensitive()), cmp.Compare(s.Cost.Memory(a), s.Cost.Memory(b)), cluster.LargestFirst(b, a))
	})
	return vms
}

// roomInAll spares the search where the whole cluster has less free than the VM requests.
func (o *Opener) roomInAll() bool {
	return !slices.ContainsFunc(o.vm.Requests, func(a cluster.Amount) bool {
		var free int64
		for _, n := range o.sim.Ledger.Nodes {
			free += max(0, o.sim.Ledger.On(n).FreeSoon(a.Resource))
		}
		return free < a.Quantity
	})
}

// WhyNot says why the hosts could not be opened.
func (o *Opener) WhyNot(hosts []*cluster.Node) move.Refusal {
	l := o.sim.Ledger
	nearest := slices.MaxFunc(hosts, func(a, b *cluster.Node) int { return cmp.Compare(o.readiness(a, nil), o.readiness(b, nil)) })
	if len(o.prospects) > 0 {
		nearest = o.prospects[0].host
	}
	all := slices.DeleteFunc(slices.Clone(l.On(nearest).Assumed()), func(w *cluster.Workload) bool { return w.VM == nil })
	p := o.prospect(nearest, all)
	if len(p.lacks) == 0 {
		return move.Refuse(move.InsufficientResources, "no move would give it a place")
	}
	lacks := l.Quantity(p.lacks[0].Resource, p.lacks[0].Quantity)
	switch {
	case !o.roomInAll():
		return move.Refuse(move.InsufficientResources, "%s lacks %v for it, and all hosts together have less free than it requests", nearest.Name, lacks)
	case p.fewest == 0:
		return move.Refuse(move.InsufficientResources, "%s lacks %v for it, and what takes that room is no VM", nearest.Name, lacks)
	}
	if len(o.prospects) > 0 {
		all = slices.Clone(o.prospects[0].vms) // those that may not move are not needed
	} else {
		all = o.leastBound(p)
	}
	slices.SortStableFunc(all, cluster.LargestFirst)
	for _, w := range all {
		if why := o.whyStays(w); why.Refused() {
			return move.Refuse(why.Reason, "%s lacks %v for it, and %s cannot leave: %s", nearest.Name, lacks, w, why.Detail())
		}
	}
	return move.Refuse(move.InsufficientResources, "%s lacks %v for it, and the other hosts cannot take that much of its VMs", nearest.Name, lacks)
}

// leastBound leaves out the VMs that could never leave, if the others would do: what holds those is easier to mend.
func (o *Opener) leastBound(p *prospect) []*cluster.Workload {
	others := slices.DeleteFunc(slices.Clone(p.vms), func(w *cluster.Workload) bool {
		return o.sim.Eligibility.Check(w, &o.purpose.Request).Reason == move.NotMigratable
	})
	if p.fewestOf(others, nil) > len(others) {
		return p.vms
	}
	return others
}

func (o *Opener) whyStays(w *cluster.Workload) move.Refusal {
	if why := o.sim.Eligibility.Check(w, &o.purpose.Request); why.Refused() {
		return why
	}
	if !w.Requirements.Pinned {
		return move.Refuse(move.NotPinnable, "KubeVirt is too old to send it to a chosen host")
	}
	return o.sim.Candidate(w, o.purpose).WhyNot()
}

// readiness is the share of the VM's scarcest request that the node has free, with an arrival that may be nil.
func (o *Opener) readiness(n *cluster.Node, arrival *cluster.Workload) float64 {
	share := 1.0
	for _, amount := range o.vm.Requests {
		free := o.sim.Ledger.On(n).FreeSoon(amount.Resource)
		if arrival != nil {
			free -= arrival.Requests.Of(amount.Resource)
		}
		share = min(share, float64(free)/math.Max(1, float64(amount.Quantity)))
	}
	return max(0, share)
}
