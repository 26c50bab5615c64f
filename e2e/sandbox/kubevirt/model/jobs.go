package model

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// job is the controller's memory of one migration, which covers for stores that are behind.
type job struct {
	vm          types.NamespacedName
	object      *virtv1.VirtualMachineInstanceMigration // the newest version, seen or written
	targetPod   string
	sourceClaim string
	targetClaim *corev1.PersistentVolumeClaim
	notBefore   time.Time // of the next try at a target pod
	handedOff   bool
}

// state returns what a VMI says of this migration, or nil.
func (j *job) state(vmi *virtv1.VirtualMachineInstance) *virtv1.VirtualMachineInstanceMigrationState {
	if state := vmi.Status.MigrationState; state != nil && state.MigrationUID == j.object.UID {
		return state
	}
	return nil
}

func (j *job) hasCondition(kind virtv1.VirtualMachineInstanceMigrationConditionType) bool {
	return slices.ContainsFunc(j.object.Status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool { return c.Type == kind })
}

// jobStore holds the migrations for the controllers that share the slots. It is not safe for concurrent use.
type jobStore struct {
	api    *client
	config *clusterConfig

	byUID map[types.UID]*job
	// all are oldest first.
	all []*job
}

func (s *jobStore) refresh() {
	revision := func(object metav1.Object) int { return reconcile.Revision(object.GetResourceVersion()) }
	objects := s.api.Migrations.List()
	slices.SortFunc(objects, func(a, b *virtv1.VirtualMachineInstanceMigration) int { return revision(a) - revision(b) })
	jobs := make(map[types.UID]*job, len(objects))
	for _, object := range objects {
		j := s.byUID[object.UID]
		if j == nil {
			j = &job{vm: kubevirt.VMOf(object), object: object}
			s.all = append(s.all, j)
		}
		if jobs[object.UID] = j; revision(object) > revision(j.object) {
			j.object = object
		}
	}
	s.byUID, s.all = jobs, slices.DeleteFunc(s.all, func(j *job) bool { return jobs[j.object.UID] == nil })
}

// freeSlots returns how many more migrations may leave a node. One whose VMI has vanished counts
// for the cluster only.
func (s *jobStore) freeSlots(node string) int {
	limits := s.config.migrations()
	inCluster, onNode := int(*limits.ParallelMigrationsPerCluster), int(*limits.ParallelOutboundMigrationsPerNode)
	for _, j := range s.all {
		if j.targetPod == "" || j.object.IsFinal() {
			continue
		}
		inCluster--
		if vmi := s.api.VMIs.Get(j.vm); vmi != nil && (vmi.Status.NodeName == node || vmi.Status.MigrationState != nil && vmi.Status.MigrationState.SourceNode == node) {
			onNode--
		}
	}
	return min(inCluster, onNode)
}

// waitingOn counts the evacuations of a node that have no target pod yet.
func (s *jobStore) waitingOn(node string) (n int) {
	for _, j := range s.all {
		if j.object.Annotations[virtv1.EvacuationMigrationAnnotation] == node && j.targetPod == "" && !j.object.IsFinal() {
			n++
		}
	}
	return n
}

// firstBackoff follows a failure of one of KubeVirt's own migrations, and doubles with each further one.
const firstBackoff = 20 * time.Second

// backsOff holds one of KubeVirt's own migrations in Pending after earlier ones have failed.
func (s *jobStore) backsOff(j *job) bool {
	own := func(j *job) bool {
		meta := j.object.ObjectMeta
		return metav1.HasAnnotation(meta, virtv1.EvacuationMigrationAnnotation) || metav1.HasAnnotation(meta, virtv1.WorkloadUpdateMigrationAnnotation)
	}
	var notBefore time.Time
	backoff := firstBackoff
	for _, earlier := range s.all {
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

func (s *jobStore) mayMigrate(vmi *virtv1.VirtualMachineInstance) bool {
	return vmi.IsRunning() && vmi.DeletionTimestamp == nil && vmi.IsMigratable() && len(s.api.liveLaunchers(vmi)) == 1 &&
		!slices.ContainsFunc(s.all, func(j *job) bool { return j.vm == reconcile.Key(vmi) && !j.object.IsFinal() })
}

// startMigration waits for its store, so that the next decision counts the migration.
func (s *jobStore) startMigration(ctx context.Context, vmi *virtv1.VirtualMachineInstance, prefix, annotation, value string) error {
	created, err := s.api.Virt.VirtualMachineInstanceMigrations(vmi.Namespace).Create(ctx, &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: prefix, Annotations: map[string]string{annotation: value}},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vmi.Name},
	}, metav1.CreateOptions{})
	if apierrors.IsBadRequest(err) {
		return nil // another migration got there first
	}
	if err != nil {
		return err
	}
	defer s.refresh()
	return reconcile.Await(ctx, created.Name, func(context.Context) (bool, error) { return s.api.Migrations.Get(reconcile.Key(created)) != nil, nil })
}

func (s *jobStore) setPhase(ctx context.Context, j *job, phase virtv1.VirtualMachineInstanceMigrationPhase) error {
	return s.setStatus(ctx, j, func(status *virtv1.VirtualMachineInstanceMigrationStatus) {
		status.Phase = phase
		status.PhaseTransitionTimestamps = append(status.PhaseTransitionTimestamps,
			virtv1.VirtualMachineInstanceMigrationPhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.Now()})
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c virtv1.VirtualMachineInstanceMigrationCondition) bool {
			return c.Type == virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota && phase == virtv1.MigrationScheduling
		})
		// Until its end, the migration itself names only the source pod.
		if vmi := s.api.VMIs.Get(j.vm); phase == virtv1.MigrationPending && vmi != nil {
			if source := s.api.Launcher(vmi); source != nil {
				status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{SourcePod: source.Name}
			}
		}
	})
}

func (s *jobStore) setCondition(ctx context.Context, j *job, kind virtv1.VirtualMachineInstanceMigrationConditionType) error {
	if j.hasCondition(kind) {
		return nil
	}
	return s.setStatus(ctx, j, func(status *virtv1.VirtualMachineInstanceMigrationStatus) {
		status.Conditions = append(status.Conditions, virtv1.VirtualMachineInstanceMigrationCondition{Type: kind, Status: corev1.ConditionTrue, LastProbeTime: metav1.Now()})
	})
}

func (s *jobStore) setStatus(ctx context.Context, j *job, change func(*virtv1.VirtualMachineInstanceMigrationStatus)) error {
	object := j.object.DeepCopy()
	change(&object.Status)
	object, err := s.api.Virt.VirtualMachineInstanceMigrations(j.vm.Namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	if err == nil {
		j.object = object
	}
	return err
}
