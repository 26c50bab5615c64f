package move

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Result is how a move ended. It is empty while the move is under way.
type Result string

// The ways in which a move ends.
const (
	// Succeeded: the workload runs on another node, the planned one if it was pinned.
	Succeeded Result = "Succeeded"
	// Skipped: the move no longer held when its turn came, and nothing was done.
	Skipped Result = "Skipped"
	// Failed: the migration failed and the VM runs on, or an evicted pod's replacement is not Ready.
	Failed Result = "Failed"
	// Misplaced: a pinned migration ended on another node.
	Misplaced Result = "Misplaced"
	// Unschedulable: cancelled because the destination did not take the target pod.
	Unschedulable Result = "Unschedulable"
	// Stalled: cancelled because KubeVirt never began it, which is not the destination's fault.
	Stalled Result = "Stalled"
	// Returned: an evicted pod's replacement came back to the same node.
	Returned Result = "Returned"
)

// Record is what became of a move. Cooldowns and back-offs are worked out from
// records alone, so every process that shares them decides alike.
type Record struct {
	Action    Action    `json:"action"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
	Owner     string    `json:"owner,omitempty"`
	Goal      Goal      `json:"goal"`
	From      string    `json:"from"`
	To        string    `json:"to"`
	// Reason is missing from the records of earlier releases.
	Reason string `json:"reason,omitempty"`
	// OwnReason is what the workload's tenant may read instead, where the two differ.
	OwnReason string `json:"ownReason,omitempty"`
	Step      StepID `json:"step,omitempty"`
	// Then is the step's second move, which may start once this one has succeeded.
	Then *Move `json:"then,omitempty"`
	Room Room  `json:"room,omitzero"`
	// MayReturn is set for a pod that was evicted only to be replaced, so that its own node is as good as any.
	MayReturn bool `json:"mayReturn,omitempty"`
	// Migration names the VirtualMachineInstanceMigration.
	Migration string    `json:"migration,omitempty"`
	Started   time.Time `json:"started"`
	Ended     time.Time `json:"ended,omitzero"`
	Result    Result    `json:"result,omitempty"`
	Landed    string    `json:"landed,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	// Prediction is missing from a record that was made up from a migration object.
	Prediction Prediction `json:"prediction,omitzero"`
	// Receipt is added once a move with a prediction has succeeded and settled.
	Receipt *Receipt `json:"receipt,omitempty"`
}

// UnderWay reports whether the move has started and not yet ended.
func (r Record) UnderWay() bool { return r.Result == "" }

// WaitsForHost reports whether a drain has evicted a pod that has nowhere else to go.
func (r Record) WaitsForHost() bool { return r.Goal == Drain && r.To == "" && r.Result == Succeeded }

// Failed reports whether the move was tried and did not do what it was for.
func (r Record) Failed() bool {
	return !r.UnderWay() && r.Result != Succeeded && r.Result != Skipped
}

// OwnerParts splits the owner of an evicted pod into its kind and name.
func (r Record) OwnerParts() (kind, name string, owned bool) { return strings.Cut(r.Owner, "/") }
