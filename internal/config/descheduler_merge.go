package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// merger reads documents into one policy. It remembers what the policy cannot
// say: which fields were set, and which goals came from whose profiles.
type merger struct {
	policy  policy.Policy
	modeSet bool
	// kubeSpec is that of the last KubeDescheduler.
	kubeSpec rawObject
	// kubeGoals and pluginGoals came from the last profiles of a KubeDescheduler and of a DeschedulerPolicy.
	kubeGoals, pluginGoals policy.Goals
}

type rawObject map[string]json.RawMessage

// fields returns nil for anything but an object. The readers name that fault.
func fields(data []byte) (object rawObject) {
	if json.Unmarshal(data, &object) != nil {
		return nil
	}
	return object
}

func (o rawObject) has(key string) bool { return o[key] != nil && string(o[key]) != "null" }

func (o rawObject) json() []byte {
	data, _ := json.Marshal(o) // its parts came from JSON
	return data
}

func (m *merger) add(d manifest.Document, read format) (warnings []string, err error) {
	top, mode := fields(d.JSON), m.policy.Mode
	spec := fields(top["spec"])
	switch {
	case d.Kind == "KubeDescheduler":
		if m.kubeSpec != nil && spec != nil {
			top["spec"] = inheritProfiles(spec, m.kubeSpec).json()
			d.JSON, m.policy.VirtualizationNodesOnly = top.json(), false
		}
		m.kubeSpec = spec
		m.replaceGoals(&m.kubeGoals, d, read)
	case d.Kind == "DeschedulerPolicy" && top.has("profiles"), fields(top[chartPolicyKey]).has("profiles"):
		m.replaceGoals(&m.pluginGoals, d, read)
	}
	warnings, err = read(d, &m.policy)
	if spec.has("mode") || top.has("mode") || fields(top["cmdOptions"])["dry-run"] != nil {
		m.modeSet = true
	} else if m.modeSet {
		m.policy.Mode = mode // a format's default does not outweigh a stated mode
	}
	return warnings, err
}

// replaceGoals takes out the goals of earlier profiles, as those of d are about to stand for them.
func (m *merger) replaceGoals(earlier *policy.Goals, d manifest.Document, read format) {
	dropGoals(&m.policy.Goals, *earlier)
	alone := policy.Base()
	_, _ = read(d, &alone) // the reading that counts reports the findings
	*earlier = alone.Goals
}

// profileSettings are the customisations that shape goals. Those in one row stand for each other.
var profileSettings = [][]string{
	{"thresholdPriority", "thresholdPriorityClassName"},
	{"devLowNodeUtilizationThresholds", "devDeviationThresholds"},
	{"devHighNodeUtilizationThresholds"},
	{"devActualUtilizationProfile"},
	{"podLifetime"},
}

// inheritProfiles fills in the profiles, and what shapes them, where a KubeDescheduler's spec is silent.
func inheritProfiles(spec, earlier rawObject) rawObject {
	const key = "profileCustomizations"
	if !spec.has("profiles") {
		spec["profiles"] = earlier["profiles"]
	}
	own, inherited, merged := fields(spec[key]), fields(earlier[key]), rawObject{}
	if own == nil && spec.has(key) {
		return spec
	}
	maps.Copy(merged, own)
	for _, row := range profileSettings {
		if i := slices.IndexFunc(row, inherited.has); i >= 0 && !slices.ContainsFunc(row, own.has) {
			merged[row[i]] = inherited[row[i]]
		}
	}
	spec[key] = merged.json()
	return spec
}

// takeGoals replaces each goal that later enables, and keeps the others.
func takeGoals(g *policy.Goals, later policy.Goals) {
	// Required and preferred anti-affinity come from different profiles and plugins.
	kept := slices.DeleteFunc(slices.Clone(g.AntiAffinity), func(old policy.AntiAffinity) bool {
		return slices.ContainsFunc(later.AntiAffinity, func(a policy.AntiAffinity) bool {
			return a.Required == old.Required && a.Preferred == old.Preferred
		})
	})
	later.AntiAffinity = slices.Concat(kept, later.AntiAffinity)
	into, from := reflect.ValueOf(g).Elem(), reflect.ValueOf(later)
	for i := range from.NumField() {
		if !from.Field(i).IsZero() {
			into.Field(i).Set(from.Field(i))
		}
	}
}

// dropGoals removes those of the earlier goals that nothing has changed since.
func dropGoals(g *policy.Goals, earlier policy.Goals) {
	g.AntiAffinity = slices.Concat(slices.DeleteFunc(g.AntiAffinity, func(a policy.AntiAffinity) bool {
		return slices.ContainsFunc(earlier.AntiAffinity, func(old policy.AntiAffinity) bool { return reflect.DeepEqual(a, old) })
	}))
	from, old := reflect.ValueOf(g).Elem(), reflect.ValueOf(earlier)
	for i := range from.NumField() {
		if reflect.DeepEqual(from.Field(i).Interface(), old.Field(i).Interface()) {
			from.Field(i).SetZero()
		}
	}
}

func noGoals(g *policy.Goals) bool { return reflect.ValueOf(*g).IsZero() }

// lifecycleGoals counts them.
func lifecycleGoals(g *policy.Goals) int {
	return len(g.Lifetime) + len(g.Restarts) + len(g.FailedPods)
}

// takeCooldown replaces each duration that later sets.
func takeCooldown(c *policy.Cooldown, later policy.Cooldown) {
	*c = policy.Cooldown{Base: cmp.Or(later.Base, c.Base), Max: cmp.Or(later.Max, c.Max), Window: cmp.Or(later.Window, c.Window)}
}
