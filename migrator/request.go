package migrator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Action is the way in which a workload moves.
type Action string

const (
	// Migrate live-migrates a VirtualMachineInstance.
	Migrate Action = "Migrate"
	// Evict evicts a pod, for its owner to replace.
	Evict Action = "Evict"
)

// Request asks for one move.
type Request struct {
	Action Action
	// Namespace, Name and UID identify the VirtualMachineInstance or the pod.
	Namespace, Name string
	UID             types.UID
	// From and To are node names. For an eviction or an unpinned migration, To is only
	// where the workload is expected, and may be empty.
	From, To string
	// Unpinned leaves a VM's destination to the scheduler, as KubeVirt before v1.6 does anyway.
	Unpinned bool
	// MayReturn is set for a pod that is evicted only to be renewed, so that its own node is as good as any.
	MayReturn bool
	// WaitsForHost is set for a pod whose replacement cannot start until its node is back. The eviction ends as soon as it is granted.
	WaitsForHost bool
	// EvenPaused migrates a paused VM, which stays paused.
	EvenPaused bool
	// DrainTaint is KubeVirt's nodeDrainTaintKey, by default kubevirt.io/drain. No workload goes to a node that has it.
	DrainTaint string
	// Goal and Reason tell people what the move is for.
	Goal, Reason string
	// GracePeriod, in seconds, overrides that of an evicted pod.
	GracePeriod *int64
	// Annotations go on the migration or the eviction. They cannot override this package's.
	Annotations map[string]string
}

func (r Request) pinned() bool { return r.Action == Migrate && !r.Unpinned }

func (r Request) drainTaint() string { return cmp.Or(r.DrainTaint, wellknown.DrainTaint) }

func (r Request) validate() error {
	switch {
	case r.Action != Migrate && r.Action != Evict:
		return fmt.Errorf("unknown action %q: use %s or %s", r.Action, Migrate, Evict)
	case r.Namespace == "" || r.Name == "" || r.UID == "" || r.From == "":
		return errors.New("a request needs Namespace, Name, UID and From")
	case r.pinned() && r.To == "":
		return errors.New("a migration needs To, or else Unpinned")
	case r.Action == Migrate && r.To == r.From:
		return fmt.Errorf("the source and the destination are both %s", r.From)
	case r.GracePeriod != nil && *r.GracePeriod < 0:
		return fmt.Errorf("the grace period %d is negative", *r.GracePeriod)
	}
	return nil
}

// Result is how a move ended. It is empty while the move is under way.
type Result string

const (
	// Succeeded means that the workload has moved, or that a pod with no replacement to expect was evicted.
	Succeeded Result = "Succeeded"
	// Skipped means that nothing was done: the request no longer held, or was turned down.
	Skipped Result = "Skipped"
	// Misplaced means that a pinned VM has moved, but not to its destination.
	Misplaced Result = "Misplaced"
	// Failed means that KubeVirt gave the migration up.
	Failed Result = "Failed"
	// Unschedulable means that the target pod did not start in time. The destination is to blame.
	Unschedulable Result = "Unschedulable"
	// Held means that a backup, a quota or the lack of a slot kept the migration waiting
	// until it was cancelled. The destination is not to blame.
	Held Result = "Held"
	// Withdrawn means that the migration was cancelled because its destination was cordoned,
	// drained or lost meanwhile. Neither the VM nor the destination is to blame.
	Withdrawn Result = "Withdrawn"
	// Cancelled means that Cancel was called, or that someone else deleted the migration.
	Cancelled Result = "Cancelled"
	// Vanished means that the migration or its VM disappeared on the way.
	Vanished Result = "Vanished"
	// Returned means that an evicted pod's replacement is on the same node again.
	Returned Result = "Returned"
	// NotReplaced means that no replacement for an evicted pod became Ready in time.
	NotReplaced Result = "NotReplaced"
)

// Status is how far a move has come.
type Status struct {
	Request Request
	// Migration and Phase are those of the VirtualMachineInstanceMigration, for a VM.
	Migration string
	Phase     virtv1.VirtualMachineInstanceMigrationPhase
	// Owner is an evicted pod's controller, and Siblings are the pods that it had then.
	// Wait knows the replacement by these.
	Owner    types.UID
	Siblings []types.UID
	// OwnerName, as Kind/name, stands in for those two when resuming an eviction that another
	// process started. The replacement is then a pod that this owner has made since Started.
	OwnerName string

	Result Result
	Detail string
	// VMGone is set if the result is Vanished because the VM was stopped or deleted.
	VMGone bool
	// Node is where the workload landed, if that is known.
	Node           string
	Started, Ended time.Time
	// First is true for the one call, in any process, that saw the end first.
	// Count a result only then.
	First bool
}

// Done reports whether the move has ended.
func (s Status) Done() bool { return s.Result != "" }

// ending is the part of a Status that is settled when the move ends.
type ending struct {
	Result Result    `json:"result"`
	Detail string    `json:"detail,omitempty"`
	Node   string    `json:"node,omitempty"`
	Time   time.Time `json:"time"`
	VMGone bool      `json:"vmGone,omitempty"`
}

var vmGone = ending{Result: Vanished, Detail: "the VM is gone", VMGone: true}

func (s Status) with(e ending) Status {
	s.Result, s.Detail, s.Node, s.Ended, s.VMGone = e.Result, e.Detail, e.Node, e.Time, e.VMGone
	return s
}
