package model

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// firstBackoff follows a failure of one of KubeVirt's own migrations, and doubles with each further one.
const firstBackoff = 20 * time.Second

// evacuate moves VMs that an eviction has marked, or whose node has the drain taint.
func (m *Model) evacuate(ctx context.Context) (err error) {
	drain := corev1.Taint{Key: *m.limits().NodeDrainTaintKey, Effect: corev1.TaintEffectNoSchedule}
	draining := map[string]bool{}
	for _, node := range m.Nodes.List() {
		draining[node.Name] = slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&drain) })
	}
	for _, vmi := range m.VMIs.List() {
		node, strategy := vmi.Status.NodeName, evictionStrategy(vmi)
		switch {
		case !draining[node] && vmi.Status.EvacuationNodeName != node:
		case strategy == virtv1.EvictionStrategyExternal, strategy == virtv1.EvictionStrategyNone, !m.mayMigrate(vmi):
		case !m.version.AtLeast(kubevirt.V19) && m.freeSlots(node) <= m.waitingOn(node):
			// From v1.9 all evacuations are created at once, and queue.
		default:
			err = errors.Join(err, m.startMigration(ctx, vmi, "kubevirt-evacuation-", virtv1.EvacuationMigrationAnnotation, node))
		}
	}
	return err
}

// waitingOn counts the evacuations of a node that have no target pod yet.
func (m *Model) waitingOn(node string) (n int) {
	for _, j := range m.history {
		if j.object.Annotations[virtv1.EvacuationMigrationAnnotation] == node && j.targetPod == "" && !j.object.IsFinal() {
			n++
		}
	}
	return n
}

func (m *Model) mayMigrate(vmi *virtv1.VirtualMachineInstance) bool {
	return vmi.IsRunning() && vmi.DeletionTimestamp == nil && vmi.IsMigratable() && len(m.liveLaunchers(vmi)) == 1 &&
		!slices.ContainsFunc(m.history, func(j *job) bool { return j.vm == reconcile.Key(vmi) && !j.object.IsFinal() })
}

// startMigration waits for its store, so that the next decision counts the migration.
func (m *Model) startMigration(ctx context.Context, vmi *virtv1.VirtualMachineInstance, prefix, annotation, value string) error {
	created, err := m.Virt.VirtualMachineInstanceMigrations(vmi.Namespace).Create(ctx, &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: prefix, Annotations: map[string]string{annotation: value}},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vmi.Name},
	}, metav1.CreateOptions{})
	if apierrors.IsBadRequest(err) {
		return nil // another migration got there first
	}
	if err != nil {
		return err
	}
	defer m.readMigrations()
	return reconcile.Await(ctx, created.Name, func(context.Context) (bool, error) { return m.Migrations.Get(reconcile.Key(created)) != nil, nil })
}

// backsOff holds one of KubeVirt's own migrations in Pending after earlier ones have failed.
func (m *Model) backsOff(j *job) bool {
	own := func(j *job) bool {
		meta := j.object.ObjectMeta
		return metav1.HasAnnotation(meta, virtv1.EvacuationMigrationAnnotation) || metav1.HasAnnotation(meta, virtv1.WorkloadUpdateMigrationAnnotation)
	}
	var notBefore time.Time
	backoff := firstBackoff
	for _, earlier := range m.history {
		switch status := earlier.object.Status; {
		case earlier.vm != j.vm || !own(earlier):
		case status.Phase == virtv1.MigrationSucceeded:
			notBefore, backoff = time.Time{}, firstBackoff
		case status.Phase == virtv1.MigrationFailed:
			failed := status.PhaseTransitionTimestamps[len(status.PhaseTransitionTimestamps)-1].PhaseTransitionTimestamp
			notBefore, backoff = failed.Add(backoff), 2*backoff
		}
	}
	return own(j) && time.Now().Before(notBefore)
}
