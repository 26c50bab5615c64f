package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

// File is the content of a config, with the name to use for it in messages.
type File struct {
	Name string
	Data []byte
}

// A format sets in p what the document says. Its warnings and errors name the document.
type format func(d manifest.Document, p *Policy) (warnings []string, err error)

var formats = map[schema.GroupKind]format{
	{Group: "operator.openshift.io", Kind: "KubeDescheduler"}: readKubeDescheduler,
	{Group: "descheduler", Kind: "DeschedulerPolicy"}:         refuseFormat,
	{Group: "virt-rebalancer.io", Kind: "RebalancePolicy"}:    refuseFormat,
	{Group: "kubescheduler.config.k8s.io", Kind: "Policy"}:    readSchedulerPolicy,
	{Group: "", Kind: "Policy"}:                               readSchedulerPolicy,
}

// refuseFormat keeps a policy that we cannot read from being passed over as an unrelated object.
func refuseFormat(d manifest.Document, _ *Policy) ([]string, error) {
	return nil, d.Wrap(fmt.Errorf("kind %s is not supported yet; use a KubeDescheduler", d.Kind))
}

// Read merges the policies in the files: the later wins, and namespace exclusions
// add up. Other objects are passed over, but each file must hold a policy. With
// no files it returns Default. The warnings name each setting that has no effect.
func Read(files ...File) (p Policy, warnings []string, err error) {
	if len(files) == 0 {
		return Default(), nil, nil
	}
	p = Base()
	for _, file := range files {
		documents, err := policiesIn(file)
		if err != nil {
			return Policy{}, nil, err
		}
		for _, d := range documents {
			more, err := formats[d.GroupVersionKind().GroupKind()](d, &p)
			if err != nil {
				return Policy{}, nil, err
			}
			warnings = append(warnings, more...)
		}
	}
	return p, warnings, nil
}

func policiesIn(file File) ([]manifest.Document, error) {
	documents, err := manifest.Parse(file.Name, file.Data)
	if err != nil {
		return nil, err
	}
	var policies []manifest.Document
	for _, d := range documents {
		if formats[d.GroupVersionKind().GroupKind()] != nil {
			policies = append(policies, d)
			continue
		}
		// Beside another policy, a slip in the apiVersion would otherwise go unnoticed.
		if d.Kind == "KubeDescheduler" {
			return nil, d.Wrap(fmt.Errorf("apiVersion: want %s, got %q", kubeDeschedulerVersion, d.APIVersion))
		}
	}
	if len(policies) == 0 {
		return nil, fmt.Errorf("%s: no policy found%s; want kind KubeDescheduler, apiVersion %s",
			file.Name, kindsFound(documents), kubeDeschedulerVersion)
	}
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
