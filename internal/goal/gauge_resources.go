package goal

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

// resourceGauge holds each resource against thresholds of its own, as a share of what the node offers.
// A node is hot if any resource is, and cool if all are. One that it does not offer counts neither way.
type resourceGauge struct {
	state *State
	dials []dial
	// sampled is set if any dial is.
	sampled bool
	// awaiting marks the nodes to which an evicted pod's replacement is expected.
	awaiting []bool
	// absent names the policy's resources that no node offers.
	absent []string
}

// dial is one resource.
type dial struct {
	load     *ledger.Ledger
	resource cluster.Resource
	rule     threshold.Rule
	// sampled is set if it shows measured use. Otherwise it shows requests.
	sampled bool
	unit    string
	// bands holds one for each group.
	bands []threshold.Band
}

func newResourceGauge(s *State) *resourceGauge {
	load, nodes := s.loadGoal(), s.Ledger.Nodes
	r := &resourceGauge{state: s, awaiting: make([]bool, len(nodes))}
	for _, name := range slices.Sorted(maps.Keys(load.Resources)) {
		resource := cluster.Resource(slices.Index(s.Ledger.Resources, name))
		if resource < 0 || !slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return n.Allocatable(resource) > 0 }) {
			r.absent = append(r.absent, string(name))
			continue
		}
		d := dial{load: s.Ledger, resource: resource, rule: load.Resources[name], unit: fmt.Sprintf(" of %s requested", name), bands: make([]threshold.Band, len(nodes))}
		if load.Source == policy.MetricsServer && (resource == cluster.CPU || resource == cluster.Memory) {
			r.sampled, d.sampled, d.unit = true, true, fmt.Sprintf(" of %s in use", name)
		}
		r.dials = append(r.dials, d)
	}
	for _, past := range s.Ledger.History {
		if n := s.Ledger.Node(past.To); n != nil && past.Action == move.Evict && past.UnderWay() {
			r.awaiting[n.Index] = true
		}
	}
	return r
}

// of returns the resource's part of a use, in the unit of requests.
func (d *dial) of(u cluster.Use) float64 {
	if d.resource == cluster.CPU {
		return 1000 * u.CPU
	}
	return u.Memory
}

func (d *dial) amount(w *cluster.Workload) float64 {
	switch {
	case w == nil:
		return 0
	case d.sampled:
		return d.of(d.load.LoadOf(w).Use[usage.Short])
	}
	return float64(w.Requests.Of(d.resource))
}

func (d *dial) net(t trade) float64 { return d.amount(t.out) - d.amount(t.in) }

// level is the share of the node that is taken once its ghosts have gone, with some more.
func (r *resourceGauge) level(d *dial, n *cluster.Node, more float64) (share float64, offered bool) {
	whole, account := n.Allocatable(d.resource), r.state.Ledger.On(n)
	if whole <= 0 {
		return 0, false
	}
	if d.sampled {
		return max(0, d.of(account.Use(usage.Short))+more) / float64(whole), true
	}
	requested := account.Requested(d.resource)
	for _, ghost := range account.Reservations() {
		requested -= ghost.RequestsOn(n).Of(d.resource)
	}
	return (float64(requested) + more) / float64(whole), true
}

func (r *resourceGauge) knows(n *cluster.Node) bool {
	return !r.sampled || r.state.Ledger.LoadOn(n).Known()
}

func (r *resourceGauge) lags(n *cluster.Node) bool {
	return r.awaiting[n.Index] || (r.sampled && r.state.Ledger.LoadOn(n).Settling)
}

func (r *resourceGauge) guesses(w *cluster.Workload) bool {
	return r.sampled && r.state.Ledger.LoadOf(w).Estimated
}

func (*resourceGauge) predicts(*group, *cluster.Node) bool { return true }

func (r *resourceGauge) calibrate(g *group) {
	levels := make([]float64, 0, len(g.nodes))
	for i := range r.dials {
		d := &r.dials[i]
		// Static thresholds need no look at the nodes.
		if levels = levels[:0]; d.rule.Deviation {
			for _, n := range g.nodes {
				if level, offered := r.level(d, n, 0); offered {
					levels = append(levels, level)
				}
			}
		}
		d.bands[g.index] = d.rule.Band(levels)
	}
}

func (r *resourceGauge) position(g *group, n *cluster.Node) position {
	at := position{aboveLow: math.Inf(-1), aboveHigh: math.Inf(-1)}
	for i := range r.dials {
		d := &r.dials[i]
		level, offered := r.level(d, n, 0)
		if !offered {
			continue
		}
		band := d.bands[g.index]
		at.aboveLow = max(at.aboveLow, level-band.Low)
		if level-band.High > at.aboveHigh {
			at.Load, at.Band, at.unit, at.aboveHigh = level, band, d.unit, level-band.High
		}
	}
	return at
}

func (r *resourceGauge) exceeds(g *group, n *cluster.Node, t trade) (limit float64, over bool) {
	for i := range r.dials {
		d := &r.dials[i]
		if level, offered := r.level(d, n, d.net(t)); offered && level > d.bands[g.index].High+rounding {
			return d.bands[g.index].High, true
		}
	}
	return 0, false
}

// gain is the best among the source's hot resources or, if it has none, that of the one nearest to hot.
func (r *resourceGauge) gain(from, to *cluster.Node, t trade) (best float64) {
	g := r.state.group(from)
	if g == nil {
		return 0
	}
	nearest := math.Inf(-1)
	for i := range r.dials {
		d := &r.dials[i]
		source, offered := r.level(d, from, 0)
		if !offered {
			continue
		}
		net, high := d.net(t), d.bands[g.index].High
		sourceAfter, _ := r.level(d, from, -net)
		if net < 0 && sourceAfter > high+rounding {
			return 0 // a swap must not cool one resource by heating another
		}
		target, _ := r.level(d, to, 0)
		targetAfter, _ := r.level(d, to, net)
		gain, excess := max(source, target)-max(sourceAfter, targetAfter), source-high
		if excess > rounding && nearest > rounding {
			best = max(best, gain)
		} else if excess > nearest {
			best, nearest = gain, excess
		}
	}
	return best
}

func (r *resourceGauge) mostGain(from *cluster.Node, w *cluster.Workload) (most float64) {
	for i := range r.dials {
		if whole := from.Allocatable(r.dials[i].resource); whole > 0 {
			most = max(most, r.dials[i].amount(w)/float64(whole))
		}
	}
	return most
}

func (r *resourceGauge) share(g *group, n *cluster.Node) func(*cluster.Workload) float64 {
	var hot []*dial
	for i := range r.dials {
		if level, offered := r.level(&r.dials[i], n, 0); offered && level > r.dials[i].bands[g.index].High+rounding {
			hot = append(hot, &r.dials[i])
		}
	}
	return func(w *cluster.Workload) (largest float64) {
		for _, d := range hot {
			largest = max(largest, d.amount(w)/float64(n.Allocatable(d.resource)))
		}
		return largest
	}
}

func (r *resourceGauge) crowding(n *cluster.Node) (fullest float64) {
	for i := range r.dials {
		level, _ := r.level(&r.dials[i], n, 0)
		fullest = max(fullest, level)
	}
	return fullest
}

func (r *resourceGauge) shortfall() (warning string, blind bool) {
	switch {
	case r.sampled && !r.state.Ledger.Measured():
		return noLoadRead, true
	case len(r.absent) > 0:
		return fmt.Sprintf("no node offers %s, so the thresholds for that do nothing", strings.Join(r.absent, ", ")), false
	}
	return "", false
}

// swing is nothing, since these sources have no history.
func (*resourceGauge) swing(*cluster.Node, trade) float64 { return 0 }
