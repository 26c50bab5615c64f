package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const cpu = corev1.ResourceCPU

func TestRequests(t *testing.T) {
	const gpu, hugepages = "example.com/gpu", "hugepages-1Gi"
	four := pod().Requests(cpu, "4")
	other := func(request string) *fixture.PodBuilder { return fixture.Pod("other").On("to").Requests(cpu, request) }
	short := func(detail string) answer { return answer{move.InsufficientResources, detail} }
	large := func(node string) fixture.Part { return fixture.VM("large").On(node).Size(2, "62Gi") }
	table{
		"exactly":              {parts{four, other("12")}, fits},
		"a millicore short":    {parts{four, other("12001m")}, short("3999m")},
		"a terminating pod":    {parts{four, other("13").Terminating()}, short("cpu")},
		"a nominated pod":      {parts{four, other("13").Nominated("to")}, short("cpu")},
		"a finished pod":       {parts{four, other("13").Phase(corev1.PodSucceeded)}, fits},
		"what it asks none of": {parts{pod().Requests(cpu, "0"), other("17")}, fits},
		"memory":               {parts{vm(), large("to")}, short("memory")},
		"a queued migration":   {parts{vm(), large("from"), fixture.Migration("m", "large").To("to")}, short("memory")},
		"a VM on its way out":  {parts{vm(), large("to"), fixture.Migration("m", "large").TargetOn("from")}, short("memory")},
		"a target counts once": {parts{vm(), fixture.VM("half").On("from").Size(2, "40Gi"), fixture.Migration("m", "half").TargetOn("to")}, fits},
		"pod slots":            {parts{pod(), other("1"), to().Offers(corev1.ResourcePods, "1")}, short("pods")},
		"a device":             {parts{pod().Requests(gpu, "1"), to().Offers(gpu, "1")}, fits},
		"no such device":       {parts{pod().Requests(gpu, "1")}, short(gpu)},
		"hugepages":            {parts{pod().Requests(hugepages, "2Gi"), to().Offers(hugepages, "2Gi")}, fits},
		"too few hugepages":    {parts{pod().Requests(hugepages, "2Gi"), to().Offers(hugepages, "1Gi")}, short(hugepages)},
	}.runFor(t, move.Urgent, policy.Base())
}

func TestPreemption(t *testing.T) {
	victim := fixture.VM("victim").On("from")
	important := func(request string) *fixture.PodBuilder { return pod().Priority(10).Requests(cpu, request) }
	table{
		"room twice over":  {parts{important("8"), victim}, fits},
		"room once":        {parts{important("9"), victim}, answer{move.PreemptionRisk, "twice"}},
		"equal priority":   {parts{important("9").Priority(0), victim}, fits},
		"no VM to preempt": {parts{important("9")}, fits},
		"it never preempts": {
			parts{important("9").With(func(p *corev1.Pod) { p.Spec.PreemptionPolicy = new(corev1.PreemptNever) }), victim}, fits,
		},
		"a VM above another": {
			parts{vm().Size(2, "40Gi").WithLauncher(func(p *fixture.PodBuilder) { p.Priority(10) }), victim}, answer{move.PreemptionRisk, "memory"},
		},
	}.run(t)
}

func TestHostPorts(t *testing.T) {
	type port = corev1.ContainerPort
	both := func(own, others port) parts {
		return parts{pod().HostPort(own), fixture.Pod("other").On("to").HostPort(others)}
	}
	http, taken := port{HostPort: 80}, answer{move.HostPortTaken, "default/other uses port 80/TCP"}
	table{
		"the same port":       {both(http, http), taken},
		"another port":        {both(http, port{HostPort: 81}), fits},
		"another protocol":    {both(http, port{HostPort: 80, Protocol: corev1.ProtocolUDP}), fits},
		"another address":     {both(port{HostPort: 80, HostIP: "192.0.2.1"}, port{HostPort: 80, HostIP: "192.0.2.2"}), fits},
		"every address":       {both(port{HostPort: 80, HostIP: "192.0.2.1"}, port{HostPort: 80, HostIP: "0.0.0.0"}), taken},
		"a terminating owner": {parts{pod().HostPort(http), fixture.Pod("other").On("to").HostPort(http).Terminating()}, taken},
	}.run(t)
}

func TestCeilings(t *testing.T) {
	// The VM uses a tenth of a node's CPU and of its memory.
	using := func(b *fixture.ReadingsBuilder, cpu, memory float64) *fixture.ReadingsBuilder {
		return b.Node("from", 0.5, 0.5).Node("to", cpu, memory).VM("w", "from", 1.6, 6.4)
	}
	now := func(cpu, memory float64) *fixture.ReadingsBuilder { return using(fixture.Readings(), cpu, memory) }
	overCPU, overMemory := answer{move.AboveCeiling, "CPU use on to would reach 91%"}, answer{move.AboveCeiling, "memory use on to would reach 91%"}
	leaving := parts{fixture.VM("leaving").On("to"), fixture.Migration("m", "leaving").TargetOn("from")}
	table{
		"exactly on both":             {parts{vm(), now(0.8, 0.8)}, fits},
		"CPU":                         {parts{vm(), now(0.81, 0.5)}, overCPU},
		"memory":                      {parts{vm(), now(0.5, 0.81)}, overMemory},
		"only in the long window":     {parts{vm(), now(0.1, 0.1), using(fixture.LongReadings(), 0.81, 0.1)}, overCPU},
		"a leaving VM keeps its CPU":  {parts{vm(), leaving, now(0.81, 0.5).VM("leaving", "to", 4, 8)}, overCPU},
		"and its memory":              {parts{vm(), leaving, now(0.5, 0.81).VM("leaving", "to", 4, 8)}, overMemory},
		"requests stand in, and fit":  {parts{vm(), fixture.VM("other").On("to").Size(2, "53Gi")}, fits},
		"requests stand in, too many": {parts{vm(), fixture.VM("other").On("to").Size(2, "54Gi")}, overMemory},
	}.run(t)
	table{
		"Rules passes the CPU ceiling": {parts{vm(), now(0.81, 0.5)}, fits},
		"nothing passes the other":     {parts{vm(), now(0.5, 0.81)}, overMemory},
	}.runFor(t, move.Urgent, policy.Base())
}

func TestQuota(t *testing.T) {
	memory := func(used string) *fixture.QuotaBuilder {
		return fixture.Quota("q").Limits(corev1.ResourceRequestsMemory, used, "16Gi")
	}
	ofClass := memory("16Gi").With(func(q *corev1.ResourceQuota) {
		q.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{
			{ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn, Values: []string{"gold"}},
		}}
	})
	gold := vm().WithLauncher(func(p *fixture.PodBuilder) { p.With(func(p *corev1.Pod) { p.Spec.PriorityClassName = "gold" }) })
	other, exceeded := fixture.VM("other").On("from"), answer{move.QuotaExceeded, "requests.memory"}
	table{
		"room for both pods":          {parts{vm(), memory("12Gi")}, fits},
		"room for one":                {parts{vm(), memory("13Gi")}, exceeded},
		"pods":                        {parts{vm(), fixture.Quota("q").Limits(corev1.ResourcePods, "3", "3")}, answer{move.QuotaExceeded, "pods to 4"}},
		"what it asks none of":        {parts{vm(), fixture.Quota("q").Limits(corev1.ResourceServices, "4", "3")}, fits},
		"another namespace's":         {parts{vm(), memory("16Gi").In("other")}, fits},
		"a queued migration counts":   {parts{vm(), memory("12Gi"), other, fixture.Migration("m", "other")}, exceeded},
		"a target is counted already": {parts{vm(), memory("12Gi"), other, fixture.Migration("m", "other").TargetOn("to")}, fits},
		"a pod frees its own":         {parts{pod(), memory("16Gi")}, fits},
		"a quota that has shrunk":     {parts{pod(), memory("17Gi")}, exceeded},
		"outside its scope":           {parts{vm(), memory("16Gi").Scoped(corev1.ResourceQuotaScopeTerminating)}, fits},
		"inside its scope":            {parts{vm(), memory("16Gi").Scoped(corev1.ResourceQuotaScopeNotBestEffort)}, exceeded},
		"another priority class":      {parts{vm(), ofClass}, fits},
		"its priority class":          {parts{gold, ofClass}, exceeded},
	}.run(t)
}
