package config

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const useHelmValues = "give the output of 'helm get values --all RELEASE'"

// outsideValues are the keys by which a release takes values from elsewhere, or changes what its chart renders.
var outsideValues = []string{"valuesFrom", "valueFiles", "valuesFiles", "valuesSecrets", "parameters", "fileParameters", "set", "patches", "postRenderers"}

// placeholder matches what Helm, Jinja, Flux and envsubst fill in. PromQL's ${1} is none.
var placeholder = regexp.MustCompile(`\$\{[A-Za-z_][^{}"]*\}|\{\{[^{}]*\}\}`)

// caveatsAround warns of what stands beside a policy, or beside an object around it, and may change its meaning.
func caveatsAround(p *place) (warnings []string) {
	for ; p != nil; p = p.parent {
		if enabled := p.field("enabled"); enabled.value == false {
			warnings = append(warnings, fmt.Sprintf("%s: is false, but the policy is read all the same; to move nothing, use --dry-run", enabled))
		}
		for _, outside := range p.outsideValues() {
			warnings = append(warnings, fmt.Sprintf("%s: is not read, and may change the policy or ask for a dry run; if it does, %s", outside, useHelmValues))
		}
	}
	return warnings
}

func (p *place) outsideValues() (found []*place) {
	for _, key := range outsideValues {
		list, _ := p.field(key).value.([]any)
		if object, _ := p.field(key).value.(map[string]any); len(list)+len(object) > 0 {
			found = append(found, p.field(key))
		}
	}
	return found
}

// unrendered refuses a placeholder in a policy, which could pass for a name that matches nothing.
func unrendered(d manifest.Document) error {
	parts := fields(d.JSON)
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		read := key != "metadata" && (!isChartValues(d) || slices.Contains(chartKeys, key))
		if found := placeholder.Find(parts[key]); read && found != nil {
			return d.Wrap(fmt.Errorf("%s: %s is an unrendered template, so the policy is unknown; fill it in, or %s", key, found, useHelmValues))
		}
	}
	return nil
}

// whyUnknown explains a file that installs the descheduler and holds no policy. It is nil for any other.
func whyUnknown(documents []manifest.Document) error {
	var installs error
	for _, d := range documents {
		if !bytes.Contains(d.JSON, []byte("descheduler")) {
			continue
		}
		if outside := top(d, nil).firstOutside(); outside != nil {
			return fmt.Errorf("%s: no policy found, as the values are kept elsewhere; give the file that holds them, or %s", outside, useHelmValues)
		}
		if installs == nil && namesChart.Match(d.JSON) {
			installs = d.Wrap(fmt.Errorf("no policy found, as it sets no %s and so leaves that to the chart; %s", chartPolicyKey, useHelmValues))
		}
	}
	return installs
}

var namesChart = regexp.MustCompile(`"chart(Ref)?"\s*:`)

func (p *place) firstOutside() *place {
	if found := p.outsideValues(); len(found) > 0 {
		return found[0]
	}
	for _, child := range p.children() {
		if found := child.firstOutside(); found != nil {
			return found
		}
	}
	return nil
}

func withWarnings(read format, more ...string) format {
	return func(d manifest.Document, p *policy.Policy) ([]string, error) {
		warnings, err := read(d, p)
		return append(warnings, more...), err
	}
}
