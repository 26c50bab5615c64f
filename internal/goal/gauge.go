package goal

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// gauge is one way to tell how loaded nodes are, and what a move would change.
// A group that it is given is the node's own, and is calibrated.
type gauge interface {
	// knows reports whether the node's load is known.
	knows(n *cluster.Node) bool
	// lags reports whether the node's load does not yet show a move that has been made.
	lags(n *cluster.Node) bool
	// predicts reports whether arithmetic can tell what the hot node's load will be after a move.
	predicts(g *group, n *cluster.Node) bool
	// guesses reports whether the workload's load is only an estimate.
	guesses(w *cluster.Workload) bool
	// calibrate places the group's thresholds as the ledger stands.
	calibrate(g *group)
	// position says where the node stands against the thresholds.
	position(g *group, n *cluster.Node) position
	// exceeds reports whether the node would be over a threshold after it received the trade, and which.
	exceeds(g *group, n *cluster.Node, t trade) (limit float64, over bool)
	// gain is the lasting fall in the higher of two nodes' loads, if the trade goes from one to the other.
	gain(from, to *cluster.Node, t trade) float64
	// mostGain is no less than the gain of moving the workload off the node, wherever to.
	mostGain(from *cluster.Node, w *cluster.Workload) float64
	// share returns a function that gives a workload's lasting part of the hot node's load.
	share(g *group, n *cluster.Node) func(*cluster.Workload) float64
	// swing is how much the node's load would vary over the long window after it received the trade.
	swing(n *cluster.Node, t trade) float64
	// crowding ranks destinations that are otherwise equal.
	crowding(n *cluster.Node) float64
	// shortfall says what the gauge has to do without, if anything. A blind one knows no node.
	shortfall() (warning string, blind bool)
}

func (s *State) newGauge() gauge {
	if source := s.loadGoal().Source; source == policy.Requests || source == policy.MetricsServer {
		return newResourceGauge(s)
	}
	return newProfileGauge(s)
}

// trade is a workload that goes to another node and, in a swap, one that comes back. The zero trade changes nothing.
type trade struct{ out, in *cluster.Workload }

// use is what the destination gains.
func (t trade) use(l *ledger.Ledger, window usage.Window) (net cluster.Use) {
	if t.out != nil {
		net = l.LoadOf(t.out).Use[window]
	}
	if t.in != nil {
		net = net.Plus(l.LoadOf(t.in).Use[window].Times(-1))
	}
	return net
}

func (t trade) patterned(l *ledger.Ledger) bool {
	return (t.out != nil && l.LoadOf(t.out).Samples != nil) || (t.in != nil && l.LoadOf(t.in).Samples != nil)
}

// group is a set of hosts that are compared with one another.
type group struct {
	name  string
	index int
	// nodes are those whose load is known.
	nodes []*cluster.Node
	// version is the ledger's when the gauge last calibrated the group.
	version int
}

var defaultLoad = *policy.Default().Goals.Load

// loadGoal returns the policy's Load goal. Without one, nodes are still classed, to choose destinations and to report.
func (s *State) loadGoal() *policy.Load {
	if s.Policy.Goals.Load != nil {
		return s.Policy.Goals.Load
	}
	return &defaultLoad
}

func (s *State) measured(n *cluster.Node) bool { return n.Ready && s.gauge.knows(n) }

// group returns the node's group, or nil if the node is outside the policy or its load is unknown.
func (s *State) group(n *cluster.Node) *group {
	g := s.groups[n.Index]
	if g == nil || !s.measured(n) {
		return nil
	}
	if g.version != s.Ledger.Version() {
		g.version = s.Ledger.Version()
		s.gauge.calibrate(g)
	}
	return g
}

// Standing is a node's place within its group.
type Standing struct {
	Group string
	Class threshold.Class
	position
}

type position struct {
	// Load and Band are the short window's, and of several resources those of the one that is nearest to hot.
	// Where the class is Unknown, Load is the share of CPU requested.
	Load float64
	Band threshold.Band

	// unit follows Load in a sentence.
	unit string
	// contended is set for a saturated node whose workloads wait for it.
	contended bool
	// aboveLow and aboveHigh are the lasting distances from the thresholds.
	aboveLow, aboveHigh float64
}

// Standing classes a node that the policy selects.
func (s *State) Standing(n *cluster.Node) Standing {
	g := s.group(n)
	if g == nil {
		return Standing{Group: s.groups[n.Index].name, Class: threshold.Unknown, position: position{Load: s.requested(n, cluster.CPU)}}
	}
	st := Standing{Group: g.name, position: s.gauge.position(g, n)}
	switch {
	case st.aboveLow <= rounding && !n.Cordoned:
		st.Class = threshold.Cool
	case st.aboveHigh > rounding:
		st.Class = threshold.Hot
	default:
		st.Class = threshold.Middle
	}
	return st
}

func (s *State) hot(n *cluster.Node) bool {
	return s.group(n) != nil && s.Standing(n).Class == threshold.Hot
}

// heats reports whether the node would be over a threshold after it received the trade.
func (s *State) heats(n *cluster.Node, t trade) (over bool) {
	if g := s.group(n); g != nil {
		_, over = s.gauge.exceeds(g, n, t)
	}
	return over
}
