package metrics_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/config"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const tenantHeader = "X-Scope-OrgID"

func withHeader(url, name string, header config.Header) metrics.Config {
	client := config.DefaultHTTPClientConfig // which follows redirects
	client.HTTPHeaders = &config.Headers{Headers: map[string]config.Header{name: header}}
	return metrics.Config{URL: url, HTTPClientConfig: client}
}

func TestAHeaderIsSentAndNeverRepeated(t *testing.T) {
	file := filepath.Join(t.TempDir(), "tenant")
	if err := os.WriteFile(file, []byte(secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		tenant, _, _ := strings.Cut(r.Header.Get(tenantHeader), "|")
		switch query := r.FormValue("query"); {
		case tenant != secret:
			w.WriteHeader(http.StatusUnauthorized)
		case query == "costly" || strings.Contains(query, "container_"):
			reply(422, `{"status":"error","errorType":"execution","error":"tenant '`+tenant+`' is over its limit"}`)(w, r)
		case r.URL.Path == "/api/v1/query":
			reply(200, `{"status":"success","warnings":["no store has `+tenant+`"],"data":{"resultType":"vector","result":[]}}`)(w, r)
		default:
			answerNothing(w, r)
		}
	})
	for _, header := range []config.Header{{Values: []string{secret}}, {Secrets: []config.Secret{secret + "|other"}}, {Files: []string{file}}} {
		load, err := read(t, withHeader(url, tenantHeader, header), anyQuery)
		if got := fmt.Sprint(load); err != nil || !strings.Contains(got, "no store has xxxxx") || strings.Contains(got, secret) {
			t.Errorf("got %s and %v", got, err)
		}
		q := anyQuery
		q.Score = "costly"
		_, err = read(t, withHeader(url, tenantHeader, header), q)
		wantError(t, err, "tenant 'xxxxx' is over its limit")
	}
}

func TestAHeaderDoesNotCrossARedirect(t *testing.T) {
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the redirect was followed with %v", r.Header) })
	url := serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)
	_, err := read(t, withHeader(url, tenantHeader, config.Header{Values: []string{secret}}), anyQuery)
	wantError(t, err, "307", "no redirect is followed")
}

func TestBadHeadersAreRefusedUnquoted(t *testing.T) {
	for want, c := range map[string][2]string{
		"on one line": {tenantHeader, secret + "\nX: y"}, "want a header's name": {"X: " + secret, "a"}, "give a bearer token": {"Authorization", secret},
	} {
		_, err := metrics.New(withHeader("http://127.0.0.1:1", c[0], config.Header{Values: []string{c[1]}}))
		wantError(t, err, want)
	}
}
