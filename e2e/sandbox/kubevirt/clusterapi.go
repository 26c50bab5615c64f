package kubevirt

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// MachineLabel marks a VM that Cluster API manages, as those of HyperShift's node pools are.
const MachineLabel = "capk.cluster.x-k8s.io/kubevirt-machine-name"

// clusterAPI plays Cluster API's KubeVirt provider, which answers an eviction by deleting the VMI.
type clusterAPI struct{ objects *Objects }

func (c clusterAPI) watch() (reconcile.Queue, error) {
	queue := reconcile.NewQueue()
	return queue, c.objects.VMIs.OnChange(func(vmi *virtv1.VirtualMachineInstance, _ bool) { queue.Add(reconcile.Key(vmi)) })
}

func (c clusterAPI) sync(ctx context.Context, vm types.NamespacedName) error {
	vmi := c.objects.VMIs.Get(vm)
	if vmi == nil || vmi.DeletionTimestamp != nil || !vmi.IsMarkedForEviction() || vmi.Labels[MachineLabel] == "" ||
		ptr.Deref(vmi.Spec.EvictionStrategy, "") != virtv1.EvictionStrategyExternal {
		return nil
	}
	return c.objects.Virt.VirtualMachineInstances(vm.Namespace).Delete(ctx, vm.Name, metav1.DeleteOptions{})
}
