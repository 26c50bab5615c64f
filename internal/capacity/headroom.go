package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
)

// effort bounds the looks at a node or a neighbour that one count of all pools may take. Only VMs with required
// rules that reach beyond a host need it: they are placed one at a time, which on thousands of hosts would take minutes.
const effort = 20_000_000

// Pool is a node pool, and the room for more of it.
type Pool struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"hostedCluster"`
	// VMs have a host, and Pending ones wait for one.
	VMs     int `json:"vms"`
	Pending int `json:"pending"`
	// Min and Max are its autoscaler's.
	Min *int `json:"min,omitempty"`
	Max *int `json:"max,omitempty"`
	// More counts the further VMs that fit if no other pool grows. It is absent if their size is unknown.
	More *Room `json:"more,omitempty"`
}

// Room is a number of VMs, under each bar.
type Room struct {
	ByRequests    int `json:"byRequests"`
	UnderCeilings int `json:"underCeilings"`
	// AtLeast is set if counting stopped early.
	AtLeast bool `json:"atLeast,omitempty"`
}

// Autoscaler sets the further VMs that a hosted cluster is allowed against those that fit.
type Autoscaler struct {
	Allowed int `json:"allowed"`
	// Alone holds if no other cluster grows, and Together if all do.
	Alone    Room `json:"alone"`
	Together Room `json:"together"`
}

var bars = []fit.Bar{fit.ByRequests, fit.UnderCeilings}

func (r *Room) add(bar fit.Bar, vms int, cutShort bool) {
	if bar == fit.ByRequests {
		r.ByRequests += vms
	} else {
		r.UnderCeilings += vms
	}
	r.AtLeast = r.AtLeast || cutShort
}

// counter starts copies of VMs in a ledger.
type counter struct {
	ledger *ledger.Ledger
	fit    *fit.Checker
	hosts  []*cluster.Node
	// effort is one pool's share.
	effort int
}

func (s *survey) addHeadroom(future *whatIf) {
	l := ledger.New(future.Cluster)
	f := counter{l, fit.New(l, s.policy), future.Existing, effort / max(1, len(future.Next))}
	var scaling []*hostedCluster
	for _, t := range s.hostedClusters {
		for _, p := range t.pools {
			if p.More = f.room(p.next); p.More != nil && p.More.AtLeast {
				s.warnf("the count of room for pools with required rules was cut short, so more of their VMs may fit")
			}
			s.Pools = append(s.Pools, p.Pool)
		}
		if t.autoscaler = s.autoscalerOf(t); t.autoscaler != nil {
			scaling = append(scaling, t)
			f.scale([]*hostedCluster{t}, func(a *Autoscaler) *Room { return &a.Alone })
		}
	}
	f.scale(scaling, func(a *Autoscaler) *Room { return &a.Together })
}

func (f counter) room(next *cluster.Workload) *Room {
	if next == nil {
		return nil
	}
	room := &Room{}
	for _, bar := range bars {
		f.ledger.Suppose(func(start func(ledger.Batch)) {
			if copies := f.fit.Probe(next).Copies(); !copies.Interdependent() || copies.OnePerHost() {
				start = func(ledger.Batch) {} // each host is asked once, so nothing needs to be entered
			}
			vms, cutShort := f.fill(next, math.MaxInt, bar, start)
			room.add(bar, vms, cutShort)
		})
	}
	return room
}

// fill starts as many copies as fit, up to the wanted number.
func (f counter) fill(w *cluster.Workload, wanted int, bar fit.Bar, start func(ledger.Batch)) (started int, cutShort bool) {
	more := f.fit.Probe(w).Copies()
	wanted = min(wanted, more.Admissible())
	single, entangled, spent := more.Interdependent(), more.Interdependent() && !more.OnePerHost(), 0
	for i, refused := 0, 0; started < wanted && refused < len(f.hosts) && (entangled || i < len(f.hosts)); i++ {
		if spent++; entangled && spent > f.effort+len(f.hosts) {
			return started, true
		}
		n := f.hosts[i%len(f.hosts)]
		copies := min(more.On(n, bar), wanted-started)
		if copies == 0 {
			refused++
			continue
		}
		if single {
			copies = 1
		}
		start(ledger.Batch{Of: w, On: n, Copies: copies})
		started, refused = started+copies, 0
		if entangled {
			more, spent = f.fit.Probe(w).Copies(), spent+len(f.ledger.Batches())+len(w.OwnerGroup.Members)
		}
	}
	return started, false
}

// autoscalerOf returns how many further VMs the hosted cluster may have, or nil if it has no autoscaler. It warns of settings that cannot hold.
func (s *survey) autoscalerOf(t *hostedCluster) *Autoscaler {
	scales, allowed, nodes, least := false, 0, 0, 0
	for _, p := range t.pools {
		if p.Max == nil {
			nodes, least = nodes+max(p.VMs, p.replicas), least+p.replicas
			continue
		}
		floor := *cmp.Or(p.Min, new(0))
		if floor > *p.Max {
			s.warnf("NodePool %s/%s: autoScaling.min, %d, is above autoScaling.max, %d", p.Namespace, p.Name, floor, *p.Max)
		}
		if p.next == nil {
			s.warnf("NodePool %s/%s has no VM to take the size from, so none of its VMs is counted as fitting", p.Namespace, p.Name)
		}
		scales, allowed, nodes, least = true, allowed+p.wanted(), nodes+p.VMs, least+floor
	}
	if !scales {
		return nil
	}
	if t.maxNodes != nil {
		if least > *t.maxNodes {
			s.warnf("hosted cluster %s: autoscaling.maxNodesTotal, %d, is below the %d nodes that its pools must have", t.name, *t.maxNodes, least)
		}
		allowed = min(allowed, max(0, *t.maxNodes-nodes))
	}
	return &Autoscaler{Allowed: allowed}
}

func (p *pool) wanted() int {
	if p.Max == nil {
		return 0
	}
	return max(0, *p.Max-p.VMs)
}

// scale grows the hosted clusters as far as they are allowed. The pools with the least room choose first.
func (f counter) scale(clusters []*hostedCluster, result func(*Autoscaler) *Room) {
	var pools []*pool
	owners := map[*pool]*Autoscaler{}
	for _, t := range clusters {
		for _, p := range t.pools {
			if p.next != nil && p.wanted() > 0 {
				pools, owners[p] = append(pools, p), t.autoscaler
			}
		}
	}
	slices.SortStableFunc(pools, func(x, y *pool) int { return cmp.Compare(x.More.ByRequests, y.More.ByRequests) })
	for _, bar := range bars {
		got := map[*Autoscaler]int{}
		f.ledger.Suppose(func(start func(ledger.Batch)) {
			for _, p := range pools {
				a := owners[p]
				vms, cutShort := f.fill(p.next, min(p.wanted(), a.Allowed-got[a]), bar, start)
				got[a] += vms
				result(a).add(bar, vms, cutShort)
			}
		})
	}
}
