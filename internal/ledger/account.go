package ledger

import (
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Account is what one node holds.
type Account struct {
	cluster               *usage.Cluster
	node                  *cluster.Node
	assumed, reservations []*cluster.Workload
	requested             []int64
	use                   [usage.Windows]cluster.Use
	unserved              float64
	departures, version   int
}

func newAccount(c *usage.Cluster, n *cluster.Node) Account {
	a := Account{cluster: c, node: n, requested: make([]int64, len(c.Resources)), assumed: make([]*cluster.Workload, 0, len(n.Workloads))}
	if !c.LoadOn(n).Known() {
		for _, w := range n.Workloads {
			a.addUse(w, +1)
		}
		return a
	}
	for window := range usage.Windows {
		a.use[window] = c.LoadOn(n).Mean[window].Use
	}
	return a
}

// Assumed returns the workloads that will run here. The next move may change the slice.
func (a *Account) Assumed() []*cluster.Workload { return a.assumed }

// Reservations returns the workloads that take room here only for now.
func (a *Account) Reservations() []*cluster.Workload { return a.reservations }

// Requested sums the requests of assumed workloads and reservations.
func (a *Account) Requested(r cluster.Resource) int64 { return a.requested[r] }

// FreeSoon is what the node will have free of a resource once those that are leaving have left.
func (a *Account) FreeSoon(r cluster.Resource) int64 {
	free := a.node.Allocatable(r) - a.requested[r]
	for _, w := range a.reservations {
		if a.cluster.Leaves(w, a.node) {
			free += w.RequestsOn(a.node).Of(r)
		}
	}
	return free
}

// HasRoomSoon reports whether FreeSoon meets all of the workload's requests.
func (a *Account) HasRoomSoon(w *cluster.Workload) bool {
	for _, amount := range w.Requests {
		if amount.Quantity > a.FreeSoon(amount.Resource) {
			return false
		}
	}
	return true
}

// Departures counts the ledger's moves off the node.
func (a *Account) Departures() int { return a.departures }

// Use is the node's use once the reservations have gone.
func (a *Account) Use(window usage.Window) cluster.Use {
	return cluster.Use{CPU: max(0, a.use[window].CPU), Memory: max(0, a.use[window].Memory)}
}

// Version changes whenever the assumed workloads do.
func (a *Account) Version() int { return a.version }

// Unserved is the cores that the assumed workloads want on top of Use, for having been on a saturated node.
func (a *Account) Unserved() float64 { return a.unserved }

// changed sums afresh, so that a move which is taken back leaves no trace of rounding.
func (a *Account) changed() {
	a.version, a.unserved = a.version+1, 0
	for _, w := range a.assumed {
		a.unserved += a.cluster.LoadOf(w).Unserved
	}
}

// UseOf is what the workload adds to the node's use. Where that use is
// unknown, a workload counts for no less than its requests.
func (a *Account) UseOf(w *cluster.Workload, window usage.Window) cluster.Use {
	use := a.cluster.LoadOf(w).Use[window]
	if !a.cluster.LoadOn(a.node).Known() {
		requested := w.Requests.Use()
		use = cluster.Use{CPU: max(use.CPU, requested.CPU), Memory: max(use.Memory, requested.Memory)}
	}
	return use
}

// SharedPoolUse is the share in use of the cores that no workload has to itself, by the
// busier window and with an arrival, which may be nil. It is 0 where no core is pinned.
func (a *Account) SharedPoolUse(arrival *cluster.Workload) (share float64) {
	if !a.node.PinsCores {
		return 0
	}
	for window := range usage.Windows {
		pool, used := a.node.Capacity.CPU, a.Use(window).CPU
		for _, w := range a.assumed {
			if w.PinnedCores > 0 {
				pool, used = pool-w.PinnedCores, used-a.UseOf(w, window).CPU
			}
		}
		switch {
		case arrival == nil:
		case arrival.PinnedCores > 0:
			pool -= arrival.PinnedCores
		default:
			used += a.UseOf(arrival, window).CPU
		}
		if pool < a.node.Capacity.CPU {
			share = max(share, cluster.Use{CPU: used}.Over(cluster.Use{CPU: pool}).CPU)
		}
	}
	return share
}

func (a *Account) addUse(w *cluster.Workload, sign float64) {
	for window := range usage.Windows {
		a.use[window] = a.use[window].Plus(a.UseOf(w, window).Times(sign))
	}
}

func (a *Account) addRequests(w *cluster.Workload, sign int) {
	for _, amount := range w.RequestsOn(a.node) {
		a.requested[amount.Resource] += int64(sign) * amount.Quantity
	}
}

// RequestedShare is the share of a resource that is requested.
func (a *Account) RequestedShare(r cluster.Resource) float64 {
	return float64(a.requested[r]) / float64(max(1, a.node.Allocatable(r)))
}

// ScarcerShare is the RequestedShare of the scarcer of CPU and memory.
func (a *Account) ScarcerShare() float64 {
	return max(a.RequestedShare(cluster.CPU), a.RequestedShare(cluster.Memory))
}

// Occupants returns the workloads that have to leave for the node to count as empty.
func (a *Account) Occupants() []*cluster.Workload {
	return slices.DeleteFunc(slices.Clone(a.assumed), func(w *cluster.Workload) bool { return !w.Occupies() })
}
