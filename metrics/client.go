package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
)

const defaultTimeout = 30 * time.Second

// Config says how to reach Prometheus, or anything that serves its query API.
type Config struct {
	// URL is the address without /api/v1, such as https://prometheus.example.com:9090.
	URL string
	// HTTPClientConfig holds the credentials and TLS settings.
	HTTPClientConfig config.HTTPClientConfig
	// Timeout limits one whole Read. Zero means 30 seconds.
	Timeout time.Duration
}

// Client reads load from one Prometheus. It is safe for concurrent use.
type Client struct {
	api     promv1.API
	address string // the URL without its secrets, for messages
	timeout time.Duration
}

// New checks the configuration and returns a client. It makes no request.
func New(cfg Config) (*Client, error) {
	// A malformed URL is not quoted, since there is no telling where its password is.
	u, err := url.Parse(cfg.URL)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the Prometheus URL is malformed: write it as http://HOST:PORT or https://HOST:PORT")
	}
	if cfg.Timeout < 0 {
		return nil, fmt.Errorf("the Prometheus timeout %s must be positive", cfg.Timeout)
	}
	if err := cfg.HTTPClientConfig.Validate(); err != nil {
		return nil, fmt.Errorf("check the credentials for Prometheus: %w", err)
	}
	httpClient, err := config.NewClientFromConfig(cfg.HTTPClientConfig, "virt-rebalancer")
	if err != nil {
		return nil, fmt.Errorf("load the credentials and certificates for Prometheus: %w", err)
	}
	apiClient, err := api.NewClient(api.Config{Address: cfg.URL, Client: httpClient})
	if err != nil {
		return nil, fmt.Errorf("create the Prometheus client: %w", err)
	}
	return &Client{
		api:     promv1.NewAPI(statusChecker{apiClient}),
		address: (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(),
		timeout: cmp.Or(cfg.Timeout, defaultTimeout),
	}, nil
}

// answer is the outcome of one query.
type answer[T model.Vector | model.Matrix] struct {
	rows     T
	warnings []string
	err      error
}

// instant evaluates expr at the end of the window.
func (c *Client) instant(ctx context.Context, expr string, q Query) answer[model.Vector] {
	value, warnings, _, err := c.api.Query(ctx, expr, q.At, promv1.WithTimeout(c.timeout))
	return answerOf[model.Vector](value, warnings, err)
}

// stepwise evaluates expr at each step of the window, both ends included.
func (c *Client) stepwise(ctx context.Context, expr string, q Query) answer[model.Matrix] {
	step, steps := q.steps()
	window := promv1.Range{Start: q.At.Add(-step * time.Duration(steps)), End: q.At, Step: step}
	value, warnings, _, err := c.api.QueryRange(ctx, expr, window, promv1.WithTimeout(c.timeout))
	return answerOf[model.Matrix](value, warnings, err)
}

func answerOf[T model.Vector | model.Matrix](value model.Value, warnings []string, err error) answer[T] {
	if err != nil {
		// The API client cannot decode this one type of answer, and says so only in text.
		if strings.Contains(err.Error(), `unexpected value type "string"`) {
			err = shapeError{model.ValString}
		}
		return answer[T]{err: err}
	}
	if value == nil {
		return answer[T]{err: errNotPrometheus}
	}
	rows, ok := value.(T)
	if !ok {
		return answer[T]{err: shapeError{value.Type()}}
	}
	return answer[T]{rows: rows, warnings: warnings}
}
