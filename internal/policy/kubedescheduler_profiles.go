package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// A profile is an entry of a KubeDescheduler's spec.profiles.
type profile struct {
	// Profiles of one family exclude each other.
	family string
	// enable adds the profile's goals. It is nil for one that only lifts a protection.
	enable      func(*kubeDeschedulerReader)
	unsupported bool
}

const (
	evictPodsWithPVC          = "EvictPodsWithPVC"
	evictPodsWithLocalStorage = "EvictPodsWithLocalStorage"
)

var profiles = map[string]profile{
	"KubeVirtRelieveAndMigrate":    {family: "utilization", enable: (*kubeDeschedulerReader).enableLoad},
	"DevKubeVirtRelieveAndMigrate": {family: "utilization", enable: (*kubeDeschedulerReader).enableLoad},
	"TopologyAndDuplicates":        {family: "topology", enable: (*kubeDeschedulerReader).enableTopology},
	"SoftTopologyAndDuplicates":    {family: "topology", enable: (*kubeDeschedulerReader).enableSoftTopology},
	evictPodsWithPVC:               {},
	evictPodsWithLocalStorage:      {},
	"AffinityAndTaints":            {unsupported: true},
	"LifecycleAndUtilization":      {unsupported: true},
	"LongLifecycle":                {unsupported: true},
	"DevPreviewLongLifecycle":      {unsupported: true},
	"CompactAndScale":              {unsupported: true},
}

var (
	staticThresholds = map[string]threshold.Rule{
		"Low":    {Low: 0.1, High: 0.3},
		"Medium": {Low: 0.2, High: 0.5},
		"High":   {Low: 0.4, High: 0.7},
		// The operator takes Medium's numbers here, but keeps the profile's deviation.
		"": {Deviation: true, Low: 0.2, High: 0.5},
	}
	deviationThresholds = map[string]threshold.Rule{
		"Low":              {Deviation: true, Low: 0.1, High: 0.1},
		"Medium":           {Deviation: true, Low: 0.2, High: 0.2},
		"High":             {Deviation: true, Low: 0.3, High: 0.3},
		"AsymmetricLow":    {Deviation: true, High: 0.1},
		"AsymmetricMedium": {Deviation: true, High: 0.2},
		"AsymmetricHigh":   {Deviation: true, High: 0.3},
	}
	utilizationProfiles = map[string]threshold.Profile{
		"":                            threshold.CPUMemoryCombined,
		string(threshold.CPUUsage):    threshold.CPUUsage,
		string(threshold.CPUPressure): threshold.CPUPressure,
		string(threshold.CPUPressureByUtilization): threshold.CPUPressureByUtilization,
		string(threshold.MemoryPressure):           threshold.MemoryPressure,
		string(threshold.IOPressure):               threshold.IOPressure,
		string(threshold.CPUCombined):              threshold.CPUCombined,
		string(threshold.CPUMemoryCombined):        threshold.CPUMemoryCombined,
	}
	// recordingRules are OpenShift's. We work them out from raw series, since they go when its operator does.
	recordingRules = map[string]threshold.Profile{
		"instance:node_cpu:rate:sum":                                               threshold.CPUUsage,
		"descheduler:nodeutilization:cpu:avg1m":                                    threshold.CPUUsage,
		"descheduler:nodepressure:cpu:avg1m":                                       threshold.CPUPressureByUtilization,
		"descheduler:combined_utilization_and_pressure:avg1m":                      threshold.CPUCombined,
		"descheduler:node:linear_amplified_ideal_point_positive_distance:k3:avg1m": threshold.CPUMemoryCombined,
	}
)

func (r *kubeDeschedulerReader) readProfiles() {
	r.policy.Goals, r.policy.VirtualizationNodesOnly = Goals{}, false
	if len(r.spec.Profiles) == 0 {
		r.refuse("spec.profiles", "name at least one, such as KubeVirtRelieveAndMigrate")
	}
	if priority := r.spec.Customizations.ThresholdPriority; priority != nil && *priority > systemCritical {
		r.refuse(customizationsField+"thresholdPriority", "want at most %d, got %d", systemCritical, *priority)
	}
	enabled := map[string]string{} // by family
	for i, name := range r.spec.Profiles {
		field := fmt.Sprintf("spec.profiles[%d]", i)
		switch p := choose(&r.findings, field, name, profiles); {
		case slices.Contains(r.spec.Profiles[:i], name):
			r.refuse(field, "%s is listed twice", name)
		case p.unsupported:
			r.refuse(field, "%s is not supported yet; remove it", name)
		case enabled[p.family] != "":
			r.refuse(field, "%s conflicts with %s; keep one", name, enabled[p.family])
		case p.enable != nil:
			enabled[p.family] = name
			p.enable(r)
		}
	}
	if len(enabled) == 0 {
		r.warn("spec.profiles", "none of these moves anything")
	}
	if r.policy.Goals.Load == nil {
		r.warnOfIdleLoadSettings()
	}
}

func (r *kubeDeschedulerReader) protectedPriority() *int32 {
	return cmp.Or(r.spec.Customizations.ThresholdPriority, new(systemCritical))
}

// ordinaryScope is that of every profile but KubeVirt's.
func (r *kubeDeschedulerReader) ordinaryScope() Scope {
	return Scope{Protect: Protections{
		LocalStorage: !slices.Contains(r.spec.Profiles, evictPodsWithLocalStorage),
		PVC:          !slices.Contains(r.spec.Profiles, evictPodsWithPVC),
		Priority:     r.protectedPriority(),
	}}
}

func (r *kubeDeschedulerReader) enableTopology() {
	r.policy.Goals.TopologySpread = []TopologySpread{{Scope: r.ordinaryScope(), Hard: true}}
	r.policy.Goals.Duplicates = []Duplicates{{Scope: r.ordinaryScope()}}
}

func (r *kubeDeschedulerReader) enableSoftTopology() {
	r.enableTopology()
	r.policy.Goals.TopologySpread[0].Soft = true
	// Older node pools ask for their spread in this form.
	r.policy.Goals.AntiAffinity = []AntiAffinity{{Scope: r.ordinaryScope(), Preferred: true}}
}

func (r *kubeDeschedulerReader) enableLoad() {
	load := &Load{
		Scope:      Scope{Protect: Protections{PreferNoEviction: true, Priority: r.protectedPriority()}},
		Source:     Prometheus,
		Thresholds: r.thresholds(),
		SoftTaints: true,
		MinGain:    defaultMinGain,
	}
	load.Profile, load.Query = r.utilization()
	if wanted := r.spec.Customizations.SoftTainter; wanted != nil && !*wanted {
		r.warn(customizationsField+"devEnableSoftTainter", "has no effect; as in OpenShift, the profile always sets soft taints")
	}
	p := r.policy
	p.Goals.Load, p.VirtualizationNodesOnly = load, true
	p.Limits.Total, p.Limits.PerNode = cmp.Or(p.Limits.Total, new(5)), cmp.Or(p.Limits.PerNode, new(2))
}

func (r *kubeDeschedulerReader) thresholds() threshold.Rule {
	c, rule := r.spec.Customizations, deviationThresholds["AsymmetricLow"]
	if c.StaticThresholds != nil {
		rule = choose(&r.findings, customizationsField+"devLowNodeUtilizationThresholds", *c.StaticThresholds, staticThresholds)
	}
	if c.DeviationThresholds != nil {
		rule = choose(&r.findings, customizationsField+"devDeviationThresholds", *c.DeviationThresholds, deviationThresholds)
	}
	if c.StaticThresholds != nil && c.DeviationThresholds != nil {
		r.refuse(customizationsField+"devDeviationThresholds", "conflicts with devLowNodeUtilizationThresholds; keep one")
	}
	return rule
}

// utilization returns the way to score a node, with its PromQL if it is the user's own.
func (r *kubeDeschedulerReader) utilization() (threshold.Profile, string) {
	const field = customizationsField + "devActualUtilizationProfile"
	value := r.spec.Customizations.UtilizationProfile
	if named, ok := utilizationProfiles[value]; ok {
		return named, ""
	}
	query, isQuery := strings.CutPrefix(value, "query:")
	query = strings.TrimSpace(query)
	switch {
	case !isQuery:
		r.refuse(field, "unknown value %q; want one of %s, or query: followed by PromQL", value, words(utilizationProfiles))
	case query == "":
		r.refuse(field, "want PromQL after query:")
	case recordingRules[query] != "":
		return recordingRules[query], ""
	}
	return threshold.Query, query
}

func (r *kubeDeschedulerReader) warnOfIdleLoadSettings() {
	warnIf := func(set bool, field string) {
		if set {
			r.warn(customizationsField+field, "has no effect without the profile KubeVirtRelieveAndMigrate")
		}
	}
	c := r.spec.Customizations
	warnIf(c.StaticThresholds != nil, "devLowNodeUtilizationThresholds")
	warnIf(c.DeviationThresholds != nil, "devDeviationThresholds")
	warnIf(c.UtilizationProfile != "", "devActualUtilizationProfile")
	warnIf(c.SoftTainter != nil && *c.SoftTainter, "devEnableSoftTainter")
}
