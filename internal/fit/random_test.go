package fit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

const device corev1.ResourceName = "example.test/device"

// dice make clusters of what the reference knows. They draw from few values, so that rules meet, and
// often differ in one field only: that is where sharing a Requirements or a Term would go wrong.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) cluster(nodes, groups int) *usage.Cluster {
	all := parts{
		fixture.Namespace("blue", map[string]string{"team": "x"}, nil),
		fixture.Namespace("green", map[string]string{"team": "x"}, nil),
		fixture.Namespace("red", map[string]string{"team": "y"}, nil),
	}
	if d.chance(20) {
		all = append(all, oldKubeVirt)
	}
	names := make([]string, nodes)
	for i := range names {
		names[i] = fmt.Sprintf("node-%d", i)
		all = append(all, d.node(names[i]))
	}
	var g group
	for i := range groups {
		if i > 0 && d.chance(60) {
			g = d.variant(g)
		} else {
			g = d.group()
		}
		for replica := range 1 + d.IntN(4) {
			// Workloads pile up on the first nodes, so that there is something to plan.
			all = append(all, d.replica(g, fmt.Sprintf("group%d", i), replica, names[min(d.IntN(nodes), d.IntN(nodes))]))
		}
	}
	return fixture.Snapshot(all, d.readings(fixture.Snapshot(all)))
}

func (d dice) node(name string) fixture.Part {
	n := fixture.Node(name).Label("disk", pick(d, "ssd", "ssd", "hdd")).
		Offers(corev1.ResourceCPU, pick(d, "8", "16", "32")).Offers(corev1.ResourceMemory, pick(d, "32Gi", "64Gi", "128Gi")).
		Offers(corev1.ResourcePods, pick(d, "3", "6", "110", "110", "110"))
	if d.chance(85) {
		n.Zone(pick(d, "a", "b", "c"))
	}
	if d.chance(70) {
		n.Offers(device, "2")
	}
	if d.chance(8) {
		n.Cordoned()
	}
	if d.chance(20) {
		n.With(func(node *corev1.Node) { node.Spec.Taints = []corev1.Taint{d.taint()} })
	}
	return n
}

func (d dice) taint() corev1.Taint {
	return corev1.Taint{
		Key: pick(d, "dedicated", "reserved"), Value: pick(d, "x", "y"),
		Effect: pick(d, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute),
	}
}

// group is what replicas have in common.
type group struct {
	vm             bool
	namespace, app string
	// rules holds one of each kind, or noRule.
	rules []fixture.Rule
}

// ruleKind draws a rule that so many percent of groups have.
type ruleKind struct {
	percent int
	draw    func() fixture.Rule
}

func (d dice) ruleKinds(app string) []ruleKind {
	return []ruleKind{
		{12, func() fixture.Rule { return fixture.Selects("disk", pick(d, "ssd", "hdd")) }},
		{12, func() fixture.Rule { return fixture.RequiresNode(zone, "a", pick(d, "b", "c")) }},
		{50, d.toleration},
		{15, func() fixture.Rule { return fixture.Tolerates(corev1.TaintNodeUnschedulable) }},
		{10, func() fixture.Rule { return fixture.Near(d.topology(), d.selector(app)) }},
		{10, func() fixture.Rule { return fixture.Near(zone, d.selector(app)) }},
		{20, func() fixture.Rule { return d.antiAffinity(d.selector(app)) }},
		{15, func() fixture.Rule { return fixture.PrefersApart(d.topology(), d.selector(app)) }},
		{35, func() fixture.Rule { return d.spread(zone, d.selector(app)) }},
		{45, func() fixture.Rule { return d.spread(host, d.selector(app)) }},
		{50, d.spreadDetail},
	}
}

func noRule(*corev1.PodSpec) {}

func (d dice) rule(kind ruleKind) fixture.Rule {
	if d.chance(kind.percent) {
		return kind.draw()
	}
	return noRule
}

func (d dice) group() group {
	g := group{vm: d.chance(55), namespace: d.namespace(), app: d.app()}
	for _, kind := range d.ruleKinds(g.app) {
		g.rules = append(g.rules, d.rule(kind))
	}
	return g
}

// variant draws a few things about the group again.
func (d dice) variant(g group) group {
	g.rules = slices.Clone(g.rules)
	for i, kind := range d.ruleKinds(g.app) {
		if d.chance(kind.percent) {
			g.rules[i] = d.rule(kind)
		}
	}
	if d.chance(20) {
		g.namespace = d.namespace()
	}
	if d.chance(15) {
		g.vm = !g.vm
	}
	return g
}

func (d dice) namespace() string { return pick(d, "blue", "blue", "blue", "green", "red") }

func (d dice) app() string { return pick(d, "web", "db", "cache") }

func (d dice) topology() string { return pick(d, host, host, zone) }

func (d dice) selector(app string) *metav1.LabelSelector {
	by := func(operator metav1.LabelSelectorOperator, key string, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
	}
	if d.chance(65) {
		return fixture.Matching("app", app)
	}
	return pick(d,
		fixture.Matching("app", d.app()), &metav1.LabelSelector{MatchLabels: map[string]string{"app": app, "revision": "1"}},
		by(metav1.LabelSelectorOpIn, "app", app, d.app()), by(metav1.LabelSelectorOpNotIn, "app", app), by(metav1.LabelSelectorOpExists, "revision"),
	)
}

func (d dice) labelKeys() []string { return pick(d, nil, nil, nil, []string{"revision"}) }

func (d dice) toleration() fixture.Rule {
	taint := d.taint()
	t := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: pick(d, taint.Effect, "")}
	if d.chance(40) {
		t.Operator, t.Value = corev1.TolerationOpExists, ""
	}
	return func(spec *corev1.PodSpec) { spec.Tolerations = append(spec.Tolerations, t) }
}

func (d dice) antiAffinity(pods *metav1.LabelSelector) fixture.Rule {
	return fixture.ApartBy(corev1.PodAffinityTerm{
		TopologyKey: d.topology(), LabelSelector: pods, MatchLabelKeys: d.labelKeys(),
		Namespaces:        pick(d, nil, nil, nil, []string{"blue", "red"}),
		NamespaceSelector: pick(d, nil, nil, nil, nil, fixture.Matching("team", "x"), &metav1.LabelSelector{}),
	})
}

type spreadConstraint = corev1.TopologySpreadConstraint

func (d dice) spread(topology string, pods *metav1.LabelSelector) fixture.Rule {
	keys, ignoresAffinity := d.labelKeys(), d.chance(15)
	when := pick(d, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	return fixture.Spreads(topology, when, pods, func(c *spreadConstraint) {
		c.MatchLabelKeys = keys
		if ignoresAffinity {
			c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore)
		}
	})
}

// spreadDetail changes one field of the constraints before it, so that a variant may differ in that alone.
func (d dice) spreadDetail() fixture.Rule {
	change := pick(d,
		func(c *spreadConstraint) { c.MaxSkew = 2 },
		func(c *spreadConstraint) { c.MinDomains = new(int32(4)) },
		func(c *spreadConstraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) },
		func(c *spreadConstraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) },
	)
	return func(spec *corev1.PodSpec) {
		for i := range spec.TopologySpreadConstraints {
			change(&spec.TopologySpreadConstraints[i])
		}
	}
}

func (d dice) replica(g group, owner string, replica int, node string) fixture.Part {
	name, revision := fmt.Sprintf("%s-%d", owner, replica), pick(d, "1", "1", "2")
	if g.vm {
		return fixture.VM(name).On(node).In(g.namespace).Label("app", g.app).Label("revision", revision).Placed(g.rules...).
			Size(pick[uint32](d, 2, 8), pick(d, "2Gi", "4Gi", "16Gi"))
	}
	p := fixture.Pod(name).On(node).In(g.namespace).OwnedBy("ReplicaSet", owner).Label("app", g.app).Placed(g.rules...).
		Requests(corev1.ResourceCPU, pick(d, "100m", "1", "4")).Requests(corev1.ResourceMemory, pick(d, "128Mi", "8Gi"))
	if d.chance(80) {
		p.Label("revision", revision)
	}
	if d.chance(15) {
		p.Requests(device, "1")
	}
	if d.chance(35) {
		p.HostPort(corev1.ContainerPort{
			HostPort: pick[int32](d, 80, 80, 443), HostIP: pick(d, "", "", "192.0.2.1", "192.0.2.2"),
			Protocol: pick(d, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolUDP),
		})
	}
	if d.chance(8) {
		p.Terminating()
	}
	return p
}

// readings differ between the windows, and leave some nodes unknown.
func (d dice) readings(s *usage.Cluster) fixture.Part {
	var windows parts
	for _, readings := range []*fixture.ReadingsBuilder{fixture.Readings(), fixture.LongReadings()} {
		used := map[*cluster.Node]cluster.Use{}
		for _, w := range s.Workloads {
			use := cluster.Use{CPU: 2.5 * d.Float64(), Memory: w.Requests.Use().Memory * (0.5 + d.Float64())}
			add := readings.Pod
			if w.VM != nil {
				add = readings.VM
			}
			add(w.Name, w.Node.Name, use.CPU, use.Memory/fixture.GiB).In(w.Namespace.Name)
			used[w.Node] = used[w.Node].Plus(use)
		}
		for _, n := range s.Nodes {
			if share := used[n].Over(n.Capacity); d.chance(93) {
				readings.Node(n.Name, share.CPU+0.2*d.Float64(), share.Memory+0.3*d.Float64())
			}
		}
		windows = append(windows, readings)
	}
	return windows
}
