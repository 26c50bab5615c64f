// Package utilization scores nodes by their load, compares each with its host
// group, and says which are hot and which soft taints they should carry.
package utilization

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/eligibility"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// Rounding keeps the last bit of a sum from deciding anything.
const Rounding = 1e-9

var defaultLoad = *policy.Default().Goals.Load

// Classifier classes nodes as a ledger stands.
type Classifier struct {
	Estimator
	Forecast *Forecast

	source source
	ledger *ledger.Ledger
	fit    *fit.Checker
	policy policy.Policy
	// load is the policy's Load goal. Without one, nodes are still classed, to choose destinations and to report.
	load *policy.Load
	// groups holds each node's host group. It is nil for a node outside the policy.
	groups []*Group
	lag    int
}

// New returns the classifier for a ledger.
func New(l *ledger.Ledger, f *fit.Checker, e *eligibility.Checker, p policy.Policy) *Classifier {
	c := &Classifier{Forecast: newForecast(l), ledger: l, fit: f, policy: p, load: cmp.Or(p.Goals.Load, &defaultLoad)}
	if from := c.load.Source; from == policy.Requests || from == policy.MetricsServer {
		c.source = newResourceSource(c)
	} else {
		c.source = newProfileSource(c)
	}
	c.Estimator = c.source
	c.groupHosts(e)
	return c
}

// Known reports whether the node's load is known.
func (c *Classifier) Known(n *cluster.Node) bool { return c.source.knows(n) }

// Measured reports whether the node is Ready, and its load known.
func (c *Classifier) Measured(n *cluster.Node) bool { return n.Ready && c.source.knows(n) }

// Classification is a node's place within its group.
type Classification struct {
	Class threshold.Class
	Position
}

// Position is a node's load against its thresholds.
type Position struct {
	// Load and Band are the short window's, and of several resources those of the one that is nearest to hot.
	// Where the class is Unknown, Load is the share of CPU requested.
	Load float64
	Band threshold.Band
	// Unit follows Load in a sentence.
	Unit string
	// AboveLow and AboveHigh are the lasting distances from the thresholds.
	AboveLow, AboveHigh float64
}

// Classify classes a node that the policy selects.
func (c *Classifier) Classify(n *cluster.Node) Classification {
	g := c.calibrated(n)
	if g == nil {
		return Classification{threshold.Unknown, Position{Load: c.ledger.On(n).RequestedShare(cluster.CPU)}}
	}
	switch at := c.source.position(g, n); {
	case at.AboveLow <= Rounding && !n.Cordoned:
		return Classification{threshold.Cool, at}
	case at.AboveHigh > Rounding:
		return Classification{threshold.Hot, at}
	default:
		return Classification{threshold.Middle, at}
	}
}

// WhyCooler says why a node's class is cooler than its present load alone would make it, or returns "".
func (c *Classifier) WhyCooler(n *cluster.Node) string {
	now := c.Classify(n)
	overLow, overHigh := now.Load > now.Band.Low+Rounding, now.Load > now.Band.High+Rounding
	if (now.Class != threshold.Cool || !overLow) && (now.Class != threshold.Middle || !overHigh) {
		return ""
	}
	load, band, ok := c.source.longWindow(c.calibrated(n), n)
	window, limit := model.Duration(c.policy.Windows.Long), band.High
	if now.Class == threshold.Cool {
		limit = band.Low
	}
	if !ok || load > limit+Rounding {
		return fmt.Sprintf("most of the last %s is unknown", window)
	}
	lasting, bound := move.Versus(100*load, 100*limit, 0)
	return fmt.Sprintf("%s%% over the last %s, against a threshold of %s%%", lasting, window, bound)
}

// Hot reports whether the node's lasting load is over its group's upper threshold.
func (c *Classifier) Hot(n *cluster.Node) bool {
	return c.calibrated(n) != nil && c.Classify(n).Class == threshold.Hot
}

// Exceeds reports whether the node would be over a threshold after it received the exchange, and which.
func (c *Classifier) Exceeds(n *cluster.Node, e Exchange) (limit float64, over bool) {
	if g := c.calibrated(n); g != nil {
		return c.source.exceeds(g, n, e)
	}
	return 0, false
}

// Heats is Exceeds without the threshold.
func (c *Classifier) Heats(n *cluster.Node, e Exchange) bool {
	_, over := c.Exceeds(n, e)
	return over
}

// Unsettled reports whether a move has changed the node's use by an amount that only new readings can tell.
func (c *Classifier) Unsettled(n *cluster.Node) bool {
	return c.Lags(n) || slices.ContainsFunc(c.ledger.On(n).Assumed(), func(w *cluster.Workload) bool { return c.Estimated(w) && w.Node != n })
}

// Settling is Unsettled for a hot node's score, which may not follow from its use.
func (c *Classifier) Settling(n *cluster.Node) bool {
	return c.Unsettled(n) || (!c.source.predicts(c.calibrated(n), n) && (c.ledger.LoadOn(n).Relieved || c.ledger.On(n).Departures() > 0))
}

// Unsure refuses a move between two nodes if the readings cannot tell what it would do.
func (c *Classifier) Unsure(from, to *cluster.Node) move.Refusal {
	switch {
	case !c.Measured(to):
		return move.Refuse(move.LoadUnknown, "the load of %s is unknown", to.Name)
	case !c.Measured(from):
		return move.Refuse(move.LoadUnknown, "the load of %s is unknown", from.Name)
	case c.Lags(to):
		return move.Refuse(move.Settling, "the readings of %s do not yet show the last move", to.Name)
	}
	return move.Refusal{}
}

// StaysCool refuses unless the readings show that the workload would not make the node hot.
func (c *Classifier) StaysCool(w *cluster.Workload, to *cluster.Node) move.Refusal {
	if refusal := c.Unsure(w.Node, to); refusal.Refused() {
		return refusal
	}
	if limit, over := c.Exceeds(to, Exchange{Out: w}); over {
		return move.Refuse(move.TargetTooHot, "%s would be over its threshold of %.0f%%", to.Name, 100*limit)
	}
	return move.Refusal{}
}
