package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

// checkPrometheus looks at what one file says. Earlier is what the files before it had said.
func (o *overlay) checkPrometheus(file *prometheusKeys, earlier policy.PrometheusAccess, merged *policy.PrometheusAccess) {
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
func (f *findings) headersAfter(field string, earlier policy.PrometheusAccess, url string) map[string]string {
	if len(earlier.Headers) == 0 || earlier.URL == "" || earlier.URL == url {
		return earlier.Headers
	}
	f.warn(field, "replaces an earlier file's URL, whose prometheus.headers are not sent to this one")
	return nil
}
