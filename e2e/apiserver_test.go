package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

// outages answers everything with a 503 for a while, once from each of its moments.
type outages struct {
	mu    sync.Mutex
	ahead []moment
	until time.Time
}

// outageLength outlasts the retries of a single request.
const outageLength = 3500 * time.Millisecond

func (o *outages) meddle(w http.ResponseWriter, q *http.Request, pass http.Handler) {
	o.mu.Lock()
	if i := slices.IndexFunc(o.ahead, func(m moment) bool { return m.is(q) }); i >= 0 && time.Now().After(o.until) {
		o.ahead, o.until = slices.Delete(o.ahead, i, i+1), time.Now().Add(outageLength)
	}
	down := time.Now().Before(o.until)
	o.mu.Unlock()
	if down {
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
		return
	}
	pass.ServeHTTP(w, q)
}

// outlast expects a run to succeed in spite of an outage at each moment.
func (r *rig) outlast(moments []moment, args ...string) {
	r.t.Helper()
	o := &outages{ahead: moments}
	p := r.start(append(args, r.via(o.meddle))...)
	p.finish(0)
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.ahead) > 0 {
		r.t.Errorf("the run never came to %v", o.ahead)
	}
	r.checkLockIsGone()
}

func TestBalancingOutlastsOutages(t *testing.T) {
	t.Parallel()
	r := newRig(t, busy(piles(1)), sandbox.Options{})
	r.outlast([]moment{starting, tainting, askingForLock, migrating, unlocking, following}, "rebalance", "--until-balanced")
	r.checkPromises()
	r.checkPoolsAreSpread()
}

func TestADrainOutlastsOutages(t *testing.T) {
	t.Parallel()
	cluster := piles(1)
	cluster.Deployments = []sandbox.Deployment{{Name: "web", Hosts: []string{"host-01"}}}
	r := newRig(t, cluster, sandbox.Options{})
	r.outlast([]moment{starting, reading, cordoning, migrating, evicting, following}, "drain", "host-01")
	r.checkDrained("host-01", 0)
	r.checkMigrations()
	r.checkNoVMStopped()
	r.checkPodRemovals()
}

func TestAMaintenanceOutlastsOutages(t *testing.T) {
	t.Parallel()
	r := newRig(t, piles(1), sandbox.Options{})
	r.outlast([]moment{starting, askingForMaintenanceLock, reading, cordoning, migrating}, "maintain", "host-01", "--exec", "true")
	r.checkMigrations()
	r.checkNoVMStopped()
	if moved := r.migrationsIn(virtv1.MigrationSucceeded); len(moved) != 3 || r.node("host-01").Spec.Unschedulable {
		t.Errorf("want three migrations and no cordon, got %+v", r.KubeVirt.Migrations())
	}
}

// hangFrom answers nothing from a moment on.
func hangFrom(m moment) meddler {
	var hung atomic.Bool
	return func(w http.ResponseWriter, q *http.Request, pass http.Handler) {
		if m.is(q) {
			hung.Store(true)
		}
		if hung.Load() {
			<-q.Context().Done()
			return
		}
		pass.ServeHTTP(w, q)
	}
}

func TestTimeoutEndsARunWhoseAPIServerHangs(t *testing.T) {
	t.Parallel()
	// The program needs 17 s at most. The rest is for a busy machine, and is less than any request's own limit.
	const limit = 25 * time.Second
	r := newRig(t, busy(piles(2)), sandbox.Options{})
	planning, file := r.start("plan", "-n", "clusters-pool-0"), filepath.Join(t.TempDir(), "plan.json")
	planning.wait(0)
	must(t, os.WriteFile(file, planning.stdout.Bytes(), 0o600))

	// The runs share the cluster, and none may finish the work of another.
	for vm := range r.startHosts {
		r.KubeVirt.Inject(vm, kubevirt.HoldRunning)
	}
	var all sync.WaitGroup
	hang := func(from moment, args ...string) {
		p := r.start(append(args, "--timeout=2s", r.via(hangFrom(from)))...)
		all.Go(func() {
			_ = p.cmd.Wait() // the exit code tells
			_, message, _ := strings.Cut("\n"+p.stderr.String(), "\nerror: ")
			if took := time.Since(p.began); took > limit || p.cmd.ProcessState.ExitCode() != 1 || !strings.Contains(message, "--timeout of 2s") {
				t.Errorf("%v, hung from %v: %v after %s: %s", args, from, p.cmd.ProcessState, took, message)
			}
		})
	}
	for _, from := range []moment{starting, askingForLock} {
		hang(from, "rebalance")
		hang(from, "rebalance", "--plan", file)
	}
	hang(starting, "drain", "host-02")
	hang(tainting, "rebalance", "--until-balanced", "-n", "clusters-pool-0")
	hang(migrating, "drain", "host-02")
	all.Wait()
}

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"`)

// skewedBy plays an API server whose clock differs from ours, in its Date and in its objects.
func skewedBy(skew time.Duration) meddler {
	return func(w http.ResponseWriter, q *http.Request, pass http.Handler) {
		q.Header.Set("Accept", strings.ReplaceAll(q.Header.Get("Accept"), "application/vnd.kubernetes.protobuf", "application/json"))
		q.Header.Del("Accept-Encoding")
		answer := httptest.NewRecorder()
		pass.ServeHTTP(answer, q)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.Header().Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
		w.WriteHeader(answer.Code)
		_, _ = w.Write(timestamp.ReplaceAllFunc(answer.Body.Bytes(), func(text []byte) []byte {
			var at time.Time
			_ = at.UnmarshalJSON(text) // the pattern vouches for it
			text, _ = at.Add(skew).MarshalJSON()
			return text
		}))
	}
}

func TestHealthyMigrationsSurviveASkewedClock(t *testing.T) {
	t.Parallel()
	r := newRig(t, piles(2), sandbox.Options{})
	for namespace, skew := range map[string]time.Duration{"clusters-pool-0": -20 * time.Minute, "clusters-pool-1": 20 * time.Minute} {
		wave := r.readOnly("plan", "-n", namespace).firstWave()
		r.KubeVirt.Inject(wave[0].key(), kubevirt.HoldPending)
		r.KubeVirt.Inject(wave[1].key(), kubevirt.HoldScheduling)
		var looks atomic.Int32
		p := r.start("rebalance", "-n", namespace, r.via(func(w http.ResponseWriter, q *http.Request, pass http.Handler) {
			if skewedBy(skew)(w, q, pass); following.is(q) {
				looks.Add(1)
			}
		}))
		sandbox.Await(t, "both migrations to be looked at twice", func() bool {
			return looks.Load() >= 4 || slices.ContainsFunc(r.KubeVirt.Migrations(), func(m kubevirt.Migration) bool { return m.Cancelled })
		})
		for _, m := range wave {
			r.KubeVirt.Release(m.key())
		}
		p.finish(0)
	}
	if done := r.migrationsIn(virtv1.MigrationSucceeded); len(done) != 4 {
		t.Errorf("want four migrations to succeed, got %+v", r.KubeVirt.Migrations())
	}
	r.checkPromises()
}

func TestARunWithoutTheRightToTheLockWarnsAndWorks(t *testing.T) {
	t.Parallel()
	s := newSiteWith(t, "../deploy/base", piles(1), sandbox.Options{})
	s.rig.kubeconfig = s.kubeconfig
	s.kubectl("delete", "rolebinding", "--namespace", lock.Namespace, "--selector", "app.kubernetes.io/name="+ourName)
	account, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig)
	must(t, err)
	leases := kubernetes.NewForConfigOrDie(account).CoordinationV1().Leases(lock.Namespace)
	sandbox.Await(t, "the right to go", func() bool {
		_, err := leases.Get(t.Context(), lock.Name, metav1.GetOptions{})
		return apierrors.IsForbidden(err)
	})
	doc := s.start("rebalance", "--until-balanced").finish(0)
	if !slices.Contains(doc.Warnings, lock.ErrForbidden.Error()) {
		t.Errorf("want a warning that names the right, got %q", doc.Warnings)
	}
	s.checkPromises()
	s.checkPoolsAreSpread()
}
