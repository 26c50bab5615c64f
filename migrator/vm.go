package migrator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// A paused VM frees no CPU by moving, and any migration of one whose volumes have changed would copy its disks.
var leaveAloneConditions = []virtv1.VirtualMachineInstanceConditionType{
	virtv1.VirtualMachineInstancePaused,
	virtv1.VirtualMachineInstanceVolumesChange,
}

// checkVM refuses a VM that should be left alone just now.
func (c *checker) checkVM(ctx context.Context, r Request) error {
	vmi, err := c.virt.KubevirtV1().VirtualMachineInstances(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return readError("the VM", err)
	}
	if err := checkWorkload(r, vmi.ObjectMeta, vmi.Status.NodeName); err != nil {
		return err
	}
	if err := checkVMState(vmi); err != nil {
		return err
	}
	if err := checkVMConditions(vmi); err != nil {
		return err
	}
	// The VM's own selector silently wins over the one that a migration adds.
	if hostname, ok := vmi.Spec.NodeSelector[corev1.LabelHostname]; ok {
		return refusal("its node selector binds it to the hostname " + hostname)
	}
	if err := c.checkLaunchers(ctx, r); err != nil {
		return err
	}
	return c.checkBackup(ctx, r)
}

func checkVMState(vmi *virtv1.VirtualMachineInstance) error {
	switch {
	case vmi.Status.Phase != virtv1.Running:
		return refusal(fmt.Sprintf("its phase is %q, not Running", vmi.Status.Phase))
	// KubeVirt acts on the mark itself, unless it is External. Then only a migration can save the VM from being deleted.
	case vmi.Status.EvacuationNodeName == vmi.Status.NodeName && ptr.Deref(vmi.Spec.EvictionStrategy, "") != virtv1.EvictionStrategyExternal:
		return refusal("it is marked for evacuation")
	case len(vmi.Status.MigratedVolumes) > 0:
		return refusal("its volumes are being migrated")
	case metav1.HasAnnotation(vmi.ObjectMeta, wellknown.PreferNoEvictionAnnotation):
		return refusal("it has the annotation " + wellknown.PreferNoEvictionAnnotation)
	case len(vmi.Name) > validation.LabelValueMaxLength:
		return refusal("its name is too long for the label that KubeVirt puts on a migration")
	}
	return nil
}

func checkVMConditions(vmi *virtv1.VirtualMachineInstance) error {
	for _, c := range vmi.Status.Conditions {
		holds := c.Status == corev1.ConditionTrue
		if c.Type == virtv1.VirtualMachineInstanceIsMigratable && !holds {
			return refusal(strings.TrimSpace("it is not live-migratable: " + c.Reason + " " + c.Message))
		}
		if holds && slices.Contains(leaveAloneConditions, c.Type) {
			return refusal("it has the condition " + string(c.Type))
		}
	}
	if !vmi.IsMigratable() {
		return refusal("KubeVirt has not said that it is live-migratable")
	}
	return nil
}

// checkLaunchers refuses a VM with two live pods, since KubeVirt would create no third.
func (c *checker) checkLaunchers(ctx context.Context, r Request) error {
	pods, err := c.pods(ctx, r.Namespace, labels.Set{virtv1.CreatedByLabel: string(r.UID)})
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return podFinished(&pod) || pod.Labels[virtv1.AppLabel] == wellknown.HotplugApp
	})
	if len(pods) > 1 {
		return refusal(fmt.Sprintf("it has %d live pods", len(pods)))
	}
	return nil
}

// checkBackup reads the VM as plain JSON, because backups are newer than the types in use.
func (c *checker) checkBackup(ctx context.Context, r Request) error {
	raw := c.virt.KubevirtV1().RESTClient()
	if !speaksHTTP(raw) {
		return nil
	}
	body, err := raw.Get().Namespace(r.Namespace).Resource("virtualmachineinstances").Name(r.Name).
		SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err != nil {
		return readError("the VM", err)
	}
	var vmi struct {
		Status struct {
			ChangedBlockTracking struct {
				BackupStatus *struct{ Completed bool }
			}
		}
	}
	if err := json.Unmarshal(body, &vmi); err != nil {
		return fmt.Errorf("read the VM's backup status: %w", err)
	}
	if backup := vmi.Status.ChangedBlockTracking.BackupStatus; backup != nil && !backup.Completed {
		return refusal("a backup of it is running")
	}
	return nil
}
