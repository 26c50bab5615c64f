package kubevirt

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// VMIs returns all VMIs as last seen. They must not be changed.
func (k *KubeVirt) VMIs() []*virtv1.VirtualMachineInstance { return k.objects.VMIs.List() }

// VMI returns one VMI as last seen, or nil. It must not be changed.
func (k *KubeVirt) VMI(vm types.NamespacedName) *virtv1.VirtualMachineInstance {
	return k.objects.VMIs.Get(vm)
}

// Launcher returns the pod in which a VM runs as last seen, or nil. It must not be changed.
func (k *KubeVirt) Launcher(vm types.NamespacedName) *corev1.Pod {
	if vmi := k.VMI(vm); vmi != nil {
		return k.objects.Launcher(vmi)
	}
	return nil
}

// VirtualMachine returns a VM with the VMI as its template. Nothing restarts it once it stops.
func VirtualMachine(vmi *virtv1.VirtualMachineInstance) *virtv1.VirtualMachine {
	return &virtv1.VirtualMachine{
		ObjectMeta: metav1.ObjectMeta{Namespace: vmi.Namespace, Name: vmi.Name},
		Spec: virtv1.VirtualMachineSpec{RunStrategy: new(virtv1.RunStrategyManual), Template: &virtv1.VirtualMachineInstanceTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: vmi.Labels, Annotations: vmi.Annotations}, Spec: vmi.Spec,
		}},
	}
}

// Boot makes a VirtualMachine of the VMI, starts it on the VMI's status.nodeName, and returns once
// it is ready. The rest of the status is what virt-handler reports of it. Without a node, it
// also returns once the scheduler has refused the VM.
func (k *KubeVirt) Boot(ctx context.Context, wanted *virtv1.VirtualMachineInstance) error {
	key, vms := reconcile.Key(wanted), k.objects.Virt.VirtualMachines(wanted.Namespace)
	k.handler.expect(key, wanted.Status)
	vm, err := vms.Create(ctx, VirtualMachine(wanted), metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("create VM %s: %w", key, err)
	}
	if err := k.backend.Boot(ctx, vm, wanted.Status.NodeName); err != nil {
		return fmt.Errorf("start VM %s: %w", key, err)
	}
	return k.await(ctx, key, "to be ready", func(vmi *virtv1.VirtualMachineInstance) bool {
		if vmi != nil && vmi.IsScheduling() && slices.ContainsFunc(k.objects.Launchers(vmi), IsRefused) {
			return true
		}
		return vmi != nil && vmi.IsRunning() && (HasCondition(vmi, virtv1.VirtualMachineInstanceReady) || HasCondition(vmi, virtv1.VirtualMachineInstancePaused))
	})
}

// IsRefused reports whether the scheduler has found no node for a pod.
func IsRefused(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}

// Update edits a running VM's template, and returns once done says that its VMI has followed.
func (k *KubeVirt) Update(ctx context.Context, vm types.NamespacedName, change func(*virtv1.VirtualMachineInstanceSpec), done func(*virtv1.VirtualMachineInstance) bool) error {
	vms := k.objects.Virt.VirtualMachines(vm.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := vms.Get(ctx, vm.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(&object.Spec.Template.Spec)
		_, err = vms.Update(ctx, object, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("update VM %s: %w", vm, err)
	}
	return k.await(ctx, vm, "to follow its template", func(vmi *virtv1.VirtualMachineInstance) bool { return vmi != nil && done(vmi) })
}

// SetStatus changes a VMI's status as its virt-handler. virt-api ignores such a change by a user.
func (k *KubeVirt) SetStatus(ctx context.Context, vm types.NamespacedName, change func(*virtv1.VirtualMachineInstanceStatus)) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		vmi, err := k.objects.Virt.VirtualMachineInstances(vm.Namespace).Get(ctx, vm.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return k.handler.write(ctx, vmi, vmi.Status.NodeName, func(vmi *virtv1.VirtualMachineInstance) { change(&vmi.Status) })
	})
	if err != nil {
		return fmt.Errorf("set the status of %s: %w", vm, err)
	}
	return k.CatchUp(ctx)
}

// Delete shuts a VM down at its owner's wish, so it does not appear in Stopped. It returns once
// the VMI is gone.
func (k *KubeVirt) Delete(ctx context.Context, vm types.NamespacedName) error {
	vmis := k.objects.Virt.VirtualMachineInstances(vm.Namespace)
	vmi, err := vmis.Get(ctx, vm.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("delete VM %s: %w", vm, err)
	}
	k.observer.excuse(vmi.UID)
	if err := vmis.Delete(ctx, vm.Name, metav1.DeleteOptions{}); err != nil {
		return fmt.Errorf("delete VM %s: %w", vm, err)
	}
	if err := k.await(ctx, vm, "to go", func(vmi *virtv1.VirtualMachineInstance) bool { return vmi == nil }); err != nil {
		return err
	}
	vms := k.objects.Virt.VirtualMachines(vm.Namespace)
	if err := vms.Delete(ctx, vm.Name, metav1.DeleteOptions{}); err != nil {
		return fmt.Errorf("delete VM %s: %w", vm, err)
	}
	return reconcile.Await(ctx, "VM "+vm.String()+" to go", func(ctx context.Context) (bool, error) {
		_, err := vms.Get(ctx, vm.Name, metav1.GetOptions{})
		return err != nil, reconcile.IgnoreNotFound(err)
	})
}

// ForceDelete is Delete after the VMI's finalizers have been removed, so that it vanishes before
// KubeVirt can end its migration.
func (k *KubeVirt) ForceDelete(ctx context.Context, vm types.NamespacedName) error {
	patch := []byte(`{"metadata":{"finalizers":null}}`)
	if _, err := k.objects.Virt.VirtualMachineInstances(vm.Namespace).Patch(ctx, vm.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("remove the finalizers of %s: %w", vm, err)
	}
	return k.Delete(ctx, vm)
}

func (k *KubeVirt) await(ctx context.Context, vm types.NamespacedName, what string, done func(*virtv1.VirtualMachineInstance) bool) error {
	err := reconcile.Await(ctx, fmt.Sprint("VMI ", vm, " ", what), func(context.Context) (bool, error) { return done(k.VMI(vm)), nil })
	if vmi := k.VMI(vm); err != nil && vmi != nil {
		return fmt.Errorf("%w (it is %s, with the conditions %+v)", err, vmi.Status.Phase, vmi.Status.Conditions)
	}
	return err
}
