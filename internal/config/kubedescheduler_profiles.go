package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// A profile is an entry of a KubeDescheduler's spec.profiles.
type profile struct {
	// Profiles that share a conflict group exclude each other.
	conflictGroups []string
	// enable adds the profile's goals. It is nil for one that only lifts a protection.
	enable func(*kubeDeschedulerReader)
}

const (
	evictPodsWithPVC          = "EvictPodsWithPVC"
	evictPodsWithLocalStorage = "EvictPodsWithLocalStorage"
)

var profiles = map[string]profile{
	"KubeVirtRelieveAndMigrate":    {[]string{"utilization"}, (*kubeDeschedulerReader).enableLoad},
	"DevKubeVirtRelieveAndMigrate": {[]string{"utilization"}, (*kubeDeschedulerReader).enableLoad},
	"LifecycleAndUtilization":      {[]string{"utilization"}, (*kubeDeschedulerReader).enableLifecycle},
	"LongLifecycle":                {[]string{"utilization"}, (*kubeDeschedulerReader).enableLongLifecycle},
	"DevPreviewLongLifecycle":      {[]string{"utilization"}, (*kubeDeschedulerReader).enableLongLifecycle},
	"CompactAndScale":              {[]string{"utilization", "packing"}, (*kubeDeschedulerReader).enableCompaction},
	"TopologyAndDuplicates":        {[]string{"topology", "packing"}, (*kubeDeschedulerReader).enableTopology},
	"SoftTopologyAndDuplicates":    {[]string{"topology"}, (*kubeDeschedulerReader).enableSoftTopology},
	"AffinityAndTaints":            {enable: (*kubeDeschedulerReader).enableAffinity},
	evictPodsWithPVC:               {},
	evictPodsWithLocalStorage:      {},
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
	compactionThresholds = map[string]float64{"Minimal": 0.1, "Modest": 0.2, "": 0.2, "Moderate": 0.3}
	utilizationProfiles  = map[string]threshold.Profile{
		"":                            threshold.CPUMemoryCombined,
		string(threshold.CPUUsage):    threshold.CPUUsage,
		string(threshold.CPUPressure): threshold.CPUPressure,
		string(threshold.CPUPressureByUtilization): threshold.CPUPressureByUtilization,
		string(threshold.MemoryPressure):           threshold.MemoryPressure,
		string(threshold.IOPressure):               threshold.IOPressure,
		string(threshold.CPUCombined):              threshold.CPUCombined,
		string(threshold.CPUMemoryCombined):        threshold.CPUMemoryCombined,
	}
	// recordingRules are OpenShift's. Their values are computed from raw series, since uninstalling its operator removes the rules.
	recordingRules = map[string]threshold.Profile{
		"instance:node_cpu:rate:sum":                                               threshold.CPUUsage,
		"descheduler:nodeutilization:cpu:avg1m":                                    threshold.CPUUsage,
		"descheduler:nodepressure:cpu:avg1m":                                       threshold.CPUPressureByUtilization,
		"descheduler:combined_utilization_and_pressure:avg1m":                      threshold.CPUCombined,
		"descheduler:node:linear_amplified_ideal_point_positive_distance:k3:avg1m": threshold.CPUMemoryCombined,
	}
)

func (r *kubeDeschedulerReader) readProfiles() {
	if len(r.spec.Profiles) == 0 {
		r.refuse("spec.profiles", "name at least one, such as KubeVirtRelieveAndMigrate")
	}
	c := r.spec.Customizations
	r.checkPriority(customizationsField+"thresholdPriority", c.ThresholdPriority,
		customizationsField+"thresholdPriorityClassName", c.ThresholdPriorityClassName)
	var enabled []string
	for i, name := range r.spec.Profiles {
		field := fmt.Sprintf("spec.profiles[%d]", i)
		p := choose(&r.findings, field, name, profiles)
		conflicting := slices.IndexFunc(enabled, func(other string) bool { return profilesConflict(name, other) })
		switch {
		case slices.Contains(r.spec.Profiles[:i], name):
			r.refuse(field, "%s is listed twice", name)
		case conflicting >= 0 && isLongLifecycle(name) && isLongLifecycle(enabled[conflicting]):
			// The operator allows both names of this one profile.
		case conflicting >= 0:
			r.refuse(field, "%s conflicts with %s; keep one", name, enabled[conflicting])
		case p.enable != nil:
			enabled = append(enabled, name)
			p.enable(r)
		}
	}
	if len(enabled) == 0 {
		r.warn("spec.profiles", "none of these moves anything")
	}
	r.readIdleCustomizations()
	takeGoals(&r.policy.Goals, r.goals)
}

func profilesConflict(a, b string) bool {
	return slices.ContainsFunc(profiles[a].conflictGroups, func(group string) bool { return slices.Contains(profiles[b].conflictGroups, group) })
}

func isLongLifecycle(name string) bool {
	return strings.TrimPrefix(name, "DevPreview") == "LongLifecycle"
}

// scopeProtecting adds the priority threshold, which every profile shares.
func (r *kubeDeschedulerReader) scopeProtecting(protect policy.Protections) policy.Scope {
	c := r.spec.Customizations
	protect.Priority, protect.PriorityClass = protectedPriority(c.ThresholdPriority, c.ThresholdPriorityClassName)
	return policy.Scope{Protect: protect}
}

// ordinaryScope is that of every profile but KubeVirt's.
func (r *kubeDeschedulerReader) ordinaryScope() policy.Scope {
	return r.scopeProtecting(policy.Protections{
		LocalStorage: !slices.Contains(r.spec.Profiles, evictPodsWithLocalStorage),
		PVC:          !slices.Contains(r.spec.Profiles, evictPodsWithPVC),
	})
}

func (r *kubeDeschedulerReader) enableAffinity() {
	r.goals.Taints = []policy.Taints{{Scope: r.ordinaryScope()}}
	r.goals.NodeAffinity = []policy.NodeAffinity{{Scope: r.ordinaryScope(), Required: true}}
	r.goals.AntiAffinity = append(r.goals.AntiAffinity, policy.AntiAffinity{Scope: r.ordinaryScope(), Required: true})
}

func (r *kubeDeschedulerReader) enableTopology() {
	r.goals.TopologySpread = []policy.TopologySpread{{Scope: r.ordinaryScope(), Hard: true}}
	r.goals.Duplicates = []policy.Duplicates{{Scope: r.ordinaryScope()}}
}

func (r *kubeDeschedulerReader) enableSoftTopology() {
	r.enableTopology()
	r.goals.TopologySpread[0].Soft = true
	// Older node pools ask for their spread in this form.
	r.goals.AntiAffinity = append(r.goals.AntiAffinity, policy.AntiAffinity{Scope: r.ordinaryScope(), Preferred: true})
}

func (r *kubeDeschedulerReader) enableLifecycle() {
	r.enableLongLifecycle()
	r.goals.Lifetime = []policy.Lifetime{{Scope: r.ordinaryScope(), MaxAge: new(r.podLifetime())}}
}

func (r *kubeDeschedulerReader) podLifetime() time.Duration {
	lifetime := r.spec.Customizations.PodLifetime
	if lifetime == nil {
		return 24 * time.Hour
	}
	if lifetime.Duration <= 0 {
		r.refuse(customizationsField+"podLifetime", "want a positive duration, got %s", lifetime.Duration)
	}
	return lifetime.Duration
}

func (r *kubeDeschedulerReader) enableLongLifecycle() {
	c, rule := r.spec.Customizations, staticThresholds["Medium"]
	if c.StaticThresholds != nil && *c.StaticThresholds != "" {
		rule = choose(&r.findings, customizationsField+"devLowNodeUtilizationThresholds", *c.StaticThresholds, staticThresholds)
	}
	load := &policy.Load{Scope: r.ordinaryScope(), Source: policy.Requests, MinGain: policy.DefaultMinGain}
	if c.UtilizationProfile == "" {
		load.Resources = forBasicResources(rule)
	} else {
		load.Source, load.Thresholds = policy.Prometheus, rule
		load.Profile, load.Query = r.utilization()
	}
	r.goals.Load = load
	r.goals.Restarts = []policy.Restarts{{Scope: r.ordinaryScope(), Threshold: 100, InitContainers: true}}
}

func (r *kubeDeschedulerReader) enableCompaction() {
	r.goals.Compact = &policy.Compact{Scope: r.ordinaryScope(), Below: forBasicResources(r.compactionThreshold())}
}

func (r *kubeDeschedulerReader) compactionThreshold() float64 {
	word := cmp.Or(r.spec.Customizations.CompactionThresholds, new(""))
	return choose(&r.findings, customizationsField+"devHighNodeUtilizationThresholds", *word, compactionThresholds)
}

func forBasicResources[T any](value T) map[corev1.ResourceName]T {
	return map[corev1.ResourceName]T{corev1.ResourceCPU: value, corev1.ResourceMemory: value, corev1.ResourcePods: value}
}

func (r *kubeDeschedulerReader) enableLoad() {
	load := &policy.Load{
		Scope:      r.scopeProtecting(policy.Protections{PreferNoEviction: true}),
		Source:     policy.Prometheus,
		Thresholds: r.thresholds(),
		SoftTaints: true,
		MinGain:    policy.DefaultMinGain,
	}
	load.Profile, load.Query = r.utilization()
	if wanted := r.spec.Customizations.SoftTainter; wanted != nil && !*wanted {
		r.warn(customizationsField+"devEnableSoftTainter", "has no effect; as in OpenShift, the profile always sets soft taints")
	}
	p := r.policy
	r.goals.Load, p.VirtualizationNodesOnly = load, true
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
	switch {
	case !isQuery:
		r.refuse(field, "unknown value %q; %s, or query: followed by PromQL", value, advice(value, utilizationProfiles))
	case strings.TrimSpace(query) == "":
		r.refuse(field, "want PromQL after query:")
	}
	return profileOfQuery(query)
}

func profileOfQuery(query string) (threshold.Profile, string) {
	query = strings.TrimSpace(query)
	if named, ok := recordingRules[query]; ok {
		return named, ""
	}
	return threshold.Query, query
}

// readIdleCustomizations names those that no enabled profile uses. A wrong value is refused all the same.
func (r *kubeDeschedulerReader) readIdleCustomizations() {
	const kubeVirt, anyLoad = "KubeVirtRelieveAndMigrate", "KubeVirtRelieveAndMigrate, LifecycleAndUtilization or LongLifecycle"
	idle := func(field, profile string) {
		r.warn(customizationsField+field, "has no effect without the profile "+profile)
	}
	c, load := r.spec.Customizations, r.goals.Load
	relieves := load != nil && load.SoftTaints
	if c.StaticThresholds != nil && load == nil {
		choose(&r.findings, customizationsField+"devLowNodeUtilizationThresholds", *c.StaticThresholds, staticThresholds)
		idle("devLowNodeUtilizationThresholds", anyLoad)
	}
	if c.UtilizationProfile != "" && load == nil {
		r.utilization()
		idle("devActualUtilizationProfile", anyLoad)
	}
	if c.DeviationThresholds != nil && !relieves {
		// The operator's schema allows the empty word, which fails only once it is used.
		choose(&r.findings, customizationsField+"devDeviationThresholds", cmp.Or(*c.DeviationThresholds, "Low"), deviationThresholds)
		idle("devDeviationThresholds", kubeVirt)
	}
	if c.SoftTainter != nil && *c.SoftTainter && !relieves {
		idle("devEnableSoftTainter", kubeVirt)
	}
	if c.PodLifetime != nil && r.goals.Lifetime == nil {
		idle("podLifetime", "LifecycleAndUtilization")
	}
	if c.CompactionThresholds != nil && r.goals.Compact == nil {
		r.compactionThreshold()
		idle("devHighNodeUtilizationThresholds", "CompactAndScale")
	}
}
