package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

// meddler stands between the program and a server. It calls pass to let a request through.
type meddler func(w http.ResponseWriter, q *http.Request, pass http.Handler)

func newProxy(t *testing.T, target string, transport http.RoundTripper, meddle meddler) *httptest.Server {
	t.Helper()
	address, err := url.Parse(target)
	must(t, err)
	quiet := log.New(io.Discard, "", 0) // a program that ends leaves requests unfinished
	pass := &httputil.ReverseProxy{Rewrite: func(q *httputil.ProxyRequest) { q.SetURL(address) }, Transport: transport, ErrorLog: quiet}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) { meddle(w, q, pass) }))
	server.Config.ErrorLog = quiet
	t.Cleanup(server.Close)
	return server
}

// via returns the flag that puts a meddler before the API server.
func (r *rig) via(meddle meddler) string {
	r.t.Helper()
	direct := r.ControlPlane.Config(r.user)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(direct))
	must(r.t, err)
	server := newProxy(r.t, direct.Host, transport, meddle)
	server.EnableHTTP2 = true
	server.StartTLS()
	kubeconfig, err := clientcmd.LoadFromFile(r.kubeconfig)
	must(r.t, err)
	for name := range kubeconfig.Clusters {
		kubeconfig.Clusters[name] = &clientcmdapi.Cluster{
			Server: server.URL, CertificateAuthorityData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		}
	}
	path := filepath.Join(r.t.TempDir(), "kubeconfig")
	must(r.t, clientcmd.WriteToFile(*kubeconfig, path))
	return "--kubeconfig=" + path
}

// prometheusVia returns the flag that puts a meddler before Prometheus.
func (r *rig) prometheusVia(meddle meddler) string {
	r.t.Helper()
	server := newProxy(r.t, r.Prometheus.URL(), &http.Transport{}, meddle)
	server.Start()
	return "--prometheus-url=" + server.URL
}

// moment is a point in a run, known by the request that is made there. The zero value is any request.
type moment struct{ method, path string }

var (
	starting                 = moment{}
	reading                  = moment{http.MethodGet, "/virtualmachineinstances"}
	cordoning                = moment{http.MethodPatch, "/nodes/"}
	tainting                 = cordoning
	askingForLock            = moment{http.MethodGet, "/leases/virt-rebalancer-moves"}
	askingForMaintenanceLock = moment{http.MethodGet, "/leases/virt-rebalancer-maintenance"}
	unlocking                = moment{http.MethodDelete, askingForLock.path}
	migrating                = moment{http.MethodPost, "/virtualmachineinstancemigrations"}
	following                = moment{http.MethodGet, "/virtualmachineinstancemigrations/"}
	evicting                 = moment{http.MethodPost, "/eviction"}
)

func (m moment) is(q *http.Request) bool {
	return (m.method == "" || q.Method == m.method) && strings.Contains(q.URL.Path, m.path)
}

// barrier holds the requests of one moment until it is opened.
type barrier struct {
	at      moment
	arrived atomic.Int32
	opened  chan struct{}
	open    func()
}

func newBarrier(at moment) *barrier {
	b := &barrier{at: at, opened: make(chan struct{})}
	b.open = sync.OnceFunc(func() { close(b.opened) })
	return b
}

func (b *barrier) meddle(w http.ResponseWriter, q *http.Request, pass http.Handler) {
	if b.at.is(q) {
		b.arrived.Add(1)
		select {
		case <-b.opened:
		case <-q.Context().Done():
			return
		}
	}
	pass.ServeHTTP(w, q)
}

func (b *barrier) await(t *testing.T) {
	t.Helper()
	sandbox.Await(t, "a request at "+b.at.path, func() bool { return b.arrived.Load() > 0 })
}
