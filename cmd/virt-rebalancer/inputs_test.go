package main

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadUsageMakesNoRequest(t *testing.T) {
	api := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("got a request for %s", r.URL) })
	missing, snapshot := filepath.Join(t.TempDir(), "missing"), file(t, node)
	for name, c := range map[string]struct {
		args        []string
		stdin, want string
	}{
		"unknown flag":       {args: []string{"--no-such-flag=x"}, want: "See 'virt-rebalancer rebalance --help'"},
		"an argument":        {args: []string{"now"}, want: `"now"`},
		"format":             {args: []string{"-o", "xml"}, want: "use table, json or yaml"},
		"mode":               {args: []string{"--mode", "auto"}, want: "use Automatic, Manual or Predictive"},
		"log level":          {args: []string{"--log-level", "loud"}, want: "use debug, info, warn or error"},
		"balance, not wait":  {args: []string{"--until-balanced", "--wait=false"}, want: "leave out --wait=false"},
		"negative timeout":   {args: []string{"--timeout=-1s"}, want: "--timeout must not be negative"},
		"unknown context":    {args: []string{"--context", "other"}, want: `context "other" does not exist`},
		"missing kubeconfig": {args: []string{"--kubeconfig", missing}, want: "read the kubeconfig"},
		"no cluster":         {args: []string{"--kubeconfig", file(t, "")}, want: "no cluster is configured"},
		"missing config":     {args: []string{"--config", missing}, want: "read --config: open " + missing},
		"config is a folder": {args: []string{"--config", t.TempDir()}, want: "read --config"},
		"empty config":       {args: []string{"--config", "-"}, want: "standard input: the file is empty"},
		"config is not YAML": {args: []string{"--config", "-"}, stdin: "a: [", want: "standard input"},
		"misspelt field":     {args: []string{"--config", "-"}, stdin: kubeDescheduler(`"mood": "Automatic"`), want: "mood"},
		"hostile config":     {args: []string{"--config", missing + "\x1b[2J"}, want: `\x1b[2J`},
		"stdin twice":        {args: []string{"--config", "-", "--snapshot", "-"}, want: "only once"},
		"missing snapshot":   {args: []string{"--dry-run", "--snapshot", missing}, want: "bad snapshot"},
		"cut-off snapshot":   {args: []string{"--dry-run", "--snapshot", "-"}, stdin: node[:40], want: "bad snapshot: standard input"},
		"acting on snapshot": {args: []string{"--snapshot", snapshot}, want: "add --dry-run"},
		"URL without scheme": {args: []string{"--prometheus-url", "prometheus"}, want: "write it as http://HOST:PORT"},
		"missing token file": {args: []string{"--prometheus-token-file", missing}, want: "--prometheus-token-file: "},
		"two tokens":         {args: []string{"--prometheus-token", "a", "--prometheus-token-file", snapshot}, want: "not both"},
		"certificate alone":  {args: []string{"--prometheus-cert-file", snapshot}, want: "together"},
		"bad matcher":        {args: []string{"--prometheus-label-matcher", "prod"}, want: "--prometheus-label-matcher: want label matchers"},
		"nameless header":    {args: []string{"--prometheus-header", "platform"}, want: "want a header's name"},
		"empty header":       {args: []string{"--prometheus-header", "X-Scope-OrgID="}, want: "want a value"},
		"token as header":    {args: []string{"--prometheus-header", "Authorization=x"}, want: "give a bearer token"},
		"header twice":       {args: []string{"--prometheus-header", "a=1", "--prometheus-header", "A=2"}, want: "given twice"},
		"no header file":     {args: []string{"--prometheus-header-file", "A=" + missing}, want: "--prometheus-header-file: A: open"},
		"CA is no PEM":       {args: []string{"--prometheus-url", api.URL, "--prometheus-ca-file", snapshot}, want: "certificates for Prometheus"},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t.Context(), c.stdin, append([]string{"rebalance", api.kubeconfigFlag(t)}, c.args...)...)
			r.want(t, exitUsage, c.want)
			if r.out != "" || strings.Count(r.err, "error:") != 1 {
				t.Errorf("got stdout %q and stderr %q, want one error on stderr alone", r.out, r.err)
			}
		})
	}
}

func TestAFailingAPIServer(t *testing.T) {
	down := serve(t, nil)
	down.Close()
	for name, c := range map[string]struct {
		api  *server
		want []string
	}{
		"unreachable":   {down, []string{"check that the API server is up"}},
		"hanging":       {serve(t, hanging), []string{"no answer in time"}},
		"expired login": {serve(t, answering(http.StatusUnauthorized)), []string{"log in again"}},
		"forbidden":     {serve(t, answering(http.StatusForbidden)), []string{"ClusterRole that may list", "nodes", "pods"}},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{"rebalance", c.api.kubeconfigFlag(t), "--config=-"}
			if name == "hanging" {
				args = append(args, "--request-timeout=100ms")
			}
			r := run(t.Context(), kubeDescheduler(`"mode": "Automatic"`), args...)
			r.want(t, exitFailure, append(c.want, c.api.URL)...)
			if writes, _ := c.api.seen(); writes != "" || r.out != "" {
				t.Errorf("got the writes %q and stdout %q, want neither", writes, r.out)
			}
		})
	}
}

func TestAnInterruptEndsARequest(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		interrupt()
		hanging(w, r)
	})
	run(ctx, "", "plan", api.kubeconfigFlag(t)).want(t, exitFailure, "error: interrupted")
}

func TestAFailingPrometheusStillGivesAPlan(t *testing.T) {
	api, down := serve(t, apiServer(nil)), serve(t, nil)
	down.Close()
	for name, c := range map[string]struct {
		prometheus    *server
		timeout, want string
	}{
		"down":          {down, "1m", "cannot reach it"},
		"slow":          {serve(t, hanging), "100ms", "no answer within 100ms"},
		"wants a token": {serve(t, answering(http.StatusUnauthorized)), "1m", "give a bearer token"},
	} {
		for _, command := range []string{"plan", "rebalance"} {
			t.Run(name+" "+command, func(t *testing.T) {
				r := run(t.Context(), "", command, api.kubeconfigFlag(t), "-o=json", "--prometheus-url", c.prometheus.URL,
					"--prometheus-ca-file", file(t, c.prometheus.authority()), "--prometheus-timeout", c.timeout)
				r.want(t, exitFailure, "error: read load from Prometheus at "+c.prometheus.URL, c.want)
				if warnings := strings.Join(document(t, r).Warnings, "\n"); !strings.Contains(warnings, c.want) {
					t.Errorf("got the warnings %q, want %q among them", warnings, c.want)
				}
			})
		}
	}
}

func routeTo(prometheus *server) map[string]string {
	return map[string]string{routePath: fmt.Sprintf(
		`{"apiVersion": "route.openshift.io/v1", "kind": "Route", "spec": {"host": %q}}`, prometheus.Listener.Addr())}
}

func TestOnlyTheRouteGetsTheClustersToken(t *testing.T) {
	for name, c := range map[string]struct {
		flag, env bool
		token     string
		want      string
	}{
		"the Route":                {want: clusterToken},
		"the Route, with a token":  {token: "own", want: "own"},
		"a URL":                    {flag: true},
		"a URL in the environment": {env: true},
		"a URL, with a token":      {flag: true, token: "own", want: "own"},
	} {
		t.Run(name, func(t *testing.T) {
			prometheus := serve(t, emptyPrometheus)
			args := []string{"plan", serve(t, apiServer(routeTo(prometheus))).kubeconfigFlag(t)}
			if c.env {
				t.Setenv("PROMETHEUS_URL", prometheus.URL)
			}
			if c.flag {
				args = append(args, "--prometheus-url", prometheus.URL)
			}
			if c.flag || c.env {
				args = append(args, "--prometheus-ca-file", file(t, prometheus.authority()))
			}
			if c.token != "" {
				args = append(args, "--prometheus-token-file", file(t, c.token+"\n"))
			}
			run(t.Context(), "", args...).want(t, exitDone)
			if queries, tokens := prometheus.seen(); queries == "" || tokens != c.want {
				t.Errorf("Prometheus got the queries %q with the tokens %q, want some with %q", queries, tokens, c.want)
			}
		})
	}
}

func TestALoadSourceThatWasNotNamedIsOnlyAWarning(t *testing.T) {
	refusing := serve(t, answering(http.StatusForbidden))
	run(t.Context(), "", "plan", serve(t, apiServer(routeTo(refusing))).kubeconfigFlag(t)).want(t, exitDone, "cluster-monitoring-view")
	run(t.Context(), node, "plan", "--snapshot=-").want(t, exitDone, "give --prometheus-url")
}
