package live

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	promconfig "github.com/prometheus/common/config"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

// loadRig is an API server with one Secret, and any number of Prometheuses under its paths.
type loadRig struct {
	session *Session
	url     string

	mu    sync.Mutex
	token string
	// sent holds the last Authorization header under each first part of a path.
	sent map[string]string
}

func newLoadRig(t *testing.T) *loadRig {
	t.Helper()
	rig := &loadRig{token: "secret\n", sent: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rig.mu.Lock()
		defer rig.mu.Unlock()
		rig.sent[strings.Split(r.URL.Path, "/")[1]] = r.Header.Get("Authorization")
		if r.URL.Path != "/api/v1/namespaces/monitoring/secrets/token" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		secret := corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Data: map[string][]byte{tokenKey: []byte(rig.token)}}
		if err := json.NewEncoder(w).Encode(secret); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	site, err := Connect(&rest.Config{Host: server.URL, BearerToken: "cluster"})
	if err != nil {
		t.Fatal(err)
	}
	rig.session, rig.url = site.newSession(site.objects), server.URL
	return rig
}

// read returns the error of a reading, which always fails, since the rig has no load.
func (rig *loadRig) read(t *testing.T, p policy.Policy, flags metrics.Config) string {
	t.Helper()
	prometheus, err := NewPrometheus(flags)
	if err != nil {
		t.Fatal(err)
	}
	rig.session.Configure(t.Context(), p, prometheus, nil)
	_, err = rig.session.Load.Readings(t.Context(), time.Now(), []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "host"}}}, p)
	if err == nil || !rig.session.LoadRequired {
		t.Fatalf("got %v, want a named source that fails", err)
	}
	return err.Error()
}

func (rig *loadRig) wantSent(t *testing.T, to, want string) {
	t.Helper()
	rig.mu.Lock()
	defer rig.mu.Unlock()
	if got, asked := rig.sent[to]; !asked || got != want {
		t.Errorf("got %q, want %s to be sent %q", rig.sent, to, want)
	}
}

func TestWhichPrometheusIsSentWhichToken(t *testing.T) {
	for name, c := range map[string]struct{ secret, flagURL, flagToken, asked, sent, warning string }{
		"the config's URL alone":        {asked: "config"},
		"the config's Secret":           {secret: "token", asked: "config", sent: "Bearer secret"},
		"a flag's token wins":           {secret: "token", flagToken: "flag", asked: "config", sent: "Bearer flag", warning: "is not read"},
		"a flag's URL wins":             {secret: "token", flagURL: "/flag", asked: "flag", warning: "are not used"},
		"the cluster's token in a flag": {flagToken: "cluster", asked: "config", warning: "is not sent"},
	} {
		t.Run(name, func(t *testing.T) {
			rig, p := newLoadRig(t), policy.Default()
			p.Prometheus = policy.PrometheusAccess{URL: rig.url + "/config", TokenSecret: types.NamespacedName{Namespace: "monitoring", Name: c.secret}}
			var flags metrics.Config
			if c.flagURL != "" {
				flags.URL = rig.url + c.flagURL
			}
			if c.flagToken != "" {
				flags.HTTPClientConfig.Authorization = &promconfig.Authorization{Credentials: promconfig.Secret(c.flagToken)}
			}
			rig.read(t, p, flags)
			rig.wantSent(t, c.asked, c.sent)
			if got := strings.Join(rig.session.Warnings(), "\n"); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
				t.Errorf("warned %q, want %q", got, c.warning)
			}
		})
	}
}

func TestTheLoadSourceFollowsTheSecretAndThePolicy(t *testing.T) {
	rig, p := newLoadRig(t), policy.Default()
	p.Prometheus = policy.PrometheusAccess{URL: rig.url + "/config", TokenSecret: types.NamespacedName{Namespace: "monitoring", Name: "token"}}
	wantError := func(part string) {
		t.Helper()
		if got := rig.read(t, p, metrics.Config{}); !strings.Contains(got, part) {
			t.Errorf("got %q, want it to mention %q", got, part)
		}
	}
	setToken := func(token string) {
		rig.mu.Lock()
		defer rig.mu.Unlock()
		rig.token = token
	}
	rig.read(t, p, metrics.Config{})
	setToken("")
	wantError(tokenKey)
	p.Prometheus.TokenSecret.Name = "absent"
	wantError("monitoring/absent")
	p.Goals.Load.Source = policy.MetricsServer
	wantError("metrics-server")

	p.Goals.Load.Source, p.Prometheus = policy.Prometheus, policy.PrometheusAccess{URL: rig.url + "/other", TokenSecret: types.NamespacedName{Namespace: "monitoring", Name: "token"}}
	setToken("renewed")
	rig.read(t, p, metrics.Config{})
	rig.wantSent(t, "other", "Bearer renewed")
}

func TestOnlyRequestsDoWithoutALoadSourceInSilence(t *testing.T) {
	for source, warnings := range map[policy.LoadSource]int{policy.Requests: 0, policy.Prometheus: 1, policy.MetricsServer: 1} {
		s := Session{load: chooseLoad(t.Context(), loadSettings{source: source}, &Prometheus{}, nil)}
		if s.load.source != nil || len(s.warnings()) != warnings {
			t.Errorf("%s gave %+v, want no source and %d warnings", source, s.load, warnings)
		}
	}
}

type requestRecorder struct {
	starter
	last migrator.Request
}

func (r *requestRecorder) Start(_ context.Context, request migrator.Request) (migrator.Status, error) {
	r.last = request
	return migrator.Status{Request: request}, nil
}

func TestOnlyEvictionsGetTheGracePeriod(t *testing.T) {
	recorder := &requestRecorder{}
	m := newMover(recorder)
	start := func(action move.Action) *int64 {
		if _, err := m.Start(t.Context(), move.Move{Action: action}); err != nil {
			t.Fatal(err)
		}
		return recorder.last.GracePeriod
	}
	if got := start(move.Evict); got != nil {
		t.Errorf("got %d seconds, want the pod's own", *got)
	}
	m.policy.GracePeriod = new(1500 * time.Millisecond)
	if got := start(move.Evict); got == nil || *got != 2 {
		t.Errorf("got %v, want 2 seconds", got)
	}
	if got := start(move.Migrate); got != nil {
		t.Errorf("a migration got %d seconds", *got)
	}
}
