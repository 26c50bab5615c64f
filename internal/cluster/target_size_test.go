package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
)

type config = virtv1.KubeVirtConfiguration

func amountsOf(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

// The end-to-end tests hold the same arithmetic against the pods that virt-controller renders.
func TestTargetSize(t *testing.T) {
	guest := func(change func(*virtv1.DomainSpec)) *fixture.VMBuilder {
		return db().Size(2, "8Gi").With(func(v *vmi) { change(&v.Spec.Domain) })
	}
	plain := func() *fixture.VMBuilder { return guest(func(*virtv1.DomainSpec) {}) }
	current := func(c config) fixture.Part { return fixture.KubeVirt("v1.9.0", c) }
	developer := func(d virtv1.DeveloperConfiguration) fixture.Part { return current(config{DeveloperConfiguration: &d}) }
	stock := current(config{})
	quota := fixture.Quota("q").Limits(corev1.ResourceLimitsMemory, "0", "1Ti").Limits(corev1.ResourceLimitsCPU, "0", "100")
	bloated := func() *fixture.VMBuilder {
		return plain().WithLauncher(func(p *fixture.PodBuilder) { p.Requests(corev1.ResourceMemory, "9Gi") })
	}
	for name, tc := range map[string]struct {
		parts            fixture.Parts
		requests, limits corev1.ResourceList
	}{
		"by default":           {fixture.Parts{stock, plain()}, amountsOf("cpu", "200m", "memory", "8468Mi"), nil},
		"another CPU ratio":    {fixture.Parts{developer(virtv1.DeveloperConfiguration{CPUAllocationRatio: 3}), plain()}, amountsOf("cpu", "667m", "memory", "8468Mi"), nil},
		"memory overcommitted": {fixture.Parts{developer(virtv1.DeveloperConfiguration{MemoryOvercommit: 200}), plain()}, amountsOf("cpu", "200m", "memory", "4372Mi"), nil},
		"twice the overhead":   {fixture.Parts{current(config{AdditionalGuestMemoryOverheadRatio: new("2")}), plain()}, amountsOf("cpu", "200m", "memory", "9168748568"), nil},
		"hotplugged": {
			fixture.Parts{stock, guest(func(d *virtv1.DomainSpec) { d.CPU.Sockets, d.Memory.Guest = 2, new(resource.MustParse("16Gi")) })},
			amountsOf("cpu", "400m", "memory", "16676Mi"), nil,
		},
		"a TPM": {fixture.Parts{stock, guest(func(d *virtv1.DomainSpec) { d.Devices.TPM = &virtv1.TPMDevice{} })}, amountsOf("cpu", "200m", "memory", "8521Mi"), nil},
		"dedicated CPUs": {
			fixture.Parts{stock, guest(func(d *virtv1.DomainSpec) { d.CPU.DedicatedCPUPlacement, d.CPU.IsolateEmulatorThread = true, true })},
			amountsOf("cpu", "3", "memory", "8568Mi"), amountsOf("cpu", "3", "memory", "8568Mi"),
		},
		"hugepages": {
			fixture.Parts{stock, guest(func(d *virtv1.DomainSpec) { d.Memory.Hugepages = &virtv1.Hugepages{PageSize: "1Gi"} })},
			amountsOf("cpu", "200m", "memory", "276Mi", "hugepages-1Gi", "8Gi"), amountsOf("hugepages-1Gi", "8Gi"),
		},
		"under a quota": {fixture.Parts{stock, plain(), quota}, amountsOf("cpu", "200m", "memory", "8468Mi"), amountsOf("cpu", "2", "memory", "16936Mi")},
		"the namespace's own ratio": {
			fixture.Parts{stock, plain(), quota, fixture.Namespace(fixture.DefaultNamespace, map[string]string{virtv1.AutoMemoryLimitsRatioLabel: "1.5"}, nil)},
			amountsOf("cpu", "200m", "memory", "8468Mi"), amountsOf("cpu", "2", "memory", "12702Mi"),
		},
		"smaller than its source":        {fixture.Parts{stock, bloated()}, amountsOf("cpu", "200m", "memory", "8468Mi"), nil},
		"but not on an unknown KubeVirt": {fixture.Parts{fixture.KubeVirt("v1.12.0", config{}), bloated()}, amountsOf("cpu", "200m", "memory", "9Gi"), nil},
		"without KubeVirt's settings":    {fixture.Parts{plain()}, amountsOf("cpu", "200m", "memory", "8Gi"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(tc.parts)
			w := fixture.Workload(t, s, "db")
			next := w.NextPod().Object()
			check(t, "requests", tc.requests, resourcehelper.PodRequests(next, resourcehelper.PodResourcesOptions{}))
			check(t, "limits", tc.limits, resourcehelper.PodLimits(next, resourcehelper.PodResourcesOptions{}))
			check(t, "room needed", []int64{tc.requests.Cpu().MilliValue(), tc.requests.Memory().Value()},
				[]int64{w.Requests.Of(cluster.CPU), w.Requests.Of(cluster.Memory)})
			check(t, "room held", w.Pod.Spec.Containers[0].Resources.Requests.Memory().Value(), w.RequestsOn(w.Node).Of(cluster.Memory))
		})
	}
}
