package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// KubeVirt's own defaults.
const (
	defaultCPUAllocationRatio = 10
	defaultMemoryOvercommit   = 100
	defaultMemoryLimitRatio   = 2
)

// computeSize is what a launcher's compute container asks for. CPU is in millicores, and a limit of 0 is none.
type computeSize struct {
	cpu, cpuLimit       int64
	memory, memoryLimit int64
	hugepages           namedAmount
}

func computeIndex(pod *object.Pod) int {
	return slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == wellknown.ComputeContainer })
}

// size gives the VM the requests of its target pod. It keeps those of the source
// where KubeVirt's settings, or the VM's own size, are not in view.
func (p *targetPredictor) size(w *Workload) {
	vmi, i := w.VM.Instance, computeIndex(w.Pod)
	if i < 0 || !p.kubeVirt.showsRatios() || vmi.Status.Phase != virtv1.Running || w.Unmovable.Refused() ||
		topologySize(vmi.Spec.Domain.CPU) == 0 || w.VM.Memory() == 0 {
		return
	}
	source := w.Pod.Spec.Containers[i].Resources.Requests
	size := &computeSize{}
	size.cpu, size.cpuLimit = p.kubeVirt.cpuOf(vmi, w.Namespace)
	size.setMemory(vmi, w.Namespace, p.kubeVirt)
	if !p.kubeVirt.overheadKnown() {
		size.memory = max(size.memory, source.Memory().Value())
	}
	w.VM.size = size

	changes := []namedAmount{
		{corev1.ResourceCPU, size.cpu - source.Cpu().MilliValue()},
		{corev1.ResourceMemory, size.memory - source.Memory().Value()},
		{size.hugepages.name, size.hugepages.quantity - source.Name(size.hugepages.name, resource.BinarySI).Value()},
	}
	if changes = slices.DeleteFunc(changes, func(a namedAmount) bool { return a.quantity == 0 }); len(changes) > 0 {
		w.Requests = w.Requests.plus(p.resources.amounts(changes))
	}
}

// topologySize counts the vCPUs of a topology, and is 0 if none is given.
func topologySize(cpu *virtv1.CPU) int64 {
	if cpu == nil || cpu.Sockets+cpu.Cores+cpu.Threads == 0 {
		return 0
	}
	return int64(max(1, cpu.Sockets)) * int64(max(1, cpu.Cores)) * int64(max(1, cpu.Threads))
}

func (kv *KubeVirt) cpuOf(vmi *object.VMI, ns *Namespace) (request, limit int64) {
	domain := &vmi.Spec.Domain
	ioThreads := int64(valueOr(valueOr(domain.IOThreads, virtv1.DiskIOThreads{}).SupplementalPoolThreadCount, 0))
	cores := topologySize(domain.CPU) + ioThreads
	if domain.CPU.DedicatedCPUPlacement {
		if domain.CPU.IsolateEmulatorThread {
			if (cores+ioThreads)%2 == 0 && wellknown.Annotated(vmi, virtv1.EmulatorThreadCompleteToEvenParity) {
				cores++
			}
			cores++
		}
		return 1000 * cores, 1000 * cores
	}
	ratio := int64(cmp.Or(max(0, kv.developer().CPUAllocationRatio), defaultCPUAllocationRatio))
	request, limit = (1000*cores+ratio-1)/ratio, domain.Resources.Limits.Cpu().MilliValue()
	if own, asked := domain.Resources.Requests[corev1.ResourceCPU]; asked {
		request = own.MilliValue()
	}
	if limit == 0 && (ns.hasQuotaOn(corev1.ResourceLimitsCPU) || kv.limitsCPUIn.Matches(labels.Set(ns.Labels))) {
		limit = 1000 * cores
	}
	return request, limit
}

func (s *computeSize) setMemory(vmi *object.VMI, ns *Namespace, kv *KubeVirt) {
	domain := &vmi.Spec.Domain
	memory := valueOr(domain.Memory, object.VMIMemory{})
	guest := new(valueOr(memory.Guest, resource.Quantity{})).Value()
	overcommit := int64(cmp.Or(max(0, kv.developer().MemoryOvercommit), defaultMemoryOvercommit))
	limit := domain.Resources.Limits.Memory().Value()
	request := cmp.Or(domain.Resources.Requests.Memory().Value(), limit, guest*100/overcommit)
	if domain.CPU.DedicatedCPUPlacement {
		limit = request
	}
	limited, overhead := limit > 0, kv.memoryOverhead(vmi)
	if pages := memory.Hugepages; pages != nil {
		// The guest lives in the pages, and ordinary memory covers only what is asked beyond it.
		s.hugepages = namedAmount{corev1.ResourceName(corev1.ResourceHugePagesPrefix + pages.PageSize), min(request, cmp.Or(guest, request))}
		request, limit = request-s.hugepages.quantity, max(0, limit-cmp.Or(guest, limit))
	}
	if s.memory = request; memory.Hugepages != nil || !domain.Resources.OvercommitGuestOverhead {
		s.memory += overhead
	}
	if limited {
		s.memoryLimit = limit + overhead
	} else if ns.hasQuotaOn(corev1.ResourceLimitsMemory) {
		s.memoryLimit = int64(float64(s.memory) * ns.memoryLimitRatio())
	}
}

// hasQuotaOn is what has KubeVirt give a limit to a launcher whose VM sets none.
func (ns *Namespace) hasQuotaOn(name corev1.ResourceName) bool {
	return slices.ContainsFunc(ns.Quotas, func(q *corev1.ResourceQuota) bool {
		_, bounded := q.Spec.Hard[name]
		return bounded
	})
}

func (ns *Namespace) memoryLimitRatio() float64 {
	if ratio, err := strconv.ParseFloat(ns.Labels[virtv1.AutoMemoryLimitsRatioLabel], 64); err == nil && ratio >= 1 {
		return ratio
	}
	return defaultMemoryLimitRatio
}

// over returns the source's resources, devices and all, at this size.
func (s *computeSize) over(source corev1.ResourceRequirements) corev1.ResourceRequirements {
	resized := func(from corev1.ResourceList, cpu, memory int64) corev1.ResourceList {
		list := corev1.ResourceList{}
		maps.Copy(list, from)
		list[corev1.ResourceCPU] = *resource.NewMilliQuantity(cpu, resource.DecimalSI)
		list[corev1.ResourceMemory] = *resource.NewQuantity(memory, resource.BinarySI)
		list[s.hugepages.name] = *resource.NewQuantity(s.hugepages.quantity, resource.BinarySI)
		maps.DeleteFunc(list, func(_ corev1.ResourceName, q resource.Quantity) bool { return q.IsZero() })
		return list
	}
	return corev1.ResourceRequirements{Requests: resized(source.Requests, s.cpu, s.memory), Limits: resized(source.Limits, s.cpuLimit, s.memoryLimit)}
}
