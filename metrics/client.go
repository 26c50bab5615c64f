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
	"sync/atomic"
	"time"

	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

const defaultTimeout = 30 * time.Second

// Config says how to reach Prometheus, or anything that serves its query API.
type Config struct {
	// URL is the address without /api/v1, such as https://prometheus.example.com:9090.
	URL string
	// HTTPClientConfig holds the credentials, TLS settings and headers, such as Mimir's X-Scope-OrgID.
	// No message repeats a header's value, and a client with headers follows no redirect.
	HTTPClientConfig config.HTTPClientConfig
	// LabelMatcher selects one cluster's series in a store that holds several, as cluster="prod" does.
	// It takes PromQL's label matchers, with commas between them, and binds every query. Query.Score
	// is run as it stands, and the matchers are applied to its answer.
	LabelMatcher string
	// Route names the OpenShift Route behind the URL, if there is one, for advice on its time-out.
	Route string
	// Timeout limits one whole Read. Zero means 30 seconds.
	Timeout time.Duration
}

// Client reads load from one Prometheus. It is safe for concurrent use.
type Client struct {
	http    *http.Client
	base    *url.URL
	address string // the URL without its secrets, for messages
	timeout time.Duration
	route   string
	secrets secrets
	// matchers hold of every series that is read.
	matchers promapi.Matchers
	// onlyGET is set once POST has been refused, so that a query has to fit in a URL.
	onlyGET *atomic.Bool
}

// New checks the configuration and returns a client. It makes no request.
func New(cfg Config) (*Client, error) {
	u, err := promapi.ParseURL(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("the Prometheus URL is malformed: %w", err)
	}
	if cfg.Timeout < 0 {
		return nil, fmt.Errorf("the Prometheus timeout %s must be positive", cfg.Timeout)
	}
	matchers, err := promapi.ParseMatchers(cfg.LabelMatcher)
	if err != nil {
		return nil, fmt.Errorf("the label matcher for Prometheus: %w", err)
	}
	if err := checkHeaders(cfg.HTTPClientConfig); err != nil {
		return nil, fmt.Errorf("check the headers for Prometheus: %w", err)
	}
	if len(headersOf(cfg.HTTPClientConfig)) > 0 {
		cfg.HTTPClientConfig.FollowRedirects = false // They would be sent wherever it leads.
	}
	if err := cfg.HTTPClientConfig.Validate(); err != nil {
		return nil, fmt.Errorf("check the credentials for Prometheus: %w", err)
	}
	httpClient, err := config.NewClientFromConfig(cfg.HTTPClientConfig, "virt-rebalancer")
	if err != nil {
		return nil, fmt.Errorf("load the credentials and certificates for Prometheus: %w", err)
	}
	return &Client{
		http:     httpClient,
		base:     u,
		address:  (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(),
		timeout:  cmp.Or(cfg.Timeout, defaultTimeout),
		route:    cfg.Route,
		secrets:  secretsOf(u, cfg.HTTPClientConfig),
		matchers: matchers,
		onlyGET:  &atomic.Bool{},
	}, nil
}

// instant evaluates expr at the end of the window.
func (c *Client) instant(ctx context.Context, expr string, q request) answer {
	return c.ask(ctx, "query", url.Values{"query": {expr}, "time": {unixSeconds(q.At)}}, model.ValVector)
}

// at evaluates expr at a time, and explains a failure.
func (c *Client) at(ctx context.Context, expr string, at time.Time) answer {
	a := c.instant(ctx, expr, request{Query: Query{At: at}})
	a.err = c.explain(a.err)
	return a
}

// stepwise evaluates expr at each step of the window, both ends included.
func (c *Client) stepwise(ctx context.Context, expr string, q request) answer {
	return c.stepping(ctx, expr, q.stepped(), q.step)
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
	a := readAnswer(resp, want)
	for i, warning := range a.warnings {
		a.warnings[i] = c.secrets.mask(warning)
	}
	if r, ok := errors.AsType[refusal](a.err); ok {
		a.err = refusal{r.Type, c.secrets.mask(r.Message)}
	}
	return a
}

// send prefers POST, since a query that names nodes can be too long for a URL. Some proxies allow only GET.
func (c *Client) send(ctx context.Context, to *url.URL, form url.Values) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header["Idempotency-Key"] = nil // lets net/http try again on a connection that has gone stale
	resp, err := c.do(req)
	if err != nil || !slices.Contains(postRefused, resp.StatusCode) {
		return resp, err
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 1<<16) // so that the connection can be used again
	_ = resp.Body.Close()
	c.onlyGET.Store(true)
	to.RawQuery = strings.TrimPrefix(to.RawQuery+"&"+form.Encode(), "&")
	if req, err = http.NewRequestWithContext(ctx, http.MethodGet, to.String(), nil); err != nil {
		return nil, err
	}
	return c.do(req)
}

var postRefused = []int{http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}
