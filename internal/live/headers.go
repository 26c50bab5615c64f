package live

import (
	"maps"
	"net/http"
	"slices"

	promconfig "github.com/prometheus/common/config"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// withHeaders returns the flags' settings with those of a config's headers that no flag sets.
func withHeaders(flags metrics.Config, configured map[string]string) metrics.Config {
	all := map[string]promconfig.Header{}
	for name, value := range configured {
		all[http.CanonicalHeaderKey(name)] = promconfig.Header{Secrets: []promconfig.Secret{promconfig.Secret(value)}}
	}
	if given := flags.HTTPClientConfig.HTTPHeaders; given != nil {
		for name, header := range given.Headers {
			all[http.CanonicalHeaderKey(name)] = header
		}
	}
	if len(all) > 0 {
		flags.HTTPClientConfig.HTTPHeaders = &promconfig.Headers{Headers: all}
	}
	return flags
}

// withoutClusterToken returns the flags' settings without the headers that hold the cluster's token, and whether there were any.
func withoutClusterToken(flags metrics.Config, cluster *rest.Config) (_ metrics.Config, dropped bool) {
	given := flags.HTTPClientConfig.HTTPHeaders
	if given == nil {
		return flags, false
	}
	kept := maps.Clone(given.Headers)
	maps.DeleteFunc(kept, func(_ string, header promconfig.Header) bool {
		return slices.ContainsFunc(header.Files, func(file string) bool {
			return isClusterToken(&promconfig.Authorization{CredentialsFile: file}, cluster)
		}) || slices.ContainsFunc(header.Secrets, func(value promconfig.Secret) bool {
			return isClusterToken(&promconfig.Authorization{Credentials: value}, cluster)
		})
	})
	flags.HTTPClientConfig.HTTPHeaders = &promconfig.Headers{Headers: kept}
	return flags, len(kept) < len(given.Headers)
}
