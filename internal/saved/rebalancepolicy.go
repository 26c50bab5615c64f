package saved

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// RebalancePolicy is the cluster's object, as decoded JSON. Which keys it leaves out matters to the merge, so it has no type of its own.
type RebalancePolicy map[string]any

// withoutSecrets drops all that is said of Prometheus, which nobody asks about a snapshot.
func withoutSecrets(data []byte) (p RebalancePolicy, err error) {
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	delete(p, "prometheus")
	delete(p, "status")
	p["metadata"] = map[string]any{"name": "cluster"}
	return p, nil
}

// settingKeys hold amounts and words of the format. The text under any other key is taken for a name, so a new key leaks nothing.
var settingKeys = strings.Fields("apiVersion kind base mode managementState interval evictionGracePeriod " +
	"total perNode perNamespace limitPerNode planningTime migrationsPerHour migrationsPerDay max window short long bytesPerSecond " +
	"timeZone days from to scoring defaultingType whenUnsatisfiable fromPriority youngerThan olderThan unchangedFor " +
	"source profile eagerness states status reason reasons includeOwnerKinds excludeOwnerKinds")

// policyCopier rewords a RebalancePolicy.
type policyCopier struct {
	fileCopier
	namespaces []string
}

func (c policyCopier) section(name string, keys map[string]any) map[string]any {
	if keys == nil {
		return nil
	}
	kept := make(map[string]any, len(keys))
	for key, value := range keys {
		if list, ok := value.([]any); ok && name == "namespaces" {
			entries := each(list, func(entry any) string { text, _ := entry.(string); return text })
			kept[key] = each(append([]string{}, c.namespaceList(entries, c.namespaces, nil)...), func(name string) any { return name })
		} else {
			kept[key] = c.entry(key, value)
		}
	}
	return kept
}

func (c policyCopier) entry(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return c.section(key, value)
	case []any:
		return each(value, func(item any) any { return c.entry(key, item) })
	case string:
		return c.words(key, value)
	}
	return value
}

func (c policyCopier) words(key, text string) string {
	switch key {
	case "nodeSelector", "workloadSelector", "namespaceSelector", "destinationSelector", "unlessSelected":
		return c.expression(text)
	case "hostGroupLabel", "topologyKey", "serviceAffinity", "labels", "label":
		return c.key(text)
	case "include", "exclude": // of taints
		if taint, value, valued := strings.Cut(text, "="); valued {
			return c.key(taint) + "=" + c.value(taint, value)
		}
		return c.key(text)
	case "fromPriorityClass":
		return c.className(text)
	case "type":
		return conditionType(c.copier, text)
	case "query":
		return savedScore(text)
	}
	if slices.Contains(settingKeys, key) {
		return text
	}
	return c.name(text)
}

// expression rewords a label selector in kubectl's form.
func (c policyCopier) expression(text string) string {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return c.text(text) // which is no selector either
	}
	return strings.Join(each(requirements, func(r labels.Requirement) string {
		keep := c.value
		if r.Operator() == selection.GreaterThan || r.Operator() == selection.LessThan {
			keep = c.number
		}
		values := each(r.ValuesUnsorted(), func(value string) string { return keep(r.Key(), value) })
		kept, err := labels.NewRequirement(c.key(r.Key()), r.Operator(), values)
		if err != nil {
			return c.text(text)
		}
		return kept.String()
	}), ",")
}
