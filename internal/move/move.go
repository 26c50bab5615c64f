// Package move holds the words that planning, acting and reporting share.
// Their JSON forms are part of the plan and history formats.
package move

import "k8s.io/apimachinery/pkg/types"

// Action is how a workload gets to its destination.
type Action string

// A VM is always migrated and a pod is always evicted.
const (
	Migrate Action = "Migrate"
	Evict   Action = "Evict"
)

// Goal names what a move is for.
type Goal string

// The built-in goals. Package plan ranks them.
const (
	Rules     Goal = "Rules"
	Pending   Goal = "Pending"
	Failover  Goal = "Failover"
	Spread    Goal = "Spread"
	Load      Goal = "Load"
	Compact   Goal = "Compact"
	Lifecycle Goal = "Lifecycle"
)

// Drain is a person's order to empty nodes. It stands outside the ranks.
const Drain Goal = "Drain"

// Mode keeps a planned move from starting by itself. It is empty for one that may.
type Mode string

// A Manual move waits for approval, and a Predictive one is only shown.
const (
	Manual     Mode = "Manual"
	Predictive Mode = "Predictive"
)

// Move takes one workload to one node.
type Move struct {
	// Action is Migrate for a VM, and Evict for a pod.
	Action Action `json:"action"`
	// Namespace is the workload's.
	Namespace string `json:"namespace"`
	// Name is the VMI's or the pod's.
	Name string `json:"name"`
	// UID tells the workload from a later one of the same name.
	UID types.UID `json:"uid,omitempty"`
	// Owner is the controller that replaces an evicted pod, as Kind/name.
	Owner string `json:"owner,omitempty"`
	// From is the node that the workload leaves.
	From string `json:"from"`
	// To is only expected, not enforced, for an eviction or an unpinned migration.
	// It is empty for a pod that nothing will replace, or whose replacement waits for the same node.
	To string `json:"to"`
	// Goal is what the move is for, such as Load or Spread.
	Goal Goal `json:"goal"`
	// Wave counts from 1. A cycle starts wave 1, which is empty while others hold the slots.
	Wave int `json:"wave"`
	// Reason names the problem that the move mends.
	Reason string `json:"reason"`
	// Step is shared by the two moves of a swap, and by a move and the one that makes room for it.
	Step StepID `json:"step,omitempty"`
	// Role is the move's part in a step of two.
	Role Role `json:"role,omitempty"`
	// Room is set if the move is for a VM that the scheduler cannot place.
	Room Room `json:"room,omitzero"`
	// Mode is set if the move does not start by itself.
	Mode Mode `json:"mode,omitempty"`
	// Rule names the workload rule that sets the mode, if one does.
	Rule string `json:"rule,omitempty"`
	// Unpinned marks a migration that KubeVirt is too old to steer.
	Unpinned bool `json:"unpinned,omitempty"`
	// MemoryBytes is the memory that a migration has to copy.
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
	// BandwidthLimit is the bytes a second to which KubeVirt holds a migration, or 0.
	BandwidthLimit float64 `json:"-"`
	// DrainTaint is the key of the taint that has KubeVirt evacuate a node.
	DrainTaint string `json:"-"`
	Traits     Traits `json:"-"`
	// WaitsFor says what keeps a move of a drain from starting, if something else than its turn does.
	WaitsFor string `json:"-"`
	// FromFile marks a move of a saved plan. Its reason may name anyone, whatever its role says.
	FromFile bool `json:"-"`
	// Prediction is set in the first wave, and goes into the move's record.
	Prediction Prediction `json:"-"`
}

// Room names a VM that waits for room, and the host that is opened for it.
type Room struct {
	// Namespace is that VM's.
	Namespace string `json:"namespace"`
	// Name is its VMI's.
	Name string `json:"name"`
	// Node is the host.
	Node string `json:"node"`
	// Moves is how many the plan has for it.
	Moves int `json:"moves"`
}

// Workload returns NAMESPACE/NAME.
func (m Move) Workload() string { return m.Namespace + "/" + m.Name }

// Same reports whether two moves are of one workload.
func (m Move) Same(other Move) bool {
	return m.Action == other.Action && m.Namespace == other.Namespace && m.Name == other.Name
}

// OwnReason is the reason without the name of any other workload, which may be another tenant's.
func (m Move) OwnReason() string {
	switch {
	case m.Role == MakesRoom:
		return "it makes room for another VM"
	case m.Role == SwapsBack:
		return "it changes places with a busier VM"
	case m.FromFile:
		return "it is in a plan that was approved"
	default:
		return m.Reason
	}
}

// Blocked is a problem that the plan leaves unfixed. Namespace and Name are
// empty where it concerns a node as a whole, and Node is empty for a Pending VM.
type Blocked struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Node      string `json:"node"`
	Goal      Goal   `json:"goal"`
	// Problem says what a move would have mended.
	Problem string `json:"problem"`
	Reason  Reason `json:"reason"`
	Detail  string `json:"detail"`
}
