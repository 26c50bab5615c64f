package model

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// workloadUpdater starts the migrations that give VMs a new launcher.
type workloadUpdater struct {
	api    *client
	config *clusterConfig
	jobs   *jobStore
}

// sync counts the VMs that need a new launcher, and moves them if
// workloadUpdateMethods has LiveMigrate. The method Evict is not modelled.
func (u *workloadUpdater) sync(ctx context.Context) (err error) {
	install := u.config.kubeVirt()
	due := slices.DeleteFunc(u.api.VMIs.List(), func(vmi *virtv1.VirtualMachineInstance) bool { return !u.needsNewLauncher(vmi) })
	if ptr.Deref(install.Status.OutdatedVirtualMachineInstanceWorkloads, 0) != len(due) {
		patch := fmt.Appendf(nil, `{"status":{"outdatedVirtualMachineInstanceWorkloads":%d}}`, len(due))
		_, err = u.api.Virt.KubeVirts(kubevirt.Namespace).Patch(ctx, kubevirt.Namespace, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	if !slices.Contains(install.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods, virtv1.WorkloadUpdateMethodLiveMigrate) {
		return err
	}
	for _, vmi := range due {
		if u.jobs.mayMigrate(vmi) && u.jobs.freeSlots("") > 0 {
			err = errors.Join(err, u.jobs.startMigration(ctx, vmi, "kubevirt-workload-update-", virtv1.WorkloadUpdateMigrationAnnotation, ""))
		}
	}
	return err
}

func (u *workloadUpdater) needsNewLauncher(vmi *virtv1.VirtualMachineInstance) bool {
	image := vmi.Status.LauncherContainerImageVersion
	return vmi.IsRunning() && vmi.DeletionTimestamp == nil && (image != "" && image != u.config.launcherImage() ||
		kubevirt.HasCondition(vmi, virtv1.VirtualMachineInstanceVCPUChange) || kubevirt.HasCondition(vmi, virtv1.VirtualMachineInstanceMemoryChange))
}
