package policy

import corev1 "k8s.io/api/core/v1"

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

// CustomScoring stands for any change of plugins, weights or extenders, after which the scheduler's choice cannot be predicted.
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

// SameName reports whether the two describe one profile.
func (p SchedulerProfile) SameName(other SchedulerProfile) bool {
	return p.Name == other.Name
}
