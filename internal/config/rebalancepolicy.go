package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const (
	rebalancePolicyVersion = "virt-rebalancer.io/v1alpha1"
	rebalancePolicyKind    = "RebalancePolicy"
)

func readRebalancePolicy(d manifest.Document, p *policy.Policy) ([]string, error) {
	if d.APIVersion != rebalancePolicyVersion {
		return nil, wrongVersion(d, rebalancePolicyVersion)
	}
	var file rebalancePolicy
	if err := d.DecodeStrict(&file); err != nil {
		return nil, err
	}
	o, earlier := overlay{findings{document: d}}, p.Prometheus
	if file.Base != nil {
		choose(&o.findings, "base", string(*file.Base), map[string]bool{string(builtInBase): true, string(emptyBase): true})
	}
	o.merge("", "", reflect.ValueOf(file), reflect.ValueOf(p).Elem())
	if len(o.faults) == 0 { // a refused value would only set off further faults
		o.checkSpans(p)
		o.checkHostGroups(p.HostGroups)
		o.checkSchedule("schedule", p.Schedule)
		if file.WorkloadRules != nil {
			o.checkWorkloadRules(p.WorkloadRules, p.Namespaces)
		}
		o.checkSchedulers(p.Schedulers)
		if file.Namespaces != nil {
			o.warnOfExcluded(file.Namespaces.Include, p.Namespaces.Exclude)
		}
		if file.Prometheus != nil {
			o.checkPrometheus(file.Prometheus, earlier, &p.Prometheus)
		}
		if file.Goals != nil {
			o.completeGoals(file.Goals, &p.Goals)
			o.warnOfBareGoals()
		}
	}
	return o.warnings, errors.Join(o.faults...)
}

// newEntry returns what a goal or a rule of the given type is before a file sets its keys.
func newEntry(t reflect.Type) reflect.Value {
	careful := policy.Scope{Protect: policy.Protections{LocalStorage: true, PVC: true, Priority: new(policy.SystemCritical)}}
	entry := reflect.New(t).Elem()
	if t.Kind() == reflect.Struct && entry.FieldByName("Scope").IsValid() {
		entry.FieldByName("Scope").Set(reflect.ValueOf(careful))
	}
	switch e := entry.Addr().Interface().(type) {
	case *policy.NodeAffinity:
		e.Required = true
	case *policy.AntiAffinity:
		e.Required = true
	case *policy.TopologySpread:
		e.Hard = true
	case *policy.Load:
		e.Source, e.SoftTaints, e.MinGain = policy.Prometheus, true, policy.DefaultMinGain
	case *policy.Failover:
		e.Count = 1
	case *policy.LabelsPresence:
		e.Presence = true
	case *policy.ServiceAntiAffinity:
		e.Weight = 1
	case *policy.LabelPreference:
		e.Presence, e.Weight = true, 1
	}
	return entry
}

func (o *overlay) checkSpans(p *policy.Policy) {
	if c := p.Cooldown; c.Max < c.Base {
		o.refuse("cooldown.max", "%s is below cooldown.base, %s", durationOf(c.Max), durationOf(c.Base))
	}
	if w := p.Windows; w.Long < w.Short {
		o.refuse("loadHistory.long", "%s is below loadHistory.short, %s", durationOf(w.Long), durationOf(w.Short))
	}
}

func (o *overlay) checkHostGroups(groups []policy.HostGroup) {
	for i, g := range groups {
		field := fmt.Sprintf("hostGroups[%d]", i)
		if g.Max != nil && g.Min > *g.Max {
			o.refuse(field, "the min of %s, %d, is above its max, %d", g.Name, g.Min, *g.Max)
		}
		if slices.ContainsFunc(groups[:i], func(earlier policy.HostGroup) bool { return earlier.Name == g.Name }) {
			o.refuse(field, "%s is listed twice; keep one", g.Name)
		}
	}
}

func (o *overlay) checkWorkloadRules(rules policy.WorkloadRules, balanced policy.Namespaces) {
	for i, rule := range rules {
		field := fmt.Sprintf("workloadRules[%d]", i)
		o.checkSchedule(field+".schedule", rule.Schedule)
		if slices.ContainsFunc(rules[:i], func(earlier policy.WorkloadRule) bool { return earlier.Name == rule.Name }) {
			o.refuse(field+".name", "%s is listed twice; give each rule a name of its own", rule.Name)
		}
		for j, name := range rule.Namespaces.Include {
			if !strings.ContainsAny(name, "*?[") && !balanced.Allows(name) {
				o.warn(fmt.Sprintf("%s.namespaces.include[%d]", field, j), "the policy leaves "+name+" alone, so only a drain moves its workloads")
			}
		}
		if (rule.Nodes == nil || rule.Nodes.Empty()) && len(rule.Schedule.Windows) == 0 && rule.MigrationsPerDay == nil && rule.Mode == "" {
			o.warn(field, "has no effect; set nodeSelector, schedule, migrationsPerDay or mode")
		}
	}
}

// warnOfExcluded catches a namespace that is asked for, and that the built-in policy or an earlier file excludes.
func (o *overlay) warnOfExcluded(include []namespacePattern, exclude []string) {
	for i, name := range include {
		if !(policy.Namespaces{Exclude: exclude}).Allows(string(name)) {
			o.warn(fmt.Sprintf("namespaces.include[%d]", i), fmt.Sprintf("has no effect, as %s is excluded; "+
				"to do without the built-in exclusions, write base: Empty", name))
		}
	}
}

// completeGoals checks the goals that the file sets, once they are merged.
func (o *overlay) completeGoals(file *goalsKeys, goals *policy.Goals) {
	if file.Load != nil && goals.Load != nil {
		o.completeLoad(file.Load, goals.Load)
	}
	if file.Compact != nil && goals.Compact != nil {
		if len(goals.Compact.Below) == 0 {
			o.refuse("goals.compact.underusedPercent", "is required, as in {cpu: 20, memory: 20}")
		}
		for _, name := range slices.Sorted(maps.Keys(file.Compact.Below)) {
			o.checkResource("goals.compact.underusedPercent", name)
		}
	}
	for i := range file.Lifetime {
		if g := goals.Lifetime[i]; g.MaxAge == nil && len(g.States)+len(g.Conditions)+len(g.ExitCodes) == 0 {
			o.refuse(fmt.Sprintf("goals.lifetime[%d]", i), "would evict every pod; set olderThan, states, conditions or exitCodes")
		}
	}
	warnIfIdle := func(goal string, i int, first, second bool) {
		if !first && !second {
			o.warn(fmt.Sprintf("goals.%s[%d]", goal, i), "has no effect, as both of its kinds of rule are off")
		}
	}
	for i := range file.NodeAffinity {
		warnIfIdle("nodeAffinity", i, goals.NodeAffinity[i].Required, goals.NodeAffinity[i].Preferred)
	}
	for i := range file.AntiAffinity {
		warnIfIdle("podAntiAffinity", i, goals.AntiAffinity[i].Required, goals.AntiAffinity[i].Preferred)
	}
	for i := range file.TopologySpread {
		warnIfIdle("topologySpread", i, goals.TopologySpread[i].Hard, goals.TopologySpread[i].Soft)
	}
}

// warnOfBareGoals catches "load:" with nothing under it, which looks as if it enabled the goal.
func (o *overlay) warnOfBareGoals() {
	goals := fields(fields(o.document.JSON)["goals"])
	for key, field := range keysOf(reflect.TypeFor[goalsKeys]()) {
		if goals[key] == nil || goals.has(key) {
			continue
		}
		enabling := "{}"
		if field.Type.Kind() == reflect.Slice {
			enabling = "[{}]"
		}
		o.warn("goals."+key, "has no effect without a value; to enable it, write "+key+": "+enabling)
	}
}

func (o *overlay) completeLoad(file *loadKeys, load *policy.Load) {
	const field = "goals.load."
	o.checkThresholds(field+"thresholds", load.Thresholds)
	for _, name := range slices.Sorted(maps.Keys(file.Resources)) {
		o.checkResource(field+"resourceThresholds", name)
		o.checkThresholds(field+"resourceThresholds."+string(name), load.Resources[name])
	}
	if load.Source == policy.Prometheus {
		o.completeScore(file, load)
		return
	}
	if len(load.Resources) == 0 {
		o.refuse(field+"resourceThresholds", "is required with the source %s, as in {cpu: {lowPercent: 20, highPercent: 50}}", load.Source)
	}
	// A view also shows those that the goal has inherited.
	if (file.Profile != nil || file.Query != nil || file.Thresholds != nil) && !isView(o.document.JSON) {
		o.warn(field+"source", "profile, query and thresholds have no effect with the source "+string(load.Source))
	}
}

// completeScore settles how Prometheus scores a node. A profile and a query each displace the other.
func (o *overlay) completeScore(file *loadKeys, load *policy.Load) {
	const field = "goals.load."
	builtIn := policy.Default().Goals.Load
	// Whoever names a score has said what to look at.
	if named := file.Profile != nil || file.Query != nil; file.RelieveMemory == nil && (named || load.Profile == "") {
		load.RelieveMemory = !named
	}
	switch {
	case file.Profile == nil && file.Query != nil:
		load.Profile = threshold.Query
	case file.Query == nil && load.Profile != threshold.Query:
		load.Profile, load.Query = cmp.Or(load.Profile, builtIn.Profile), ""
	case load.Profile != threshold.Query:
		o.refuse(field+"query", "conflicts with the profile %s; keep one", load.Profile)
	}
	if load.Profile == threshold.Query && strings.TrimSpace(load.Query) == "" {
		o.refuse(field+"query", "want PromQL")
	}
	if named := recordingRules[strings.TrimSpace(load.Query)]; named != "" {
		load.Profile, load.Query = named, ""
	}
	switch none := (load.Thresholds == threshold.Rule{}); {
	case none && file.Thresholds == nil:
		load.Thresholds = builtIn.Thresholds
	case none:
		o.refuse(field+"thresholds.highPercent", "want more than 0, or every node is hot")
	}
	if file.Resources != nil {
		o.warn(field+"resourceThresholds", "has no effect with the source Prometheus; use thresholds")
	}
}

func (o *overlay) checkThresholds(field string, rule threshold.Rule) {
	if !rule.Deviation && rule.Low > rule.High {
		o.refuse(field, "lowPercent, %v, is above highPercent, %v", percentOf(rule.Low), percentOf(rule.High))
	}
}

// checkResource catches a slip in a name. An extended resource always has a domain.
func (o *overlay) checkResource(field string, name corev1.ResourceName) {
	if !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
		choose(&o.findings, field, string(name), map[string]bool{"cpu": true, "memory": true, "pods": true, "ephemeral-storage": true})
	}
}
