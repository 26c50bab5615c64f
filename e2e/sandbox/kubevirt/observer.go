package kubevirt

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// observer keeps the records. It only watches, and so judges every backend alike.
type observer struct {
	objects *Objects

	mu        sync.Mutex
	records   map[types.UID]*record
	history   []*record
	peaks     Peaks
	stopped   []Stop
	accounted map[types.UID]bool // VMIs whose end is on record, or was the test's wish
	revisions map[types.UID]int  // of the VMIs and migrations that exist
	gone      map[types.UID]bool
}

// record is filled from three watches, any of which may be the first to tell of a migration.
type record struct {
	Migration
	handedOff bool
}

func newObserver(objects *Objects) *observer {
	return &observer{
		objects: objects, records: map[types.UID]*record{},
		accounted: map[types.UID]bool{}, revisions: map[types.UID]int{}, gone: map[types.UID]bool{},
	}
}

func (o *observer) watch() error {
	return errors.Join(o.objects.Migrations.OnChange(o.seeMigration), o.objects.VMIs.OnChange(o.seeVMI), o.objects.Pods.OnChange(o.seePod))
}

func (o *observer) record(uid types.UID) *record {
	if o.records[uid] == nil {
		o.records[uid] = &record{Migration: Migration{UID: uid}}
	}
	return o.records[uid]
}

func (o *observer) seeMigration(object *virtv1.VirtualMachineInstanceMigration, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noteRevision(object, gone)
	r := o.record(object.UID)
	if r.Started.IsZero() {
		r.Name, r.VM, r.Started = object.Name, VMOf(object), time.Now()
		r.Asked = object.Spec.AddedNodeSelector[corev1.LabelHostname]
		r.Evacuation = metav1.HasAnnotation(object.ObjectMeta, virtv1.EvacuationMigrationAnnotation)
		r.Update = metav1.HasAnnotation(object.ObjectMeta, virtv1.WorkloadUpdateMigrationAnnotation)
		if vmi := o.objects.VMIs.Get(r.VM); vmi != nil {
			r.From = cmp.Or(r.From, vmi.Status.NodeName)
		}
		o.history = append(o.history, r)
	}
	if !r.Ended.IsZero() {
		return
	}
	r.Phase, r.Cancelled = object.Status.Phase, object.DeletionTimestamp != nil
	if gone && !object.IsFinal() {
		r.Phase, r.Cancelled = virtv1.MigrationFailed, true
	}
	if gone || object.IsFinal() {
		r.Ended = time.Now()
	}
	r.Aborted = r.Cancelled && r.handedOff
	o.raise(&o.peaks.Unfinished, func(*record) bool { return true })
	o.raise(&o.peaks.Active, func(r *record) bool {
		return r.Phase != virtv1.MigrationPhaseUnset && r.Phase != virtv1.MigrationPending
	})
}

func (o *observer) raise(peak *Parallelism, counts func(*record) bool) {
	total, bySource := 0, map[string]int{}
	for _, r := range o.history {
		if r.Ended.IsZero() && counts(r) {
			total++
			bySource[r.From]++
			peak.Source = max(peak.Source, bySource[r.From])
		}
	}
	peak.Cluster = max(peak.Cluster, total)
}

func (o *observer) seePod(pod *corev1.Pod, _ bool) {
	uid := types.UID(pod.Labels[virtv1.MigrationJobLabel])
	if uid == "" || !IsLauncher(pod) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.record(uid)
	r.TargetPod, r.To, r.Unschedulable = pod.Name, cmp.Or(r.To, pod.Spec.NodeName), r.Unschedulable || IsUnschedulable(pod)
}

func (o *observer) seeVMI(vmi *virtv1.VirtualMachineInstance, gone bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noteRevision(vmi, gone)
	if state := vmi.Status.MigrationState; state != nil && state.TargetNode != "" {
		r := o.record(state.MigrationUID)
		r.From, r.To, r.TargetPod, r.Failure = state.SourceNode, state.TargetNode, state.TargetPod, state.FailureReason
		r.handedOff, r.Aborted = true, r.Cancelled
	}
	deleted := gone || vmi.DeletionTimestamp != nil
	if o.accounted[vmi.UID] || !deleted && !vmi.IsFinal() {
		return
	}
	why := "its launcher pod was evicted or deleted"
	switch {
	case deleted && vmi.IsMarkedForEviction():
		why = "its launcher pod was evicted, and then its VMI deleted"
	case deleted:
		why = "its VMI was deleted"
	}
	o.accounted[vmi.UID] = true
	o.stopped = append(o.stopped, Stop{VM: reconcile.Key(vmi), Why: why})
}

// excuse keeps a VMI's end off the record.
func (o *observer) excuse(vmi types.UID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.accounted[vmi] = true
}

func (o *observer) noteRevision(object metav1.Object, gone bool) {
	o.revisions[object.GetUID()] = reconcile.Revision(object.GetResourceVersion())
	if gone {
		delete(o.revisions, object.GetUID())
		o.gone[object.GetUID()] = true
	}
}

func (o *observer) catchUp(ctx context.Context) error {
	client, err := metadata.NewForConfig(o.objects.Config)
	if err != nil {
		return err
	}
	// Whatever is known now and is missing from the later lists has been deleted.
	due := map[types.UID]int{}
	o.mu.Lock()
	for uid := range o.revisions {
		due[uid] = math.MaxInt
	}
	o.mu.Unlock()
	for _, resource := range []schema.GroupVersionResource{MigrationResource, VMIResource} {
		list, err := client.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, object := range list.Items {
			due[object.UID] = reconcile.Revision(object.ResourceVersion)
		}
	}
	return reconcile.Await(ctx, "the watches to catch up", func(context.Context) (bool, error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		maps.DeleteFunc(due, func(uid types.UID, revision int) bool { return o.gone[uid] || o.revisions[uid] >= revision })
		return len(due) == 0, nil
	})
}
