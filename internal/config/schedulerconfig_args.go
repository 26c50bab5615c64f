package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// argsReaders holds the default plugins whose arguments bear on a landing.
var argsReaders = map[string]func(r profileReader, field string, args json.RawMessage){
	spreadPlugin:                      profileReader.readSpreadArgs,
	"NodeResourcesFit":                profileReader.readFitArgs,
	"NodeResourcesBalancedAllocation": profileReader.readBalanceArgs,
	"NodeAffinity":                    profileReader.readNodeAffinityArgs,
	"InterPodAffinity":                profileReader.readPodAffinityArgs,
	"VolumeBinding":                   profileReader.readVolumeArgs,
}

func (r profileReader) readArgs(field, plugin string, args json.RawMessage, points map[string]pointConfig) {
	if read := argsReaders[plugin]; read != nil {
		read(r, field+".args", args)
		return
	}
	_, runs := defaultPlugins[plugin]
	for _, set := range points {
		runs = runs || listsPlugin(set.Enabled, plugin)
	}
	if !runs {
		message := fmt.Sprintf("has no effect, as no plugin %q is enabled", plugin)
		if near := manifest.Nearest(plugin, slices.Sorted(maps.Keys(argsReaders))); near != "" {
			message += fmt.Sprintf("; did you mean %q?", near)
		}
		r.warn(field, message)
	}
}

var (
	defaultingTypes = map[string]policy.DefaultingType{"": policy.SystemDefaulting, "System": policy.SystemDefaulting, "List": policy.ListDefaulting}
	spreadActions   = map[string]corev1.UnsatisfiableConstraintAction{"DoNotSchedule": corev1.DoNotSchedule, "ScheduleAnyway": corev1.ScheduleAnyway}
	scoringTypes    = map[string]policy.Scoring{"": policy.LeastAllocated, "LeastAllocated": policy.LeastAllocated, "MostAllocated": policy.MostAllocated, "RequestedToCapacityRatio": policy.CustomScoring}
)

func (r profileReader) readSpreadArgs(field string, data json.RawMessage) {
	var args struct {
		metav1.TypeMeta `json:",inline"`
		DefaultingType  string                            `json:"defaultingType"`
		Constraints     []corev1.TopologySpreadConstraint `json:"defaultConstraints"`
	}
	if !r.decodePart(field, data, &args) {
		return
	}
	r.profile.DefaultingType = choose(r.findings, field+".defaultingType", args.DefaultingType, defaultingTypes)
	for i, c := range args.Constraints {
		r.readConstraint(fmt.Sprintf("%s.defaultConstraints[%d]", field, i), c)
	}
	if r.profile.DefaultingType != "" {
		r.checkDefaulting(field, *r.profile)
	}
}

func (r profileReader) readConstraint(field string, c corev1.TopologySpreadConstraint) {
	if c.TopologyKey == "" {
		r.refuse(field+".topologyKey", "is required")
	} else if err := labelKey(c.TopologyKey).check(); err != nil {
		r.refuse(field+".topologyKey", "%v", err)
	}
	if c.MaxSkew < 1 {
		r.refuse(field+".maxSkew", "want 1 or more, got %d", c.MaxSkew)
	}
	if c.LabelSelector != nil {
		r.refuse(field+".labelSelector", "must be left out, as a pod's Services and its owner give the selector")
	}
	const unread = "only topologyKey, maxSkew and whenUnsatisfiable are read"
	if c.MinDomains != nil && *c.MinDomains > 1 {
		r.custom(field+".minDomains", unread)
	}
	if c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy != corev1.NodeInclusionPolicyHonor {
		r.custom(field+".nodeAffinityPolicy", unread)
	}
	if c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy != corev1.NodeInclusionPolicyIgnore {
		r.custom(field+".nodeTaintsPolicy", unread)
	}
	if len(c.MatchLabelKeys) > 0 {
		r.custom(field+".matchLabelKeys", unread)
	}
	action := choose(r.findings, field+".whenUnsatisfiable", string(c.WhenUnsatisfiable), spreadActions)
	r.profile.DefaultConstraints = append(r.profile.DefaultConstraints, policy.DefaultConstraint{TopologyKey: c.TopologyKey, MaxSkew: int(c.MaxSkew), WhenUnsatisfiable: action})
}

type resourceWeight struct {
	Name   corev1.ResourceName `json:"name"`
	Weight int64               `json:"weight"`
}

// readResources passes CPU and memory at any equal weights, since the score is their weighted mean.
func (r profileReader) readResources(field string, resources []resourceWeight) {
	weights := map[corev1.ResourceName]int64{}
	for _, resource := range resources {
		weights[resource.Name] += cmp.Or(resource.Weight, 1)
	}
	if cpu := weights[corev1.ResourceCPU]; len(weights) > 0 && (len(weights) != 2 || cpu == 0 || cpu != weights[corev1.ResourceMemory]) {
		r.custom(field, "it is not cpu and memory at equal weights")
	}
}

func (r profileReader) readFitArgs(field string, data json.RawMessage) {
	var args struct {
		metav1.TypeMeta `json:",inline"`
		Ignored         []string `json:"ignoredResources"`
		IgnoredGroups   []string `json:"ignoredResourceGroups"`
		Strategy        struct {
			Type      string           `json:"type"`
			Resources []resourceWeight `json:"resources"`
			Ratio     json.RawMessage  `json:"requestedToCapacityRatio"`
		} `json:"scoringStrategy"`
	}
	if !r.decodePart(field, data, &args) {
		return
	}
	scoring := choose(r.findings, field+".scoringStrategy.type", args.Strategy.Type, scoringTypes)
	if r.profile.Scoring = cmp.Or(r.profile.Scoring, scoring); scoring == policy.CustomScoring {
		r.custom(field+".scoringStrategy.type", "RequestedToCapacityRatio scores by a curve of its own")
	}
	r.readResources(field+".scoringStrategy.resources", args.Strategy.Resources)
	if len(args.Ignored) > 0 {
		r.custom(field+".ignoredResources", "some requests do not count")
	}
	if len(args.IgnoredGroups) > 0 {
		r.custom(field+".ignoredResourceGroups", "some requests do not count")
	}
}

func (r profileReader) readBalanceArgs(field string, data json.RawMessage) {
	var args struct {
		metav1.TypeMeta `json:",inline"`
		Resources       []resourceWeight `json:"resources"`
	}
	if r.decodePart(field, data, &args) {
		r.readResources(field+".resources", args.Resources)
	}
}

func (r profileReader) readNodeAffinityArgs(field string, data json.RawMessage) {
	var args struct {
		metav1.TypeMeta `json:",inline"`
		Added           corev1.NodeAffinity `json:"addedAffinity"`
	}
	if r.decodePart(field, data, &args) && !isNothing(reflect.ValueOf(args.Added)) {
		r.custom(field+".addedAffinity", "pods get an affinity that they do not show")
	}
}

func (r profileReader) readPodAffinityArgs(field string, data json.RawMessage) {
	var args struct {
		metav1.TypeMeta `json:",inline"`
		HardWeight      *int32 `json:"hardPodAffinityWeight"`
		IgnorePreferred bool   `json:"ignorePreferredTermsOfExistingPods"`
	}
	if !r.decodePart(field, data, &args) {
		return
	}
	if args.HardWeight != nil && *args.HardWeight != 1 {
		r.custom(field+".hardPodAffinityWeight", fmt.Sprintf("it is %d in place of 1", *args.HardWeight))
	}
	if args.IgnorePreferred {
		r.custom(field+".ignorePreferredTermsOfExistingPods", "other pods' preferred terms may not count")
	}
}

func (r profileReader) readVolumeArgs(field string, data json.RawMessage) {
	type point struct {
		Utilization int32 `json:"utilization"`
		Score       int32 `json:"score"`
	}
	var args struct {
		metav1.TypeMeta `json:",inline"`
		Timeout         json.RawMessage `json:"bindTimeoutSeconds"`
		Shape           []point         `json:"shape"`
	}
	byDefault := []point{{0, 10}, {100, 0}}
	if r.decodePart(field, data, &args) && len(args.Shape) > 0 && !slices.Equal(args.Shape, byDefault) {
		r.custom(field+".shape", "free storage is scored by a curve of its own")
	}
}
