package goal

import (
	"maps"
	"slices"
	"strings"
)

const noLoadRead = "no load was read, so hot nodes are not cooled; the goals that need no load go on"

// warnOfLoad says what the Load goal has to do without.
func (s *State) warnOfLoad() {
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
	unknown := map[string][]string{}
	for _, n := range s.Ledger.Nodes {
		if s.Fit.InScope(n) && n.Ready && !s.gauge.knows(n) {
			unknown[n.Unknown] = append(unknown[n.Unknown], n.Name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(unknown)) {
		s.warnf("the load of %s is unknown (%s): no load move leaves or goes there", strings.Join(unknown[why], ", "), why)
	}
}
