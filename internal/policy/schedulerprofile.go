package policy

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// SchedulerProfile is what bears on placement in one profile of a KubeSchedulerConfiguration.
type SchedulerProfile struct {
	// Name is the schedulerName of the pods that it places.
	Name    string
	Scoring Scoring
	// PercentageOfNodesToScore is 0 where the scheduler chooses it by the cluster's size.
	PercentageOfNodesToScore int
	// DefaultingType says which constraints a pod gets that has none of its own.
	DefaultingType     DefaultingType
	DefaultConstraints []DefaultConstraint
}

// Scoring is how a scheduler ranks the nodes that pass its filters. Empty means LeastAllocated.
type Scoring string

// CustomScoring stands for any change of plugins, weights or extenders, after which no landing can be predicted.
const (
	LeastAllocated Scoring = "LeastAllocated"
	MostAllocated  Scoring = "MostAllocated"
	CustomScoring  Scoring = "Custom"
)

// DefaultingType is that of the PodTopologySpread plugin. Empty means SystemDefaulting.
type DefaultingType string

// SystemDefaulting is Kubernetes' own soft spread, and ListDefaulting the profile's DefaultConstraints.
const (
	SystemDefaulting DefaultingType = "System"
	ListDefaulting   DefaultingType = "List"
)

// DefaultConstraint is a topology spread constraint whose selector comes from a pod's Services and its owner.
type DefaultConstraint struct {
	TopologyKey       string
	MaxSkew           int
	WhenUnsatisfiable corev1.UnsatisfiableConstraintAction
}

// unusedDefaultConstraints warns of a scheduler's default spread that no goal would restore.
func unusedDefaultConstraints(p Policy) (warnings []string) {
	for _, profile := range p.Schedulers {
		unused := func(c DefaultConstraint) bool {
			return !slices.ContainsFunc(p.Goals.TopologySpread, func(g TopologySpread) bool {
				return g.Soft && c.WhenUnsatisfiable == corev1.ScheduleAnyway || g.Hard && c.WhenUnsatisfiable != corev1.ScheduleAnyway
			})
		}
		if i := slices.IndexFunc(profile.DefaultConstraints, unused); i >= 0 {
			c := profile.DefaultConstraints[i]
			warnings = append(warnings, fmt.Sprintf("the scheduler's default constraint on %s only predicts where pods land: no topologySpread goal restores %s spread",
				c.TopologyKey, cmp.Or(c.WhenUnsatisfiable, corev1.DoNotSchedule)))
		}
	}
	return warnings
}
