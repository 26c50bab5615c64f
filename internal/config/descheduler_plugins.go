package config

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const (
	requiredAffinity  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredAffinity = "preferredDuringSchedulingIgnoredDuringExecution"
)

var lifetimeStates = []string{
	"Pending", "Running", "Succeeded", "Failed", "Unknown",
	"NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError",
	"PodInitializing", "ContainerCreating", "ImagePullBackOff", "CrashLoopBackOff", "CreateContainerConfigError",
	"ErrImagePull", "CreateContainerError", "InvalidImageName",
	"OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun", "StartError",
}

// pluginReader reads the arguments of one plugin into goals.
type pluginReader struct {
	*findings
	pluginCall
	// evictor is what the profile's DefaultEvictor lets move.
	evictor  policy.Scope
	goals    *policy.Goals
	cooldown *policy.Cooldown
}

// filterArgs are the arguments that most plugins share.
type filterArgs struct {
	metav1.TypeMeta `json:",inline"`
	Namespaces      includeExclude        `json:"namespaces"`
	LabelSelector   *metav1.LabelSelector `json:"labelSelector"`
}

func (r pluginReader) scope(args filterArgs) policy.Scope {
	scope := r.evictor
	scope.Namespaces = r.namespaces(r.field+".namespaces", args.Namespaces)
	scope.Selector = r.selectorObject(r.field+".labelSelector", args.LabelSelector)
	return scope
}

func (r pluginReader) readDuplicates() {
	var args struct {
		filterArgs        `json:",inline"`
		ExcludeOwnerKinds []string `json:"excludeOwnerKinds"`
	}
	r.decodePart(r.field, r.args, &args)
	r.goals.Duplicates = append(r.goals.Duplicates, policy.Duplicates{Scope: r.scope(args.filterArgs), ExcludeOwnerKinds: args.ExcludeOwnerKinds})
}

func (r pluginReader) readTopologySpread() {
	var args struct {
		filterArgs  `json:",inline"`
		Constraints []string `json:"constraints"`
		NodeFit     *bool    `json:"topologyBalanceNodeFit"`
	}
	r.decodePart(r.field, r.args, &args)
	r.checkWords(r.field+".constraints", args.Constraints, "DoNotSchedule", "ScheduleAnyway")
	if args.NodeFit != nil && !*args.NodeFit {
		r.warn(r.field+".topologyBalanceNodeFit", alwaysChecksFit)
	}
	goal := policy.TopologySpread{
		Scope: r.scope(args.filterArgs),
		Hard:  len(args.Constraints) == 0 || slices.Contains(args.Constraints, "DoNotSchedule"),
		Soft:  slices.Contains(args.Constraints, "ScheduleAnyway"),
	}
	r.goals.TopologySpread = append(r.goals.TopologySpread, goal)
	if goal.Soft {
		// A preferred anti-affinity is the older way to ask for a soft spread.
		r.goals.AntiAffinity = append(r.goals.AntiAffinity, policy.AntiAffinity{Scope: goal.Scope, Preferred: true})
	}
}

func (r pluginReader) readAntiAffinity() {
	var args filterArgs
	r.decodePart(r.field, r.args, &args)
	r.goals.AntiAffinity = append(r.goals.AntiAffinity, policy.AntiAffinity{Scope: r.scope(args), Required: true})
}

func (r pluginReader) readNodeAffinity() {
	var args struct {
		filterArgs `json:",inline"`
		Types      []string `json:"nodeAffinityType"`
	}
	if r.decodePart(r.field, r.args, &args) && len(args.Types) == 0 {
		r.refuse(r.field+".nodeAffinityType", "name at least one, such as %s", requiredAffinity)
	}
	r.checkWords(r.field+".nodeAffinityType", args.Types, requiredAffinity, preferredAffinity)
	r.goals.NodeAffinity = append(r.goals.NodeAffinity, policy.NodeAffinity{
		Scope:     r.scope(args.filterArgs),
		Required:  slices.Contains(args.Types, requiredAffinity),
		Preferred: slices.Contains(args.Types, preferredAffinity),
	})
}

func (r pluginReader) readTaints() {
	var args struct {
		filterArgs       `json:",inline"`
		PreferNoSchedule bool     `json:"includePreferNoSchedule"`
		Included         []string `json:"includedTaints"`
		Excluded         []string `json:"excludedTaints"`
	}
	r.decodePart(r.field, r.args, &args)
	if len(args.Included) > 0 && len(args.Excluded) > 0 {
		r.refuse(r.field, "set includedTaints or excludedTaints, not both")
	}
	r.goals.Taints = append(r.goals.Taints, policy.Taints{
		Scope: r.scope(args.filterArgs), PreferNoSchedule: args.PreferNoSchedule, Included: args.Included, Excluded: args.Excluded,
	})
}

type conditionArgs struct {
	Type          string `json:"type"`
	Status        string `json:"status"`
	Reason        string `json:"reason"`
	MinAgeSeconds int32  `json:"minTimeSinceLastTransitionSeconds"`
}

func (r pluginReader) readLifetime() {
	var args struct {
		filterArgs `json:",inline"`
		MaxSeconds *int32          `json:"maxPodLifeTimeSeconds"`
		States     []string        `json:"states"`
		Conditions []conditionArgs `json:"conditions"`
		ExitCodes  []int32         `json:"exitCodes"`
		OwnerKinds includeExclude  `json:"ownerKinds"`
		Init       bool            `json:"includingInitContainers"`
		Ephemeral  bool            `json:"includingEphemeralContainers"`
	}
	if r.decodePart(r.field, r.args, &args) && args.MaxSeconds == nil && len(args.States)+len(args.Conditions)+len(args.ExitCodes) == 0 {
		r.refuse(r.field, "set maxPodLifeTimeSeconds, states, conditions or exitCodes, or every pod would match")
	}
	r.checkWords(r.field+".states", args.States, lifetimeStates...)
	r.checkOneList(r.field+".ownerKinds", args.OwnerKinds)
	goal := policy.Lifetime{
		Scope:  r.scope(args.filterArgs),
		MaxAge: r.optionalSeconds(r.field+".maxPodLifeTimeSeconds", args.MaxSeconds),
		States: args.States, ExitCodes: args.ExitCodes,
		IncludeOwnerKinds: args.OwnerKinds.Include, ExcludeOwnerKinds: args.OwnerKinds.Exclude,
		InitContainers: args.Init, EphemeralContainers: args.Ephemeral,
	}
	for i, c := range args.Conditions {
		field := fmt.Sprintf("%s.conditions[%d]", r.field, i)
		if c == (conditionArgs{}) {
			r.refuse(field, "set type, status, reason or minTimeSinceLastTransitionSeconds")
		}
		choose(r.findings, field+".status", c.Status, map[string]bool{"": true, "True": true, "False": true, "Unknown": true})
		age := r.optionalSeconds(field+".minTimeSinceLastTransitionSeconds", &c.MinAgeSeconds)
		goal.Conditions = append(goal.Conditions, policy.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, MinAge: *age})
	}
	r.goals.Lifetime = append(r.goals.Lifetime, goal)
}

func (r pluginReader) readRestarts() {
	var args struct {
		filterArgs `json:",inline"`
		Threshold  int32    `json:"podRestartThreshold"`
		Init       bool     `json:"includingInitContainers"`
		States     []string `json:"states"`
	}
	if r.decodePart(r.field, r.args, &args) && args.Threshold < 1 {
		r.refuse(r.field+".podRestartThreshold", "want 1 or more, got %d", args.Threshold)
	}
	r.checkWords(r.field+".states", args.States, "Running", "CrashLoopBackOff")
	r.goals.Restarts = append(r.goals.Restarts, policy.Restarts{
		Scope: r.scope(args.filterArgs), Threshold: args.Threshold, InitContainers: args.Init, States: args.States,
	})
}

func (r pluginReader) readFailedPods() {
	var args struct {
		filterArgs        `json:",inline"`
		MinSeconds        *int32   `json:"minPodLifetimeSeconds"`
		Reasons           []string `json:"reasons"`
		ExitCodes         []int32  `json:"exitCodes"`
		ExcludeOwnerKinds []string `json:"excludeOwnerKinds"`
		Init              bool     `json:"includingInitContainers"`
	}
	r.decodePart(r.field, r.args, &args)
	goal := policy.FailedPods{
		Scope: r.scope(args.filterArgs), MinAge: time.Hour,
		Reasons: args.Reasons, ExitCodes: args.ExitCodes, ExcludeOwnerKinds: args.ExcludeOwnerKinds, InitContainers: args.Init,
	}
	if age := r.optionalSeconds(r.field+".minPodLifetimeSeconds", args.MinSeconds); age != nil {
		goal.MinAge = *age
	}
	r.goals.FailedPods = append(r.goals.FailedPods, goal)
}

func (r pluginReader) readMigrationAware() {
	var args struct {
		metav1.TypeMeta `json:",inline"`
		Base            metav1.Duration `json:"migrationCooldown"`
		Max             metav1.Duration `json:"maxMigrationCooldown"`
		Window          metav1.Duration `json:"migrationHistoryWindow"`
	}
	r.decodePart(r.field, r.args, &args)
	at, cooldown := r.field+".", r.cooldown
	takeCooldown(cooldown, policy.Cooldown{
		Base:   r.elapsed(at+"migrationCooldown", args.Base),
		Max:    r.elapsed(at+"maxMigrationCooldown", args.Max),
		Window: r.elapsed(at+"migrationHistoryWindow", args.Window),
	})
	if cooldown.Max < cooldown.Base {
		r.refuse(at+"maxMigrationCooldown", "%s is below migrationCooldown, %s", cooldown.Max, cooldown.Base)
	}
}
