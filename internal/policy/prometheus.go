package policy

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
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

// checkPrometheus looks at what one file says. Earlier is what the files before it had said.
func (o *overlay) checkPrometheus(file *prometheusKeys, earlier PrometheusAccess, merged *PrometheusAccess) {
	const masked = "holds " + redact.Mask + ", which 'config view' prints for a secret; put the real value back"
	if file.URL != nil && strings.Contains(merged.URL, redact.Mask) {
		o.warn("prometheus.url", masked)
	}
	if file.Headers == nil {
		merged.Headers = o.headersAfter("prometheus.url", earlier, merged.URL)
	}
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(file.Headers)) {
		canonical, err := promapi.HeaderName(name)
		if err != nil {
			o.refuse("prometheus.headers", "%v", err)
			continue
		}
		field, value := "prometheus.headers."+name, file.Headers[name]
		switch err := promapi.CheckHeaderValue(value); {
		case err != nil:
			o.refuse(field, "%v", err)
		case seen[canonical]:
			o.refuse(field, "is listed twice, as case does not count; keep one")
		case value == redact.Mask:
			o.warn(field, masked)
		}
		seen[canonical] = true
	}
}

// headersAfter returns the earlier headers, unless they were given for another URL.
func (f *findings) headersAfter(field string, earlier PrometheusAccess, url string) map[string]string {
	if len(earlier.Headers) == 0 || earlier.URL == "" || earlier.URL == url {
		return earlier.Headers
	}
	f.warn(field, "replaces an earlier file's URL, whose prometheus.headers are not sent to this one")
	return nil
}
