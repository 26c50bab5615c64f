package model

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// syncVMI keeps a VMI in step with its VM and its pods.
func (m *Model) syncVMI(ctx context.Context, key types.NamespacedName) error {
	vmi := m.VMIs.Get(key)
	if vmi == nil {
		return nil
	}
	if vmi.DeletionTimestamp != nil {
		return m.remove(ctx, vmi)
	}
	launcher := m.Launcher(vmi)
	if !vmi.IsRunning() || !kubevirt.IsUp(launcher) {
		return nil
	}
	updated := vmi.DeepCopy()
	m.followTemplate(updated)
	m.noteImage(updated, launcher)
	if err := m.syncVolumes(ctx, updated, launcher); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(vmi, updated) {
		_, err := m.Virt.VirtualMachineInstances(vmi.Namespace).Update(ctx, updated, metav1.UpdateOptions{})
		return err
	}
	return m.syncLauncher(ctx, vmi, launcher)
}

func (m *Model) noteImage(vmi *virtv1.VirtualMachineInstance, launcher *corev1.Pod) {
	vmi.Status.LauncherContainerImageVersion = launcher.Spec.Containers[0].Image
	delete(vmi.Labels, virtv1.OutdatedLauncherImageLabel)
	if vmi.Status.LauncherContainerImageVersion != *m.image.Load() {
		vmi.Labels[virtv1.OutdatedLauncherImageLabel] = ""
	}
}

// syncLauncher adopts a target pod once the guest has arrived in it.
func (m *Model) syncLauncher(ctx context.Context, vmi *virtv1.VirtualMachineInstance, pod *corev1.Pod) (err error) {
	pods, updated := m.Kube.CoreV1().Pods(pod.Namespace), pod.DeepCopy()
	for _, label := range []string{virtv1.NodeNameLabel, virtv1.OutdatedLauncherImageLabel} {
		delete(updated.Labels, label)
		if value, ok := vmi.Labels[label]; ok {
			updated.Labels[label] = value
		}
	}
	switch {
	case !equality.Semantic.DeepEqual(pod.Labels, updated.Labels):
		_, err = pods.Update(ctx, updated, metav1.UpdateOptions{})
	case len(pod.Spec.ReadinessGates) > 0 && !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == virtv1.VirtualMachineUnpaused }):
		updated.Status.Conditions = append(updated.Status.Conditions, corev1.PodCondition{Type: virtv1.VirtualMachineUnpaused, Status: corev1.ConditionTrue})
		_, err = pods.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	}
	return err
}

// remove deletes the pods of a deleted VMI, and releases it once it has ended.
func (m *Model) remove(ctx context.Context, vmi *virtv1.VirtualMachineInstance) (err error) {
	pods := m.Launchers(vmi)
	for _, pod := range pods {
		err = errors.Join(err, m.deletePod(ctx, pod))
	}
	if len(pods) > 0 || !vmi.IsFinal() {
		return err
	}
	return m.updateVMI(ctx, reconcile.Key(vmi), func(vmi *virtv1.VirtualMachineInstance) {
		vmi.Finalizers = slices.DeleteFunc(vmi.Finalizers, func(f string) bool { return f == virtv1.VirtualMachineInstanceFinalizer })
	})
}

func (m *Model) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	return reconcile.IgnoreNotFound(m.Kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}))
}

func (m *Model) updateVMI(ctx context.Context, vm types.NamespacedName, change func(*virtv1.VirtualMachineInstance)) error {
	vmis := m.Virt.VirtualMachineInstances(vm.Namespace)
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
