package model

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// client adds the reads and writes that several controllers share to the clients and stores.
type client struct{ *kubevirt.Objects }

func (api *client) liveLaunchers(vmi *virtv1.VirtualMachineInstance) []*corev1.Pod {
	return slices.DeleteFunc(api.Launchers(vmi), kubevirt.IsFinished)
}

func (api *client) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	return reconcile.IgnoreNotFound(api.Kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}))
}

func (api *client) updateVMI(ctx context.Context, vm types.NamespacedName, change func(*virtv1.VirtualMachineInstance)) error {
	vmis := api.Virt.VirtualMachineInstances(vm.Namespace)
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
