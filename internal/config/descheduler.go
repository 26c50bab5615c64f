package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

const (
	deschedulerVersion        = "descheduler/v1alpha2"
	retiredDeschedulerVersion = "descheduler/v1alpha1"
	retiredAdvice             = "which the descheduler has retired; list each enabled strategy as a plugin under profiles, " +
		"with its params as args in pluginConfig, and delete strategies"
)

// deschedulerPolicy is the file that configures the Kubernetes descheduler.
type deschedulerPolicy struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage      `json:"metadata"`
	Profiles        []deschedulerProfile `json:"profiles"`
	NodeSelector    *string              `json:"nodeSelector"`
	PerNode         *int32               `json:"maxNoOfPodsToEvictPerNode"`
	PerNamespace    *int32               `json:"maxNoOfPodsToEvictPerNamespace"`
	Total           *int32               `json:"maxNoOfPodsToEvictTotal"`
	GraceSeconds    *int32               `json:"gracePeriodSeconds"`
	FailureEvents   *bool                `json:"evictionFailureEventNotification"`
	Providers       []metricsProvider    `json:"metricsProviders"`
	Collector       struct {
		Enabled bool `json:"enabled"`
	} `json:"metricsCollector"`
}

type metricsProvider struct {
	Source     string `json:"source"`
	Prometheus *struct {
		URL       string `json:"url"`
		AuthToken *struct {
			SecretReference struct {
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"secretReference"`
		} `json:"authToken"`
	} `json:"prometheus"`
}

var metricsSources = map[string]policy.LoadSource{"KubernetesMetrics": policy.MetricsServer, "Prometheus": policy.Prometheus}

// deschedulerReader reads one DeschedulerPolicy into a policy.
type deschedulerReader struct {
	findings
	policy *policy.Policy
	// goals are this document's own.
	goals policy.Goals
}

func readDeschedulerPolicy(d manifest.Document, p *policy.Policy) ([]string, error) {
	if d.APIVersion == retiredDeschedulerVersion {
		return nil, fmt.Errorf("%w, %s", wrongVersion(d, deschedulerVersion), retiredAdvice)
	}
	if d.APIVersion != deschedulerVersion {
		return nil, wrongVersion(d, deschedulerVersion)
	}
	r := deschedulerReader{findings: findings{document: d}, policy: p}
	r.read("", d.JSON)
	return r.warnings, errors.Join(r.faults...)
}

// read takes the policy that stands at a field of the document, or at its top.
func (r *deschedulerReader) read(field string, data []byte) {
	if fields(data).has("strategies") {
		r.refuse(strings.TrimPrefix(field+".strategies", "."), "belongs to %s, %s", retiredDeschedulerVersion, retiredAdvice)
		return
	}
	var file deschedulerPolicy
	if !r.decodePart(field, data, &file) {
		return
	}
	if field != "" {
		field += "."
	}
	for i, profile := range file.Profiles {
		r.readProfile(fmt.Sprintf("%sprofiles[%d]", field, i), profile)
	}
	takeGoals(&r.policy.Goals, r.goals)
	if noGoals(&r.policy.Goals) && len(r.faults) == 0 {
		r.warn(field+"profiles", "no plugin is enabled, so this moves nothing")
	}
	r.readLimits(field, file)
	r.readProviders(field, file)
	if file.NodeSelector != nil {
		r.policy.Nodes = r.selectorText(field+"nodeSelector", *file.NodeSelector)
	}
	if file.FailureEvents != nil {
		r.warn(field+"evictionFailureEventNotification", "has no effect; a failed move is always reported")
	}
}

func (r *deschedulerReader) readLimits(at string, file deschedulerPolicy) {
	limits := &r.policy.Limits
	limits.Total = cmp.Or(r.optionalCount(at+"maxNoOfPodsToEvictTotal", file.Total), limits.Total)
	limits.PerNode = cmp.Or(r.optionalCount(at+"maxNoOfPodsToEvictPerNode", file.PerNode), limits.PerNode)
	limits.PerNamespace = cmp.Or(r.optionalCount(at+"maxNoOfPodsToEvictPerNamespace", file.PerNamespace), limits.PerNamespace)
	r.policy.GracePeriod = cmp.Or(r.optionalSeconds(at+"gracePeriodSeconds", file.GraceSeconds), r.policy.GracePeriod)
}

func (r *deschedulerReader) readProviders(at string, file deschedulerPolicy) {
	const idle = "has no effect unless LowNodeUtilization has metricsUtilization.source: KubernetesMetrics"
	used := r.policy.Goals.Load != nil && r.policy.Goals.Load.Source == policy.MetricsServer
	switch {
	case file.Collector.Enabled && len(file.Providers) > 0:
		r.refuse(at+"metricsCollector", "conflicts with metricsProviders; keep one")
	case file.Collector.Enabled && !used:
		r.warn(at+"metricsCollector", idle)
	}
	seen := map[policy.LoadSource]bool{}
	for i, provider := range file.Providers {
		field := fmt.Sprintf("%smetricsProviders[%d]", at, i)
		source := choose(&r.findings, field+".source", provider.Source, metricsSources)
		switch {
		case source == "":
		case seen[source]:
			r.refuse(field+".source", "%s is listed twice", provider.Source)
		case source == policy.Prometheus:
			r.readPrometheus(field+".prometheus", provider)
		case provider.Prometheus != nil:
			r.refuse(field+".prometheus", "belongs to the source Prometheus")
		case !used:
			r.warn(field, idle)
		}
		seen[source] = true
	}
}

func (r *deschedulerReader) readPrometheus(field string, provider metricsProvider) {
	if provider.Prometheus == nil {
		r.refuse(field+".url", "is required")
		return
	}
	// A token is for one server, so an earlier file's does not carry over to this URL.
	access := policy.PrometheusAccess{URL: provider.Prometheus.URL, LabelMatcher: r.policy.Prometheus.LabelMatcher}
	access.Headers = r.headersAfter(field+".url", r.policy.Prometheus, access.URL)
	if _, err := promapi.ParseURL(access.URL); err != nil {
		r.refuse(field+".url", "want a URL: %v", err)
	}
	if token := provider.Prometheus.AuthToken; token != nil {
		access.TokenSecret = types.NamespacedName(token.SecretReference)
		if access.TokenSecret.Namespace == "" || access.TokenSecret.Name == "" {
			r.refuse(field+".authToken.secretReference", "want both namespace and name")
		}
	}
	r.policy.Prometheus = access
}
