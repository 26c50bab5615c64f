package wellknown

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// MaintenanceAnnotation holds the Phase of each node of a rolling maintenance.
	MaintenanceAnnotation = "virt-rebalancer.io/maintenance"
	// MaintenanceRecordAnnotation holds what is needed to bring the node back.
	MaintenanceRecordAnnotation = MaintenanceAnnotation + "-record"

	// DrainAnnotation on a node asks the controller to empty it. It takes the same values as HoldAnnotation.
	DrainAnnotation = "virt-rebalancer.io/drain"
	// DrainStatusAnnotation is the controller's answer.
	DrainStatusAnnotation = DrainAnnotation + "-status"
	// DrainDetailAnnotation says what is left, or in the way.
	DrainDetailAnnotation = DrainAnnotation + "-detail"
	// DrainCordonAnnotation is there if the controller has cordoned the node itself.
	DrainCordonAnnotation = DrainAnnotation + "-cordoned"
)

// Phase is how far a node has come in a rolling maintenance.
type Phase string

// A node goes through these in order, unless it is Skipped.
const (
	Waiting     Phase = "Waiting"
	Draining    Phase = "Draining"
	Maintaining Phase = "Maintaining"
	Returning   Phase = "Returning"
	Recovering  Phase = "Recovering"
	Done        Phase = "Done"
	Skipped     Phase = "Skipped"
)

// PhaseOf returns "" for a node that is in no maintenance.
func PhaseOf(node metav1.Object) Phase { return Phase(node.GetAnnotations()[MaintenanceAnnotation]) }

// Unfinished reports whether the node's turn is still to come or to end.
func (p Phase) Unfinished() bool { return p != "" && p != Done && p != Skipped }

// InTurn reports whether the node's turn has begun, and not ended.
func (p Phase) InTurn() bool { return p.Unfinished() && p != Waiting }

// AsksForDrain reports whether the node's DrainAnnotation is set.
func AsksForDrain(node metav1.Object) bool {
	value, annotated := node.GetAnnotations()[DrainAnnotation]
	return annotated && Holds(value)
}
