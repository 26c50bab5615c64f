package load

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/search"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/utilization"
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
	g.warnOfContention(s)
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

// warnOfContention names the contention that the goal leaves alone, or cannot see.
func (g balancer) warnOfContention(s *search.Simulation) {
	u, l := s.Utilization, s.Ledger
	if g.policy.Eagerness == policy.ContentionOnly && !l.Measured() {
		s.Warnf("no load is read, so contention cannot be seen, and under the eagerness ContentionOnly nothing moves for load")
	}
	if nodes := u.NamesOfMeasured(func(n *cluster.Node) bool { return u.Shortage(n).CPU }); nodes != "" && !g.policy.LooksAtCPU() {
		s.Warnf("the CPU is saturated on %s, which is not relieved for that, since the policy does not go by CPU use from Prometheus", nodes)
	}
	if nodes := u.NamesOfMeasured(func(n *cluster.Node) bool { return u.Shortage(n).Memory }); nodes != "" && !g.policy.LooksAtMemory() {
		s.Warnf("memory is nearly full and under pressure on %s, and nothing moves for that, since the policy does not look at memory in use; "+
			"to relieve it, set goals.load.relieveMemory: true, with the source Prometheus", nodes)
	}
	unseen := func(n *cluster.Node) bool {
		load := l.LoadOn(n)
		return load.Known() && !load.HasPressure && load.Mean[usage.Short].Pressure.Memory == 0 && utilization.Full(u.Demand(n, utilization.Exchange{})).Memory
	}
	if nodes := u.NamesOfMeasured(unseen); nodes != "" && g.policy.LooksAtMemory() {
		s.Warnf("memory is nearly full on %s, but without pressure (PSI) a shortage cannot be told, so none is relieved", nodes)
	}
}
