package migrator

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Selector is the label selector that lists this package's migrations.
const Selector = ourLabel + "=" + recordVersion

const (
	// The label's value is the version of the annotations below.
	ourLabel      = "virt-rebalancer.io/migration"
	recordVersion = "v1"

	fromKey    = "virt-rebalancer.io/from"
	toKey      = "virt-rebalancer.io/to"
	goalKey    = "virt-rebalancer.io/goal"
	reasonKey  = "virt-rebalancer.io/reason"
	uidKey     = "virt-rebalancer.io/vmi-uid"
	pinnedKey  = "virt-rebalancer.io/pinned"
	startedKey = "virt-rebalancer.io/started"
	// drainTaintKey is left out where the key is KubeVirt's default.
	drainTaintKey = "virt-rebalancer.io/drain-taint"
	// endedKey holds the ending, once someone has seen it.
	endedKey = "virt-rebalancer.io/ended"
	// cancelKey holds the ending that applies if the delete that follows it goes through.
	cancelKey = "virt-rebalancer.io/cancel"
)

var recordKeys = []string{fromKey, toKey, goalKey, reasonKey, uidKey, pinnedKey, startedKey, drainTaintKey, endedKey, cancelKey}

type migration = virtv1.VirtualMachineInstanceMigration

// RequestOf returns the request that a migration was created for, or false if the
// migration is not one of this package's.
func RequestOf(vmim *virtv1.VirtualMachineInstanceMigration) (Request, bool) {
	notes := vmim.Annotations
	if vmim.Labels[ourLabel] != recordVersion || notes[uidKey] == "" {
		return Request{}, false
	}
	r := Request{
		Action: Migrate, Namespace: vmim.Namespace, Name: vmim.Spec.VMIName, UID: types.UID(notes[uidKey]),
		From: notes[fromKey], To: notes[toKey], Unpinned: notes[pinnedKey] != "true",
		Goal: notes[goalKey], Reason: notes[reasonKey], DrainTaint: notes[drainTaintKey],
	}
	if extra := callerAnnotations(notes); len(extra) > 0 {
		r.Annotations = extra
	}
	return r, true
}

// callerAnnotations leaves out the keys that mean something to this package or to KubeVirt.
func callerAnnotations(all map[string]string) map[string]string {
	extra := maps.Clone(all)
	maps.DeleteFunc(extra, func(key, _ string) bool {
		return slices.Contains(recordKeys, key) || strings.HasPrefix(key, "kubevirt.io/")
	})
	return extra
}

// record returns the annotations that RequestOf and statusOf read back.
func record(r Request, started time.Time) map[string]string {
	notes := map[string]string{
		fromKey: r.From, toKey: r.To, goalKey: r.Goal, reasonKey: r.Reason, uidKey: string(r.UID),
		pinnedKey: strconv.FormatBool(r.pinned()), startedKey: started.Format(time.RFC3339),
	}
	if r.drainTaint() != wellknown.DrainTaint {
		notes[drainTaintKey] = r.DrainTaint
	}
	maps.Copy(notes, callerAnnotations(r.Annotations))
	return notes
}

// statusOf returns what is on record about one of our migrations.
func statusOf(vmim *migration) Status {
	r, _ := RequestOf(vmim)
	s := Status{Request: r, Migration: vmim.Name, Phase: vmim.Status.Phase, Started: startOf(vmim)}
	if e, ok := storedEnding(vmim, endedKey); ok {
		return s.with(e)
	}
	if e, ok := storedEnding(vmim, cancelKey); ok && cancelledInTime(vmim) {
		return s.with(e)
	}
	return s
}

// startOf prefers the API server's stamp, which is the same whoever started the migration.
func startOf(vmim *migration) time.Time {
	if stamped, ok := starterStamp(vmim); ok && vmim.CreationTimestamp.IsZero() {
		return stamped
	}
	return vmim.CreationTimestamp.UTC()
}

func starterStamp(vmim *migration) (time.Time, bool) {
	stamped, err := time.Parse(time.RFC3339, vmim.Annotations[startedKey])
	return stamped, err == nil
}

func storedEnding(vmim *migration, key string) (ending, bool) {
	var e ending
	err := json.Unmarshal([]byte(vmim.Annotations[key]), &e)
	return e, err == nil && e.Result != ""
}

// storeEnding fails with a conflict if the migration has changed since it was read.
func (f *follower) storeEnding(ctx context.Context, vmim *migration, key string, e ending) (*migration, error) {
	text, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {
		ResourceVersion: vmim.ResourceVersion,
		Annotations:     map[string]string{key: string(text)},
	}})
	if err != nil {
		return nil, err
	}
	return f.migrations(vmim.Namespace).Patch(ctx, vmim.Name, types.MergePatchType, patch, metav1.PatchOptions{})
}
