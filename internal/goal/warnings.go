package goal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const noLoadRead = "no load was read, so hot nodes are not cooled; the goals that need no load go on"

// warnOfLoad says what the Load goal has to do without.
func (s *State) warnOfLoad() {
	if s.Policy.Goals.Compact != nil {
		if nodes := s.namesOfMeasured(func(n *cluster.Node) bool { return s.Ledger.LoadOn(n).LacksHistory }); nodes != "" {
			s.warnf("the load source lacks most of the last %s for %s: compaction holds them against the ceilings by their recent load, which may be a lull",
				model.Duration(s.Policy.Windows.Long), nodes)
		}
	}
	load := s.Policy.Goals.Load
	if load == nil {
		return
	}
	warning, blind := s.gauge.shortfall()
	if warning != "" {
		s.warnf("%s", warning)
	}
	if blind {
		return
	}
	if load.SoftTaints && s.Ledger.TaintsTaken != "" {
		s.warnf("the soft taints are left alone: %s", s.Ledger.TaintsTaken)
	}
	if nodes := s.namesOfMeasured(func(n *cluster.Node) bool { return s.Ledger.LoadOn(n).LacksHistory }); nodes != "" && load.Source == policy.Prometheus {
		s.warnf("the load source lacks most of the last %s for %s: a spike cannot be told from lasting load there, so only a saturated node counts as hot",
			model.Duration(s.Policy.Windows.Long), nodes)
	}
	if nodes := s.namesOfMeasured(func(n *cluster.Node) bool { return s.Ledger.On(n).SharedPoolUse(nil) > s.Policy.Ceilings.CPU }); nodes != "" {
		s.warnf("the cores that are not pinned are full on %s, whatever the load of the whole node: no balancing move goes there", nodes)
	}
	unknown := map[string][]string{}
	for _, n := range s.Ledger.Nodes {
		if s.Fit.InScope(n) && n.Ready && !s.gauge.knows(n) {
			unknown[s.Ledger.LoadOn(n).Unknown] = append(unknown[s.Ledger.LoadOn(n).Unknown], n.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(unknown)) {
		s.warnf("the load of %s is unknown (%s): no load move leaves or goes there", strings.Join(unknown[why], ", "), why)
	}
}

// namesOfMeasured lists the first few of the policy's measured nodes of which something holds, or returns "".
func (s *State) namesOfMeasured(holds func(*cluster.Node) bool) string {
	var names []string
	for _, n := range s.Ledger.Nodes {
		if s.Fit.InScope(n) && s.measured(n) && holds(n) {
			names = append(names, n.Name)
		}
	}
	if more := len(names) - namedInFull; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namedInFull], ", "), more)
	}
	return strings.Join(names, ", ")
}
