// Package api holds what virt-rebalancer's custom resources have beyond their file formats.
package api

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// GroupVersion is that of both resources.
var GroupVersion = schema.GroupVersion{Group: "virt-rebalancer.io", Version: "v1alpha1"}

// Both resources are cluster-scoped.
var (
	Policies = GroupVersion.WithResource("rebalancepolicies")
	Plans    = GroupVersion.WithResource("rebalanceplans")
)

// PolicyName is the name of the one RebalancePolicy that is read.
const PolicyName = "cluster"

// The types of a RebalancePolicy's conditions.
const (
	// ConfigValid is false while the latest config is refused, and the last good policy stays in force.
	ConfigValid = "ConfigValid"
	// Acting is true while the controller makes moves, whether or not they need approval.
	Acting = "Acting"
	// CycleSucceeded is false while cycles end in an error.
	CycleSucceeded = "CycleSucceeded"
)

// PolicyStatus is what the controller is doing.
type PolicyStatus struct {
	// The generation of the policy that the controller last read.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The mode in force, after all sources and flags.
	Mode string `json:"mode,omitempty"`
	// What the controller is doing, in one word. The condition Acting says more.
	State string `json:"state,omitempty"`
	// Where the policy in force comes from, in the order of merging.
	Sources []string `json:"sources,omitempty"`
	// The number of hosts that the last cycle found hot. It is absent while no cycles run.
	HotHosts *int `json:"hotHosts,omitempty"`
	// The number of virt-rebalancer's moves that have started and not ended.
	MovesUnderWay int `json:"movesUnderWay"`
	// The name of the RebalancePlan that is open for approval.
	Recommendation string `json:"recommendation,omitempty"`
	// When a cycle last ended. In a RebalancePolicy, a cycle that changes nothing else in the status is not noted.
	LastCycleTime *metav1.Time `json:"lastCycleTime,omitempty"`
	// ConfigValid, Acting and CycleSucceeded.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MostMoves bounds a RebalancePlan, so that the API server can afford to check an approval against it.
const MostMoves = 100

// RebalancePlan is a recommendation. Its moves never change, so an approval covers exactly what was shown.
type RebalancePlan struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	// The recommended moves, as in the output of 'virt-rebalancer plan'.
	Moves []move.Move `json:"moves"`
	// The approval.
	Spec PlanSpec `json:"spec"`
	// What has become of the moves.
	Status PlanStatus `json:"status,omitzero"`
}

// PlanSpec is all that an approver can change.
type PlanSpec struct {
	// True approves all moves.
	Approved bool `json:"approved,omitempty"`
	// The approved moves, as NAMESPACE/NAME.
	ApprovedMoves []string `json:"approvedMoves,omitempty"`
}

// Phase is where a RebalancePlan stands.
type Phase string

// A plan can be approved until it is Finished or Replaced.
const (
	// Pending has moves that wait for approval, and none that are approved and not yet made.
	Pending Phase = "Pending"
	Running Phase = "Running"
	// Finished has had a result for every move.
	Finished Phase = "Finished"
	// Replaced no longer holds.
	Replaced Phase = "Replaced"
)

// PlanStatus is a plan's progress.
type PlanStatus struct {
	// Pending, Running, Finished or Replaced.
	Phase Phase `json:"phase,omitempty"`
	// When the phase last changed.
	Since metav1.Time `json:"since,omitzero"`
	// Why it was replaced.
	Message string `json:"message,omitempty"`
	// The moves that have a result, out of all, such as 2/5.
	Progress string `json:"progress,omitempty"`
	// One entry for each move, in their order.
	Moves []MoveStatus `json:"moves,omitempty"`
}

// MoveState is one of the three below, or the move.Result of a move that has ended.
type MoveState string

// The states of a move that has not ended.
const (
	Waiting  MoveState = "Waiting"
	Approved MoveState = "Approved"
	UnderWay MoveState = "UnderWay"
)

// Ended reports whether the move has had its result.
func (s MoveState) Ended() bool { return s != "" && s != Waiting && s != Approved && s != UnderWay }

// MoveStatus is one move's progress.
type MoveStatus struct {
	// The workload, as NAMESPACE/NAME.
	Name string `json:"name"`
	// Waiting, Approved, UnderWay, or a result such as Succeeded or Skipped.
	State MoveState `json:"state"`
	// Why it has not started, or did not succeed.
	Detail string `json:"detail,omitempty"`
}

// Open reports whether the plan can still be approved.
func (p *RebalancePlan) Open() bool {
	return p.Status.Phase != Finished && p.Status.Phase != Replaced && p.DeletionTimestamp == nil
}

// Approves reports whether the approval covers one of the plan's moves.
func (p *RebalancePlan) Approves(m move.Move) bool {
	return p.Spec.Approved || slices.Contains(p.Spec.ApprovedMoves, m.Workload())
}

// StateOf returns the state of the move at an index, as the status last showed it.
func (p *RebalancePlan) StateOf(i int) MoveState {
	if i < len(p.Status.Moves) {
		return p.Status.Moves[i].State
	}
	return Waiting
}
