package cluster_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const host = corev1.LabelHostname

// terms spells out each term of a kind as "declaring workloads > members".
func terms(s *usage.Cluster, kind cluster.TermKind) []string {
	var list []string
	for _, t := range s.Terms {
		if t.Kind == kind {
			list = append(list, names(t.DeclaredBy)+" > "+names(t.Members))
		}
	}
	return list
}

func TestWhomAnAntiAffinitySelects(t *testing.T) {
	api := fixture.Matching("app", "api")
	type term = corev1.PodAffinityTerm
	in := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: operator, Values: values}}}
	}
	for name, tc := range map[string]struct {
		term term
		want string
	}{
		"its own namespace":  {term{LabelSelector: api}, "v1 v2"},
		"listed namespaces":  {term{LabelSelector: api, Namespaces: []string{"prod", "missing"}}, "far"},
		"namespace selector": {term{LabelSelector: api, NamespaceSelector: fixture.Matching("env", "prod")}, "far"},
		"all namespaces":     {term{LabelSelector: api, NamespaceSelector: &metav1.LabelSelector{}}, "v1 v2 far"},
		"no selector":        {term{}, ""},
		"empty selector":     {term{LabelSelector: &metav1.LabelSelector{}}, "v1 v2 web"},
		"In, with a repeat":  {term{LabelSelector: in(metav1.LabelSelectorOpIn, "web", "api", "web")}, "v1 v2 web"},
		"NotIn":              {term{LabelSelector: in(metav1.LabelSelectorOpNotIn, "api")}, "web"},
		"matchLabelKeys":     {term{LabelSelector: api, MatchLabelKeys: []string{"version", "absent"}}, "v1"},
		"mismatchLabelKeys":  {term{LabelSelector: api, MismatchLabelKeys: []string{"version"}}, "v2"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.term.TopologyKey = host
			s := build(fixture.Namespace("prod", map[string]string{"env": "prod"}, nil),
				web().Label("version", "1").Placed(fixture.ApartBy(tc.term)),
				fixture.Pod("v1").On("a").App("api").Label("version", "1"),
				fixture.VM("v2").On("b").Label("app", "api").Label("version", "2"),
				fixture.Pod("far").In("prod").On("c").App("api"))
			check(t, "terms", []string{"web > " + tc.want}, terms(s, cluster.AntiAffinity))
		})
	}
}

func TestTerms(t *testing.T) {
	pod := func(name string, rules ...fixture.Rule) *fixture.PodBuilder {
		return fixture.Pod(name).On("a").App("web").Placed(rules...)
	}
	vm := func(name string) *fixture.VMBuilder { return fixture.VM(name).On("a").Pool("blue") }
	apps := fixture.Matching("app", "web")
	notHere := fixture.Apart(host, fixture.Matching(virtv1.CreatedByLabel, string(fixture.UID("db"))))
	for name, tc := range map[string]struct {
		kind  cluster.TermKind
		parts fixture.Parts
		want  []string
	}{
		"a migrating or fixed VM counts once": {
			cluster.TopologySpread, fixture.Parts{vm("x"), vm("y").NotMigratable(), fixture.Migration("m", "x").TargetOn("b")}, []string{"x y > x y"},
		},
		"pools of one name in two namespaces": {
			cluster.TopologySpread, fixture.Parts{vm("x"), vm("y").In("other")}, []string{"x > x", "y > y"},
		},
		"hard and soft spread differ": {
			cluster.TopologySpread,
			fixture.Parts{pod("x", fixture.Spreads(host, corev1.DoNotSchedule, apps)), pod("y", fixture.Spreads(host, corev1.ScheduleAnyway, apps))},
			[]string{"x > x y", "y > x y"},
		},
		"an empty spread selector counts nothing": {
			cluster.TopologySpread, fixture.Parts{pod("x", fixture.Spreads(host, corev1.DoNotSchedule, &metav1.LabelSelector{}))}, []string{"x > "},
		},
		"a repeated term is held once": {
			cluster.AntiAffinity, fixture.Parts{pod("x", fixture.PrefersApart(host, apps), fixture.PrefersApart(host, apps))}, []string{"x > x"},
		},
		"a target pod's own anti-affinity is dropped": {
			cluster.AntiAffinity, fixture.Parts{db().WithLauncher(func(p *fixture.PodBuilder) { p.Placed(notHere) })}, nil,
		},
		"one pod must match all required affinities": {
			cluster.Affinity,
			fixture.Parts{pod("x", fixture.Near(host, apps), fixture.Near("zone", fixture.Matching("tier", "gold"))), pod("y").Label("tier", "gold")},
			[]string{"x > y", "x > y"},
		},
		"replicas":                {cluster.Duplicates, fixture.Parts{pod("x"), pod("y"), pod("z").Terminating()}, []string{"x y > x y"}},
		"a pool":                  {cluster.Duplicates, fixture.Parts{vm("x"), vm("y"), vm("z").In("other"), db()}, []string{"x y > x y"}},
		"daemons":                 {cluster.Duplicates, fixture.Parts{pod("x").OwnedBy("DaemonSet", "d"), pod("y").OwnedBy("DaemonSet", "d")}, nil},
		"one owner's unlike pods": {cluster.Duplicates, fixture.Parts{pod("x"), pod("y").With(func(p *corev1.Pod) { p.Spec.Containers[0].Image = "other" })}, nil},
	} {
		t.Run(name, func(t *testing.T) { check(t, "terms", tc.want, terms(build(tc.parts), tc.kind)) })
	}
}

func TestAPoolsSpread(t *testing.T) {
	term := build(db().Pool("blue")).Terms[0]
	check(t, "name", "NodePool default/blue by kubernetes.io/hostname", term.String())
	check(t, "maxSkew and minDomains", []int{1, 1}, []int{term.MaxSkew, term.MinDomains})
	check(t, "required, honours affinity, honours taints", []bool{false, true, false}, []bool{term.Required, term.HonorsAffinity, term.HonorsTaints})
}

func TestTiesAndDomains(t *testing.T) {
	rule := fixture.Apart(corev1.LabelTopologyZone, fixture.Matching("tier", "gold"))
	s := fixture.Snapshot(fixture.Node("a").Zone("x"), fixture.Node("b"), fixture.Node("c").Zone("y"), fixture.Node("d").Zone("x"),
		fixture.Pod("both").On("a").Label("tier", "gold").Placed(rule), fixture.Pod("holder").On("a").Placed(rule),
		fixture.Pod("member").On("a").Label("tier", "gold"), fixture.Pod("neither").On("a"))
	var refs []string
	for _, w := range s.Workloads {
		for _, ref := range w.Terms {
			refs = append(refs, fmt.Sprintf("%s %t %t", w.Name, ref.Declares, ref.Member))
		}
	}
	check(t, "term references", []string{"both true true", "holder true false", "member false true"}, refs)
	var domains []cluster.Domain
	for _, n := range s.Nodes {
		domains = append(domains, s.Terms[0].Topology.Of(n))
	}
	check(t, "domains", []cluster.Domain{0, cluster.NoDomain, 1, 0}, domains)
}

func TestAnUnreadableTermFixesEachHolder(t *testing.T) {
	rule := fixture.Apart(host, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Like"}}})
	s := build(web().Placed(rule), db().Placed(rule))
	for _, name := range []string{"web", "db"} {
		checkRefusal(t, fixture.Workload(t, s, name).Unmovable, move.Protected, "anti-affinity cannot be read")
	}
}
