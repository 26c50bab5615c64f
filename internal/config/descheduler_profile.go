package config

import (
	"encoding/json"
	"fmt"
	"slices"
)

type deschedulerProfile struct {
	Name         string `json:"name"`
	PluginConfig []struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"pluginConfig"`
	Plugins struct {
		Deschedule        pluginSet `json:"deschedule"`
		Balance           pluginSet `json:"balance"`
		Filter            pluginSet `json:"filter"`
		PreEvictionFilter pluginSet `json:"preevictionfilter"`
		// CamelCaseFilter is the same point, as the descheduler's manual spells it.
		CamelCaseFilter pluginSet `json:"preEvictionFilter"`
		PreSort         pluginSet `json:"presort"`
		Sort            pluginSet `json:"sort"`
	} `json:"plugins"`
}

type pluginSet struct {
	Enabled  []string `json:"enabled"`
	Disabled []string `json:"disabled"`
}

// An extensionPoint is the list under a profile's plugins in which a plugin is enabled.
type extensionPoint string

const (
	deschedulePoint extensionPoint = "deschedule"
	balancePoint    extensionPoint = "balance"
	filterPoint     extensionPoint = "filter"
)

const defaultEvictor = "DefaultEvictor"

// pluginCall is one entry of a profile's pluginConfig.
type pluginCall struct {
	// field is the path of args.
	field string
	args  json.RawMessage
}

type deschedulerPlugin struct {
	point extensionPoint
	read  func(pluginReader)
}

var deschedulerPlugins = map[string]deschedulerPlugin{
	"RemoveDuplicates": {balancePoint, pluginReader.readDuplicates},
	"RemovePodsViolatingTopologySpreadConstraint": {balancePoint, pluginReader.readTopologySpread},
	"LowNodeUtilization":                          {balancePoint, pluginReader.readLowUtilization},
	"HighNodeUtilization":                         {balancePoint, pluginReader.readHighUtilization},
	"RemovePodsViolatingNodeAffinity":             {deschedulePoint, pluginReader.readNodeAffinity},
	"RemovePodsViolatingInterPodAntiAffinity":     {deschedulePoint, pluginReader.readAntiAffinity},
	"RemovePodsViolatingNodeTaints":               {deschedulePoint, pluginReader.readTaints},
	"PodLifeTime":                                 {deschedulePoint, pluginReader.readLifetime},
	"RemovePodsHavingTooManyRestarts":             {deschedulePoint, pluginReader.readRestarts},
	"RemoveFailedPods":                            {deschedulePoint, pluginReader.readFailedPods},
	"KubevirtMigrationAware":                      {filterPoint, pluginReader.readMigrationAware},
	// The evictor is always on, and is read before the others.
	defaultEvictor: {point: filterPoint},
}

func (r *deschedulerReader) readProfile(field string, profile deschedulerProfile) {
	var configured []string
	evictor := pluginCall{field: field}
	calls := make([]pluginCall, len(profile.PluginConfig))
	for i, config := range profile.PluginConfig {
		calls[i] = pluginCall{field: fmt.Sprintf("%s.pluginConfig[%d].args", field, i), args: config.Args}
		configured = append(configured, config.Name)
		if config.Name == defaultEvictor {
			evictor = calls[i]
		}
	}
	enabled := r.enabledPlugins(field+".plugins.", profile, configured)
	before := lifecycleGoals(&r.goals)
	scope := evictorReader{&r.findings}.read(evictor)
	for i, name := range configured {
		entry := fmt.Sprintf("%s.pluginConfig[%d]", field, i)
		switch plugin := choose(&r.findings, entry+".name", name, deschedulerPlugins); {
		case slices.Contains(configured[:i], name):
			r.refuse(entry+".name", "%s is listed twice; give the second a profile of its own", name)
		case plugin.read == nil:
		case enabled[name]:
			plugin.read(pluginReader{&r.findings, calls[i], scope, &r.goals, &r.policy.Cooldown})
		default:
			r.warn(entry, fmt.Sprintf("has no effect, as %s is not in plugins.%s.enabled", name, plugin.point))
		}
	}
	if (scope.Protect.EvictDaemonSetPods || scope.Protect.EvictFailedBarePods) && lifecycleGoals(&r.goals) == before {
		r.warn(evictor.field, "DaemonSet pods and failed bare pods stay, as only PodLifeTime, RemovePodsHavingTooManyRestarts and RemoveFailedPods evict them")
	}
}

func (r *deschedulerReader) enabledPlugins(at string, profile deschedulerProfile, configured []string) map[string]bool {
	enabled, sets := map[string]bool{}, profile.Plugins
	for _, list := range []struct {
		key   string
		point extensionPoint
		pluginSet
	}{
		{"deschedule", deschedulePoint, sets.Deschedule},
		{"balance", balancePoint, sets.Balance},
		{"filter", filterPoint, sets.Filter},
		{"preevictionfilter", filterPoint, sets.PreEvictionFilter},
		{"preEvictionFilter", filterPoint, sets.CamelCaseFilter},
		{"presort", "", sets.PreSort},
		{"sort", "", sets.Sort},
	} {
		if len(list.Disabled) > 0 {
			r.warn(at+list.key+".disabled", "has no effect, as in the descheduler; take the plugin out of enabled")
		}
		for i, name := range list.Enabled {
			field := fmt.Sprintf("%s%s.enabled[%d]", at, list.key, i)
			if list.point == "" {
				r.warn(field, "has no effect, as in the descheduler")
				continue
			}
			r.checkEnabled(field, name, list.point, configured)
			enabled[name] = true
		}
	}
	return enabled
}

func (r *deschedulerReader) checkEnabled(field, name string, point extensionPoint, configured []string) {
	switch plugin := choose(&r.findings, field, name, deschedulerPlugins); {
	case plugin.point == "":
	case plugin.point != point:
		r.refuse(field, "%s belongs in plugins.%s.enabled", name, plugin.point)
	case name != defaultEvictor && !slices.Contains(configured, name):
		r.refuse(field, "%s has no entry in pluginConfig; add `- name: %s` there", name, name)
	}
}
