package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/load"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const noPrometheus = "no Prometheus was named or found; give --prometheus-url"

// loadSettings are all in a policy that decides where load is read.
type loadSettings struct {
	// source is empty without a Load goal.
	source     policy.LoadSource
	prometheus policy.PrometheusAccess
}

func loadSettingsOf(p policy.Policy) loadSettings {
	settings := loadSettings{prometheus: p.Prometheus}
	if p.Goals.Load != nil {
		settings.source = p.Goals.Load.Source
	}
	return settings
}

// loadChoice is where the settings led. Its source is nil if that was nowhere.
type loadChoice struct {
	settings loadSettings
	source   cycle.LoadSource
	// named is set if the user asked for this source, so that its failure is a fault.
	named bool
	// missing is set if the policy needs a Prometheus, and none was named or found.
	missing  bool
	warnings []string
}

func (c *loadChoice) warnf(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// chooseLoad takes metrics-server if the policy says so, or else the first Prometheus of: the flag's, the config's, OpenShift's.
func chooseLoad(ctx context.Context, settings loadSettings, prometheus *Prometheus, api *server) loadChoice {
	c, flags := loadChoice{settings: settings, named: true}, prometheus.config
	flags.LabelMatcher = cmp.Or(flags.LabelMatcher, settings.prometheus.LabelMatcher)
	var err error
	switch configured := settings.prometheus.URL != ""; {
	case settings.source == policy.MetricsServer:
		if flags.URL != "" || configured {
			c.warnf("the policy reads load from metrics-server, so the Prometheus that is named is not asked")
		}
		c.source, err = newMetricsServer(api)
	case flags.URL != "":
		err = c.useNamed(flags)
	case configured:
		err = c.useConfigured(flags, api)
	default:
		c.named = false
		err = c.useDiscovered(ctx, flags, api)
	}
	if err != nil {
		c.warnf("%v", err)
	}
	return c
}

// useNamed reaches the flag's URL. Headers that a config gives for a URL of its own are not sent there.
func (c *loadChoice) useNamed(flags metrics.Config) error {
	if configured := c.settings.prometheus; configured.URL == "" {
		flags = withHeaders(flags, configured.Headers)
	} else {
		c.warnf("--prometheus-url or PROMETHEUS_URL is set, so the config's Prometheus, its token and its headers are not used")
	}
	client, err := metrics.New(flags)
	if err != nil {
		return err
	}
	c.source = loadSource{load.NewPrometheus(client)}
	return nil
}

func (c *loadChoice) useDiscovered(ctx context.Context, flags metrics.Config, api *server) error {
	if flags.HTTPClientConfig.HTTPHeaders != nil || len(c.settings.prometheus.Headers) > 0 {
		c.warnf("the headers for Prometheus are sent only to a URL that you name; give --prometheus-url, or prometheus.url in the policy")
		flags.HTTPClientConfig.HTTPHeaders = nil
	}
	found, route, err := discover(ctx, flags, api)
	switch {
	case c.settings.source == policy.Requests:
		if found != nil {
			c.source = optionalLoad{found}
		}
		return nil
	case found == nil && err == nil && c.settings.source != "":
		c.missing = true
	case route == metrics.PrometheusRoute && c.settings.source != "":
		c.warnf("load is read through the Route %s, whose replicas each lose their history in a restart; let this user get the Route %s in %s",
			route, metrics.ThanosRoute, metrics.RouteNamespace)
	}
	c.source = found
	return err
}

// optionalLoad is a source that nobody asked for and that only the ceilings use. If it fails, requests stand in.
type optionalLoad struct{ cycle.LoadSource }

func (o optionalLoad) Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	if readings, err := o.LoadSource.Readings(ctx, at, nodes, p); err == nil {
		return readings, nil
	}
	return usage.Readings{}, nil
}

type metricsServer struct{ reader *load.MetricsServer }

func newMetricsServer(api *server) (cycle.LoadSource, error) {
	if api == nil {
		return nil, errors.New("the policy reads load from metrics-server, which a snapshot does not have")
	}
	reader, err := load.NewMetricsServer(api.config)
	if err != nil {
		return nil, err
	}
	return metricsServer{reader}, nil
}

func (m metricsServer) Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, _ policy.Policy) (usage.Readings, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return m.reader.Readings(ctx, at, nodes)
}
