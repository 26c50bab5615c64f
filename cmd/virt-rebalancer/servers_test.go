package main

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	clusterToken = "the-clusters-token"
	node         = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "host-1"}, "spec": {"taints": [
		{"key": "nodeutilization.descheduler.openshift.io/overutilized", "value": "true", "effect": "PreferNoSchedule"}]}}`

	operatorPath        = "/namespaces/openshift-kube-descheduler-operator"
	kubeDeschedulerPath = "/apis/operator.openshift.io/v1" + operatorPath + "/kubedeschedulers/cluster"
	deploymentsPath     = "/apis/apps/v1" + operatorPath + "/deployments/"
	routePath           = "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/thanos-querier"
	deployment          = `{"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 1}}`
)

func kubeDescheduler(spec string) string {
	return `{"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler", "metadata": {"name": "cluster"},
		"spec": {"profiles": ["KubeVirtRelieveAndMigrate"], ` + spec + `}}`
}

// TestMain keeps the tests from finding a real cluster or Prometheus.
func TestMain(m *testing.M) {
	os.Setenv("KUBECONFIG", os.DevNull)
	os.Unsetenv("KUBERNETES_SERVICE_HOST")
	os.Unsetenv("PROMETHEUS_URL")
	m.Run()
}

type result struct {
	code     int
	out, err string
}

func run(ctx context.Context, stdin string, args ...string) result {
	var out, err strings.Builder
	code := execute(ctx, args, streams{strings.NewReader(stdin), &out, &err})
	return result{code, out.String(), err.String()}
}

// want checks the exit code, and that each text is in one of the two streams.
func (r result) want(t *testing.T, code int, texts ...string) {
	t.Helper()
	missing := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(r.out+r.err, text) })
	if r.code != code || len(missing) > 0 {
		t.Errorf("got exit code %d, want %d; missing %q in\nstdout: %s\nstderr: %s", r.code, code, missing, r.out, r.err)
	}
}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// server speaks TLS on loopback, and notes the writes and the tokens that it gets.
type server struct {
	*httptest.Server
	mu             sync.Mutex
	writes, tokens []string
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		if r.Method != http.MethodGet {
			s.writes = append(s.writes, r.Method+" "+r.URL.Path)
		}
		if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); !slices.Contains(s.tokens, token) {
			s.tokens = append(s.tokens, token)
		}
		s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // clients hang up on spare connections
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *server) seen() (writes, tokens string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.writes, ", "), strings.Join(s.tokens, ", ")
}

func (s *server) authority() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *server) kubeconfigFlag(t *testing.T) string {
	return "--kubeconfig=" + file(t, fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: test, user: {token: %s}}]`, s.URL, base64.StdEncoding.EncodeToString([]byte(s.authority())), clusterToken))
}

func answering(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hanging(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leave
	<-r.Context().Done()
}

// apiServer has one node, with a taint that an earlier run left, and the objects given by their paths.
func apiServer(objects map[string]string) http.HandlerFunc {
	kinds := map[string]string{
		"namespaces": "Namespace", "pods": "Pod", "services": "Service", "resourcequotas": "ResourceQuota",
		"persistentvolumes": "PersistentVolume", "persistentvolumeclaims": "PersistentVolumeClaim",
	}
	return func(w http.ResponseWriter, r *http.Request) {
		switch name := path.Base(r.URL.Path); {
		case objects[r.URL.Path] != "":
			fmt.Fprint(w, objects[r.URL.Path])
		case name == "nodes":
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "NodeList", "items": [%s]}`, node)
		case name == "host-1":
			fmt.Fprint(w, node)
		case name == "poddisruptionbudgets":
			fmt.Fprint(w, `{"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList"}`)
		case name == "priorityclasses":
			fmt.Fprint(w, `{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClassList"}`)
		case kinds[name] != "":
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "%sList"}`, kinds[name])
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}
}

// emptyPrometheus has no series.
func emptyPrometheus(w http.ResponseWriter, r *http.Request) {
	shape := "vector"
	if path.Base(r.URL.Path) == "query_range" {
		shape = "matrix"
	}
	fmt.Fprintf(w, `{"status": "success", "data": {"resultType": %q, "result": []}}`, shape)
}
