package migrator

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// checkVM refuses a VM that should be left alone just now.
func (c *checker) checkVM(ctx context.Context, r Request) error {
	stored, err := c.virt.KubevirtV1().VirtualMachineInstances(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return readError("the VM", err)
	}
	vmi := object.NewVMI(stored)
	if err := checkWorkload(r, vmi.ObjectMeta, vmi.Status.NodeName); err != nil {
		return err
	}
	launchers, err := c.launchers(ctx, vmi)
	if err != nil {
		return err
	}
	if vmi.BackingUp, err = c.backingUp(ctx, r); err != nil {
		return err
	}
	// Only the planner needs a launcher in view, to predict the target pod from.
	obstacles := vmi.Obstacles(launchers) &^ object.NoLauncher
	if r.EvenPaused {
		obstacles &^= object.Paused
	}
	if obstacles != 0 {
		return refusal(describe(obstacles.First(), vmi, len(launchers)))
	}
	switch hostname, bound := vmi.Spec.NodeSelector[corev1.LabelHostname]; {
	case vmi.MarkedForEvacuation() && c.evacuatedByKubeVirt(ctx, vmi):
		return refusal("it is marked for evacuation")
	case wellknown.Annotated(vmi, wellknown.PreferNoEvictionAnnotation):
		return refusal("it has the annotation " + wellknown.PreferNoEvictionAnnotation)
	case bound:
		// The VM's own selector silently wins over the one that a migration adds.
		return refusal("its node selector binds it to the hostname " + hostname)
	}
	return nil
}

func describe(obstacle object.Obstacles, vmi *object.VMI, launchers int) string {
	switch obstacle {
	case object.NotMigratable:
		c := vmi.Condition(virtv1.VirtualMachineInstanceIsMigratable)
		return strings.TrimSpace("it is not live-migratable: " + c.Reason + " " + c.Message)
	case object.NameTooLong:
		return "its name is too long for the label that KubeVirt puts on a migration"
	case object.NotRunning:
		return fmt.Sprintf("its phase is %q, not Running", vmi.Status.Phase)
	case object.ExtraLauncher:
		return fmt.Sprintf("it has %d live pods", launchers)
	case object.Paused:
		return "it has the condition Paused"
	case object.NotKnownMigratable:
		return "KubeVirt has not said that it is live-migratable"
	case object.BackupRunning:
		return "a backup of it is running"
	case object.VolumesChanging:
		if len(vmi.Status.MigratedVolumes) == 0 {
			return "it has the condition VolumesChange"
		}
		return "its volumes are being migrated"
	default:
		return "it cannot migrate just now"
	}
}

// evacuatedByKubeVirt is false where only a migration of ours can save a marked VM from being deleted.
// If the cluster's strategy counts and cannot be read, the VM is left to KubeVirt.
func (c *checker) evacuatedByKubeVirt(ctx context.Context, vmi *object.VMI) bool {
	if vmi.Spec.EvictionStrategy != nil {
		return vmi.EvacuatedByKubeVirt(nil)
	}
	list, err := c.virt.KubevirtV1().KubeVirts(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	return err != nil || len(list.Items) == 0 || vmi.EvacuatedByKubeVirt(list.Items[0].Spec.Configuration.EvictionStrategy)
}

// launchers returns those of the VM's launchers that have not finished.
func (c *checker) launchers(ctx context.Context, vmi *object.VMI) (launchers []*object.Pod, err error) {
	pods, err := c.pods(ctx, vmi.Namespace, labels.Set{virtv1.CreatedByLabel: string(vmi.UID)})
	for i := range pods {
		if pod := object.NewPod(&pods[i]); !podFinished(&pods[i]) && vmi.RunsIn(pod) {
			launchers = append(launchers, pod)
		}
	}
	return launchers, err
}

// backingUp reads the VM as plain JSON, because backups are newer than the types in use.
func (c *checker) backingUp(ctx context.Context, r Request) (bool, error) {
	raw := c.virt.KubevirtV1().RESTClient()
	if !speaksHTTP(raw) {
		return false, nil
	}
	body, err := raw.Get().Namespace(r.Namespace).Resource("virtualmachineinstances").Name(r.Name).
		SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err != nil {
		return false, readError("the VM", err)
	}
	var vmi struct {
		Status struct {
			ChangedBlockTracking struct {
				BackupStatus *struct{ Completed bool }
			}
		}
	}
	if err := json.Unmarshal(body, &vmi); err != nil {
		return false, fmt.Errorf("read the VM's backup status: %w", err)
	}
	backup := vmi.Status.ChangedBlockTracking.BackupStatus
	return backup != nil && !backup.Completed, nil
}
