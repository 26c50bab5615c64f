package model

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// stateVolume is the name under which a VMI's status shows the claim for its TPM and EFI state.
const stateVolume = kubevirt.StateClaimLabel + "-this-vm"

func hasState(vmi *virtv1.VirtualMachineInstance) bool {
	tpm, firmware := vmi.Spec.Domain.Devices.TPM, vmi.Spec.Domain.Firmware
	return tpm != nil && ptr.Deref(tpm.Persistent, false) ||
		firmware != nil && firmware.Bootloader != nil && firmware.Bootloader.EFI != nil && ptr.Deref(firmware.Bootloader.EFI.Persistent, false)
}

// stateClaim finds or creates the claim with some labels. It is always ReadWriteOnce and of the
// default storage class, as it is where vmStateStorageClass is not set.
func (api *client) stateClaim(ctx context.Context, vmi *virtv1.VirtualMachineInstance, marks labels.Set) (*corev1.PersistentVolumeClaim, error) {
	pvcs := api.Kube.CoreV1().PersistentVolumeClaims(vmi.Namespace)
	found, err := pvcs.List(ctx, metav1.ListOptions{LabelSelector: marks.String()})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(found.Items, func(c corev1.PersistentVolumeClaim) bool { return c.DeletionTimestamp == nil }); i >= 0 {
		return &found.Items[i], nil
	}
	return pvcs.Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{GenerateName: kubevirt.StateClaimLabel + "-" + vmi.Name + "-", Labels: marks, OwnerReferences: vmi.OwnerReferences},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Mi")}},
		},
	}, metav1.CreateOptions{})
}

func showState(vmi *virtv1.VirtualMachineInstance, claim *corev1.PersistentVolumeClaim) {
	others := slices.DeleteFunc(vmi.Status.VolumeStatus, func(s virtv1.VolumeStatus) bool { return s.Name == stateVolume })
	vmi.Status.VolumeStatus = append(others, claimStatus(stateVolume, claim))
}

// shownState returns the name of a VMI's state claim, if it has one.
func shownState(vmi *virtv1.VirtualMachineInstance) string {
	for _, status := range vmi.Status.VolumeStatus {
		if status.Name == stateVolume {
			return status.PersistentVolumeClaimInfo.ClaimName
		}
	}
	return ""
}

// handOverState makes the target's claim the VM's, and deletes the source's.
func (c *migrationController) handOverState(ctx context.Context, j *job) error {
	if j.targetClaim == nil {
		return nil
	}
	pvcs := c.api.Kube.CoreV1().PersistentVolumeClaims(j.vm.Namespace)
	claim, err := pvcs.Get(ctx, j.targetClaim.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	claim.Labels = labels.Set{kubevirt.StateClaimLabel: j.vm.Name}
	if _, err := pvcs.Update(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return err
	}
	if err := c.api.updateVMI(ctx, j.vm, func(vmi *virtv1.VirtualMachineInstance) { showState(vmi, claim) }); err != nil {
		return err
	}
	return reconcile.IgnoreNotFound(pvcs.Delete(ctx, j.sourceClaim, metav1.DeleteOptions{}))
}

func (c *migrationController) dropTargetState(ctx context.Context, j *job) error {
	if j.targetClaim == nil {
		return nil
	}
	return reconcile.IgnoreNotFound(c.api.Kube.CoreV1().PersistentVolumeClaims(j.vm.Namespace).Delete(ctx, j.targetClaim.Name, metav1.DeleteOptions{}))
}
