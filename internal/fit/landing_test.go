package fit_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func TestLandings(t *testing.T) {
	busy := func(node string) fixture.Part { return fixture.Pod("busy").On(node).Requests(cpu, "8") }
	pulled := fixture.Node("from").With(func(n *corev1.Node) {
		n.Status.Images = []corev1.ContainerImage{{Names: []string{"app@sha256:1", "app:latest"}, SizeBytes: 2 * fixture.GiB}}
	})
	// The node "from" is lopsided, and the pod would even it out. The node "to" is in balance.
	lopsided := parts{pod().Requests(corev1.ResourceMemory, "16Gi"), busy("from"), fixture.Pod("even").On("to").Requests(cpu, "6").Requests(corev1.ResourceMemory, "12Gi")}
	newer := to().With(func(n *corev1.Node) { n.Status.NodeInfo.KubeletVersion = "v1.36.1+k3s1" })
	volcano := pod().With(func(p *corev1.Pod) { p.Spec.SchedulerName = "volcano" })
	for name, tc := range map[string]struct {
		parts parts
		// hot is the node that will carry our taint.
		hot, want string
	}{
		"a tie":                        {parts{pod()}, "", "from to"},
		"the emptier node":             {parts{pod(), busy("from")}, "", "to"},
		"back where it was":            {parts{pod(), busy("to")}, "", "from"},
		"our taint outweighs room":     {parts{pod(), busy("to")}, "from", "to"},
		"unless it is tolerated":       {parts{pod(fixture.Tolerates("")), busy("to")}, "from", "from"},
		"an old taint of ours":         {parts{pod(), to().Taint(string(wellknown.Overutilized), corev1.TaintEffectPreferNoSchedule)}, "", "from to"},
		"someone else's soft taint":    {parts{pod(), to().Taint("upgrade", corev1.TaintEffectPreferNoSchedule)}, "", "from"},
		"a hold is not its concern":    {parts{pod(), busy("from"), to().Held()}, "", "to"},
		"preferred anti-affinity":      {parts{pod(fixture.PrefersApart(host, cache)), cacheOn("from"), busy("to")}, "", "to"},
		"soft spread":                  {parts{pod(fixture.Spreads(host, corev1.ScheduleAnyway, web)), replicas("from"), busy("to")}, "", "to"},
		"replicas spread by default":   {parts{pod(), replicas("from")}, "", "to"},
		"a VM never stays":             {parts{vm(), busy("to")}, "", "to"},
		"its image draws it back":      {parts{pod(), busy("from"), pulled}, "", "from"},
		"balance, up to 1.35":          {parts{lopsided}, "", "to"},
		"its change, from 1.36":        {parts{lopsided, newer}, "", "from"},
		"OpenShift packs":              {parts{pod(), busy("from"), fixture.OpenShiftScheduler("HighNodeUtilization", "")}, "", "from"},
		"OpenShift does not score":     {parts{pod(), busy("from"), fixture.OpenShiftScheduler("NoScoring", "")}, "", "to from"},
		"a default selector set since": {parts{pod(), busy("to"), to().Label("tier", "app"), fixture.OpenShiftScheduler("", "tier=app")}, "", "to"},
		"another scheduler":            {parts{volcano, busy("from")}, "", "to from"},
		"one that is described":        {parts{volcano, busy("from"), fixture.Schedulers(policy.SchedulerProfile{Name: "volcano"})}, "", "to"},
		"no default spread":            {parts{pod(), replicas("from"), fixture.Schedulers(policy.SchedulerProfile{DefaultingType: policy.ListDefaulting})}, "", "to from"},
		"nowhere":                      {parts{vm(), to().Cordoned()}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(tc.parts)
			taints := make(fit.LoadTaints, len(l.Nodes))
			if n := l.Node(tc.hot); n != nil {
				taints[n.Index] = []wellknown.SoftTaint{wellknown.Overutilized}
			}
			var names []string
			for _, n := range fit.New(l, policy.Base()).Probe(fixture.Workload(t, l.Cluster, "w")).Landings(taints) {
				names = append(names, n.Name)
			}
			if got := strings.Join(names, " "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestLandingsAllowForTheSchedulersSample(t *testing.T) {
	// Only the first 20 nodes are empty.
	cluster := func(nodes, percent int) parts {
		all := parts{pod(), fixture.Schedulers(policy.SchedulerProfile{PercentageOfNodesToScore: percent}), fixture.Node("from").Cordoned(), to().Cordoned()}
		for i := range nodes {
			name := fmt.Sprintf("n%03d", i)
			if all = append(all, fixture.Node(name)); i >= 20 {
				all = append(all, fixture.Pod(name).On(name).Requests(cpu, "8"))
			}
		}
		return all
	}
	for name, tc := range map[string]struct {
		parts parts
		want  int
	}{
		"it scores all of 100":           {cluster(100, 0), 20},
		"every sample has an empty node": {cluster(119, 0), 20},
		"a sample may have none":         {cluster(120, 0), 120},
		"unless it is told to score all": {cluster(300, 100), 20},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(tc.parts)
			if got := len(fit.New(l, policy.Base()).Probe(fixture.Workload(t, l.Cluster, "w")).Landings(make(fit.LoadTaints, len(l.Nodes)))); got != tc.want {
				t.Errorf("got %d nodes, want %d", got, tc.want)
			}
		})
	}
}
