package utilization

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// resourceSource holds each resource against thresholds of its own, as a share of what the node offers.
// A node is hot if any resource is, and cool if all are. One that it does not offer counts neither way.
type resourceSource struct {
	nodes     *Classifier
	ledger    *ledger.Ledger
	resources []resourceScale
	// sampled is set if any resource is.
	sampled bool
	// awaiting marks the nodes to which an evicted pod's replacement is expected.
	awaiting []bool
	// absent names the policy's resources that no node offers.
	absent []string
}

// resourceScale is one resource, with its thresholds.
type resourceScale struct {
	load     *ledger.Ledger
	resource cluster.Resource
	rule     threshold.Rule
	// sampled is set if it shows measured use. Otherwise it shows requests.
	sampled bool
	unit    string
	// bands holds one for each group.
	bands []threshold.Band
}

func newResourceSource(c *Classifier) *resourceSource {
	load, nodes := c.load, c.ledger.Nodes
	r := &resourceSource{nodes: c, ledger: c.ledger, awaiting: make([]bool, len(nodes))}
	for _, name := range slices.Sorted(maps.Keys(load.Resources)) {
		resource := cluster.Resource(slices.Index(c.ledger.Resources, name))
		if resource < 0 || !slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return n.Allocatable(resource) > 0 }) {
			r.absent = append(r.absent, string(name))
			continue
		}
		d := resourceScale{load: c.ledger, resource: resource, rule: load.Resources[name], unit: fmt.Sprintf(" of %s requested", name), bands: make([]threshold.Band, len(nodes))}
		if load.Source == policy.MetricsServer && (resource == cluster.CPU || resource == cluster.Memory) {
			r.sampled, d.sampled, d.unit = true, true, fmt.Sprintf(" of %s in use", name)
		}
		r.resources = append(r.resources, d)
	}
	for _, record := range c.ledger.History {
		if n := c.ledger.Node(record.To); n != nil && record.Action == move.Evict && record.UnderWay() {
			r.awaiting[n.Index] = true
		}
	}
	return r
}

// of returns the resource's part of a use, in the unit of requests.
func (d *resourceScale) of(u cluster.Use) float64 {
	if d.resource == cluster.CPU {
		return 1000 * u.CPU
	}
	return u.Memory
}

func (d *resourceScale) amount(w *cluster.Workload) float64 {
	switch {
	case w == nil:
		return 0
	case d.sampled:
		return d.of(d.load.LoadOf(w).Use[usage.Short])
	}
	return float64(w.Requests.Of(d.resource))
}

func (d *resourceScale) net(e Exchange) float64 { return d.amount(e.Out) - d.amount(e.In) }

// level is the share of the node that is taken once its reservations have ended, with some more.
func (r *resourceSource) level(d *resourceScale, n *cluster.Node, more float64) (share float64, offered bool) {
	whole, account := n.Allocatable(d.resource), r.ledger.On(n)
	if whole <= 0 {
		return 0, false
	}
	if d.sampled {
		return max(0, d.of(account.Use(usage.Short))+more) / float64(whole), true
	}
	requested := account.Requested(d.resource)
	for _, reserved := range account.Reservations() {
		requested -= reserved.RequestsOn(n).Of(d.resource)
	}
	return (float64(requested) + more) / float64(whole), true
}

func (r *resourceSource) knows(n *cluster.Node) bool {
	return !r.sampled || r.ledger.LoadOn(n).Known()
}

func (r *resourceSource) Lags(n *cluster.Node) bool {
	return r.awaiting[n.Index] || (r.sampled && r.ledger.LoadOn(n).Settling)
}

func (r *resourceSource) Estimated(w *cluster.Workload) bool {
	return r.sampled && r.ledger.LoadOf(w).Estimated
}

func (*resourceSource) predicts(*Group, *cluster.Node) bool { return true }

func (r *resourceSource) calibrate(g *Group) {
	levels := make([]float64, 0, len(g.Measured))
	for i := range r.resources {
		d := &r.resources[i]
		// Static thresholds need no look at the nodes.
		if levels = levels[:0]; d.rule.Deviation {
			for _, n := range g.Measured {
				if level, offered := r.level(d, n, 0); offered {
					levels = append(levels, level)
				}
			}
		}
		d.bands[g.index] = d.rule.Band(levels)
	}
}

func (r *resourceSource) position(g *Group, n *cluster.Node) Position {
	at := Position{AboveLow: math.Inf(-1), AboveHigh: math.Inf(-1)}
	for i := range r.resources {
		d := &r.resources[i]
		level, offered := r.level(d, n, 0)
		if !offered {
			continue
		}
		band := d.bands[g.index]
		at.AboveLow = max(at.AboveLow, level-band.Low)
		if level-band.High > at.AboveHigh {
			at.Load, at.Band, at.Unit, at.AboveHigh = level, band, d.unit, level-band.High
		}
	}
	return at
}

func (r *resourceSource) exceeds(g *Group, n *cluster.Node, e Exchange) (limit float64, over bool) {
	for i := range r.resources {
		d := &r.resources[i]
		if level, offered := r.level(d, n, d.net(e)); offered && level > d.bands[g.index].High+Rounding {
			return d.bands[g.index].High, true
		}
	}
	return 0, false
}

// Gain is the best among the source's hot resources or, if it has none, that of the one nearest to hot.
func (r *resourceSource) Gain(from, to *cluster.Node, e Exchange) (best float64) {
	g := r.nodes.calibrated(from)
	if g == nil {
		return 0
	}
	nearest := math.Inf(-1)
	for i := range r.resources {
		d := &r.resources[i]
		source, offered := r.level(d, from, 0)
		if !offered {
			continue
		}
		net, high := d.net(e), d.bands[g.index].High
		sourceAfter, _ := r.level(d, from, -net)
		if net < 0 && sourceAfter > high+Rounding {
			return 0 // a swap must not cool one resource by heating another
		}
		target, _ := r.level(d, to, 0)
		targetAfter, _ := r.level(d, to, net)
		gain, excess := max(source, target)-max(sourceAfter, targetAfter), source-high
		if excess > Rounding && nearest > Rounding {
			best = max(best, gain)
		} else if excess > nearest {
			best, nearest = gain, excess
		}
	}
	return best
}

func (r *resourceSource) MostGain(from *cluster.Node, w *cluster.Workload) (most float64) {
	for i := range r.resources {
		if whole := from.Allocatable(r.resources[i].resource); whole > 0 {
			most = max(most, r.resources[i].amount(w)/float64(whole))
		}
	}
	return most
}

func (r *resourceSource) Share(n *cluster.Node) func(*cluster.Workload) float64 {
	g := r.nodes.calibrated(n)
	var hot []*resourceScale
	for i := range r.resources {
		if level, offered := r.level(&r.resources[i], n, 0); offered && level > r.resources[i].bands[g.index].High+Rounding {
			hot = append(hot, &r.resources[i])
		}
	}
	return func(w *cluster.Workload) (largest float64) {
		for _, d := range hot {
			largest = max(largest, d.amount(w)/float64(n.Allocatable(d.resource)))
		}
		return largest
	}
}

func (r *resourceSource) Fullness(n *cluster.Node) (fullest float64) {
	for i := range r.resources {
		level, _ := r.level(&r.resources[i], n, 0)
		fullest = max(fullest, level)
	}
	return fullest
}

func (r *resourceSource) lacks() (warning string, blind bool) {
	switch {
	case r.sampled && !r.ledger.Measured():
		return noLoadRead, true
	case len(r.absent) > 0:
		return fmt.Sprintf("no node offers %s, so the thresholds for that do nothing", strings.Join(r.absent, ", ")), false
	}
	return "", false
}

// ExpectedGain is Gain, since these sources have no history.
func (r *resourceSource) ExpectedGain(from, to *cluster.Node, e Exchange) float64 {
	return r.Gain(from, to, e)
}

func (*resourceSource) longWindow(*Group, *cluster.Node) (load float64, band threshold.Band, ok bool) {
	return 0, threshold.Band{}, false
}

func (r *resourceSource) MostExpectedGain(from *cluster.Node, w *cluster.Workload) float64 {
	return r.MostGain(from, w)
}

func (*resourceSource) AlwaysHot(*cluster.Node) bool { return true }
