package config

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const chartPolicyKey = "deschedulerPolicy"

// chartKeys are those of chartValues.
var chartKeys = []string{chartPolicyKey, "deschedulerPolicyAPIVersion", "deschedulingInterval", "cmdOptions", "suspend"}

// chartValues are the values of the descheduler's Helm chart that bear on the policy.
type chartValues struct {
	Policy     json.RawMessage            `json:"deschedulerPolicy"`
	APIVersion string                     `json:"deschedulerPolicyAPIVersion"`
	Interval   *metav1.Duration           `json:"deschedulingInterval"`
	Options    map[string]json.RawMessage `json:"cmdOptions"`
	Suspend    bool                       `json:"suspend"`
}

// isChartValues goes by the key, since the values' own kind is that of the workload to install.
func isChartValues(d manifest.Document) bool {
	var keys map[string]json.RawMessage
	return d.APIVersion == "" && d.Decode(&keys) == nil && keys[chartPolicyKey] != nil
}

func readChartValues(d manifest.Document, p *policy.Policy) ([]string, error) {
	var values chartValues
	var others map[string]json.RawMessage
	if err := errors.Join(d.Decode(&values), d.Decode(&others)); err != nil {
		return nil, err
	}
	r := deschedulerReader{findings: findings{document: d}, policy: p}
	if values.APIVersion != "" && values.APIVersion != deschedulerVersion {
		r.refuse("deschedulerPolicyAPIVersion", "want %s, got %q", deschedulerVersion, values.APIVersion)
	}
	r.read(chartPolicyKey, values.Policy)
	if len(r.faults) == 0 && !fields(values.Policy).has("profiles") {
		r.warn(chartPolicyKey, "the chart's default profiles are not filled in; to have them, "+useHelmValues)
	}
	if values.Interval != nil {
		if p.Interval = values.Interval.Duration; p.Interval <= 0 {
			r.refuse("deschedulingInterval", "want a positive duration, got %s", p.Interval)
		}
	}
	if values.Suspend {
		p.Management = policy.Unmanaged
	}
	for _, key := range chartKeys {
		delete(others, key)
	}
	for option, value := range values.Options {
		if option == "dry-run" {
			r.readDryRun(value)
		} else {
			others["cmdOptions."+option] = value
		}
	}
	if len(others) > 0 {
		r.warn(strings.Join(slices.Sorted(maps.Keys(others)), ", "), "no effect; these values install the descheduler, and are no part of its policy")
	}
	return r.warnings, errors.Join(r.faults...)
}

// readDryRun takes the option as the chart does: with no value, it is the bare flag.
func (r *deschedulerReader) readDryRun(value json.RawMessage) {
	text := strings.Trim(string(value), `"`)
	dry, err := strconv.ParseBool(text)
	switch {
	case dry || text == "" || text == "null":
		r.policy.Mode = policy.Predictive
	case err != nil:
		r.refuse("cmdOptions.dry-run", "want true or false, got %s", value)
	default:
		r.policy.Mode = policy.Automatic
	}
}
