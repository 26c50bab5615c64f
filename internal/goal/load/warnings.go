package load

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
)

// Warn says what the goal has to do without.
func (g balancer) Warn(s *search.Simulation) {
	u, l := s.Utilization, s.Ledger
	warning, blind := u.Lacks()
	if warning != "" {
		s.Warnf("%s", warning)
	}
	if blind {
		return
	}
	if g.policy.SoftTaints && l.TaintsTaken != "" {
		s.Warnf("the soft taints are left alone: %s", l.TaintsTaken)
	}
	if nodes := u.NamesOfMeasured(func(n *cluster.Node) bool { return l.LoadOn(n).LacksHistory }); nodes != "" && g.policy.Source == policy.Prometheus {
		s.Warnf("the load source lacks most of the last %s for %s: a spike cannot be told from lasting load there, so only a saturated node counts as hot",
			model.Duration(s.Policy.Windows.Long), nodes)
	}
	if nodes := u.NamesOfMeasured(func(n *cluster.Node) bool { return l.On(n).SharedPoolUse(nil) > s.Policy.Ceilings.CPU }); nodes != "" {
		s.Warnf("the cores that are not pinned are full on %s, whatever the load of the whole node: no balancing move goes there", nodes)
	}
	if nodes := u.NamesOfMeasured(func(n *cluster.Node) bool { return u.Shortage(n).Memory }); nodes != "" && !g.policy.LooksAtMemory() {
		s.Warnf("memory is nearly full and under pressure on %s, and nothing moves for that, since the policy does not look at memory in use; "+
			"with the source Prometheus, goals.load.relieveMemory: true would", nodes)
	}
	unknown := map[string][]string{}
	for _, n := range l.Nodes {
		if s.Fit.InScope(n) && n.Ready && !u.Known(n) {
			unknown[l.LoadOn(n).Unknown] = append(unknown[l.LoadOn(n).Unknown], n.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(unknown)) {
		s.Warnf("the load of %s is unknown (%s): no load move leaves or goes there", strings.Join(unknown[why], ", "), why)
	}
}
