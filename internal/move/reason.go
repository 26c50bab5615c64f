package move

import "fmt"

// Reason says why something cannot move, or cannot move to a given node. The
// set is closed, because it labels metrics; names and numbers go in a detail.
type Reason string

// Why a workload stays where it is.
const (
	NotMigratable     Reason = "NotMigratable"
	NotRunning        Reason = "NotRunning"
	Busy              Reason = "Busy"
	AboutToBeDeleted  Reason = "AboutToBeDeleted"
	TooDirty          Reason = "TooDirty"
	Held              Reason = "Held"
	OutOfScope        Reason = "OutOfScope"
	Protected         Reason = "Protected"
	CoolingDown       Reason = "CoolingDown"
	BackingOff        Reason = "BackingOff"
	BudgetSpent       Reason = "BudgetSpent"
	OwnerDisrupted    Reason = "OwnerDisrupted"
	QuotaExceeded     Reason = "QuotaExceeded"
	LimitReached      Reason = "LimitReached"
	HostsFailing      Reason = "HostsFailing"
	MigrationsFailing Reason = "MigrationsFailing"
	OutsideWindow     Reason = "OutsideWindow"
	HourlyBudgetSpent Reason = "HourlyBudgetSpent"
)

// Why a node is no destination.
const (
	NodeUnavailable       Reason = "NodeUnavailable"
	NodeSelectorMismatch  Reason = "NodeSelectorMismatch"
	CPUMismatch           Reason = "CPUMismatch"
	UntoleratedTaint      Reason = "UntoleratedTaint"
	VolumeUnreachable     Reason = "VolumeUnreachable"
	NotPinnable           Reason = "NotPinnable"
	InsufficientResources Reason = "InsufficientResources"
	PreemptionRisk        Reason = "PreemptionRisk"
	HostPortTaken         Reason = "HostPortTaken"
	PodAffinity           Reason = "PodAffinity"
	PodAntiAffinity       Reason = "PodAntiAffinity"
	TopologySkew          Reason = "TopologySkew"
	AboveCeiling          Reason = "AboveCeiling"
	PlacementRule         Reason = "PlacementRule"
	NodeAvoided           Reason = "NodeAvoided"
)

// Why a move that would fit is not worth making.
const (
	NoBetterNode     Reason = "NoBetterNode"
	WorsensPlacement Reason = "WorsensPlacement"
	WouldReturn      Reason = "WouldReturn"
	LoadUnknown      Reason = "LoadUnknown"
	Settling         Reason = "Settling"
	TargetTooHot     Reason = "TargetTooHot"
	TooLargeToHelp   Reason = "TooLargeToHelp"
	GainTooSmall     Reason = "GainTooSmall"
)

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
