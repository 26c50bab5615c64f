package kubevirt

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

// Stop is a VM that was lost.
type Stop struct {
	VM  types.NamespacedName
	Why string
}

// Migration is the record of one migration. It outlives the object.
type Migration struct {
	Name       string
	UID        types.UID
	VM         types.NamespacedName
	From       string // the source node
	Asked      string // the hostname label in addedNodeSelector, if any
	To         string // where the scheduler put the target pod, if anywhere
	TargetPod  string // empty until there is one
	Evacuation bool   // KubeVirt started it, to empty a node
	Update     bool   // KubeVirt started it, for an outdated launcher or a hotplug
	// Phase is the latest phase; in the end, Succeeded or Failed. One that is removed before its
	// end counts as Failed.
	Phase virtv1.VirtualMachineInstanceMigrationPhase
	// Failure is the reason that the VMI gives. It has none for a failure before the hand-off.
	Failure string
	// Unschedulable says that the scheduler refused the target pod at least once.
	Unschedulable bool
	// Cancelled says that it was deleted before its end, and Aborted that it was handed off all
	// the same, when that can reach a running copy.
	Cancelled, Aborted bool
	Started, Ended     time.Time
}

// Parallelism counts migrations at one moment.
type Parallelism struct {
	Cluster int
	Source  int // from the busiest source node
}

// Peaks are the highest counts so far.
type Peaks struct {
	// Unfinished includes migrations that wait for a slot. It shows whether a client kept to
	// KubeVirt's limits.
	Unfinished Parallelism
	// Active counts those past Pending, which KubeVirt itself limits.
	Active Parallelism
}

// Stopped returns the VMs that have stopped, but for those removed with Delete.
func (k *KubeVirt) Stopped() []Stop {
	k.observer.mu.Lock()
	defer k.observer.mu.Unlock()
	return slices.Clone(k.observer.stopped)
}

// Migrations returns every migration so far, oldest first.
func (k *KubeVirt) Migrations() []Migration {
	k.observer.mu.Lock()
	defer k.observer.mu.Unlock()
	var records []Migration
	for _, r := range k.observer.history {
		records = append(records, r.Migration)
	}
	return records
}

// Peaks returns the most migrations that there have been at once.
func (k *KubeVirt) Peaks() Peaks {
	k.observer.mu.Lock()
	defer k.observer.mu.Unlock()
	return k.observer.peaks
}

// CatchUp returns once the records show every VMI and migration as the API server has it now.
// They come from watches, so otherwise they are a moment behind.
func (k *KubeVirt) CatchUp(ctx context.Context) error { return k.observer.catchUp(ctx) }
