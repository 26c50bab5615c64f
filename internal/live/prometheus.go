package live

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	promconfig "github.com/prometheus/common/config"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/load"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// Prometheus is what the user has said about the load source.
type Prometheus struct{ config metrics.Config }

// NewPrometheus checks the settings, and makes no request. Without a URL, OpenShift's
// Prometheus is looked for, and only that one is ever sent the cluster's token.
func NewPrometheus(config metrics.Config) (_ *Prometheus, err error) {
	if config.URL != "" {
		_, err = metrics.New(config)
	}
	return &Prometheus{config}, err
}

// discover returns OpenShift's Prometheus and the name of its Route, or nil where there is none.
func discover(ctx context.Context, flags metrics.Config, api *server) (_ cycle.LoadSource, route string, err error) {
	if api == nil {
		return nil, "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	route, url, err := metrics.DiscoverRoute(ctx, api.Dynamic)
	switch {
	case errors.Is(err, metrics.ErrNoRoute):
		return nil, "", nil
	case err != nil:
		return nil, "", err
	}
	flags.Route = route
	configs := routeConfigs(flags, url, api.config)
	var sources loadSource
	for _, config := range configs {
		client, err := metrics.New(config)
		if err != nil {
			return nil, "", err
		}
		sources = append(sources, load.NewPrometheus(client))
	}
	if configs[0].HTTPClientConfig.Authorization == nil {
		return tokenless{sources, url}, route, nil
	}
	return sources, route, nil
}

// tokenless is a Route for which there is no token. The installer's kubeconfig has only a certificate.
type tokenless struct {
	loadSource
	url string
}

func (t tokenless) Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	readings, err := t.loadSource.Readings(ctx, at, nodes, p)
	if errors.Is(err, metrics.ErrDenied) {
		err = fmt.Errorf("read load from Prometheus at %s: it wants a bearer token, and the kubeconfig holds none; log in with 'oc login', "+
			"or give --prometheus-token-file with the output of 'oc create token' for a service account that has the cluster role cluster-monitoring-view", t.url)
	}
	return readings, err
}

// routeConfigs fills in from the cluster's credentials what the user has not given. A router's
// certificate may come from the cluster's authority or from a public one, so both are tried.
func routeConfigs(config metrics.Config, url string, cluster *rest.Config) []metrics.Config {
	config.URL = url
	switch client := &config.HTTPClientConfig; {
	case client.Authorization != nil:
	case cluster.BearerTokenFile != "":
		client.Authorization = &promconfig.Authorization{CredentialsFile: cluster.BearerTokenFile}
	case cluster.BearerToken != "":
		client.Authorization = &promconfig.Authorization{Credentials: promconfig.Secret(cluster.BearerToken)}
	}
	withClusterCA := config
	switch trust := &withClusterCA.HTTPClientConfig.TLSConfig; {
	case trust.CAFile == "" && len(cluster.CAData) > 0:
		trust.CA = string(cluster.CAData)
	case trust.CAFile == "" && cluster.CAFile != "":
		trust.CAFile = cluster.CAFile
	default:
		return []metrics.Config{config}
	}
	return []metrics.Config{withClusterCA, config}
}

// loadSource holds clients for one Prometheus, which differ in the authorities that they trust.
type loadSource []*load.Prometheus

// Readings reads with the first client that trusts the server.
func (l loadSource) Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy) (readings usage.Readings, err error) {
	for _, client := range l {
		readings, err = client.Readings(ctx, at, nodes, p)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); !untrusted {
			break
		}
	}
	return readings, err
}
