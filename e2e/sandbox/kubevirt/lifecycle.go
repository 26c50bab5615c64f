package kubevirt

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
)

// Boot creates a VMI, and its launcher pod already bound to the VMI's status.nodeName.
func (m *Model) Boot(ctx context.Context, vmi *virtv1.VirtualMachineInstance) (*corev1.Pod, error) {
	created, err := m.virt.VirtualMachineInstances(vmi.Namespace).Create(ctx, vmi, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("create VMI %s: %w", nameOf(vmi), err)
	}
	pod, err := m.kube.CoreV1().Pods(vmi.Namespace).Create(ctx, m.Launcher(created), metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("create the launcher of %s: %w", nameOf(vmi), err)
	}
	return pod, nil
}

// Delete removes a VM at its owner's wish, so it does not appear in Stopped.
func (m *Model) Delete(ctx context.Context, vm types.NamespacedName) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	vmis := m.virt.VirtualMachineInstances(vm.Namespace)
	vmi, err := vmis.Get(ctx, vm.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("delete VM %s: %w", vm, err)
	}
	m.accounted[vmi.UID] = true
	return vmis.Delete(ctx, vm.Name, metav1.DeleteOptions{})
}

func (m *Model) watchForStops() error {
	_, err := m.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, object any) {
			if pod := object.(*corev1.Pod); pod.DeletionTimestamp != nil {
				m.doom(pod)
			}
		},
		DeleteFunc: func(object any) { m.doom(deleted[corev1.Pod](object)) },
	})
	if err != nil {
		return err
	}
	_, err = m.vmis.AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, object any) {
			if vmi := object.(*virtv1.VirtualMachineInstance); vmi.IsMarkedForEviction() {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.marked[nameOf(vmi)] = true
			}
		},
		DeleteFunc: func(object any) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.recordStop(deleted[virtv1.VirtualMachineInstance](object), "its VMI was deleted")
		},
	})
	return err
}

func deleted[T any](object any) *T {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	return object.(*T)
}

func (m *Model) doom(pod *corev1.Pod) {
	if IsLauncher(pod) && !finished(pod) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.doomed = append(m.doomed, pod)
	}
}

// stopDoomed stops each VM that has lost the pod in which it ran.
func (m *Model) stopDoomed(ctx context.Context) error {
	for ; len(m.doomed) > 0; m.doomed = m.doomed[1:] {
		pod := m.doomed[0]
		vm := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Annotations[virtv1.DomainAnnotation]}
		err := m.updateVMI(ctx, vm, func(vmi *virtv1.VirtualMachineInstance) {
			if metav1.IsControlledBy(pod, vmi) && vmi.Status.NodeName == pod.Spec.NodeName {
				m.recordStop(vmi, "its launcher pod "+pod.Name+" was evicted or deleted")
				vmi.Status.Phase = virtv1.Failed
			}
		})
		if ignoreNotFound(err) != nil {
			return fmt.Errorf("stop VM %s: %w", vm, err)
		}
	}
	return nil
}

func (m *Model) recordStop(vmi *virtv1.VirtualMachineInstance, why string) {
	if !m.accounted[vmi.UID] {
		m.accounted[vmi.UID] = true
		m.stopped = append(m.stopped, Stop{VM: nameOf(vmi), Why: why})
	}
}

func (m *Model) updateVMI(ctx context.Context, vm types.NamespacedName, change func(*virtv1.VirtualMachineInstance)) error {
	vmis := m.virt.VirtualMachineInstances(vm.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		vmi, err := vmis.Get(ctx, vm.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(vmi)
		_, err = vmis.Update(ctx, vmi, metav1.UpdateOptions{})
		return err
	})
}
