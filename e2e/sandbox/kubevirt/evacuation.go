package kubevirt

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// MachineLabel marks a VM that Cluster API manages, as those of HyperShift's node pools are.
const MachineLabel = "capk.cluster.x-k8s.io/kubevirt-machine-name"

// firstBackoff follows a failed evacuation, and doubles with each further one.
const firstBackoff = 20 * time.Second

// evacuate moves VMs that an eviction has marked, or whose node has the drain taint.
func (m *Model) evacuate(ctx context.Context) error {
	draining := map[string]bool{}
	for _, node := range list[corev1.Node](m.nodes) {
		if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == "kubevirt.io/drain" && t.Effect == corev1.TaintEffectNoSchedule
		}) {
			draining[node.Name] = true
		}
	}
	if len(draining) == 0 && len(m.marked) == 0 {
		return nil
	}
	clear(m.marked)
	var errs error
	for _, vmi := range m.VMIs() {
		if !vmi.IsRunning() {
			continue
		}
		if vmi.IsMarkedForEviction() {
			m.marked[nameOf(vmi)] = true
		}
		if vmi.IsMarkedForEviction() || draining[vmi.Status.NodeName] {
			errs = errors.Join(errs, m.evacuateVM(ctx, vmi))
		}
	}
	return errs
}

func (m *Model) evacuateVM(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
	strategy := m.evictionStrategy(vmi)
	if strategy == virtv1.EvictionStrategyExternal && vmi.IsMarkedForEviction() && vmi.Labels[MachineLabel] != "" {
		m.recordStop(vmi, "its launcher pod was evicted, so Cluster API deleted it")
		return ignoreNotFound(m.virt.VirtualMachineInstances(vmi.Namespace).Delete(ctx, vmi.Name, metav1.DeleteOptions{}))
	}
	if strategy == virtv1.EvictionStrategyExternal || strategy == virtv1.EvictionStrategyNone || !vmi.IsMigratable() || !m.mayEvacuate(vmi) {
		return nil
	}
	_, err := m.virt.VirtualMachineInstanceMigrations(vmi.Namespace).Create(ctx, &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "kubevirt-evacuation-",
			Annotations:  map[string]string{virtv1.EvacuationMigrationAnnotation: vmi.Status.NodeName},
		},
		Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vmi.Name},
	}, metav1.CreateOptions{})
	if apierrors.IsBadRequest(err) {
		return nil // another migration got there first
	}
	return err
}

// mayEvacuate is false while the VM migrates or backs off, or the view of it is out of date.
func (m *Model) mayEvacuate(vmi *virtv1.VirtualMachineInstance) bool {
	var notBefore time.Time
	backoff, node := firstBackoff, vmi.Status.NodeName
	for _, j := range m.history {
		switch {
		case j.VM != nameOf(vmi):
		case j.Ended.IsZero():
			return false
		case j.Phase == virtv1.MigrationSucceeded:
			notBefore, backoff, node = time.Time{}, firstBackoff, j.To
		case j.Evacuation:
			notBefore, backoff = j.Ended.Add(backoff), 2*backoff
		}
	}
	return node == vmi.Status.NodeName && time.Now().After(notBefore)
}
