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

func (a *Account) addUse(w *cluster.Workload, sign float64) {
	for window := range cluster.Windows {
		a.use[window] = a.use[window].Plus(a.Burden(w, window).Times(sign))
	}
}

func (a *Account) addRequests(w *cluster.Workload, sign int) {
	for _, amount := range w.Requests {
		a.requested[amount.Resource] += int64(sign) * amount.Quantity
	}
}
