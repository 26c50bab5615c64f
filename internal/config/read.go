// Package config reads each format of config into a policy.Policy, and writes one back as a RebalancePolicy. It does no I/O.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

// File is the content of a config, with the name to use for it in messages.
type File struct {
	Name string
	// Source names it among the origins of a policy, if Name would not do.
	Source string
	Data   []byte
	// FromCluster marks the cluster's own KubeDescheduler, in which an unknown field is only a warning.
	FromCluster bool
}

// Sources names where a policy comes from, in the order of merging.
func Sources(files ...File) []string {
	if len(files) == 0 {
		return []string{"the built-in policy"}
	}
	sources := make([]string, len(files))
	for i, file := range files {
		sources[i] = cmp.Or(file.Source, "--config "+file.Name)
	}
	return sources
}

// document is one policy of a file, with its reader.
type document struct {
	manifest.Document
	read format
}

// A format sets in p what the document says. Its warnings and errors name the document.
type format func(d manifest.Document, p *policy.Policy) (warnings []string, err error)

var formats = map[schema.GroupKind]format{
	{Group: "operator.openshift.io", Kind: "KubeDescheduler"}: readKubeDescheduler,
	{Group: "descheduler", Kind: "DeschedulerPolicy"}:         readDeschedulerPolicy,
	{Group: "virt-rebalancer.io", Kind: "RebalancePolicy"}:    readRebalancePolicy,
	{Group: schedulerGroup, Kind: schedulerConfigKind}:        readSchedulerConfig,
	{Group: schedulerGroup, Kind: schedulerPolicyKind}:        readSchedulerPolicy,
	{Group: "", Kind: schedulerPolicyKind}:                    readSchedulerPolicy,
}

// policyVersions holds the kinds that nobody else uses.
var policyVersions = map[string]string{
	"KubeDescheduler":   kubeDeschedulerVersion,
	"DeschedulerPolicy": deschedulerVersion,
	"RebalancePolicy":   "virt-rebalancer.io/v1alpha1",
	schedulerConfigKind: schedulerConfigVersion,
}

// Read merges the policies in the files: the later wins, and namespace exclusions
// add up. Other objects are passed over, but each file must hold a policy. With
// no files it returns Default. The warnings name each setting that has no effect.
// Neither they nor the error quote a password.
func Read(files ...File) (p policy.Policy, warnings []string, err error) {
	if len(files) == 0 {
		return policy.Default(), nil, nil
	}
	var documents []document
	var faults []error
	for _, file := range files {
		found, err := policiesIn(file)
		documents, faults = append(documents, found...), append(faults, err)
	}
	start, unaware := startFor(documents)
	m := merger{policy: start}
	for _, d := range documents {
		more, err := m.add(d.Document, d.read)
		warnings, faults = append(warnings, more...), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return policy.Policy{}, nil, redact.Error(err)
	}
	if unaware != nil {
		warnings = append(warnings, droppedFrom(m.policy, *unaware)...)
	}
	warnings = append(warnings, unusedDefaultConstraints(m.policy)...)
	for i, warning := range warnings {
		warnings[i] = redact.Text(warning)
	}
	return m.policy, warnings, nil
}

// formatOf returns nil for an unrelated object.
func formatOf(d manifest.Document) format {
	if read := formats[d.GroupVersionKind().GroupKind()]; read != nil {
		return read
	}
	if isChartValues(d) {
		return readChartValues
	}
	// Beside another policy, a typo in the apiVersion or the kind would otherwise go unnoticed.
	kind := manifest.Nearest(d.Kind, slices.Sorted(maps.Keys(policyVersions)))
	if kind == "" || (kind != d.Kind && d.APIVersion != policyVersions[kind]) {
		return nil
	}
	return func(d manifest.Document, _ *policy.Policy) ([]string, error) {
		if kind != d.Kind {
			return nil, d.Wrap(fmt.Errorf("kind: unknown value %q; did you mean %q?", d.Kind, kind))
		}
		return nil, wrongVersion(d, policyVersions[kind])
	}
}

func policiesIn(file File) ([]document, error) {
	documents, err := manifest.Parse(file.Name, file.Data)
	if err != nil {
		return nil, err
	}
	var policies []nested
	var within finder
	for _, d := range documents {
		switch read := formatOf(d); {
		case file.FromCluster:
			policies = append(policies, nested{document: document{d, readOwnKubeDescheduler}, outright: true})
		case read != nil:
			policies = append(policies, nested{document: document{d, read}, outright: true})
		default:
			first := len(within.found)
			within.search(d)
			policies = append(policies, within.found[first:]...)
		}
	}
	if len(policies) > 0 {
		return inForce(policies)
	}
	return nil, cmp.Or(whyUnknown(documents), fmt.Errorf("%s: no policy found%s; want a KubeDescheduler, a DeschedulerPolicy, a RebalancePolicy, "+
		"a KubeSchedulerConfiguration, a scheduler Policy, or chart values with %s", file.Name, kindsFound(documents), chartPolicyKey))
}

// inForce lets a file's outright policies stand alone, since the objects beside them may hold examples or drafts.
func inForce(found []nested) (policies []document, err error) {
	alone := slices.ContainsFunc(found, func(n nested) bool { return n.outright })
	var unread []string
	for _, n := range found {
		switch {
		case n.err != nil && (n.outright || !alone):
			return nil, n.err
		case n.outright || !alone:
			policies = append(policies, n.document)
		case n.err == nil:
			unread = append(unread, fmt.Sprintf("%s: is not read, as the file has a policy of its own; to merge the two, give each its own --config", n.Document))
		}
	}
	policies[0].read = withWarnings(policies[0].read, unread...)
	return policies, nil
}

func kindsFound(documents []manifest.Document) string {
	var kinds []string
	for _, d := range documents {
		if d.Kind != "" && !slices.Contains(kinds, d.Kind) {
			kinds = append(kinds, d.Kind)
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return ", only " + strings.Join(kinds, ", ")
}

func wrongVersion(d manifest.Document, want string) error {
	return d.Wrap(fmt.Errorf("apiVersion: want %s, got %q", want, d.APIVersion))
}
