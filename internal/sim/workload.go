package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// workload is a VM, or one replica of an owner through all its replacements.
type workload struct {
	*Workloads
	// One of vm and replica is set.
	vm      *VMs
	replica *Pods

	name string
	vmi  *virtv1.VirtualMachineInstance
	// vmiAsRead is nil until the VMI is listed, and after each edit.
	vmiAsRead *object.VMI
	// pod is the active one, and finishedPods are the launchers that migrations left behind.
	pod          *pod
	finishedPods []*object.Pod
	busy         series
	stays        []stay
	// gaps are the times in which busy is only a guess.
	gaps []span

	migration *migration
	failures  int
	// left holds the hosts that we moved it from, since load last changed for another cause.
	left []*host
}

// stay is the time that a workload spent on one host under one name.
type stay struct {
	span
	host *host
	// The workload and its pod share a name, unless it is a VM.
	name, pod string
}

func (wl *workload) finished() bool {
	return wl.pod.Status.Phase == corev1.PodFailed || wl.pod.Status.Phase == corev1.PodSucceeded
}

// arrive starts a stay on the active pod's host, and ends the one before.
func (wl *workload) arrive(at time.Duration) {
	wl.leave(at)
	wl.stays = append(wl.stays, stay{span{at, never}, wl.pod.host, wl.name, wl.pod.Name})
}

func (wl *workload) leave(at time.Duration) {
	if last := len(wl.stays) - 1; last >= 0 {
		wl.stays[last].to = min(wl.stays[last].to, at)
	}
}

func (wl *workload) editVMI(change func(*virtv1.VirtualMachineInstance)) {
	wl.vmi, wl.vmiAsRead = wl.vmi.DeepCopy(), nil
	change(wl.vmi)
}

func (wl *workload) readVMI() *object.VMI {
	if wl.vmiAsRead == nil {
		wl.vmiAsRead = object.NewVMI(wl.vmi)
	}
	return wl.vmiAsRead
}

// awaitsEvacuation reports whether the VM is marked, and KubeVirt will migrate it.
func (wl *workload) awaitsEvacuation() bool {
	if wl.vm == nil || wl.vmi.Status.EvacuationNodeName == "" || wl.vm.NotMigratable != "" {
		return false
	}
	return wl.vm.EvictionStrategy == virtv1.EvictionStrategyLiveMigrate || wl.vm.EvictionStrategy == virtv1.EvictionStrategyLiveMigrateIfPossible
}
