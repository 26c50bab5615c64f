package metrics

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/prometheus/common/model"
)

const checkURL = "check that the URL is Prometheus' own, without /api/v1 or /graph"

var errNotPrometheus = errors.New("the answer is not from a Prometheus API: " + checkURL)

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
		fix = "give a bearer token that is valid and has not expired"
	case e == http.StatusForbidden:
		fix = "give a token that may query metrics; on OpenShift, bind the cluster role cluster-monitoring-view"
	case e == http.StatusTooManyRequests || e >= http.StatusInternalServerError:
		fix = "it is starting, overloaded or down behind a proxy; check its health and its log"
	case e < http.StatusBadRequest:
		fix = "if that leads to a login page, give a bearer token; otherwise " + checkURL
	default:
		fix = checkURL
	}
	return fmt.Sprintf("it answered %d %s: %s", int(e), http.StatusText(int(e)), fix)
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
	if _, ok := errors.AsType[refusal](err); ok {
		return fmt.Errorf("it refused the query (%w): check its query limits and its log", err)
	}
	return err
}

func (c *Client) explainTransport(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plaintext := errors.AsType[tls.RecordHeaderError](err)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %s (%w): check its load and the network, or raise the timeout", c.timeout, err)
	case untrusted:
		return fmt.Errorf("its certificate is not trusted (%w): give the CA that signed it, and use a host name that it lists", err)
	case plaintext || errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("it does not speak TLS: use http:// in the URL")
	case unreadable:
		return fmt.Errorf("%w: check the paths of the token and certificate files", err)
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
