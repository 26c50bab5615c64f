package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const policyHead = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\n"

// store is a Prometheus with one node named host-1 in each of its clusters. It notes the tenant that it is sent.
type store struct {
	*server
	clusters []string
	// history is how far back its samples go.
	history time.Duration

	mu     sync.Mutex
	tenant string
}

func newStore(t *testing.T, history time.Duration, clusters ...string) *store {
	s := &store{clusters: clusters, history: history}
	s.server = serve(t, s.answer)
	return s
}

func (s *store) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.tenant = strings.Join(r.Header.Values("X-Scope-OrgID"), ",")
	s.mu.Unlock()
	query := r.FormValue("query")
	if path.Base(r.URL.Path) != "query_range" || !strings.Contains(query, "node_cpu_seconds_total") {
		emptyPrometheus(w, r)
		return
	}
	number := func(key string) float64 {
		value, _ := strconv.ParseFloat(r.FormValue(key), 64)
		return value
	}
	var result []any
	for _, cluster := range s.clusters {
		if strings.Contains(query, `cluster="`) && !strings.Contains(query, `cluster="`+cluster+`"`) {
			continue
		}
		for part, perSecond := range map[string]float64{"time": 1, "idle": 0.5, "available": 0} {
			var values []any
			for at := number("end"); at >= max(number("start"), number("end")-s.history.Seconds()); at -= number("step") {
				values = append([]any{[]any{at, fmt.Sprint(at * perSecond)}}, values...)
			}
			result = append(result, map[string]any{"metric": map[string]string{"instance": "host-1", "cluster": cluster, "virt_rebalancer_part": part}, "values": values})
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": map[string]any{"resultType": "matrix", "result": result}})
}

func (s *store) sentTenant() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tenant
}

// clusterWith has one Ready node, and the given objects.
func clusterWith(t *testing.T, objects map[string]string) *server {
	all := map[string]string{"/api/v1/nodes": `{"apiVersion": "v1", "kind": "NodeList", "items": [{"metadata": {"name": "host-1"}, "status": {
		"capacity": {"cpu": "8", "memory": "8Gi"}, "allocatable": {"cpu": "8", "memory": "8Gi"}, "conditions": [{"type": "Ready", "status": "True"}]}}]}`}
	for path, object := range objects {
		all[path] = object
	}
	return serve(t, apiServer(all))
}

func (s *store) flags(t *testing.T) []string {
	return []string{clusterWith(t, nil).kubeconfigFlag(t), "--prometheus-url", s.URL, "--prometheus-ca-file", file(t, s.authority())}
}

func TestAStoreOfSeveralClustersNeedsALabelMatcher(t *testing.T) {
	flags := newStore(t, 2*time.Hour, "east", "west").flags(t)
	const refused, fix = "refused all load from Prometheus", "--prometheus-label-matcher cluster=VALUE"
	for _, command := range []string{"plan", "rebalance", "doctor", "snapshot -", "simulate --since=1h"} {
		run(t.Context(), "", append(strings.Fields(command), flags...)...).want(t, exitFailure, refused, `"east" or "west"`, fix)
	}
	for name, c := range map[string]struct{ config, flag string }{
		"a flag":        {flag: "cluster=east"},
		"the policy":    {config: `prometheus: {labelMatcher: cluster="west"}`},
		"the flag wins": {config: "prometheus: {labelMatcher: cluster=neither}", flag: "cluster=east"},
	} {
		r := run(t.Context(), policyHead+c.config, append([]string{"plan", "-o=json", "--config=-", "--prometheus-label-matcher", c.flag}, flags...)...)
		if nodes := document(t, r).Nodes; r.code != exitDone || len(nodes) != 1 || strings.Contains(r.out, "is unknown") || strings.Contains(r.out, "lacks most") {
			t.Errorf("%s: got exit code %d and %s%s", name, r.code, r.out, r.err)
		}
	}
}

func TestALongWindowThatIsMostlyEmptyIsSaid(t *testing.T) {
	const said = "lacks most of the last 1h for host-1"
	flags, saved := newStore(t, 7*time.Minute, "east").flags(t), filepath.Join(t.TempDir(), "cluster.json")
	run(t.Context(), "", append([]string{"plan"}, flags...)...).want(t, exitDone, said)
	run(t.Context(), "", append([]string{"snapshot", saved}, flags...)...).want(t, exitDone)
	run(t.Context(), "", "plan", "--snapshot", saved).want(t, exitDone, said)
	run(t.Context(), "", "doctor", "--snapshot", saved).want(t, exitFailure, "most of the last 1h is missing for 1 node")
}

func TestHeadersGoOnlyToTheURLThatTheyAreFor(t *testing.T) {
	const headers = "headers: {x-scope-orgid: policy}"
	for name, c := range map[string]struct {
		// URL stands for the store's, in both.
		config, args string
		sent, says   string
	}{
		"a flag":                      {args: "--prometheus-url=URL --prometheus-header=X-Scope-OrgID=flag", sent: "flag"},
		"as curl has it":              {args: "--prometheus-url=URL --prometheus-header=X-Scope-OrgID:a=b", sent: "a=b"},
		"a file":                      {args: "--prometheus-url=URL --prometheus-header-file=X-Scope-OrgID=" + file(t, "file\n"), sent: "file"},
		"the policy":                  {config: "url: URL, " + headers, sent: "policy"},
		"the policy's, a flag's URL":  {config: headers, args: "--prometheus-url=URL", sent: "policy"},
		"the flag wins":               {config: "url: URL, " + headers, args: "--prometheus-header=X-Scope-OrgID=flag", sent: "flag"},
		"those for the policy's URL":  {config: "url: URL/other, " + headers, args: "--prometheus-url=URL", says: "its headers are not used"},
		"not to the Route":            {config: headers, args: "--prometheus-header=X-Scope-OrgID=flag", says: "only to a URL that you name"},
		"nor the cluster's own token": {config: "url: URL", args: "--prometheus-header-file=X-Scope-OrgID=" + file(t, clusterToken), says: "is not sent"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, 2*time.Hour, "east")
			args := append(strings.Fields(strings.ReplaceAll(c.args, "=URL", "="+s.URL)),
				clusterWith(t, routeTo(s.server)).kubeconfigFlag(t), "--config=-", "--prometheus-ca-file", file(t, s.authority()))
			config := policyHead + "prometheus: {" + strings.ReplaceAll(c.config, "URL", s.URL) + "}"
			run(t.Context(), config, append([]string{"plan"}, args...)...).want(t, exitDone, c.says)
			if queries, _ := s.seen(); queries == "" || s.sentTenant() != c.sent {
				t.Errorf("got the queries %q with the tenant %q, want some with %q", queries, s.sentTenant(), c.sent)
			}
		})
	}
}

func TestThanosIsPreferred(t *testing.T) {
	thanos, replica := serve(t, emptyPrometheus), serve(t, emptyPrometheus)
	routes := map[string]string{routePath: routeTo(thanos)[routePath], path.Dir(routePath) + "/prometheus-k8s": routeTo(replica)[routePath]}
	run(t.Context(), "", "plan", clusterWith(t, routes).kubeconfigFlag(t)).want(t, exitDone)
	merged, _ := thanos.seen()
	if alone, _ := replica.seen(); merged == "" || alone != "" {
		t.Errorf("Thanos got %q and the replica %q", merged, alone)
	}
	delete(routes, routePath)
	run(t.Context(), "", "plan", clusterWith(t, routes).kubeconfigFlag(t)).want(t, exitDone, "let this user get the Route thanos-querier")
}

func TestAFailingRouteNamesItsFix(t *testing.T) {
	timedOut := func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprint(w, `{"status": "error", "errorType": "timeout", "error": "query timed out in expression evaluation"}`)
	}
	for want, handler := range map[string]http.HandlerFunc{
		"oc annotate route thanos-querier":         answering(http.StatusGatewayTimeout),
		"query timed out in expression evaluation": timedOut,
		"the kubeconfig holds none":                answering(http.StatusUnauthorized),
	} {
		flag := clusterWith(t, routeTo(serve(t, handler))).kubeconfigFlag(t)
		kubeconfig, err := os.ReadFile(strings.TrimPrefix(flag, "--kubeconfig="))
		if err != nil {
			t.Fatal(err)
		}
		// Without any credentials, the client would ask for a password.
		withoutToken := strings.Replace(string(kubeconfig), "token: "+clusterToken, "username: admin, password: unused", 1)
		run(t.Context(), "", "plan", "--kubeconfig", file(t, withoutToken)).want(t, exitDone, want)
	}
}
