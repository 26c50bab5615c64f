package cluster

import (
	"slices"
	"strconv"

	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

const mebibyte = 1 << 20

// The parts of the memory that a launcher needs beside its guest's, from KubeVirt v1.6 to v1.9.
const (
	// processOverhead is for virt-launcher, its monitor, libvirt's daemons, QEMU and one I/O thread.
	processOverhead    = 228 * mebibyte
	overheadPerVCPU    = 8 * mebibyte
	graphicsOverhead   = 32 * mebibyte
	arm64Overhead      = 128 * mebibyte
	vfioOverhead       = 1024 * mebibyte
	metricsOverhead    = 1 * mebibyte
	tpmOverhead        = 53 * mebibyte
	guaranteedOverhead = 100 * mebibyte
	passtOverhead      = 250 * mebibyte
	// Probes that run a command have a part in common, and one each.
	probingOverhead, overheadPerProbe = 100 * mebibyte, 10 * mebibyte
	// Page tables take one byte for so many that the VM requests.
	bytesPerPageTableByte = 512
)

// memoryOverhead returns the bytes that KubeVirt adds to the VM's own request. It rounds as KubeVirt does, in kilobytes.
func (kv *KubeVirt) memoryOverhead(vmi *object.VMI) int64 {
	kilobytes := func(bytes int64) int64 { return (bytes + 999) / 1000 }
	domain := &vmi.Spec.Domain
	overhead := processOverhead + overheadPerVCPU*topologySize(domain.CPU) + featureOverhead(&vmi.Spec) +
		1000*kilobytes(domain.Resources.Requests.Memory().Value())/bytesPerPageTableByte
	if memory := domain.Memory; memory != nil && memory.ReservedOverhead.AddedOverhead != nil {
		overhead += memory.ReservedOverhead.AddedOverhead.Value()
	}
	if text := kv.config.AdditionalGuestMemoryOverheadRatio; text != nil {
		if ratio, err := strconv.ParseFloat(*text, 64); err == nil {
			overhead += 1000 * int64(float64(kilobytes(overhead))*(ratio-1))
		}
	}
	return overhead + kv.networkOverhead(domain.Devices.Interfaces)
}

func featureOverhead(spec *object.VMISpec) (overhead int64) {
	add := func(bytes int64, needed bool) {
		if needed {
			overhead += bytes
		}
	}
	devices := &spec.Domain.Devices
	add(graphicsOverhead, valueOr(devices.AutoattachGraphicsDevice, true))
	add(arm64Overhead, spec.Architecture == "arm64")
	add(vfioOverhead, len(devices.GPUs)+len(devices.HostDevices) > 0 ||
		slices.ContainsFunc(devices.Interfaces, func(nic object.VMIInterface) bool { return nic.SRIOV != nil }))
	add(metricsOverhead, slices.ContainsFunc(spec.Volumes, func(v object.VMIVolume) bool { return v.DownwardMetrics != nil }))
	add(tpmOverhead, devices.TPM != nil && valueOr(devices.TPM.Enabled, true))
	add(guaranteedOverhead, spec.Domain.CPU.DedicatedCPUPlacement || guaranteed(&spec.Domain.Resources))
	add(probingOverhead, spec.LivenessProbe.Exec != nil || spec.ReadinessProbe.Exec != nil)
	add(overheadPerProbe, spec.LivenessProbe.Exec != nil)
	add(overheadPerProbe, spec.ReadinessProbe.Exec != nil)
	return overhead
}

// guaranteed reports whether the VM asks for the quality of service of that name.
func guaranteed(r *virtv1.ResourceRequirements) bool {
	if len(r.Limits) == 0 {
		return false
	}
	memory, cpu := r.Requests.Memory(), r.Requests.Cpu()
	return !r.Limits.Memory().IsZero() && (memory.IsZero() || memory.Equal(*r.Limits.Memory())) && !cpu.IsZero() && cpu.Equal(*r.Limits.Cpu())
}

// networkOverhead counts each binding once, however many interfaces use it.
func (kv *KubeVirt) networkOverhead(interfaces []object.VMIInterface) (overhead int64) {
	if slices.ContainsFunc(interfaces, func(nic object.VMIInterface) bool { return nic.PasstBinding != nil }) {
		overhead += passtOverhead
	}
	if kv.config.NetworkConfiguration == nil {
		return overhead
	}
	for name, plugin := range kv.config.NetworkConfiguration.Binding {
		used := slices.ContainsFunc(interfaces, func(nic object.VMIInterface) bool { return nic.Binding != nil && nic.Binding.Name == name })
		if used && plugin.ComputeResourceOverhead != nil {
			overhead += plugin.ComputeResourceOverhead.Requests.Memory().Value()
		}
	}
	return overhead
}
