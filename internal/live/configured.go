package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/load"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const tokenKey = "prometheusAuthToken"

// configuredPrometheus is one that a config names. Whoever can edit that config must not gain the cluster's token by it.
type configuredPrometheus struct {
	api    *server
	config metrics.Config
	// secret has no name if the token, if any, is already in config.
	secret types.NamespacedName
	// client was made with token.
	client loadSource
	token  string
}

// useConfigured reaches the config's URL with the flags' other settings.
func (c *loadChoice) useConfigured(flags metrics.Config, api *server) error {
	if api == nil {
		return errors.New("the config's Prometheus is not asked about a snapshot; give --prometheus-url")
	}
	const notSent = "the cluster's token is not sent to a Prometheus that a config names; to send it, give --prometheus-url"
	flags, dropped := withoutClusterToken(flags, api.config)
	if dropped {
		c.warnf(notSent)
	}
	p := &configuredPrometheus{api: api, config: withHeaders(flags, c.settings.prometheus.Headers), secret: c.settings.prometheus.TokenSecret}
	p.config.URL = c.settings.prometheus.URL
	switch given := flags.HTTPClientConfig.Authorization; {
	case given == nil:
	case isClusterToken(given, api.config):
		p.config.HTTPClientConfig.Authorization = nil
		c.warnf(notSent)
	case p.secret.Name != "":
		c.warnf("a flag gives Prometheus's token, so the Secret %s is not read", p.secret)
		p.secret = types.NamespacedName{}
	}
	c.source = p
	return nil
}

func isClusterToken(given *promconfig.Authorization, cluster *rest.Config) bool {
	if given.CredentialsFile != "" && given.CredentialsFile == cluster.BearerTokenFile {
		return true
	}
	token := tokenIn(string(given.Credentials), given.CredentialsFile)
	return token != "" && token == tokenIn(cluster.BearerToken, cluster.BearerTokenFile)
}

// tokenIn prefers the file, as the clients do.
func tokenIn(token, file string) string {
	if data, err := os.ReadFile(file); err == nil {
		token = string(data)
	}
	return strings.TrimSpace(token)
}

// Readings reads the Secret every time, so that a new token needs no restart.
func (c *configuredPrometheus) Readings(ctx context.Context, at time.Time, nodes []*corev1.Node, p policy.Policy) (usage.Readings, error) {
	token, err := c.readToken(ctx)
	if err != nil {
		return usage.Readings{}, err
	}
	if c.client == nil || token != c.token {
		config := c.config
		if token != "" {
			config.HTTPClientConfig.Authorization = &promconfig.Authorization{Credentials: promconfig.Secret(token)}
		}
		client, err := metrics.New(config)
		if err != nil {
			return usage.Readings{}, fmt.Errorf("use the config's Prometheus: %w", err)
		}
		c.client, c.token = loadSource{load.NewPrometheus(client)}, token
	}
	return c.client.Readings(ctx, at, nodes, p)
}

func (c *configuredPrometheus) readToken(ctx context.Context) (string, error) {
	if c.secret.Name == "" {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	secret, err := c.api.Kube.CoreV1().Secrets(c.secret.Namespace).Get(ctx, c.secret.Name, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("read Prometheus's token from the Secret %s: %w; "+
			"it must exist, and the chart's prometheus.configTokenSecret grants the right to get it", c.secret, err)
	}
	token := strings.TrimSpace(string(secret.Data[tokenKey]))
	if token == "" {
		return "", fmt.Errorf("the Secret %s has no token: put Prometheus's under the key %s", c.secret, tokenKey)
	}
	return token, nil
}
