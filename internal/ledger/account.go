package ledger

import "github.com/virt-rebalancer/virt-rebalancer/internal/cluster"

// Account is what one node holds.
type Account struct {
	node              *cluster.Node
	residents, ghosts []*cluster.Workload
	requested         []int64
	use               [cluster.Windows]cluster.Use
	pattern           cluster.Pattern
	departures        int
}

func newAccount(n *cluster.Node, resources int) Account {
	a := Account{node: n, requested: make([]int64, resources), residents: make([]*cluster.Workload, 0, len(n.Workloads))}
	if !n.Known() {
		for _, w := range n.Workloads {
			a.addUse(w, +1)
		}
		return a
	}
	for window := range cluster.Windows {
		a.use[window] = n.Load[window].Use
	}
	return a
}

// Residents returns the workloads that will run here. The next move may change the slice.
func (a *Account) Residents() []*cluster.Workload { return a.residents }

// Ghosts returns the workloads that take room here only for now.
func (a *Account) Ghosts() []*cluster.Workload { return a.ghosts }

// Requested sums the requests of residents and ghosts.
func (a *Account) Requested(r cluster.Resource) int64 { return a.requested[r] }

// Departures counts the ledger's moves off the node.
func (a *Account) Departures() int { return a.departures }

// Use is the node's use once the ghosts have gone.
func (a *Account) Use(window cluster.Window) cluster.Use {
	return cluster.Use{CPU: max(0, a.use[window].CPU), Memory: max(0, a.use[window].Memory)}
}

// Swing is the standard deviation of the residents' CPU use in cores, with another pattern that may be nil.
func (a *Account) Swing(with *cluster.Pattern) float64 { return a.pattern.Swing(with) }

// Burden is what the workload adds to the node's use. Where that use is
// unknown, a workload counts for no less than its requests.
func (a *Account) Burden(w *cluster.Workload, window cluster.Window) cluster.Use {
	use := w.Use[window]
	if !a.node.Known() {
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
	for window := range cluster.Windows {
		pool, used := a.node.Capacity.CPU, a.Use(window).CPU
		for _, w := range a.residents {
			if w.PinnedCores > 0 {
				pool, used = pool-w.PinnedCores, used-a.Burden(w, window).CPU
			}
		}
		switch {
		case arrival == nil:
		case arrival.PinnedCores > 0:
			pool -= arrival.PinnedCores
		default:
			used += a.Burden(arrival, window).CPU
		}
		if pool < a.node.Capacity.CPU {
			share = max(share, cluster.Use{CPU: used}.Over(cluster.Use{CPU: pool}).CPU)
		}
	}
	return share
}

func (a *Account) addUse(w *cluster.Workload, sign float64) {
	for window := range cluster.Windows {
		a.use[window] = a.use[window].Plus(a.Burden(w, window).Times(sign))
	}
}

func (a *Account) addRequests(w *cluster.Workload, sign int) {
	for _, amount := range w.RequestsOn(a.node) {
		a.requested[amount.Resource] += int64(sign) * amount.Quantity
	}
}
