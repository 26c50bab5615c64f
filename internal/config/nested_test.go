package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

var (
	chartPolicy = "deschedulerPolicy: {maxNoOfPodsToEvictTotal: 7, profiles: [" + profileWith("RemoveFailedPods", "", "") + "]}"
	valuesMap   = "{" + chartPolicy + "}"
	valuesText  = fmt.Sprintf("%q", chartPolicy)
)

func wrapped(kind, spec string) string {
	return "apiVersion: example.test/v1\nkind: " + kind + "\nmetadata: {name: descheduler}\nspec: " + spec + "\n"
}

func TestAPolicyWithinAnyObjectReadsLikeTheValuesAlone(t *testing.T) {
	want := read(t, yamlFile(chartPolicy))
	const stale = "{deschedulerPolicy: {maxNoOfPodsToEvictPerNode: 1}}"
	for name, text := range map[string]string{
		"Flux, suspended":          wrapped("HelmRelease", "{suspend: true, interval: 1h, values: "+valuesMap+"}"),
		"Flux, of a parent chart":  wrapped("HelmRelease", "{values: {tools: {descheduler: "+valuesMap+"}}}"),
		"Argo CD, several sources": wrapped("Application", "{sources: [{ref: values}, {helm: {valuesObject: "+valuesMap+"}}]}"),
		"Argo CD, both forms":      wrapped("Application", "{source: {helm: {values: '"+stale+"', valuesObject: "+valuesMap+"}}}"),
		"Argo CD, with a history":  wrapped("Application", "{source: {helm: {values: "+valuesText+"}}}") + "status: {history: [" + stale + "]}",
		"k3s":                      wrapped("HelmChart", "{valuesContent: "+valuesText+"}"),
		"Harvester":                wrapped("Addon", "{enabled: true, valuesContent: "+valuesText+"}"),
		"a parent chart":           "ingress: {enabled: false}\nplatform: {descheduler: " + valuesMap + "}",
		"values in a ConfigMap":    "{apiVersion: v1, kind: ConfigMap, data: {values.yaml: " + valuesText + "}}",
		"text within text":         wrapped("Bundle", fmt.Sprintf("{content: %q}", wrapped("HelmChart", "{valuesContent: "+valuesText+"}"))),
		"a whole policy": wrapped("ManifestWork", "{manifests: [{apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy, "+
			strings.TrimPrefix(chartPolicy, "deschedulerPolicy: {")+"]}"),
		"beside a reference": wrapped("HelmRelease", "{after: {apiVersion: operator.openshift.io/v1, kind: KubeDescheduler, name: cluster}, values: "+valuesMap+"}"),
	} {
		t.Run(name, func(t *testing.T) { check(t, want, read(t, yamlFile(text))) })
	}
}

func TestTheValuesBesideANestedPolicyAreHonoured(t *testing.T) {
	p := read(t, yamlFile(wrapped("HelmRelease", "{values: {"+chartPolicy+", suspend: true, deschedulingInterval: 7m, cmdOptions: {dry-run: true}}}")))
	check(t, []any{policy.Unmanaged, 7 * time.Minute, policy.Predictive}, []any{p.Management, p.Interval, p.Mode})
}

func TestWhatMayChangeANestedPolicyIsNamed(t *testing.T) {
	for want, text := range map[string]string{
		"Addon descheduler: spec.enabled: is false": wrapped("Addon", "{enabled: false, valuesContent: "+valuesText+"}"),
		"descheduler.enabled: is false":             "descheduler: {enabled: false, " + chartPolicy + "}",
		"spec.valuesFrom: is not read":              wrapped("HelmRelease", "{valuesFrom: [{name: more}], values: "+valuesMap+"}"),
		"spec.source.helm.parameters: is not read":  wrapped("Application", "{source: {helm: {parameters: [{name: cmdOptions.dry-run}], values: "+valuesText+"}}}"),
		"default profiles are not filled in":        wrapped("HelmRelease", "{values: {deschedulerPolicy: {maxNoOfPodsToEvictTotal: 1}}}"),
	} {
		_, warnings := warningsOf(t, yamlFile(text))
		wantMention(t, warnings, want)
	}
}

func TestAnOutrightPolicyStandsAlone(t *testing.T) {
	own := withPlugin("RemoveDuplicates", "")
	p, warnings := warningsOf(t, yamlFile(string(own.Data)+"\n---\n"+wrapped("HelmRelease", "{values: "+valuesMap+"}")))
	check(t, read(t, own), p)
	wantMention(t, warnings, "HelmRelease descheduler: spec.values: is not read")
	check(t, p, read(t, yamlFile(string(own.Data)+"\n---\n"+wrapped("Notes", "{text: 'Set deschedulerPolicy: {'}"))))
}

func TestANestedPolicyThatCannotBeKnownNamesTheCause(t *testing.T) {
	deep := chartPolicy
	for range 5 {
		deep = fmt.Sprintf("inner: %q", deep)
	}
	bomb := "deschedulerPolicy: {}\na: &a [" + strings.Repeat("x", 100_000) + "]\nb: [" + strings.Repeat("*a,", 60) + "]"
	for want, text := range map[string]string{
		"HelmRelease descheduler: spec.values: deschedulerPolicy: unknown field": wrapped("HelmRelease", "{values: {deschedulerPolicy: {profile: []}}}"),

		"spec.valuesFrom: no policy found":             wrapped("HelmRelease", "{valuesFrom: [{kind: ConfigMap, name: v}]}"),
		"spec.sources[0].helm.valueFiles: no policy":   wrapped("Application", "{sources: [{helm: {valueFiles: [v.yaml]}}]}"),
		"leaves that to the chart":                     wrapped("HelmChart", "{chart: descheduler}"),
		"${zone} is an unrendered template":            wrapped("HelmRelease", "{values: {deschedulerPolicy: {nodeSelector: 'zone=${zone}'}}}"),
		"line 2 looks like an unrendered template":     wrapped("HelmChart", `{valuesContent: "deschedulerPolicy:\n{{- if .x }}\n  a: b"}`),
		"another deschedulerPolicy is in":              "east: " + valuesMap + "\nwest: " + valuesMap,
		"strategies: belongs to descheduler/v1alpha1":  "sub: {deschedulerPolicy: {strategies: {PodLifeTime: {enabled: false}}}}",
		"text within text is over the limit":           deep,
		"within other objects expand past the limit":   fmt.Sprintf("texts: [%q, %[1]q, %[1]q]", bomb),
		"spec.values: kind: want a string, got number": wrapped("HelmRelease", "{values: {kind: 1, "+chartPolicy+"}}"),
	} {
		if _, _, err := config.Read(yamlFile(text)); err == nil || !strings.HasPrefix(err.Error(), "f.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.300v, want the file's name and %q", err, want)
		}
	}
}
