package move

import (
	"fmt"
	"slices"
)

// Reason says why something cannot move, or cannot move to a given node. The
// set is closed, because it labels metrics; names and numbers go in a detail.
type Reason string

// Why a workload stays where it is.
const (
	NotMigratable     Reason = "NotMigratable"     // KubeVirt cannot live-migrate the VM
	NotRunning        Reason = "NotRunning"        // the workload is starting, paused or terminating
	Busy              Reason = "Busy"              // the workload is moving already, or KubeVirt is working on it
	AboutToBeDeleted  Reason = "AboutToBeDeleted"  // a scale-down or an upgrade of its node pool is about to delete the VM
	TooDirty          Reason = "TooDirty"          // the VM changes its memory too fast to be copied in time
	Held              Reason = "Held"              // the workload, its namespace or its node has opted out
	OutOfScope        Reason = "OutOfScope"        // the policy does not select the workload, its namespace or its node
	Protected         Reason = "Protected"         // the policy protects the workload, or nothing would replace it elsewhere
	CoolingDown       Reason = "CoolingDown"       // the workload moved recently
	BackingOff        Reason = "BackingOff"        // a recent move of the workload, or to that node, did not work
	BudgetSpent       Reason = "BudgetSpent"       // a PodDisruptionBudget allows no eviction
	OwnerDisrupted    Reason = "OwnerDisrupted"    // a sibling is not Ready
	QuotaExceeded     Reason = "QuotaExceeded"     // a ResourceQuota has no room for its next pod
	LimitReached      Reason = "LimitReached"      // a limit of the policy or of KubeVirt allows no more
	HostsFailing      Reason = "HostsFailing"      // over a fifth of the hosts were lost within ten minutes
	MigrationsFailing Reason = "MigrationsFailing" // most recent migrations failed
	OutsideWindow     Reason = "OutsideWindow"     // none of the time windows of the policy, or of a workload rule, is open
	HourlyBudgetSpent Reason = "HourlyBudgetSpent" // the hour's migrations are used up
	DailyBudgetSpent  Reason = "DailyBudgetSpent"  // the day's migrations under a workload rule are used up
	Paused            Reason = "Paused"            // someone has paused balancing
	UnderMaintenance  Reason = "UnderMaintenance"  // a rolling maintenance is under way
	NotAutomatic      Reason = "NotAutomatic"      // its mode is Manual or Predictive
	StepBroken        Reason = "StepBroken"        // the move before it in its step did not succeed
	UnsafeEvacuation  Reason = "UnsafeEvacuation"  // a cordon would have KubeVirt migrate the VM, perhaps to a CPU that cannot run it
	NoLongerPending   Reason = "NoLongerPending"   // the VM that it was to make room for has started or gone, or has room elsewhere
)

// Why no room is made for a VM.
const (
	AwaitsScheduler  Reason = "AwaitsScheduler"  // the scheduler has not refused the VM, or is about to place it
	AwaitsAutoscaler Reason = "AwaitsAutoscaler" // a node is joining, or an autoscaler may add one
	SearchCutShort   Reason = "SearchCutShort"   // the search gave up before it had tried everything
)

// Why a node is no destination.
const (
	NodeUnavailable       Reason = "NodeUnavailable"       // the node is cordoned, not Ready, held or outside the policy
	NodeSelectorMismatch  Reason = "NodeSelectorMismatch"  // the node does not meet its selector or required node affinity
	CPUMismatch           Reason = "CPUMismatch"           // the node lacks the guest's CPU model, vendor or features
	UntoleratedTaint      Reason = "UntoleratedTaint"      // the node has a taint that the workload does not tolerate
	VolumeUnreachable     Reason = "VolumeUnreachable"     // one of its volumes cannot be attached there
	TooManyVolumes        Reason = "TooManyVolumes"        // the node cannot attach any more volumes of that CSI driver
	NotPinnable           Reason = "NotPinnable"           // the node has no hostname label of its own
	InsufficientResources Reason = "InsufficientResources" // the node has too little left to request
	PreemptionRisk        Reason = "PreemptionRisk"        // a VM could be preempted, as the node lacks room twice over
	HostPortTaken         Reason = "HostPortTaken"         // another pod uses its host port there
	PodAffinity           Reason = "PodAffinity"           // a required pod affinity would break
	PodAntiAffinity       Reason = "PodAntiAffinity"       // a required pod anti-affinity would break
	TopologySkew          Reason = "TopologySkew"          // a DoNotSchedule constraint would break
	AboveCeiling          Reason = "AboveCeiling"          // the node's actual use would pass a ceiling
	PlacementRule         Reason = "PlacementRule"         // a placement rule of the policy forbids the node
	WorkloadRule          Reason = "WorkloadRule"          // a workload rule's nodeSelector leaves the node out
	FailoverAtRisk        Reason = "FailoverAtRisk"        // the VMs of a host that fails could no longer all restart
	NodeAvoided           Reason = "NodeAvoided"           // the node awaits its upgrade or removal, or is being emptied
)

// Why a move that would fit is not worth making.
const (
	NoBetterNode     Reason = "NoBetterNode"     // no node would be an improvement
	WorsensPlacement Reason = "WorsensPlacement" // the move would break a rule or a spread that ranks as high or higher
	WouldReturn      Reason = "WouldReturn"      // the workload would go back to where it is, or has just come from
	LandingUnknown   Reason = "LandingUnknown"   // its scheduler is one whose choice of node cannot be predicted
	LoadUnknown      Reason = "LoadUnknown"      // the node's readings are missing, stale or absurd
	Settling         Reason = "Settling"         // the readings do not yet show the last move
	TargetTooHot     Reason = "TargetTooHot"     // the destination would be hot
	TooLargeToHelp   Reason = "TooLargeToHelp"   // the workload would make any node as hot as its own
	GainTooSmall     Reason = "GainTooSmall"     // the gain is not worth the move
)

// Passes reports whether a reason says nothing against the move itself, but only that this is no time for it.
func (r Reason) Passes() bool {
	return slices.Contains([]Reason{Paused, UnderMaintenance, OutsideWindow, HourlyBudgetSpent, DailyBudgetSpent, HostsFailing, MigrationsFailing, LoadUnknown}, r)
}

// Refusal is a "no" with its reason. The zero value refuses nothing.
//
// The planner makes millions and shows a few, so the detail is put into words
// only when it is asked for.
type Refusal struct {
	Reason Reason
	detail func() string
}

// Refuse returns a refusal whose detail is formatted as by fmt.Sprintf.
func Refuse(reason Reason, format string, args ...any) Refusal {
	return Refusal{reason, func() string { return fmt.Sprintf(format, args...) }}
}

// Refused reports whether r is a refusal at all.
func (r Refusal) Refused() bool { return r.Reason != "" }

// Detail gives the names and numbers behind the reason.
func (r Refusal) Detail() string {
	if r.detail == nil {
		return ""
	}
	return r.detail()
}

func (r Refusal) String() string { return string(r.Reason) + ": " + r.Detail() }
