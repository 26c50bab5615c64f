package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

// builtInRule says why a built-in name of the scheduler has no effect, unless it is covered.
type builtInRule string

const (
	// covered names ask for what every plan does anyway.
	covered      builtInRule = "covered"
	byArgument   builtInRule = "it needs an argument"
	byScheduler  builtInRule = "only the scheduler checks it"
	rankedByLoad builtInRule = "destinations are ranked by their load"
)

var builtInPredicates = map[string]builtInRule{
	"GeneralPredicates":       covered,
	"HostName":                covered,
	"PodFitsHostPorts":        covered,
	"PodFitsPorts":            covered,
	"PodFitsResources":        covered,
	"MatchNodeSelector":       covered,
	"MatchInterPodAffinity":   covered,
	"EvenPodsSpread":          covered,
	"PodToleratesNodeTaints":  covered,
	"NoVolumeZoneConflict":    covered,
	"NoVolumeNodeConflict":    covered,
	"CheckVolumeBinding":      covered,
	"CheckNodeUnschedulable":  covered,
	"CheckNodeCondition":      covered,
	"CheckNodeMemoryPressure": covered, // pressure is a taint today
	"CheckNodeDiskPressure":   covered,
	"CheckNodePIDPressure":    covered,
	"CheckNodeLabelPresence":  byArgument,
	"CheckServiceAffinity":    byArgument,
	"NoDiskConflict":          byScheduler,
	"MaxEBSVolumeCount":       byScheduler,
	"MaxGCEPDVolumeCount":     byScheduler,
	"MaxAzureDiskVolumeCount": byScheduler,
	"MaxCinderVolumeCount":    byScheduler,
	"MaxCSIVolumeCountPred":   byScheduler,
}

var builtInPriorities = map[string]builtInRule{
	"BalancedResourceAllocation":       covered,
	"LeastRequestedPriority":           covered,
	"SelectorSpreadPriority":           covered,
	"InterPodAffinityPriority":         covered,
	"NodeAffinityPriority":             covered,
	"TaintTolerationPriority":          covered,
	"EvenPodsSpreadPriority":           covered,
	"EqualPriority":                    covered,
	"MostRequestedPriority":            rankedByLoad,
	"RequestedToCapacityRatioPriority": rankedByLoad,
	"ImageLocalityPriority":            rankedByLoad,
	"ServiceSpreadingPriority":         "to spread a Service, use serviceAntiAffinity on kubernetes.io/hostname",
	"NodePreferAvoidPodsPriority":      "to have a node avoided, give it a PreferNoSchedule taint",
}

func nearestBuiltIn(name string, builtIn map[string]builtInRule) string {
	if nearest := manifest.Nearest(name, slices.Sorted(maps.Keys(builtIn))); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
