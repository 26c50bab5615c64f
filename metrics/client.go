package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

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
	http    *http.Client
	base    *url.URL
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
	return &Client{
		http:    httpClient,
		base:    u,
		address: (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(),
		timeout: cmp.Or(cfg.Timeout, defaultTimeout),
	}, nil
}

// instant evaluates expr at the end of the window.
func (c *Client) instant(ctx context.Context, expr string, q Query) answer {
	return c.ask(ctx, "query", url.Values{"query": {expr}, "time": {unixSeconds(q.At)}}, model.ValVector)
}

// stepwise evaluates expr at each step of the window, both ends included.
func (c *Client) stepwise(ctx context.Context, expr string, q Query) answer {
	step, steps := q.steps()
	return c.stepping(ctx, expr, span{q.At.Add(-step * time.Duration(steps)), q.At}, step)
}

func (c *Client) stepping(ctx context.Context, expr string, over span, step time.Duration) answer {
	return c.ask(ctx, "query_range", url.Values{
		"query": {expr}, "start": {unixSeconds(over.from)}, "end": {unixSeconds(over.to)}, "step": {decimal(step.Seconds())},
	}, model.ValMatrix)
}

func unixSeconds(t time.Time) string { return decimal(float64(t.UnixMilli()) / 1000) }

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func (c *Client) ask(ctx context.Context, endpoint string, form url.Values, want model.ValueType) answer {
	form.Set("timeout", decimal(c.timeout.Seconds()))
	resp, err := c.send(ctx, c.base.JoinPath("api/v1", endpoint), form)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	return readAnswer(resp, want)
}

// send prefers POST, since a query that names nodes can be too long for a URL. Some proxies allow only GET.
func (c *Client) send(ctx context.Context, to *url.URL, form url.Values) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header["Idempotency-Key"] = nil // lets net/http try again on a connection that has gone stale
	resp, err := c.http.Do(req)
	if err != nil || !slices.Contains(postRefused, resp.StatusCode) {
		return resp, err
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 1<<16) // so that the connection can be used again
	_ = resp.Body.Close()
	to.RawQuery = strings.TrimPrefix(to.RawQuery+"&"+form.Encode(), "&")
	if req, err = http.NewRequestWithContext(ctx, http.MethodGet, to.String(), nil); err != nil {
		return nil, err
	}
	return c.http.Do(req)
}

var postRefused = []int{http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}
