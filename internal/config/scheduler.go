package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// schedulerPolicy is the scheduler's old Policy file. The fields that manuals
// have printed with the wrong type are raw, and read in scheduler_forms.go.
type schedulerPolicy struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage `json:"metadata"`
	// Version is what some manuals printed for apiVersion.
	Version    string            `json:"version"`
	Predicates []schedulerEntry  `json:"predicates"`
	Priorities []schedulerEntry  `json:"priorities"`
	Extenders  []json.RawMessage `json:"extenders"`

	SymmetricWeight *int32 `json:"hardPodAffinitySymmetricWeight"`
	CheckAll        bool   `json:"alwaysCheckAllPredicates"`
}

type schedulerEntry struct {
	Name     string            `json:"name"`
	Weight   json.RawMessage   `json:"weight"`
	Argument schedulerArgument `json:"argument"`
}

type schedulerArgument struct {
	ServiceAffinity     *labelArgument `json:"serviceAffinity"`
	LabelsPresence      *labelArgument `json:"labelsPresence"`
	ServiceAntiAffinity *labelArgument `json:"serviceAntiAffinity"`
	LabelPreference     *labelArgument `json:"labelPreference"`
	// LabelsPreference is a misprint of labelPreference.
	LabelsPreference *labelArgument  `json:"labelsPreference"`
	CapacityRatio    json.RawMessage `json:"requestedToCapacityRatioArguments"`
}

type labelArgument struct {
	Label    json.RawMessage `json:"label"`
	Labels   json.RawMessage `json:"labels"`
	Presence json.RawMessage `json:"presence"`
}

// rules returns the argument's rules by their keys.
func (a schedulerArgument) rules() map[string]*labelArgument {
	rules := map[string]*labelArgument{
		"serviceAffinity": a.ServiceAffinity, "labelsPresence": a.LabelsPresence,
		"serviceAntiAffinity": a.ServiceAntiAffinity, "labelPreference": a.LabelPreference, "labelsPreference": a.LabelsPreference,
	}
	maps.DeleteFunc(rules, func(_ string, rule *labelArgument) bool { return rule == nil })
	if stated(a.CapacityRatio) {
		rules[capacityRatioKey] = &labelArgument{}
	}
	return rules
}

const (
	schedulerPolicyKind = "Policy"
	capacityRatioKey    = "requestedToCapacityRatioArguments"
)

// schedulerReader reads one Policy file into placement rules.
type schedulerReader struct {
	findings
	placement *policy.Placement
}

func readSchedulerPolicy(d manifest.Document, p *policy.Policy) ([]string, error) {
	if version := d.GroupVersionKind().Version; version != "v1" && d.APIVersion != "" {
		return nil, d.Wrap(fmt.Errorf("apiVersion: want v1, got %q", d.APIVersion))
	}
	var object schedulerPolicy
	if err := d.DecodeStrict(&object); err != nil {
		return nil, err
	}
	r := schedulerReader{findings{document: d}, &p.Placement}
	// A list replaces that of an earlier file, and an absent one leaves it.
	if object.Predicates != nil {
		p.Placement.ServiceAffinity, p.Placement.LabelsPresence = nil, nil
	}
	if object.Priorities != nil {
		p.Placement.ServiceAntiAffinity, p.Placement.LabelPreference = nil, nil
	}
	for i, entry := range object.Predicates {
		r.readPredicate(fmt.Sprintf("predicates[%d]", i), entry)
	}
	for i, entry := range object.Priorities {
		r.readPriority(fmt.Sprintf("priorities[%d]", i), entry)
	}
	r.readUnused(object)
	return r.warnings, errors.Join(r.faults...)
}

func (r *schedulerReader) readPredicate(field string, entry schedulerEntry) {
	if stated(entry.Weight) {
		r.warn(field+".weight", "has no effect, since a predicate is met or not; remove it")
	}
	key, rule := r.ruleOf(field, entry, builtInPredicates)
	field += ".argument." + key
	switch key {
	case "":
	case "serviceAffinity":
		r.noPresence(field, rule)
		for _, label := range r.labelList(field, rule) {
			if !slices.Contains(r.placement.ServiceAffinity, label) {
				r.placement.ServiceAffinity = append(r.placement.ServiceAffinity, label)
			}
		}
	case "labelsPresence":
		r.placement.LabelsPresence = append(r.placement.LabelsPresence, policy.LabelsPresence{Labels: r.labelList(field, rule), Presence: r.presence(field, rule)})
	default:
		r.refuse(field, `is not a predicate; move it to priorities, with a weight, or write `+
			`"serviceAffinity": {"labels": ["region"]} or "labelsPresence": {"labels": ["rack"], "presence": true}`)
	}
}

func (r *schedulerReader) readPriority(field string, entry schedulerEntry) {
	weight := r.weight(field+".weight", entry.Weight)
	if builtInPriorities[entry.Name] == covered && weight > 1 {
		r.warn(field+".weight", "has no effect, since "+entry.Name+" has a fixed place in the ranking of destinations")
	}
	key, rule := r.ruleOf(field, entry, builtInPriorities)
	field += ".argument." + key
	switch key {
	case "":
	case "serviceAntiAffinity":
		r.noPresence(field, rule)
		r.placement.ServiceAntiAffinity = append(r.placement.ServiceAntiAffinity, policy.ServiceAntiAffinity{Label: r.oneLabel(field, rule), Weight: weight})
	case "labelsPreference":
		r.warn(field, `read as "labelPreference", which is its right name`)
		fallthrough
	case "labelPreference":
		r.placement.LabelPreference = append(r.placement.LabelPreference, policy.LabelPreference{Label: r.oneLabel(field, rule), Presence: r.presence(field, rule), Weight: weight})
	case capacityRatioKey:
		r.warn(field, "has no effect, since destinations are ranked by their load")
	default:
		r.refuse(field, `is not a priority; move it to predicates, or write `+
			`"serviceAntiAffinity": {"label": "zone"} or "labelPreference": {"label": "rack", "presence": true}`)
	}
}

// ruleOf returns an entry's own rule. The key is empty for a built-in entry, and for a faulty one.
func (r *schedulerReader) ruleOf(field string, entry schedulerEntry, builtIn map[string]builtInRule) (key string, rule *labelArgument) {
	rules := entry.Argument.rules()
	keys := slices.Sorted(maps.Keys(rules))
	meaning, isBuiltIn := builtIn[entry.Name]
	switch {
	case isBuiltIn && (meaning != byArgument || len(keys) == 0):
		if len(keys) > 0 {
			r.warn(field+".argument", "has no effect, since "+entry.Name+" is a built-in name; give the rule another")
		}
		if meaning != covered {
			r.warn(field, entry.Name+" has no effect: "+string(meaning))
		}
	case len(keys) == 1:
		return keys[0], rules[keys[0]]
	case len(keys) > 1:
		r.refuse(field+".argument", "holds both %s and %s; give each rule an entry of its own", keys[0], keys[1])
	default:
		r.refuse(field+".name", "%q is not built in, and has no argument%s", entry.Name, nearestBuiltIn(entry.Name, builtIn))
	}
	return "", nil
}

func (r *schedulerReader) readUnused(object schedulerPolicy) {
	if object.Version != "" {
		r.warn("version", `has no effect; write "apiVersion": "v1"`)
	}
	if len(object.Extenders) > 0 {
		r.warn("extenders", "have no effect, since they are never called")
	}
	switch weight := object.SymmetricWeight; {
	case weight == nil || *weight == 1:
	case *weight < 0 || *weight > 100:
		r.refuse("hardPodAffinitySymmetricWeight", "want 0 to 100, got %d", *weight)
	default:
		r.warn("hardPodAffinitySymmetricWeight", "has no effect, since landings are predicted with the default of 1")
	}
	if object.CheckAll {
		r.warn("alwaysCheckAllPredicates", "has no effect, since a refusal names the first rule that fails")
	}
}
