package capacity

import (
	"cmp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/failover"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Need is a kind of want that more hosts might meet.
type Need string

// An OverloadedHost is over a ceiling in both windows, and no other host can take enough of its VMs.
const (
	PendingVM      Need = "PendingVM"
	StuckMigration Need = "StuckMigration"
	OverloadedHost Need = "OverloadedHost"
	FailoverRoom   Need = "Failover"
)

// Unmet is a need that no group can meet within its maximum.
type Unmet struct {
	Need      Need   `json:"need"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Detail    string `json:"detail"`
}

// outcome is how the cluster would end up with some more hosts.
type outcome struct {
	unmet []Unmet
	// unplaced counts the VMs behind the unmet needs. More new hosts than that cannot help.
	unplaced int
	// exposed counts the failures of the policy's failover that lack room.
	exposed int
	// intakes holds what the hosts of each order would take.
	intakes []intake
}

type intake struct {
	hosts, pending, moved int
	requested             cluster.Use
}

// placer gives each VM the first host that takes it, old hosts before new ones.
type placer struct {
	outcome
	ledger      *ledger.Ledger
	fit         *fit.Checker
	eligibility *eligibility.Checker
	// hosts has the new ones after those that exist.
	hosts, existing []*cluster.Node
	ceilings        policy.Ceilings
	// relief is on whose behalf a workload leaves an overloaded host.
	relief eligibility.Request
}

func (s *survey) simulate(orders []order) outcome {
	additions := make([]addition, len(orders))
	for i, o := range orders {
		additions[i] = addition{Like: o.group.like, Hosts: o.hosts, Beside: o.group.beside}
	}
	future := newWhatIf(s.now, &s.cache, additions...)
	l := ledger.New(future.Cluster)
	st := placer{ledger: l, fit: fit.New(l, s.policy), ceilings: s.policy.Ceilings, hosts: slices.Concat(future.Existing, slices.Concat(future.Added...))}
	st.eligibility, st.existing = eligibility.New(l, st.fit, s.policy), future.Existing
	if load := s.policy.Goals.Load; load != nil {
		st.relief.Scopes = []policy.Scope{load.Scope}
	}
	waiting := slices.Concat(future.Pending, future.Stuck)
	st.start(st.rearrange(s.rearranged, waiting))
	for _, n := range future.Existing {
		if st.fit.InScope(n) && l.LoadOn(n).Known() && st.excess(n) != (cluster.Use{}) {
			st.relieve(n)
		}
	}
	if f := s.policy.Failover; f.On() {
		st.holdAgainst(failover.New(l, st.fit, f.Count, f.TopologyKey).Status(l))
	}
	for _, added := range future.Added {
		st.intakes = append(st.intakes, st.intake(added, waiting))
	}
	return st.outcome
}

// rearrange makes the planner's moves, starts the VMs that then have room, and returns the others.
func (st *placer) rearrange(r plan.Rearrangement, pending []*cluster.Workload) []*cluster.Workload {
	l := st.ledger
	put := func(w *cluster.Workload, n *cluster.Node) {
		l.Move(l.Find(move.Migrate, w.Namespace.Name, w.Name), l.Node(n.Name))
	}
	for _, m := range r.Moves {
		put(m.Workload, m.To)
	}
	for _, p := range r.Admitted {
		put(p.Workload, p.Node)
	}
	return slices.DeleteFunc(slices.Clone(pending), l.Moved)
}

func (st *placer) holdAgainst(status failover.Status) {
	if len(status.Short) > 0 {
		st.unplaced += len(status.Short[0].Short())
	}
	for _, o := range status.Short {
		st.unmet = append(st.unmet, Unmet{Need: FailoverRoom, Name: o.Failure.String(), Detail: o.Refusal().Detail() + ": " + o.Short()[0].Why.Detail()})
	}
	st.exposed = len(status.Short)
}

// start places the largest first. One that a hard spread refuses may fit once others have started.
func (st *placer) start(pending []*cluster.Workload) {
	waiting := slices.SortedStableFunc(slices.Values(pending), cluster.LargestFirst)
	for before := 0; before != len(waiting); {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(w *cluster.Workload) bool {
			probe := st.fit.Probe(w)
			return st.place(w, func(n *cluster.Node) bool { return n != w.Node && probe.Copies().On(n, fit.ByRequests) > 0 })
		})
	}
	for _, w := range waiting {
		st.unplaced++
		need := PendingVM
		if w.Node.Name != noHost {
			need = StuckMigration
		}
		st.unmet = append(st.unmet, Unmet{need, w.Namespace.Name, w.Name, st.obstacle(w)})
	}
}

func (st *placer) place(w *cluster.Workload, takes func(*cluster.Node) bool) bool {
	i := slices.IndexFunc(st.hosts, takes)
	if i >= 0 {
		st.ledger.Move(w, st.hosts[i])
	}
	return i >= 0
}

// obstacle gives the refusal of the host that comes nearest to taking the VM.
func (st *placer) obstacle(w *cluster.Workload) string {
	hosts := slices.DeleteFunc(slices.Clone(st.existing), func(n *cluster.Node) bool { return !n.Ready || n == w.Node })
	if len(hosts) == 0 {
		return "no host is Ready"
	}
	if w.Node.Name == noHost {
		return st.fit.Restart(w).Nearest(hosts).Detail()
	}
	probe := st.fit.Probe(w)
	return probe.Schedulable(slices.MinFunc(hosts, func(a, b *cluster.Node) int { return probe.Distance(a).Compare(probe.Distance(b)) })).Detail()
}

// excess is the lasting share of the node by which it is over each ceiling.
func (st *placer) excess(n *cluster.Node) cluster.Use {
	short, long := st.ledger.On(n).Use(usage.Short), st.ledger.On(n).Use(usage.Long)
	lasting := cluster.Use{CPU: min(short.CPU, long.CPU), Memory: min(short.Memory, long.Memory)}
	const rounding = 1e-9
	return lasting.Over(n.Capacity).Minus(cluster.Use{CPU: st.ceilings.CPU + rounding, Memory: st.ceilings.Memory + rounding})
}

// relieve moves VMs off a host, those that help most first, if that brings it under the ceilings.
func (st *placer) relieve(n *cluster.Node) {
	excess := st.excess(n)
	help := func(w *cluster.Workload) float64 {
		share := st.ledger.LoadOf(w).Use[usage.Long].Over(n.Capacity)
		return share.CPU*excess.CPU + share.Memory*excess.Memory
	}
	movable := slices.DeleteFunc(slices.Clone(st.ledger.On(n).Assumed()), func(w *cluster.Workload) bool {
		return w.Node != n || (w.VM == nil && st.relief.Scopes == nil) || st.eligibility.CheckLasting(w, &st.relief).Refused()
	})
	slices.SortStableFunc(movable, func(x, y *cluster.Workload) int { return cmp.Compare(help(y), help(x)) })
	relieved := st.ledger.Attempt(func() bool {
		return slices.ContainsFunc(movable, func(w *cluster.Workload) bool {
			probe := st.fit.Probe(w)
			st.place(w, func(to *cluster.Node) bool {
				return probe.Copies().On(to, fit.UnderCeilings) > 0 && !probe.Fits(to, move.Ordinary).Refused()
			})
			return st.excess(n) == cluster.Use{}
		})
	})
	if !relieved {
		st.unplaced += len(movable)
		st.unmet = append(st.unmet, Unmet{Need: OverloadedHost, Name: n.Name, Detail: "too few of its VMs can move for it to get under the ceilings"})
	}
}

func (st *placer) intake(added []*cluster.Node, pending []*cluster.Workload) (in intake) {
	for _, n := range added {
		before := in.pending + in.moved
		for _, w := range st.ledger.On(n).Assumed() {
			switch {
			case w.VM == nil:
				continue
			case slices.Contains(pending, w):
				in.pending++
			default:
				in.moved++
			}
			in.requested = in.requested.Plus(w.Requests.Use())
		}
		if in.pending+in.moved > before {
			in.hosts++
		}
	}
	return in
}
