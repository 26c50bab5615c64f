package fit_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

func TestLandings(t *testing.T) {
	busy := func(node string) fixture.Part { return fixture.Pod("busy").On(node).Requests(cpu, "8") }
	for name, tc := range map[string]struct {
		parts parts
		// hot is the node that will carry our taint.
		hot, want string
	}{
		"a tie":                      {parts{pod()}, "", "from to"},
		"the emptier node":           {parts{pod(), busy("from")}, "", "to"},
		"back where it was":          {parts{pod(), busy("to")}, "", "from"},
		"our taint outweighs room":   {parts{pod(), busy("to")}, "from", "to"},
		"unless it is tolerated":     {parts{pod(fixture.Tolerates("")), busy("to")}, "from", "from"},
		"an old taint of ours":       {parts{pod(), to().Taint(string(softtaint.Overutilized), corev1.TaintEffectPreferNoSchedule)}, "", "from to"},
		"someone else's soft taint":  {parts{pod(), to().Taint("upgrade", corev1.TaintEffectPreferNoSchedule)}, "", "from"},
		"a hold is not its concern":  {parts{pod(), busy("from"), to().Held()}, "", "to"},
		"preferred anti-affinity":    {parts{pod(fixture.PrefersApart(host, cache)), cacheOn("from"), busy("to")}, "", "to"},
		"soft spread":                {parts{pod(fixture.Spreads(host, corev1.ScheduleAnyway, web)), replicas("from"), busy("to")}, "", "to"},
		"replicas spread by default": {parts{pod(), replicas("from")}, "", "to"},
		"a VM never stays":           {parts{vm(), busy("to")}, "", "to"},
		"nowhere":                    {parts{vm(), to().Cordoned()}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(tc.parts)
			taints := make(fit.LoadTaints, len(l.Nodes))
			if n := l.Node(tc.hot); n != nil {
				taints[n.Index] = []softtaint.Key{softtaint.Overutilized}
			}
			var names []string
			for _, n := range fit.New(l, policy.Base()).Probe(fixture.Workload(t, l.Snapshot, "w")).Landings(taints) {
				names = append(names, n.Name)
			}
			if got := strings.Join(names, " "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
