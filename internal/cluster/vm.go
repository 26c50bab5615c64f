package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// maxLabelValue bounds a VMI's name, which KubeVirt puts in a label on each migration.
const maxLabelValue = 63

// vmPods is a VMI and its pods, finished ones too.
type vmPods struct {
	vmi  *object.VMI
	pods []*object.Pod
}

// vmIndex holds the VMs, sorted by namespace and name.
type vmIndex struct {
	sorted []vmPods
	byName map[types.NamespacedName]*vmPods
}

func indexVMs(vmis []*object.VMI) vmIndex {
	index := vmIndex{make([]vmPods, len(vmis)), make(map[types.NamespacedName]*vmPods, len(vmis))}
	for i, vmi := range object.SortedByName(vmis) {
		index.sorted[i].vmi, index.byName[nameOf(vmi)] = vmi, &index.sorted[i]
	}
	return index
}

// vmOf returns the VM that the pod runs, or nil if it is none of these.
func (index vmIndex) vmOf(pod *object.Pod) *vmPods {
	if vm := index.byName[types.NamespacedName{Namespace: pod.Namespace, Name: object.LauncherOf(pod)}]; vm != nil && vm.vmi.RunsIn(pod) {
		return vm
	}
	return nil
}

func (b *builder) addVMs() {
	b.namespaceIndex.compareLaunchers(b.vms.sorted)
	migrations := indexMigrations(b.Objects.Migrations, b.History)
	vms := make([]VM, len(b.vms.sorted))
	for i, found := range b.vms.sorted {
		if b.addVM(&vms[i], found, migrations[nameOf(found.vmi)]) {
			delete(migrations, nameOf(found.vmi))
		}
	}
	b.migrations.deductStraySlots(migrations)
}

// addVM reports whether the VM takes room on any node.
func (b *builder) addVM(vm *VM, found vmPods, migrations vmMigrations) bool {
	vmi, pods := found.vmi, found.pods
	if slices.ContainsFunc(pods, finished) {
		pods = slices.DeleteFunc(slices.Clone(pods), finished)
	}
	b.addIfPending(vmi, pods)
	pod, node := b.activeLauncher(vmi, pods)
	if node == nil || (vmi.IsFinal() && len(pods) == 0) {
		return false
	}
	w := b.newWorkload(pod, b.demands.of(pod), node)
	b.Workloads = append(b.Workloads, w)
	*vm = VM{
		Instance: vmi, Pool: vmi.Labels[wellknown.NodePoolLabel], VCPUs: vcpus(vmi), Transfer: b.policies.transfer(vmi),
		MarkedForEvacuation: markedForEvacuation(vmi), Launchers: found.pods,
	}
	w.Name, w.UID, w.VM = vmi.Name, vmi.UID, vm
	w.Terminating = vmi.DeletionTimestamp != nil || vmi.IsFinal()
	w.Held = w.Held || wellknown.Held(vmi)
	w.PrefersNoEviction = w.PrefersNoEviction || wellknown.Annotated(vmi, wellknown.PreferNoEvictionAnnotation)
	vm.EvacuatedOnCordon = b.KubeVirt.DrainTaint == corev1.TaintNodeUnschedulable && b.KubeVirt.evacuates(w)
	w.OwnerGroup = b.ownerGroups.ofVM(vmi)
	w.Unmovable, w.Busy = unmovableVM(vmi), b.KubeVirt.busyVM(vmi, pods)
	if cpu := vmi.Spec.Domain.CPU; cpu != nil && cpu.DedicatedCPUPlacement {
		w.PinnedCores = b.KubeVirt.dedicatedCores(w)
	}
	for _, other := range pods {
		if n := b.nodes[other.Spec.NodeName]; n != nil && (other != pod || n != node) {
			w.ReservedOn = append(w.ReservedOn, n)
		}
	}
	b.targets.predict(w, migrations.objects)
	b.migrations.track(w, migrations, pods)
	b.addIfStuck(w, migrations.objects, pods)
	if !w.Busy.Refused() {
		w.Busy = b.KubeVirt.awaited(vmi)
		w.Drainable = w.Busy.Refused()
	}
	b.KubeVirt.LowestPriority = min(b.KubeVirt.LowestPriority, w.Priority)
	return true
}

// activeLauncher returns the newest pod on the VM's node. A VM that is starting
// is where its pod is, and one whose pod is not in view gets an empty stand-in.
func (b *builder) activeLauncher(vmi *object.VMI, pods []*object.Pod) (*object.Pod, *Node) {
	var active *object.Pod
	for _, pod := range pods {
		if pod.Spec.NodeName == vmi.Status.NodeName && (active == nil || active.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			active = pod
		}
	}
	switch {
	case vmi.Status.NodeName == "" && len(pods) > 0:
		if pods[0].Spec.NodeName == "" {
			return pods[0], b.nodes[pods[0].Status.NominatedNodeName]
		}
		return pods[0], b.nodes[pods[0].Spec.NodeName]
	case active == nil && len(pods) > 0:
		active = pods[0]
	case active == nil:
		active = standIn(vmi)
	}
	return active, b.nodes[vmi.Status.NodeName]
}

func unmovableVM(vmi *object.VMI) move.Refusal {
	switch (vmi.Obstacles(nil) & object.Lasting).First() {
	case 0:
		return move.Refusal{}
	case object.NameTooLong:
		return move.Refuse(move.NotMigratable, "KubeVirt cannot migrate a VM whose name is over %d characters long", maxLabelValue)
	default:
		c := vmi.Condition(virtv1.VirtualMachineInstanceIsMigratable)
		return move.Refuse(move.NotMigratable, "%s: %s", c.Reason, c.Message)
	}
}

func vmiHas(vmi *object.VMI, kind virtv1.VirtualMachineInstanceConditionType) bool {
	return vmi.Has(kind)
}

func vcpus(vmi *object.VMI) float64 {
	if size := topologySize(vmi.Spec.Domain.CPU); size > 0 {
		return float64(size)
	}
	return max(1, vmi.Spec.Domain.Resources.Requests.Cpu().AsApproximateFloat64())
}

// LaunchersOf returns a test for the pods that run one of the VMIs.
func LaunchersOf(vmis []*object.VMI) func(*object.Pod) bool {
	vms := indexVMs(vmis)
	return func(pod *object.Pod) bool { return vms.vmOf(pod) != nil }
}

// LatencySensitive reports whether the VM has dedicated CPUs, or is a realtime one.
func (vm *VM) LatencySensitive() bool {
	cpu := vm.Instance.Spec.Domain.CPU
	return cpu != nil && (cpu.DedicatedCPUPlacement || cpu.Realtime != nil)
}
