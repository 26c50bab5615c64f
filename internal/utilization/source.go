package utilization

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// source is one way to tell how loaded nodes are, and what a move would change.
// A group that it is given is the node's own, and is calibrated.
type source interface {
	Estimator
	// knows reports whether the node's load is known.
	knows(n *cluster.Node) bool
	// predicts reports whether arithmetic can tell what the hot node's load will be after a move.
	predicts(g *Group, n *cluster.Node) bool
	// calibrate places the group's thresholds as the ledger stands.
	calibrate(g *Group)
	// position says where the node stands against the thresholds.
	position(g *Group, n *cluster.Node) Position
	// longWindow returns the node's load and thresholds over the long window, if the source has one.
	longWindow(g *Group, n *cluster.Node) (load float64, band threshold.Band, ok bool)
	// exceeds reports whether the node would be over a threshold after it received the exchange, and which.
	exceeds(g *Group, n *cluster.Node, e Exchange) (limit float64, over bool)
	// lacks says what the source has to do without, if anything. A blind one knows no node.
	lacks() (warning string, blind bool)
}

// Estimator tells what a move would do to load. Loads and gains are fractions of a node.
type Estimator interface {
	// Lags reports whether the node's load does not yet show a move that has been made.
	Lags(n *cluster.Node) bool
	// Estimated reports whether no series measures the workload's load.
	Estimated(w *cluster.Workload) bool
	// Gain is the lasting fall in the higher of two nodes' loads, if the exchange goes from one to the other.
	Gain(from, to *cluster.Node, e Exchange) float64
	// MostGain is no less than the gain of moving the workload off the node, wherever to.
	MostGain(from *cluster.Node, w *cluster.Workload) float64
	// Share returns a function that gives a workload's lasting part of a hot node's load.
	Share(n *cluster.Node) func(*cluster.Workload) float64
	// ExpectedGain is Gain as far as the workloads' past bears it out. It is no more than Gain.
	ExpectedGain(from, to *cluster.Node, e Exchange) float64
	// MostExpectedGain is no less than the ExpectedGain of moving the workload off the node, wherever to.
	MostExpectedGain(from *cluster.Node, w *cluster.Workload) float64
	// AlwaysHot reports whether a hot node's workloads would have made it hot at all times that are known.
	AlwaysHot(n *cluster.Node) bool
	// Fullness ranks destinations that are otherwise equal.
	Fullness(n *cluster.Node) float64
}

// Exchange is a workload that goes to another node and, in a swap, one that comes back. The zero value changes nothing.
type Exchange struct{ Out, In *cluster.Workload }

// use is what the destination gains.
func (e Exchange) use(c *usage.Cluster, window usage.Window) (net cluster.Use) {
	if e.Out != nil {
		net = c.LoadOf(e.Out).Use[window]
	}
	if e.In != nil {
		net = net.Plus(c.LoadOf(e.In).Use[window].Times(-1))
	}
	return net
}

func (e Exchange) unserved(c *usage.Cluster) (net float64) {
	if e.Out != nil {
		net = c.LoadOf(e.Out).Unserved
	}
	if e.In != nil {
		net -= c.LoadOf(e.In).Unserved
	}
	return net
}

// Reversed is the exchange as its source receives it.
func (e Exchange) Reversed() Exchange { return Exchange{Out: e.In, In: e.Out} }
