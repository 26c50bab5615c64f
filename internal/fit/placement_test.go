package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func webService(namespace string, selector map[string]string) fixture.Edit {
	return func(in *usage.Input) {
		in.Objects.Services = append(in.Objects.Services, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
			Spec:       corev1.ServiceSpec{Selector: selector},
		})
	}
}

func TestServiceAffinity(t *testing.T) {
	p := policy.Base()
	p.Placement.ServiceAffinity = []string{"region"}
	web := map[string]string{"app": "web"}
	service := webService(fixture.DefaultNamespace, web)
	peer := func(name, node string) fixture.Part { return fixture.Pod(name).On(node).App("web") }
	east := answer{move.PlacementRule, "region=east"}
	for name, tc := range map[string]struct {
		parts parts
		// moved goes to the node "to" first.
		moved string
		want  answer
	}{
		"a peer holds it":            {parts: parts{service, pod(), peer("a", "from")}, want: east},
		"it may join its peer":       {parts: parts{service, pod(), peer("a", "to")}},
		"a lone pod is free":         {parts: parts{service, pod()}},
		"a lone VM holds itself":     {parts: parts{service, vm()}, want: east},
		"an even split stays":        {parts: parts{service, pod(), peer("a", "to"), peer("b", "from")}, want: east},
		"most peers decide":          {parts: parts{service, pod(), peer("a", "from"), peer("b", "to"), peer("c", "to")}},
		"earlier moves count":        {parts: parts{service, pod(), peer("a", "from")}, moved: "a"},
		"a peer without the label":   {parts: parts{service, pod(), peer("a", "bare")}},
		"its own node selector wins": {parts: parts{service, pod(fixture.Selects("region", "west")), peer("a", "from")}},
		"another namespace":          {parts: parts{webService("other", web), pod(), peer("a", "from")}},
		"no selector":                {parts: parts{webService(fixture.DefaultNamespace, nil), pod(), peer("a", "from")}},
	} {
		t.Run(name, func(t *testing.T) {
			l := ledger.New(fixture.Snapshot(tc.parts,
				fixture.Node("from").Label("region", "east"), to().Label("region", "west"), fixture.Node("bare")))
			checker, w := fit.New(l, p), fixture.Workload(t, l.Cluster, "w")
			if tc.moved != "" {
				east.check(t, checker.Probe(w).Fits(l.Node("to"), move.Urgent))
				l.Move(fixture.Workload(t, l.Cluster, tc.moved), l.Node("to"))
			}
			tc.want.check(t, checker.Probe(w).Fits(l.Node("to"), move.Urgent))
		})
	}
}

func TestLabelsPresenceBindsUrgentMovesToo(t *testing.T) {
	p := policy.Base()
	p.Placement.LabelsPresence = []policy.LabelsPresence{{Labels: []string{"rack", "row"}, Presence: true}, {Labels: []string{"retiring"}}}
	table{
		"all that is wanted": {parts{vm(), to().Label("rack", "").Label("row", "1")}, fits},
		"only some":          {parts{vm(), to().Label("rack", "")}, answer{move.PlacementRule, "lacks the label row"}},
		"a forbidden one":    {parts{pod(), to().Label("rack", "").Label("row", "1").Label("retiring", "")}, answer{move.PlacementRule, "has the label retiring"}},
	}.runFor(t, move.Urgent, p)
}
