package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
)

func TestNoPasswordIsPrinted(t *testing.T) {
	fixture.Slow(t)
	const password = "hunter2"
	locked := func(s *server) string { return strings.Replace(s.URL, "://", "://me:"+password+"@", 1) }
	down, store := serve(t, nil), newStore(t, time.Hour, "east")
	down.Close()
	echoing := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, sent, _ := r.BasicAuth()
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"status": "error", "errorType": "bad_data", "error": "got %s and %s"}`, sent, r.Header.Get("X-Key"))
	})
	api, unready := clusterWith(t, nil), serve(t, answering(http.StatusUnauthorized))
	config := func(url string) string {
		return "--config=" + file(t, fmt.Sprintf("%sprometheus: {url: %q, headers: {X-Key: %s-key}}", policyHead, url, password))
	}
	check := func(code int, says string, args ...string) {
		t.Helper()
		r := run(t.Context(), "", args...)
		if r.want(t, code, says); strings.Contains(r.out+r.err, password) {
			t.Errorf("%q printed the password:\n%s%s", args, r.out, r.err)
		}
	}
	kubeconfig, trust := api.kubeconfigFlag(t), "--prometheus-ca-file="+file(t, store.authority())
	for _, command := range []string{"plan", "plan -o=json", "plan -o=html", "rebalance", "doctor", "capacity", "snapshot -"} {
		with := func(args ...string) []string {
			return append(append(strings.Fields(command), kubeconfig, trust), args...)
		}
		check(exitFailure, "cannot reach it", with("--prometheus-url", locked(down))...)
		check(exitFailure, "got xxxxx and xxxxx", with(config(locked(echoing)))...)
		check(exitFailure, "me:xxxxx@", with("--server", locked(down))...)
		check(exitFailure, "log in again", with("--server", locked(unready))...)
	}
	check(exitDone, "host-1", "snapshot", "-", kubeconfig, trust, "--server", locked(api), config(locked(store.server)))
	check(exitDone, "prometheus.url, prometheus.headers.X-Key", "config", "view", config(locked(down)))

	// None of these is dialled.
	check(exitUsage, "percent-encode any", "plan", kubeconfig, "--prometheus-url", "https://me:a "+password+"@host.invalid")
	check(exitUsage, "me:xxxxx@", "plan", "--kubeconfig", file(t, fmt.Sprintf(
		`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q, proxy-url: "me:%s@host.invalid"}}]}`, api.URL, password)))
	for _, address := range []string{"https://me:%s@host.invalid", "me:%s@host.invalid", `https://me:1 "/#%s@host.invalid`} {
		address = fmt.Sprintf(address, password)
		for _, args := range [][]string{
			{address},
			{"--prometheus-timeout", address},
			{"-prometheus-url=" + address},
			{"--config=" + address},
			{"--snapshot", address},
			{"--prometheus-label-matcher", address + ","},
			{"--prometheus-token-file", address},
			{"--context", address},
		} {
			check(exitUsage, "me:xxxxx@", append([]string{"plan", kubeconfig}, args...)...)
		}
	}
}
