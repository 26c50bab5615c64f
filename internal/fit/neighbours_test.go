package fit_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

var web, cache = fixture.Matching("app", "web"), fixture.Matching("app", "cache")

func cacheOn(node string) *fixture.PodBuilder { return fixture.Pod("cache").On(node).App("cache") }

// zoned puts "from" in zone x, and "to" and "third" in the given zones.
func zoned(target, third string) fixture.Part {
	return parts{fixture.Node("from").Zone("x"), to().Zone(target), fixture.Node("third").Zone(third)}
}

func TestAntiAffinity(t *testing.T) {
	own, others := answer{move.PodAntiAffinity, "its anti-affinity"}, answer{move.PodAntiAffinity, "another's anti-affinity"}
	shy := pod(fixture.Apart(host, cache))
	cacheVM := func(node string) fixture.Part { return fixture.VM("cache").On(node).Label("app", "cache") }
	table{
		"nobody there":              {parts{shy, cacheOn("from")}, fits},
		"a member there":            {parts{shy, cacheOn("to")}, own},
		"a terminating member":      {parts{shy, cacheOn("to").Terminating()}, own},
		"in another namespace":      {parts{shy, cacheOn("to").In("other")}, fits},
		"a member on its way there": {parts{shy, cacheVM("from"), fixture.Migration("m", "cache").To("to")}, own},
		"a member on its way out":   {parts{shy, cacheVM("to"), fixture.Migration("m", "cache").TargetOn("from")}, own},
		"only preferred":            {parts{pod(fixture.PrefersApart(host, cache)), cacheOn("to")}, fits},
		"another's term":            {parts{vm(), cacheOn("to").Placed(fixture.Apart(host, web))}, others},
		"a member in the zone":      {parts{pod(fixture.Apart(zone, cache)), cacheOn("third"), zoned("y", "y")}, own},
		"a member in another zone":  {parts{pod(fixture.Apart(zone, cache)), cacheOn("third"), zoned("y", "z")}, fits},
		"nodes without the key":     {parts{pod(fixture.Apart(zone, cache)), cacheOn("to")}, fits},
		"a pod leaves its zone":     {parts{pod(fixture.Apart(zone, web)), zoned("x", "y")}, fits},
		"a VM meets its own source": {parts{vm(fixture.Apart(zone, web)), zoned("x", "y")}, own},
	}.run(t)
}

func TestAffinity(t *testing.T) {
	broken, clingy := answer{move.PodAffinity, "its affinity"}, pod(fixture.Near(host, cache))
	table{
		"a member there":           {parts{clingy, cacheOn("to")}, fits},
		"a member elsewhere":       {parts{clingy, cacheOn("from")}, broken},
		"no member at all":         {parts{clingy}, broken},
		"a terminating member":     {parts{clingy, cacheOn("to").Terminating()}, broken},
		"a member in the zone":     {parts{pod(fixture.Near(zone, cache)), cacheOn("third"), zoned("y", "y")}, fits},
		"the first of its kind":    {parts{pod(fixture.Near(host, web))}, fits},
		"first, without the key":   {parts{pod(fixture.Near(zone, web))}, broken},
		"not the first":            {parts{pod(fixture.Near(host, web)), replicas("from")}, broken},
		"a VM is never the first":  {parts{vm(fixture.Near(host, web))}, broken},
		"a VM within its own zone": {parts{vm(fixture.Near(zone, web)), zoned("x", "y")}, fits},
		"two terms met by two pods": {
			parts{pod(fixture.Near(host, cache), fixture.Near(host, web)), cacheOn("to"), replicas("to")}, broken,
		},
	}.run(t)
}

// replicas puts one more pod of w's app on each of the nodes.
func replicas(nodes ...string) fixture.Part {
	var all parts
	for i, node := range nodes {
		all = append(all, fixture.Pod(fmt.Sprint("replica-", i)).On(node).App("web"))
	}
	return all
}

func TestTopologySpread(t *testing.T) {
	type constraint = corev1.TopologySpreadConstraint
	hard := func(key string, changes ...func(*constraint)) fixture.Rule {
		return fixture.Spreads(key, corev1.DoNotSchedule, web, changes...)
	}
	skewed := answer{move.TopologySkew, "would be 2, over its maxSkew of 1"}
	even, third := replicas("from", "to"), fixture.Node("third")
	racked := parts{fixture.Node("from").Label("rack", "1"), to().Label("rack", "1"), third}
	tainted := fixture.Node("third").Taint("gpu", corev1.TaintEffectNoSchedule)
	ignoreAffinity := func(c *constraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) }
	honorTaints := func(c *constraint) { c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }
	twoDomains := func(c *constraint) { c.MinDomains = new(int32(2)) }
	threeDomains := func(c *constraint) { c.MinDomains = new(int32(3)) }
	table{
		"within maxSkew":             {parts{pod(hard(host)), even}, fits},
		"its old node is left empty": {parts{pod(hard(host)), replicas("to")}, skewed},
		"an empty domain":            {parts{pod(hard(host)), even, third}, skewed},
		"a larger maxSkew":           {parts{pod(hard(host, func(c *constraint) { c.MaxSkew = 2 })), even, third}, fits},
		"soft":                       {parts{pod(fixture.Spreads(host, corev1.ScheduleAnyway, web)), even, third}, fits},
		"a terminating member":       {parts{pod(hard(host)), fixture.Pod("old").On("to").App("web").Terminating()}, fits},
		"not a member itself":        {parts{pod(hard(host)).App("other"), even, third}, fits},
		"a node without the key":     {parts{pod(hard(zone))}, answer{move.TopologySkew, "lacks the label"}},
		"by zone":                    {parts{pod(hard(zone)), replicas("third"), zoned("y", "y")}, skewed},
		"a domain out of reach":      {parts{pod(hard(host), fixture.Selects("rack", "1")), even, racked}, fits},
		"reach is ignored":           {parts{pod(hard(host, ignoreAffinity), fixture.Selects("rack", "1")), even, racked}, skewed},
		"a tainted domain counts":    {parts{pod(hard(host)), even, tainted}, skewed},
		"taints are honoured":        {parts{pod(hard(host, honorTaints)), even, tainted}, fits},
		"too few domains":            {parts{pod(hard(host, threeDomains)), even}, skewed},
		"enough domains":             {parts{pod(hard(host, threeDomains)), replicas("from", "to", "third"), third}, fits},
		"a pinned VM is held to it":  {parts{vm(hard(host)), replicas("to")}, skewed},
		"a pinned VM in its zone":    {parts{vm(hard(zone)), zoned("x", "y")}, fits},
		"an unpinned VM in its zone": {parts{vm(hard(zone)), zoned("x", "y"), oldKubeVirt}, skewed},
		"a pin hides the zone":       {parts{vm(hard(zone, twoDomains)), replicas("from", "from", "third"), zoned("y", "y")}, fits},
		"a pin hides domains":        {parts{vm(hard(host, threeDomains)), replicas("from", "to", "third"), third}, skewed},
	}.run(t)
}
