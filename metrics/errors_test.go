package metrics_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/config"

	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

const secret = "s3cret"

var anyQuery = metrics.Query{Window: 2 * time.Minute, Nodes: nodes("a")}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "ECHO", r.Header.Get("Authorization")))
	}
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // A server notices a closed connection only once it has read the body.
	<-r.Context().Done()
}

func hangHalfWay(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	_, _ = io.WriteString(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"a":`)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func breakOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "1000")
	_, _ = io.WriteString(w, `{"status":"success"`)
}

func read(t *testing.T, cfg metrics.Config, q metrics.Query) (*metrics.Load, error) {
	t.Helper()
	client, err := metrics.New(cfg)
	if err != nil {
		return nil, err
	}
	return client.Read(t.Context(), q)
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
	if strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), base64.StdEncoding.EncodeToString([]byte("me:"+secret))) {
		t.Errorf("error %q leaks the secret", err)
	}
}

func TestErrorsNameCauseAndFix(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(answerNothing))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	const tooMuch = `{"status":"error","errorType":"execution","error":"too many samples"}`
	const timedOut = `{"status":"error","errorType":"timeout","error":"query timed out in expression evaluation"}`

	for _, tc := range []struct {
		name, url  string
		timeout    time.Duration
		cause, fix string
	}{
		{"down", closed.URL, 0, "cannot reach", "is running"},
		{"slow", serve(t, hang), 50 * time.Millisecond, "no answer within 50ms", "raise the timeout"},
		{"stalled", serve(t, hangHalfWay), 50 * time.Millisecond, "no answer within 50ms", "raise the timeout"},
		{"cut off", serve(t, breakOff), 0, "broke off", "proxy"},
		{"error with data", serve(t, reply(200, `{"status":"error","data":{"resultType":"matrix","result":[]}}`)), 0, "refused", "its log"},
		{"unauthorized", serve(t, reply(401, "bad ECHO")), 0, "401", "bearer token"},
		{"forbidden", serve(t, reply(403, "bad ECHO")), 0, "403", "cluster-monitoring-view"},
		{"login redirect", serve(t, reply(302, "")), 0, "302", "login page"},
		{"wrong path", serve(t, reply(404, "")), 0, "404", "without /api/v1"},
		{"not ready", serve(t, reply(503, "")), 0, "503", "health"},
		{"its own time-out", serve(t, reply(503, timedOut)), 0, "timed out in expression evaluation", "--query.timeout"},
		{"a store's own 504", serve(t, reply(504, timedOut)), 0, "timed out in expression evaluation", "--query.timeout"},
		{"a store is down", serve(t, reply(500, `{"status":"error","errorType":"internal","error":"no store for ECHO"}`)), 0, "no store for", "its log"},
		{"a proxy's own JSON", serve(t, reply(503, `{"error":"ECHO"}`)), 0, "503", "health"},
		{"a proxy's time-out", serve(t, reply(504, "<html>ECHO</html>")), 0, "a proxy before it stopped waiting", "haproxy.router.openshift.io/timeout=120s"},
		{"no tenant", serve(t, reply(401, "no org id")), 0, "401", "X-Scope-OrgID"},
		{"web page", serve(t, reply(200, "<html>ECHO</html>")), 0, "not from a Prometheus", "check that the URL"},
		{"other JSON", serve(t, reply(200, "{}")), 0, "not from a Prometheus", "check that the URL"},
		{"query limit", serve(t, reply(422, tooMuch)), 0, "too many samples", "query limits"},
		{"unknown CA", untrusted.URL, 0, "not trusted", "give the CA"},
		{"http for https", serve(t, reply(400, "This port wants TLS.")), 0, "not from a Prometheus", "http:// against https://"},
		{"https for http", strings.Replace(serve(t, answerNothing), "http", "https", 1), 0, "does not speak TLS", "use http://"},
		{"no scheme", "127.0.0.1:9090", 0, "malformed", "http://HOST:PORT"},
		{"bad port", "http://127.0.0.1:x", 0, "malformed", "http://HOST:PORT"},
		{"negative timeout", closed.URL, -time.Second, "-1s", "positive"},
	} {
		t.Run(tc.name+"/token", func(t *testing.T) {
			auth := config.HTTPClientConfig{BearerToken: secret}
			_, err := read(t, metrics.Config{URL: tc.url, Timeout: tc.timeout, HTTPClientConfig: auth}, anyQuery)
			wantError(t, err, tc.cause, tc.fix)
		})
		t.Run(tc.name+"/secrets in the URL", func(t *testing.T) {
			url := strings.Replace(tc.url, "127.", "me:"+secret+"@127.", 1) + "?token=" + secret
			_, err := read(t, metrics.Config{URL: url, Timeout: tc.timeout}, anyQuery)
			wantError(t, err, tc.cause, tc.fix)
		})
	}
}

func TestATimeOutOfTheRouterNamesItsRoute(t *testing.T) {
	const annotate = "oc annotate route thanos-querier -n openshift-monitoring --overwrite haproxy.router.openshift.io/timeout="
	_, err := read(t, metrics.Config{URL: serve(t, reply(504, "")), Route: metrics.ThanosRoute, Timeout: 5 * time.Minute}, anyQuery)
	wantError(t, err, "504", annotate+"300s")
	_, err = read(t, metrics.Config{URL: serve(t, hang), Route: metrics.ThanosRoute, Timeout: 50 * time.Millisecond}, anyQuery)
	wantError(t, err, "no answer within 50ms", annotate+"120s")
}

func TestARealTimeOutGivesItsReason(t *testing.T) {
	address := strings.TrimPrefix(newRecording().withNode("a").serve(t), "http://")
	// The client would give up first if Prometheus had the same time.
	impatient := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		_ = r.In.ParseForm()
		r.In.Form.Set("timeout", "0.000000001")
		r.Out.Method, r.Out.Body, r.Out.ContentLength = http.MethodGet, nil, 0
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", address, r.In.Form.Encode()
	}}
	_, err := read(t, metrics.Config{URL: serve(t, impatient.ServeHTTP)}, anyQuery)
	wantError(t, err, "timeout: query timed out in", "raise the timeout")
}

func TestAProxyThatAllowsOnlyGET(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.FormValue("tenant") != "a" || r.FormValue("query") == "" {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		http.StripPrefix("/prom", http.HandlerFunc(answerNothing)).ServeHTTP(w, r)
	})
	if _, err := read(t, metrics.Config{URL: url + "/prom/?tenant=a"}, anyQuery); err != nil {
		t.Fatal(err)
	}
}

func TestMissingTokenFile(t *testing.T) {
	auth := config.HTTPClientConfig{BearerTokenFile: filepath.Join(t.TempDir(), "absent")}
	_, err := read(t, metrics.Config{URL: serve(t, answerNothing), HTTPClientConfig: auth}, anyQuery)
	wantError(t, err, "absent", "check the paths")
}

func TestWindowIsRequired(t *testing.T) {
	_, err := read(t, metrics.Config{URL: serve(t, answerNothing)}, metrics.Query{})
	wantError(t, err, "window 0s")
}

func TestTokenAndCAAreUsed(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secret {
			w.WriteHeader(http.StatusUnauthorized)
		}
		answerNothing(w, r)
	}))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	auth := config.HTTPClientConfig{BearerToken: secret, TLSConfig: config.TLSConfig{CA: string(ca)}}
	if _, err := read(t, metrics.Config{URL: server.URL, HTTPClientConfig: auth}, anyQuery); err != nil {
		t.Fatal(err)
	}
}

func TestCancelledReadFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client, err := metrics.New(metrics.Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		hang(w, r)
	})})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Read(ctx, anyQuery); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestPartialAnswersAreWarnings(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.FormValue("query"); {
		case strings.Contains(query, "container_"):
			reply(422, `{"status":"error","errorType":"execution","error":"too many samples"}`)(w, r)
		case r.URL.Path == "/api/v1/query":
			reply(200, `{"status":"success","warnings":["store b is down"],"data":{"resultType":"vector","result":[]}}`)(w, r)
		default:
			answerNothing(w, r)
		}
	})
	load, err := read(t, metrics.Config{URL: url}, anyQuery)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"Prometheus warns: store b is down",
		"read the load of each Pod from Prometheus: it refused the query (execution: too many samples): check its query limits and its log",
	}
	if diff := cmp.Diff(want, load.Warnings); diff != "" {
		t.Errorf("warnings (-want +got):\n%s", diff)
	}
}

func TestQueriesDoNotGrowWithTheCluster(t *testing.T) {
	var queries atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		queries.Add(1)
		answerNothing(w, r)
	})
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprint("host-", i))
	}
	q := metrics.Query{Window: time.Hour, Nodes: nodes(names...), PodsOn: names, Score: "score"}
	if _, err := read(t, metrics.Config{URL: url}, q); err != nil {
		t.Fatal(err)
	}
	if got := queries.Load(); got != 7 {
		t.Errorf("made %d queries, want 7", got)
	}
}
