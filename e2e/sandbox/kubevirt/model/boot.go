package model

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// hotplugRatio is how many times its first sockets and memory a VM may grow to.
const hotplugRatio = 4

// Boot implements kubevirt.Backend. With a host it goes straight to the phase Scheduled, which
// keeps large clusters quick to fill.
func (m *Model) Boot(ctx context.Context, vm *virtv1.VirtualMachine, host string) error {
	vmi := m.Instance(vm, host)
	if host == "" {
		vmi.Status.Phase, vmi.Status.Conditions[0].Status = virtv1.Scheduling, corev1.ConditionFalse
		delete(vmi.Labels, virtv1.NodeNameLabel)
	}
	if hasState(vmi) {
		claim, err := m.api.stateClaim(ctx, vmi, labels.Set{kubevirt.StateClaimLabel: vmi.Name})
		if err != nil {
			return err
		}
		showState(vmi, claim)
	}
	vmi, err := m.api.Virt.VirtualMachineInstances(vm.Namespace).Create(ctx, vmi, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	quotas, err := m.api.Kube.CoreV1().ResourceQuotas(vm.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	_, err = m.api.Kube.CoreV1().Pods(vm.Namespace).Create(ctx, m.FirstLauncher(vmi, quotas.Items), metav1.CreateOptions{})
	return err
}

// FirstLauncher returns the pod in which a VMI boots, bound to its status.nodeName. It lacks the
// readiness gate of later ones, which would cost two more writes for each VM of a large cluster.
func (m *Model) FirstLauncher(vmi *virtv1.VirtualMachineInstance, quotas []corev1.ResourceQuota) *corev1.Pod {
	pod := m.render.launcher(vmi, vmi.UID, quotas, shownState(vmi))
	pod.Spec.NodeName = vmi.Status.NodeName
	return pod
}

// Instance returns a VM's VMI with virt-api's defaults, as it is handed to a host's virt-handler.
func (m *Model) Instance(vm *virtv1.VirtualMachine, host string) *virtv1.VirtualMachineInstance {
	template := vm.Spec.Template.DeepCopy()
	vmi := &virtv1.VirtualMachineInstance{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: vm.Namespace, Name: vm.Name, Annotations: template.ObjectMeta.Annotations,
			Labels:          labels.Merge(template.ObjectMeta.Labels, labels.Set{virtv1.NodeNameLabel: host}),
			Finalizers:      []string{virtv1.VirtualMachineInstanceFinalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(vm, virtv1.VirtualMachineGroupVersionKind)},
		},
		Spec: template.Spec,
		Status: virtv1.VirtualMachineInstanceStatus{
			Phase: virtv1.Scheduled, NodeName: host, LauncherContainerImageVersion: m.config.launcherImage(),
			Conditions: []virtv1.VirtualMachineInstanceCondition{{Type: virtv1.VirtualMachineInstanceReady, Status: corev1.ConditionTrue}},
		},
	}
	vmi.Spec.EvictionStrategy = cmp.Or(vmi.Spec.EvictionStrategy, m.config.configuration().EvictionStrategy, new(virtv1.EvictionStrategyNone))
	if cpu := vmi.Spec.Domain.CPU; cpu != nil {
		cpu.Model, cpu.MaxSockets = cmp.Or(cpu.Model, virtv1.CPUModeHostModel), cmp.Or(cpu.MaxSockets, hotplugRatio*cpu.Sockets)
		vmi.Status.CurrentCPUTopology = &virtv1.CPUTopology{Sockets: cpu.Sockets, Cores: cpu.Cores, Threads: cpu.Threads}
	}
	if memory := vmi.Spec.Domain.Memory; memory != nil && memory.Guest != nil {
		memory.MaxGuest = cmp.Or(memory.MaxGuest, resource.NewQuantity(hotplugRatio*memory.Guest.Value(), resource.BinarySI))
		vmi.Status.Memory = &virtv1.MemoryStatus{GuestAtBoot: memory.Guest, GuestCurrent: memory.Guest, GuestRequested: memory.Guest}
	}
	return vmi
}
