package metrics

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/common/model"
)

const checkURL = "check that the URL is Prometheus' own, without /api/v1 or /graph"

var errNotPrometheus = errors.New("the answer is not from a Prometheus API: " + checkURL)

// ErrDenied is matched by the error of a request that was refused for its credentials, or sent to a login page.
var ErrDenied = errors.New("the credentials were refused")

// shapeError reports an answer of the wrong type.
type shapeError struct{ got model.ValueType }

func (e shapeError) Error() string { return "the answer is a " + e.got.String() }

// statusError is an HTTP status that is no answer to a query. It leaves out
// the body, in which a proxy may echo the request's credentials.
type statusError int

func (e statusError) Error() string {
	var fix string
	switch {
	case e == http.StatusUnauthorized:
		fix = "give a bearer token that is valid and has not expired, or the header X-Scope-OrgID if the store has tenants, as Mimir has"
	case e == http.StatusForbidden:
		fix = "give a token that may query metrics; on OpenShift, bind the cluster role cluster-monitoring-view"
	case e == http.StatusGatewayTimeout:
		fix = "a proxy before it stopped waiting, whatever the timeout here"
	case e == http.StatusTooManyRequests || e >= http.StatusInternalServerError:
		fix = "it is starting, overloaded or down behind a proxy; check its health and its log"
	case e < http.StatusBadRequest:
		fix = "if that leads to a login page, give a bearer token; otherwise, as no redirect is followed, " + checkURL
	default:
		fix = checkURL
	}
	return fmt.Sprintf("it answered %d %s: %s", int(e), http.StatusText(int(e)), fix)
}

func (e statusError) Is(target error) bool {
	return target == ErrDenied && (e == http.StatusUnauthorized || e == http.StatusForbidden || e == http.StatusFound)
}

// refusal is Prometheus's own account of why it did not answer.
type refusal struct {
	Type    string `json:"errorType"`
	Message string `json:"error"`
}

func (r refusal) Error() string { return r.Type + ": " + r.Message }

// blamesQuery is false where Prometheus itself is in trouble.
func (r refusal) blamesQuery() bool { return r.Type == "bad_data" || r.Type == "execution" }

// explain rewrites the error of a query so that it names the cause and the fix.
func (c *Client) explain(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return c.explainTransport(request.Err) // The wrapper quotes the whole URL.
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return c.explainTransport(err)
	}
	if _, ok := errors.AsType[shapeError](err); ok {
		return fmt.Errorf("%w, which the query cannot give: %s", err, checkURL)
	}
	if errors.Is(err, statusError(http.StatusGatewayTimeout)) {
		return fmt.Errorf("%w; %s", err, c.proxyTimeoutFix())
	}
	switch r, refused := errors.AsType[refusal](err); {
	case refused && r.Type == "timeout":
		return fmt.Errorf("it gave up on the query (%w): raise the timeout, now %s, and its own --query.timeout, or check its load", err, c.timeout)
	case refused:
		return fmt.Errorf("it refused the query (%w): check its query limits and its log", err)
	}
	return err
}

// proxyTimeoutFix knows that OpenShift's Routes to Prometheus set no time-out, so that the router's own binds.
func (c *Client) proxyTimeoutFix() string {
	const annotate = "oc annotate route %s -n " + RouteNamespace + " --overwrite haproxy.router.openshift.io/timeout=%ds"
	seconds := int(max(c.timeout, 2*time.Minute).Seconds())
	if c.route != "" {
		return fmt.Sprintf("OpenShift's router has a time-out of its own, 30s by default: raise it with '"+annotate+"'", c.route, seconds)
	}
	return fmt.Sprintf("raise the proxy's time-out, which for OpenShift's router takes '"+annotate+"'", "NAME", seconds)
}

func (c *Client) explainTransport(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded) && c.route != "":
		return fmt.Errorf("no answer within %s (%w): check its load and the network, or raise the timeout; %s", c.timeout, err, c.proxyTimeoutFix())
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s (%w): check its load and the network, or raise the timeout", c.timeout, err)
	case untrusted:
		return fmt.Errorf("its certificate is not trusted (%w): give the CA that signed it, and use a host name that it lists", err)
	case plaintext || errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("it does not speak TLS: use http:// in the URL")
	case unreadable:
		return fmt.Errorf("%w: check the paths of the token, header and certificate files", err)
	default:
		return fmt.Errorf("cannot reach it (%w): check the URL, that Prometheus is running, and whether it wants a client certificate", err)
	}
}

// explainScore is explain for the custom query, whose faults are its author's to fix.
func (c *Client) explainScore(expr string, err error) error {
	const fix = "write PromQL that gives an instant vector, with a value from 0 to 1 for each node"
	_, misshapen := errors.AsType[shapeError](err)
	if refused, _ := errors.AsType[refusal](err); misshapen || refused.blamesQuery() {
		return fmt.Errorf("custom query %q: %w: %s", expr, err, fix)
	}
	return c.explain(err)
}
