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

// updateWorkloads counts the VMs that need a new launcher, and moves them if
// workloadUpdateMethods has LiveMigrate. The method Evict is not modelled.
func (m *Model) updateWorkloads(ctx context.Context) (err error) {
	install := m.install()
	due := slices.DeleteFunc(m.VMIs.List(), func(vmi *virtv1.VirtualMachineInstance) bool { return !m.needsNewLauncher(vmi) })
	if ptr.Deref(install.Status.OutdatedVirtualMachineInstanceWorkloads, 0) != len(due) {
		patch := fmt.Appendf(nil, `{"status":{"outdatedVirtualMachineInstanceWorkloads":%d}}`, len(due))
		_, err = m.Virt.KubeVirts(kubevirt.Namespace).Patch(ctx, kubevirt.Namespace, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	if !slices.Contains(install.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods, virtv1.WorkloadUpdateMethodLiveMigrate) {
		return err
	}
	for _, vmi := range due {
		if m.mayMigrate(vmi) && m.freeSlots("") > 0 {
			err = errors.Join(err, m.startMigration(ctx, vmi, "kubevirt-workload-update-", virtv1.WorkloadUpdateMigrationAnnotation, ""))
		}
	}
	return err
}

func (m *Model) needsNewLauncher(vmi *virtv1.VirtualMachineInstance) bool {
	image := vmi.Status.LauncherContainerImageVersion
	return vmi.IsRunning() && vmi.DeletionTimestamp == nil && (image != "" && image != *m.image.Load() ||
		kubevirt.HasCondition(vmi, virtv1.VirtualMachineInstanceVCPUChange) || kubevirt.HasCondition(vmi, virtv1.VirtualMachineInstanceMemoryChange))
}
