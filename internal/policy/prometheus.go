package policy

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

// PrometheusAccess is a Prometheus that a config names. The command line's flags win over it.
type PrometheusAccess struct {
	URL string
	// TokenSecret holds a bearer token under the key prometheusAuthToken. Its name is empty if there is none.
	TokenSecret types.NamespacedName
	// LabelMatcher selects this cluster's series, in a store that holds several clusters.
	LabelMatcher string
	// Headers are for URL or, without one, for the URL that a flag names. Their values are secret.
	Headers map[string]string
}

// Masked returns the access without its secrets, and the keys of a RebalancePolicy that had one.
func (a PrometheusAccess) Masked() (masked PrometheusAccess, keys []string) {
	masked = a
	if masked.URL = redact.URL(a.URL); strings.Contains(masked.URL, redact.Mask) {
		keys = append(keys, "prometheus.url")
	}
	masked.Headers = maps.Clone(a.Headers)
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		masked.Headers[name], keys = redact.Mask, append(keys, "prometheus.headers."+name)
	}
	return masked, keys
}
