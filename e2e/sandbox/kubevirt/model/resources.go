package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const (
	mib = 1 << 20
	// By default a launcher requests a tenth of a core for each vCPU, which is why requests hide load.
	allocationRatio = 10
)

var storageOverhead = resource.MustParse("50M")

func isGuaranteed(vmi *virtv1.VirtualMachineInstance) bool {
	return vmi.IsCPUDedicated() || vmi.WantsToHaveQOSGuaranteed()
}

// helperResources are those of a container other than compute.
func helperResources(cpu, memory, cpuLimit, memoryLimit string, guaranteed bool) corev1.ResourceRequirements {
	list := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	if guaranteed {
		cpu, memory = cpuLimit, memoryLimit
	}
	return corev1.ResourceRequirements{Requests: list(cpu, memory), Limits: list(cpuLimit, memoryLimit)}
}

func (r *renderer) computeResources(vmi *virtv1.VirtualMachineInstance, quotas []corev1.ResourceQuota) corev1.ResourceRequirements {
	compute := corev1.ResourceRequirements{Requests: devices(vmi), Limits: devices(vmi)}
	maps.Copy(compute.Requests, vmi.Spec.Domain.Resources.Requests)
	maps.Copy(compute.Limits, vmi.Spec.Domain.Resources.Limits)
	storage := compute.Requests[corev1.ResourceEphemeralStorage]
	storage.Add(storageOverhead)
	compute.Requests[corev1.ResourceEphemeralStorage] = storage

	// A quota on limits refuses a pod that has none.
	needsLimit := func(name corev1.ResourceName) bool {
		return slices.ContainsFunc(quotas, func(q corev1.ResourceQuota) bool {
			_, limited := q.Spec.Hard["limits."+name]
			return limited
		})
	}
	r.sizeCPU(compute, vmi, needsLimit(corev1.ResourceCPU))
	r.sizeMemory(compute, vmi, needsLimit(corev1.ResourceMemory))
	return compute
}

func devices(vmi *virtv1.VirtualMachineInstance) corev1.ResourceList {
	names := slices.Clone(kubevirt.Devices)
	for _, gpu := range vmi.Spec.Domain.Devices.GPUs {
		names = append(names, corev1.ResourceName(gpu.DeviceName))
	}
	for _, device := range vmi.Spec.Domain.Devices.HostDevices {
		names = append(names, corev1.ResourceName(device.DeviceName))
	}
	list := corev1.ResourceList{}
	for _, name := range names {
		list[name] = *resource.NewQuantity(list.Name(name, resource.DecimalSI).Value()+1, resource.DecimalSI)
	}
	return list
}

func (r *renderer) sizeCPU(compute corev1.ResourceRequirements, vmi *virtv1.VirtualMachineInstance, needsLimit bool) {
	vcpus := kubevirt.VCPUs(vmi)
	if vmi.IsCPUDedicated() {
		if vmi.Spec.Domain.CPU.IsolateEmulatorThread {
			vcpus++
		}
		cores := *resource.NewQuantity(vcpus, resource.DecimalSI)
		compute.Requests[corev1.ResourceCPU], compute.Limits[corev1.ResourceCPU] = cores, cores
		return
	}
	ratio := int64(cmp.Or(r.config.developer().CPUAllocationRatio, allocationRatio))
	request := cmp.Or(compute.Requests.Cpu().MilliValue(), compute.Limits.Cpu().MilliValue(), (1000*vcpus+ratio-1)/ratio)
	compute.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(request, resource.DecimalSI)
	if needsLimit && compute.Limits.Cpu().IsZero() {
		compute.Limits[corev1.ResourceCPU] = *resource.NewQuantity(vcpus, resource.DecimalSI)
	}
}

func (r *renderer) sizeMemory(compute corev1.ResourceRequirements, vmi *virtv1.VirtualMachineInstance, needsLimit bool) {
	bytes := func(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
	limit := compute.Limits.Memory().Value()
	request := cmp.Or(compute.Requests.Memory().Value(), limit, kubevirt.GuestMemory(vmi))
	if vmi.IsCPUDedicated() {
		limit = request
	}
	extra := r.overhead(vmi)
	if memory := vmi.Spec.Domain.Memory; memory != nil && memory.Hugepages != nil {
		name, size := corev1.ResourceName(corev1.ResourceHugePagesPrefix+memory.Hugepages.PageSize), min(request, kubevirt.GuestMemory(vmi))
		compute.Requests[name], compute.Limits[name] = bytes(size), bytes(size)
		extra -= size
	}
	compute.Requests[corev1.ResourceMemory] = bytes(request + extra)
	switch {
	case limit > 0:
		compute.Limits[corev1.ResourceMemory] = bytes(limit + extra)
	case needsLimit:
		compute.Limits[corev1.ResourceMemory] = bytes(2 * (request + extra))
	}
}

// overhead is the bytes that a launcher needs beyond its guest's memory.
func (r *renderer) overhead(vmi *virtv1.VirtualMachineInstance) int64 {
	domain := vmi.Spec.Domain
	// The launcher's processes, a thread for each vCPU and one for I/O, and video memory.
	total := (220 + 8*(kubevirt.VCPUs(vmi)+1) + 32) * mib
	// Page tables count only where the VMI itself has a request.
	total += domain.Resources.Requests.Memory().ScaledValue(resource.Kilo) * 1000 / 512
	if domain.Devices.TPM != nil {
		total += 53 * mib
	}
	if isGuaranteed(vmi) {
		total += 100 * mib
	}
	if ratio, err := strconv.ParseFloat(ptr.Deref(r.config.configuration().AdditionalGuestMemoryOverheadRatio, ""), 64); err == nil {
		kilobytes := float64((total + 999) / 1000) // KubeVirt scales whole ones
		total += 1000 * int64(kilobytes*(ratio-1))
	}
	return total
}
