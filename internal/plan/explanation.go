package plan

import (
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// ExplanationKind is the kind of an Explanation. Its apiVersion is the plan's.
const ExplanationKind = "Explanation"

// Explanation says why the plan does, or does not, help one VM, pod or node. Its lists are never null in JSON.
type Explanation struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Created    time.Time `json:"created"`
	Subject    Subject   `json:"subject"`
	// Pending is set for a VM that has no node. The moves and the history are then those that make room for it.
	Pending bool `json:"pending,omitempty"`
	// Node is the subject, or where it runs. For a Pending VM it is the host that the plan opens, or has no name.
	Node Host `json:"node"`
	// Use is a workload's, if it is running.
	Use *WorkloadUse `json:"use,omitempty"`
	// Loss is a VM's, if its host's load is known.
	Loss *Loss `json:"loss,omitempty"`
	// Rules are the workload rules that select the workload.
	Rules []Rule `json:"workloadRules,omitempty"`
	// Goals are in the order of their rank.
	Goals []GoalFinding `json:"goals"`
	// Moves are the plan's moves of the workload, or from and to the node.
	Moves []move.Move `json:"moves"`
	// Restraints keep the workload from moving anywhere. Cooldowns and back-offs are among them.
	Restraints []Restraint `json:"restraints"`
	// DestinationsFor is the goal that judged the nodes. Without one, they are judged only by whether a move would do harm.
	DestinationsFor move.Goal `json:"destinationsFor,omitempty"`
	// Destinations would do, the best first.
	Destinations []Host `json:"destinations"`
	// Against groups the other nodes by the reason against them, the commonest first.
	Against []Objection `json:"against"`
	// History holds our recent moves of the workload, or from and to the node, with their receipts.
	History  []move.Record `json:"history"`
	Remedies []Remedy      `json:"remedies"`
	Warnings []string      `json:"warnings"`
}

// Rule is a workload rule, and what it sets.
type Rule struct {
	Name             string      `json:"name"`
	NodeSelector     string      `json:"nodeSelector,omitempty"`
	Scheduled        bool        `json:"scheduled,omitempty"`
	MigrationsPerDay *int        `json:"migrationsPerDay,omitempty"`
	Mode             policy.Mode `json:"mode,omitempty"`
}

// Host is a node's readings before the plan's moves.
type Host struct {
	Name string `json:"name"`
	// Standing is nil for a node that the policy does not select.
	Standing *Node `json:"standing,omitempty"`
	// Short and Long are its use over the two windows, if that is known.
	Short *move.HostLoad `json:"short,omitempty"`
	Long  *move.HostLoad `json:"long,omitempty"`
}

// WorkloadUse is a workload's use over the short window.
type WorkloadUse struct {
	Cores       float64 `json:"cores"`
	MemoryBytes int64   `json:"memoryBytes"`
	// DirtyRate is a VM's, in bytes a second.
	DirtyRate int64 `json:"dirtyRate,omitempty"`
	// Estimated is set where no series measures it.
	Estimated bool `json:"estimated,omitempty"`
}

// Finding is what a goal made of the subject.
type Finding string

// The findings. PassedOver is a workload that could have moved, where another's move was better.
const (
	GoalOff    Finding = "Off"
	NoProblem  Finding = "NoProblem"
	Moves      Finding = "Moves"
	PassedOver Finding = "PassedOver"
	Stays      Finding = "Blocked"
)

// GoalFinding is one goal's finding.
type GoalFinding struct {
	Goal    move.Goal `json:"goal"`
	Finding Finding   `json:"finding"`
	// Problem says what a move mends, or would have.
	Problem string `json:"problem,omitempty"`
	// Blocked says what stands in the way.
	Blocked []move.Blocked `json:"blocked,omitempty"`
}

// Restraint is a reason not to move at all.
type Restraint struct {
	Reason move.Reason `json:"reason"`
	Detail string      `json:"detail"`
}

// Objection is one reason, and the nodes against which it holds.
type Objection struct {
	Reason move.Reason   `json:"reason"`
	Nodes  []RefusedNode `json:"nodes"`
}

// RefusedNode is a node, and the figures behind the reason against it.
type RefusedNode struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// Remedy says what would lift a reason.
type Remedy struct {
	Reason move.Reason `json:"reason"`
	Advice string      `json:"advice"`
}
