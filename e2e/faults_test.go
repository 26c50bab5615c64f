package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// shortLease lets a successor in soon after a leader is killed.
var shortLease = []string{"--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=500ms"}

// leader returns the holder of the lease, if any.
func (s *site) leader() string {
	s.t.Helper()
	lease, err := s.Kube.CoordinationV1().Leases(ourName).Get(s.t.Context(), ourName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	must(s.t, err)
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// midWave holds as many migrations as one host may have, with one more still to start.
func (s *site) midWave(name, host string) pool {
	s.t.Helper()
	p := s.pile(name, host, sourceLimit+2, kubevirt.HoldRunning)
	p.awaitPhase(sourceLimit, virtv1.MigrationRunning)
	return p
}

// finishWave expects a controller to add nothing to the held migrations, and then to finish the job.
func (p pool) finishWave(c *controller) {
	p.t.Helper()
	c.awaitCycles(2)
	if got := p.migrations(); len(got) != sourceLimit {
		p.t.Errorf("want the %d migrations in flight and no more, got %+v", sourceLimit, got)
	}
	before := c.metric(movesMetric, `result="Succeeded"`)
	p.release()
	p.awaitSpread(sourceLimit + 1)
	c.await("the migrations to be counted as its own", func() bool { return c.metric(movesMetric, `result="Succeeded"`) >= before+sourceLimit+1 })
}

func TestControllerSurvivesCrashes(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneHotHost(6))
	s.installOurCRD()
	s.applyQuickProfile()
	c := s.startController(shortLease...)
	s.play(
		step{"kill -9 during a wave", func() {
			p := s.midWave("killed", "host-02")
			c.kill()
			c = s.startController(shortLease...)
			p.finishWave(c)
		}},
		step{"the leader dies, with a standby waiting", func() {
			// Its lease outlasts the restart of the API server, also on a slow machine.
			standby := s.startController("--leader-elect-lease-duration=90s", "--leader-elect-renew-deadline=60s", "--leader-elect-retry-period=500ms")
			p, leader := s.midWave("orphaned", "host-03"), s.leader()
			if standby.metric(cyclesMetric) > 0 || !standby.answers("/healthz") {
				t.Error("a standby should be healthy, and run no cycle")
			}
			c.kill()
			c = standby
			c.await("the standby to lead", func() bool { return s.leader() != leader })
			p.finishWave(c)
		}},
		step{"the API server restarts during a wave", func() {
			p := s.midWave("cut-off", "host-04")
			s.down = time.Now()
			must(t, s.ControlPlane.RestartAPIServer(t.Context()))
			s.up = time.Now()
			p.finishWave(c)
			s.pile("reconnected", "host-05", 2, kubevirt.NoFault).awaitSpread(1)
		}},
		step{"the lease is lost", func() { s.leaseIsLost(c) }},
		step{"the object is deleted while no controller runs", func() {
			s.awaitTaints(true)
			c.kill()
			s.kubectl("delete", "-f", config)
			s.kubectl("delete", "lease", ourName, "-n", ourName)
			s.startController()
			s.awaitTaints(false)
			s.checkControllerPromises()
		}},
	)
}

func (s *site) leaseIsLost(c *controller) {
	s.kubectl("patch", "lease", ourName, "-n", ourName, "-p", `{"spec":{"holderIdentity":"another"}}`)
	c.await("it to stand by", func() bool { return c.metric("virt_rebalancer_state", `state="Standby"`) == 1 })
	since := time.Now()
	p := s.pile("deposed", "host-06", 2, kubevirt.NoFault)
	s.awaitReads(4, "leases")
	s.forbid(since, "it wrote without the lease", controlplane.Request.IsWrite)
	s.kubectl("delete", "lease", ourName, "-n", ourName)
	p.awaitSpread(1)
}

// The two slow faults begin first and are judged last: a migration is given 90 seconds to
// schedule, and client-go reads a token's file once a minute.
func TestControllerSurvivesFaultsAroundIt(t *testing.T) {
	t.Parallel()
	cluster := oneHotHost(6)
	for i := range 3 {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: fmt.Sprint("waking-", i), Host: "host-05", Use: sandbox.Use{CPU: 0.1}})
	}
	s := newSite(t, cluster)
	s.installOurCRD()
	s.applyQuickProfile()
	gate := s.guardPrometheus()
	c := s.startController("--prometheus-url", gate.url, "--prometheus-token-file", gate.tokenFile)
	var stuck pool
	var rotated time.Time
	s.play(
		step{"a migration cannot schedule", func() {
			stuck = s.pile("stuck", "host-02", 2, kubevirt.NeverSchedule)
			stuck.release(stuck.awaitPhase(1, virtv1.MigrationScheduling)[0].VM)
		}},
		step{"both tokens are rotated", func() {
			rotated = time.Now()
			s.issueToken()
			must(t, controlplane.ReplaceFile(gate.tokenFile, "second"))
		}},
		step{"the history is deleted", func() { s.historyIsLost(c, "deleted", "delete", "configmap", historyName) }},
		step{"the history is corrupt", func() { s.historyIsLost(c, "corrupt", "patch", "configmap", historyName, "-p", s.garbleHistory()) }},
		step{"Prometheus is down, then back", func() { s.prometheusIsDown(c, gate, cluster.VMs) }},
		step{"a migration fails", func() { s.migrationFails(c) }},
		step{"a VM is deleted during its move", func() { s.vmIsDeleted(c) }},
		step{"the new token is in use", func() { s.awaitNewToken(c, rotated) }},
		step{"the stuck migration is given up, and its sibling moves", func() {
			stuck.awaitSpread(2)
			if first := stuck.migrations()[0]; first.Phase != virtv1.MigrationFailed || !first.Cancelled {
				t.Errorf("the controller did not cancel it: %+v", first)
			}
		}},
		step{"a host is deleted during a move to it", func() { s.targetIsDeleted(c) }},
		step{"nothing is left behind", s.switchOff},
	)
}

// gate stands before Prometheus, and lets in only the token that is in a file just now.
type gate struct {
	url, tokenFile string
	// starting answers as a Prometheus does that has yet to load its data.
	starting *atomic.Bool
}

func (s *site) guardPrometheus() gate {
	s.t.Helper()
	tokenFile := filepath.Join(s.Dir, "prometheus.token")
	must(s.t, controlplane.ReplaceFile(tokenFile, "first"))
	target, err := url.Parse(s.Prometheus.URL())
	must(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	starting := &atomic.Bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if starting.Load() {
			http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
			return
		}
		if token, err := os.ReadFile(tokenFile); err != nil || r.Header.Get("Authorization") != "Bearer "+string(token) {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	return gate{url: server.URL, tokenFile: tokenFile, starting: starting}
}

func (s *site) awaitNewToken(c *controller, rotated time.Time) {
	old := s.requests(time.Time{})[0].Credential
	var since time.Time
	c.await("a request with the new token", func() bool {
		time.Sleep(auditPoll)
		since = time.Now()
		return slices.ContainsFunc(s.requests(rotated), func(q controlplane.Request) bool { return q.Credential != old })
	})
	s.pile("rotated", "host-03", 2, kubevirt.NoFault).awaitSpread(1)
	s.forbid(since, "a move was made with the old token", func(q controlplane.Request) bool { return startsMove(q) && q.Credential == old })
}

// history returns the text of the history object, or nothing if there is none.
func (s *site) history() map[string]string {
	s.t.Helper()
	object, err := s.Kube.CoreV1().ConfigMaps(ourName).Get(s.t.Context(), historyName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(s.t, err)
	return object.Data
}

// garbleHistory returns a patch that cuts the history short.
func (s *site) garbleHistory() string {
	s.t.Helper()
	data := s.history()
	for key, text := range data {
		data[key] = text[:len(text)/2]
	}
	patch, err := json.Marshal(map[string]map[string]string{"data": data})
	must(s.t, err)
	return string(patch)
}

// historyIsLost runs kubectl on the history in mid-wave, and expects the work to go on and be recorded.
func (s *site) historyIsLost(c *controller, name string, kubectl ...string) {
	p := s.midWave(name, "host-03")
	c.await("a history", func() bool { return len(s.history()) > 0 })
	s.kubectl(append(kubectl, "-n", ourName)...)
	p.finishWave(c)
	c.await("the history to hold the moves", func() bool {
		text := fmt.Sprint(s.history())
		return !slices.ContainsFunc(p.migrations(), func(m kubevirt.Migration) bool { return !strings.Contains(text, m.VM.Name) })
	})
}

// The VMs wake up while Prometheus is down, and make their host hot.
func (s *site) prometheusIsDown(c *controller, g gate, vms []sandbox.VM) {
	s.Prometheus.Stop()
	for _, vm := range vms {
		must(s.t, s.Load.SetVM(s.t.Context(), vm.Key(), sandbox.Use{CPU: 3, Memory: 4 * sandbox.GiB}))
	}
	c.awaitCycles(1)
	blind := s.pile("blind", "host-04", 2, kubevirt.NoFault)
	blind.awaitSpread(1)
	if to := blind.migrations()[0].To; slices.Contains(hotHosts(s.startLoads), to) {
		s.t.Errorf("a VM went to %s, which was hot when last measured", to)
	}
	woken := pool{site: s, namespace: vms[0].Key().Namespace}
	if moved := woken.migrations(); len(moved) > 0 || !c.answers("/healthz") {
		s.t.Errorf("want a healthy controller that makes no load move, got %+v", moved)
	}
	g.starting.Store(true)
	must(s.t, s.Metrics.Settle(s.t.Context()))
	g.starting.Store(false)
	woken.awaitPhase(1, virtv1.MigrationSucceeded)
	c.await("the host to cool", func() bool { return !slices.Contains(hotHosts(s.Load.Hosts()), vms[0].Host) })
}

// heldMove starts a pool of two, and returns the migration of one of them, held while it runs.
func (s *site) heldMove(name, host string) (pool, kubevirt.Migration) {
	s.t.Helper()
	p := s.pile(name, host, 2, kubevirt.HoldRunning)
	held := p.awaitPhase(1, virtv1.MigrationRunning)[0]
	p.release(held.VM)
	return p, held
}

func (s *site) migrationFails(c *controller) {
	p, held := s.heldMove("unlucky", "host-04")
	s.KubeVirt.Inject(held.VM, kubevirt.Fail)
	p.awaitSpread(2)
	if host := s.Placement()[held.VM]; host != held.From {
		s.t.Errorf("%s should have stayed on %s, but is on %q", held.VM, held.From, host)
	}
	c.await("the failure to be counted", func() bool { return c.metric(movesMetric, `result="Failed"`) > 0 })
}

func (s *site) vmIsDeleted(c *controller) {
	p, held := s.heldMove("shrinking", "host-03")
	s.deleted = append(s.deleted, held.VM)
	must(s.t, s.KubeVirt.Delete(s.t.Context(), held.VM))
	p.awaitSpread(1)
	c.awaitCycles(1)
}

func (s *site) targetIsDeleted(c *controller) {
	p, held := s.heldMove("stranded", "host-03")
	for vm, host := range s.Placement() {
		if host == held.To {
			s.deleted = append(s.deleted, vm)
		}
	}
	must(s.t, s.RemoveHost(s.t.Context(), held.To))
	p.awaitSpread(2)
	c.awaitCycles(1)
}
