package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const (
	vmiKind = "VirtualMachineInstance"
	// maxLabelValue bounds a VMI's name, which KubeVirt puts in a label on each migration.
	maxLabelValue = 63
)

// launch is a VMI and its pods, finished ones too.
type launch struct {
	vmi  *VMI
	pods []*Pod
}

// launches are sorted by namespace and name.
type launches struct {
	sorted []launch
	byName map[types.NamespacedName]*launch
}

func indexLaunches(vmis []*VMI) launches {
	l := launches{make([]launch, len(vmis)), make(map[types.NamespacedName]*launch, len(vmis))}
	for i, vmi := range sortedByName(vmis) {
		l.sorted[i].vmi, l.byName[nameOf(vmi)] = vmi, &l.sorted[i]
	}
	return l
}

// launched returns the VM that the pod runs, or nil if it is none of these.
func (l launches) launched(pod *Pod) *launch {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case owner == nil && pod.Labels[virtv1.AppLabel] == wellknown.LauncherApp:
		return l.byName[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Annotations[virtv1.DomainAnnotation]}]
	case owner != nil && owner.Kind == vmiKind:
		// A restarted VM keeps its name, while its last launcher may still be terminating.
		if vm := l.byName[types.NamespacedName{Namespace: pod.Namespace, Name: owner.Name}]; vm != nil && vm.vmi.UID == owner.UID {
			return vm
		}
	}
	return nil
}

func (b *builder) addVMs() {
	b.compareLaunchers()
	migrations := b.indexMigrations()
	vms := make([]VM, len(b.launches.sorted))
	for i, launch := range b.launches.sorted {
		if b.addVM(&vms[i], launch, migrations[nameOf(launch.vmi)]) {
			delete(migrations, nameOf(launch.vmi))
		}
	}
	b.deductStraySlots(migrations)
}

// addVM reports whether the VM takes room on any node.
func (b *builder) addVM(vm *VM, launch launch, migrations vmMigrations) bool {
	vmi, pods := launch.vmi, launch.pods
	if slices.ContainsFunc(pods, finished) {
		pods = slices.DeleteFunc(slices.Clone(pods), finished)
	}
	pod, node := b.activeLauncher(vmi, pods)
	if node == nil || (vmi.IsFinal() && len(pods) == 0) {
		return false
	}
	w := b.newWorkload(pod, b.demandOf(pod), node)
	b.Workloads = append(b.Workloads, w)
	*vm = VM{
		Instance: vmi, Pool: vmi.Labels[wellknown.NodePoolLabel], VCPUs: vcpus(vmi), Transfer: b.transfer(vmi),
		MarkedForEvacuation: markedForEvacuation(vmi), launchers: launch.pods,
	}
	w.Name, w.UID, w.VM = vmi.Name, vmi.UID, vm
	w.Leaving = vmi.DeletionTimestamp != nil || vmi.IsFinal()
	w.Held = w.Held || wellknown.Held(vmi)
	w.PrefersNoEviction = w.PrefersNoEviction || wellknown.Annotated(vmi, wellknown.PreferNoEvictionAnnotation)
	w.Family = b.vmFamily(vmi)
	w.Fixed, w.Occupied = fixedVM(vmi), b.KubeVirt.occupiedVM(vmi, pods)
	if cpu := vmi.Spec.Domain.CPU; cpu != nil && cpu.DedicatedCPUPlacement {
		w.PinnedCores = b.KubeVirt.dedicatedCores(w)
	}
	for _, other := range pods {
		if n := b.nodes[other.Spec.NodeName]; n != nil && (other != pod || n != node) {
			w.Remnants = append(w.Remnants, n)
		}
	}
	b.predictTarget(w, migrations.objects)
	b.trackMigrations(w, migrations, pods)
	if !w.Occupied.Refused() {
		w.Occupied = b.KubeVirt.awaited(vmi)
		w.Drainable = w.Occupied.Refused()
	}
	b.KubeVirt.LowestPriority = min(b.KubeVirt.LowestPriority, w.Priority)
	return true
}

// activeLauncher returns the newest pod on the VM's node. A VM that is starting
// is where its pod is, and one whose pod is not in view gets an empty stand-in.
func (b *builder) activeLauncher(vmi *VMI, pods []*Pod) (*Pod, *Node) {
	var active *Pod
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
		active = NewPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: vmi.Namespace, Labels: vmi.Labels}})
	}
	return active, b.nodes[vmi.Status.NodeName]
}

func fixedVM(vmi *VMI) move.Refusal {
	if c := vmiCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable); c != nil && c.Status == corev1.ConditionFalse {
		return move.Refuse(move.NotMigratable, "%s: %s", c.Reason, c.Message)
	}
	if len(vmi.Name) > maxLabelValue {
		return move.Refuse(move.NotMigratable, "KubeVirt cannot migrate a VM whose name is over %d characters long", maxLabelValue)
	}
	return move.Refusal{}
}

func vmiCondition(vmi *VMI, kind virtv1.VirtualMachineInstanceConditionType) *VMICondition {
	for i := range vmi.Status.Conditions {
		if c := &vmi.Status.Conditions[i]; c.Type == kind {
			return c
		}
	}
	return nil
}

func vmiHas(vmi *VMI, kind virtv1.VirtualMachineInstanceConditionType) bool {
	c := vmiCondition(vmi, kind)
	return c != nil && c.Status == corev1.ConditionTrue
}

func vcpus(vmi *VMI) float64 {
	if size := topologySize(vmi.Spec.Domain.CPU); size > 0 {
		return float64(size)
	}
	return max(1, vmi.Spec.Domain.Resources.Requests.Cpu().AsApproximateFloat64())
}
