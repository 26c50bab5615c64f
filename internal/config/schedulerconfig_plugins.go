package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

type pointConfig struct {
	Enabled  []pluginEntry `json:"enabled"`
	Disabled []pluginEntry `json:"disabled"`
}

type pluginEntry struct {
	Name   string `json:"name"`
	Weight int32  `json:"weight"`
}

func listsPlugin(entries []pluginEntry, plugin string) bool {
	return slices.ContainsFunc(entries, func(e pluginEntry) bool { return e.Name == plugin })
}

// switchesOff reports whether the set disables a default plugin, and does not enable it again.
func (s pointConfig) switchesOff(plugin string) bool {
	return (listsPlugin(s.Disabled, plugin) || listsPlugin(s.Disabled, "*")) && !listsPlugin(s.Enabled, plugin)
}

// role is what an extension point, or a plugin, has to do with where a pod lands.
type role struct{ filters, scores bool }

func (r role) shares(other role) bool { return r.filters && other.filters || r.scores && other.scores }

var extensionPoints = map[string]role{
	"multiPoint": {true, true}, "preFilter": {filters: true}, "filter": {filters: true}, "preScore": {scores: true}, "score": {scores: true},
	"preEnqueue": {}, "queueSort": {}, "postFilter": {}, "reserve": {}, "permit": {}, "preBind": {}, "bind": {}, "postBind": {},
	"placementGenerate": {}, "placementScore": {}, "podGroupPostFilter": {},
}

// defaultPlugin is one that the scheduler runs unasked. Its weight is 0 if it gives no score.
type defaultPlugin struct {
	filters bool
	weight  int32
}

func (p defaultPlugin) role() role { return role{p.filters, p.weight > 0} }

const spreadPlugin = "PodTopologySpread"

var defaultPlugins = map[string]defaultPlugin{
	"TaintToleration": {true, 3}, "NodeAffinity": {true, 2}, spreadPlugin: {true, 2}, "InterPodAffinity": {true, 2},
	"NodeResourcesFit": {true, 1}, "NodeResourcesBalancedAllocation": {weight: 1}, "ImageLocality": {weight: 1},
	"NodeUnschedulable": {filters: true}, "NodePorts": {filters: true}, "VolumeRestrictions": {filters: true},
	"NodeVolumeLimits": {filters: true}, "VolumeBinding": {filters: true}, "VolumeZone": {filters: true},
	// These decide no landing that is predicted, or are default only in some releases.
	"SchedulingGates": {}, "PrioritySort": {}, "DefaultPreemption": {}, "DefaultBinder": {}, "NodeName": {},
	"DynamicResources": {}, "NodeDeclaredFeatures": {}, "EBSLimits": {}, "GCEPDLimits": {}, "AzureDiskLimits": {},
}

// readPlugins passes a list that only repeats the defaults, as one that the scheduler has written does.
func (r profileReader) readPlugins(field string, points map[string]pointConfig) {
	for _, name := range slices.Sorted(maps.Keys(points)) {
		at, set := field+"."+name, points[name]
		point := choose(r.findings, field, name, extensionPoints)
		if point == (role{}) {
			continue
		}
		for i, entry := range set.Enabled {
			plugin, isDefault := defaultPlugins[entry.Name]
			// A weight under score outranks one under multiPoint, and one that is left out is 1.
			weighs := name == "score" || name == "multiPoint" && !listsPlugin(points["score"].Enabled, entry.Name)
			switch at, weight := fmt.Sprintf("%s.enabled[%d]", at, i), max(1, entry.Weight); {
			case !isDefault:
				r.custom(at, fmt.Sprintf("%q is not a default plugin", entry.Name))
			case weighs && plugin != defaultPlugin{} && weight != max(1, plugin.weight):
				r.custom(at, fmt.Sprintf("%s has the weight %d in place of %d", entry.Name, weight, max(1, plugin.weight)))
			}
		}
		r.readDisabled(at+".disabled", point, set)
	}
}

func (r profileReader) readDisabled(field string, point role, set pointConfig) {
	var off []string
	for _, name := range slices.Sorted(maps.Keys(defaultPlugins)) {
		if set.switchesOff(name) && defaultPlugins[name].role().shares(point) {
			off = append(off, name)
		}
	}
	if len(off) > 0 {
		r.custom(field, "it switches off "+strings.Join(off, ", "))
	}
	if slices.Contains(off, spreadPlugin) { // A constraint that the scheduler does not apply must move nothing.
		r.profile.DefaultingType = policy.ListDefaulting
		r.profile.DefaultConstraints = slices.DeleteFunc(r.profile.DefaultConstraints, func(c policy.DefaultConstraint) bool {
			return point.shares(role{c.WhenUnsatisfiable == corev1.DoNotSchedule, c.WhenUnsatisfiable == corev1.ScheduleAnyway})
		})
	}
}
