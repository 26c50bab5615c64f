package config

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Old manuals printed the scheduler's rules in forms that it never took. Those
// whose meaning is plain are read with a warning, and the rest refused. Both show the right form.

func stated(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// unquoted returns a scalar's text, and whether it stood in quotes.
func unquoted(raw json.RawMessage) (text string, quoted bool) {
	if json.Unmarshal(raw, &text) == nil {
		return text, true
	}
	return string(raw), false
}

func (r *schedulerReader) weight(field string, raw json.RawMessage) int {
	if !stated(raw) {
		r.refuse(field, `missing; write "weight": 1, or more`)
		return 0
	}
	text, quoted := unquoted(raw)
	weight, err := strconv.ParseInt(text, 10, 32)
	if err != nil || weight < 1 {
		r.refuse(field, "want a whole number from 1 to %d, got %s", math.MaxInt32, raw)
		return 0
	}
	if quoted {
		r.warn(field, fmt.Sprintf(`read as a number; write "weight": %d`, weight))
	}
	return int(weight)
}

func (r *schedulerReader) presence(field string, rule *labelArgument) bool {
	field += ".presence"
	if !stated(rule.Presence) {
		r.warn(field, `missing, so nodes without the label are wanted; write "presence": false, or true`)
		return false
	}
	text, quoted := unquoted(rule.Presence)
	switch text = strings.ToLower(text); {
	case text != "true" && text != "false":
		r.refuse(field, `got %s; write "presence": true, or false`, rule.Presence)
	case quoted:
		r.warn(field, `read as a boolean; write "presence": `+text)
	}
	return text == "true"
}

func (r *schedulerReader) noPresence(field string, rule *labelArgument) {
	if stated(rule.Presence) {
		r.refuse(field+".presence", "belongs to labelsPresence and labelPreference alone; remove it")
	}
}

func (r *schedulerReader) labelList(field string, rule *labelArgument) []string {
	field, names, isList := r.labelNames(field, rule, `"labels": ["region"]`)
	if len(names) > 0 && (!isList || stated(rule.Label)) {
		r.warn(field, fmt.Sprintf(`read as a list of labels; write "labels": ["%s"]`, strings.Join(names, `", "`)))
	}
	return names
}

func (r *schedulerReader) oneLabel(field string, rule *labelArgument) string {
	field, names, isList := r.labelNames(field, rule, `"label": "zone"`)
	switch {
	case len(names) == 0:
		return ""
	case len(names) > 1:
		r.refuse(field, `takes one label, got %d; write a priority for each, with "label": %q`, len(names), names[0])
	case isList || stated(rule.Labels):
		r.warn(field, fmt.Sprintf(`read as one label; write "label": %q`, names[0]))
	}
	return names[0]
}

// labelNames reads one name or a list, under either key. It returns none after a fault.
func (r *schedulerReader) labelNames(ruleField string, rule *labelArgument, rightForm string) (field string, names []string, isList bool) {
	if stated(rule.Label) == stated(rule.Labels) {
		r.refuse(ruleField, "want its node labels named once; write %s", rightForm)
		return ruleField, nil, false
	}
	field, raw := ruleField+".label", rule.Label
	if stated(rule.Labels) {
		field, raw = ruleField+".labels", rule.Labels
	}
	name, isName := unquoted(raw)
	if isName {
		names = []string{name}
	} else if json.Unmarshal(raw, &names) != nil || len(names) == 0 {
		r.refuse(field, "got %s; write %s", raw, rightForm)
		return field, nil, false
	}
	for _, name := range names {
		if len(validation.IsQualifiedName(name)) > 0 {
			r.refuse(field, "%q is not the key of a label; write the key alone, as in %s", name, rightForm)
			return field, nil, false
		}
	}
	return field, names, !isName
}
